#include "tools/runner/session.hpp"

#include <unistd.h>

#include <cstring>
#include <numeric>

#include "tools/runner/lines.hpp"

namespace collcast::runner {
namespace {

template <class Record>
std::vector<Record> shared(Ranks& ranks, const std::vector<Record>& own) {
  const std::string bytes = ranks.share({reinterpret_cast<const char*>(own.data()), own.size() * sizeof(Record)});
  std::vector<Record> all(bytes.size() / sizeof(Record));
  std::memcpy(all.data(), bytes.data(), bytes.size());
  return all;
}

double sum_over_processes(Ranks& ranks, double own) {
  const std::vector<double> all = shared<double>(ranks, {own});
  return std::accumulate(all.begin(), all.end(), 0.0);
}

void introduce(Ranks& ranks, bool speaks) {
  using Text = std::array<char, 384>;
  std::vector<Text> own;
  for (const LocalGpu& gpu : ranks.gpus()) {
    Text& text = own.emplace_back();
    static_cast<void>(
        std::snprintf(text.data(), text.size(), "%s %d %s", host_name().c_str(), gpu.device, gpu.name.c_str()));
  }
  const std::vector<Text> all = shared(ranks, own);
  if (!speaks) return;
  for (const Text& text : all) say("rank", text.data());
  // By now NCCL has added those of nccl.conf.
  for (char** setting = environ; *setting != nullptr; ++setting) {
    if (std::string_view(*setting).starts_with("NCCL_")) say("variable", *setting);
  }
}

// As in nccl-tests, a time is that of back-to-back calls, averaged over the processes.
void time_call(const Options& options, const Call& call, Ranks& ranks, bool speaks) {
  if (speaks) say("begin", call.size.count());
  ranks.prepare(call);
  std::vector<double> times;
  double wrong = 0;
  for (int repeat = 0; repeat < options.repeats; ++repeat) {
    const bool checked = repeat + 1 == options.repeats;
    if (checked) ranks.clear_output();
    ranks.share("start");
    const Duration own = ranks.time_iterations() / options.iterations;
    times.push_back(sum_over_processes(ranks, own.count()) / options.processes);
    if (checked) wrong = sum_over_processes(ranks, static_cast<double>(ranks.count_wrong()));
    if (speaks) say("alive");
  }
  if (speaks) say("point", call.size.count(), static_cast<std::int64_t>(wrong), listed(times));
}

}  // namespace

void run_session(const Options& options, Place place, Ranks& ranks) {
  const bool speaks = place.process == 0;
  introduce(ranks, speaks);
  const Bytes room(std::ranges::min(shared<std::int64_t>(ranks, {ranks.room().count()})));
  Bytes largest = 16_B;
  for (const Bytes size : options.sizes) largest = size <= room ? std::max(largest, size) : largest;
  ranks.allocate(largest);
  for (const Bytes size : options.sizes) {
    if (size <= room) {
      time_call(options, {options.collective, size, options.datatype}, ranks, speaks);
    } else if (speaks) {
      say("unfit", size.count());
    }
  }
  ranks.share("end");
}

}  // namespace collcast::runner
