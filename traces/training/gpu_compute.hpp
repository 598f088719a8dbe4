#pragma once

#include <optional>

#include "topologies/cluster.hpp"

namespace collcast {

struct GpuCompute {
  double peak_tflops = 0;  // dense BF16
  Bytes memory;
  Rate memory_rate;

  auto operator<=>(const GpuCompute&) const = default;
};

struct ComputeOverrides {
  std::optional<double> peak_tflops;
  std::optional<Bytes> memory;
};

// From topologies/presets/compute.json. Throws InputError for a figure that is neither there nor given.
GpuCompute compute_of(const GpuModel& gpu, const ComputeOverrides& overrides = {});

}  // namespace collcast
