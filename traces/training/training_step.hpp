#pragma once

#include "traces/training/gpu_compute.hpp"
#include "traces/training/training_job.hpp"
#include "traces/workload.hpp"

namespace collcast {

// One step, with a trace for the first rank of each pipeline stage. Throws InputError for a layout_problem().
Workload training_step(const Transformer& model, const TrainingJob& job, const GpuCompute& gpu);

// Of one step on all ranks, without recomputation: the numerator of the model FLOPs utilisation.
double useful_flops(const Transformer& model, const TrainingJob& job);

}  // namespace collcast
