#pragma once

// Rules for just the calls that one job makes. A call costs the job its exposed time and the compute that its SMs
// could have done, so a hidden call may get a slower rule with fewer channels. No rule lengthens the step.

#include <functional>

#include "traces/replay/replay.hpp"

namespace collcast {

// Calls that a tuner cannot tell apart. Times are of one call in the group where they cost most; costs are of a step.
struct TunedShape {
  int nodes = 0;
  CallCost stock;
  CallCost best;  // the same where no rule is written
  bool has_rule = false;
  Duration exposed{};  // under stock NCCL
  Duration compute_lost{};
};

struct WorkloadTuning {
  std::vector<TunedShape> shapes;  // costliest first
  std::vector<TuningRule> rules;
  Replay stock;
  Replay tuned;
  std::int64_t evaluations = 0;
  Notes notes;
};

WorkloadTuning tune_workload(
    const Workload& workload, const Cluster& cluster, const Setup& setup,
    const std::function<void(double fraction)>& progress = [](double /*fraction*/) {});

}  // namespace collcast
