#pragma once

// How long a workload's step takes on a cluster, and which calls it waits for. docs/workloads.md has the method.

#include <vector>

#include "traces/replay/call_costs.hpp"

namespace collcast {

// The calls of one collective and size in groups of one name and size. Counts and sums are of one step.
struct ReplayedCalls {
  std::string group;
  CallCost cost;                     // of the slowest of those groups
  double count = 0;                  // on the rank that makes most; a send or a receive is one
  Duration time{};                   // the mean of one call, with links shared
  std::optional<Duration> measured;  // the mean of one call in the trace
  Duration exposed{};
  Duration compute_lost{};
};

struct StepTime {
  Duration time{};
  Duration low{};  // with every call at the low end of its range; compute has no range
  Duration high{};
  Duration exposed{};  // what the step would gain if communication took no time
};

struct Replay {
  StepTime step;
  Duration compute{};       // on the rank that computes most
  Duration compute_lost{};  // what the SMs of overlapping calls are worth; the compute times are taken to include it
  std::optional<Duration> measured;             // the step in the trace
  std::optional<Duration> with_measured_calls;  // ours, if each call took what it did in the trace
  Duration timed_calls{};                       // the sum of the calls that the trace timed: ours, and its own
  Duration timed_calls_measured{};
  std::vector<ReplayedCalls> calls;  // by exposed time, then by all their time
};

StepTime step_time(const TaskGraph& graph, std::span<const CallCost> costs, int steps);

// A warning if the traced GPUs would mostly wait for their host even with free communication.
Notes host_pace_notes(const Workload& workload);

// `graph` is that of `workload`, and `costs` are those of its kinds.
Replay replay(const Workload& workload, const TaskGraph& graph, std::span<const CallCost> costs);

// Throws InputError if the job does not fit the cluster or cannot run.
Replay replay(const Workload& workload, const Cluster& cluster, const Setup& setup, Notes& notes);

}  // namespace collcast
