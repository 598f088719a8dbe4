#include "tools/runner/cuda/device.hpp"
#include "tools/runner/cuda/tasks.hpp"

int main(int count, char** words) {
  using namespace collcast::runner;
  const Options options = read_options(count, words);
  const Place place = take_place(options);
  if (options.task == Task::time) {
    time_collective(options, place);
  } else {
    describe_machine(0);
    if (options.task == Task::probe) probe_device(options);
  }
}
