#pragma once

// The order in which a collective is warmed up, timed, checked and reported. It knows nothing of CUDA.

#include <cstdint>
#include <string>
#include <vector>

#include "tools/runner/processes.hpp"

namespace collcast::runner {

struct LocalGpu {
  int device = 0;
  std::string name;
};

// One process's ranks. Every process makes the same calls in the same order, and a failure ends it.
class Ranks {
 public:
  virtual ~Ranks() = default;

  virtual std::vector<LocalGpu> gpus() const = 0;
  // Each process's record, this one's first and then those of the later processes. It is also a barrier.
  virtual std::string share(const std::string& record) = 0;

  virtual Bytes room() const = 0;  // for each of a rank's two buffers
  virtual void allocate(Bytes size) = 0;
  virtual void prepare(const Call& call) = 0;  // fills the input, and warms up
  virtual void clear_output() = 0;
  virtual Duration time_iterations() = 0;  // from the first launch until all have ended
  virtual std::int64_t count_wrong() = 0;
};

void run_session(const Options& options, Place place, Ranks& ranks);

}  // namespace collcast::runner
