#pragma once

// What a training job keeps in a GPU's memory, with BF16 weights and Adam in FP32.

#include "traces/training/training_job.hpp"

namespace collcast {

inline constexpr double usable_memory = 0.92;  // assumed; the rest is for CUDA, NCCL, workspaces and fragmentation

struct MemoryUse {
  Bytes weights;
  Bytes gradients;
  Bytes optimizer;
  Bytes activations;

  Bytes total() const { return weights + gradients + optimizer + activations; }
  bool fits(Bytes memory) const { return total().real() <= usable_memory * memory.real(); }
};

// At the peak of the fullest stage. The job must have no layout_problem().
MemoryUse memory_use(const Transformer& model, const TrainingJob& job);

}  // namespace collcast
