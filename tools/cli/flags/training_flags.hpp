#pragma once

// The flags that say how a model is trained. Readers throw InputError.

#include "tools/cli/frame/command.hpp"
#include "traces/training/gpu_compute.hpp"
#include "traces/training/memory.hpp"

namespace collcast::cli {

FlagGroup training_flags();

TrainingJob read_layout(const Arguments& arguments, const Transformer& model);  // all but its ranks
void set_batch(const Arguments& arguments, TrainingJob& job);                   // by --micro-batches, once it has them
ComputeOverrides read_compute(const Arguments& arguments);

}  // namespace collcast::cli
