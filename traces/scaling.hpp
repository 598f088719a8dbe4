#pragma once

// A traced job on more or fewer GPUs, or on faster ones.

#include "traces/workload.hpp"

namespace collcast {

// The distance between a group's ranks, if it has several and they are evenly spaced.
std::optional<int> stride_of(const ProcessGroup& group);

// The same work on each GPU with another data-parallel size: the groups that reach across the whole job change, and the
// smaller ones stay. Measured times are dropped. Throws InputError where the groups do not allow that.
Workload with_ranks(Workload workload, int ranks);

// Compute takes 1/`speedup` of its time, and measured steps are dropped.
Workload with_faster_compute(Workload workload, double speedup);

}  // namespace collcast
