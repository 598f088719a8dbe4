#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace collcast {

// The --gpu preset for a name as CUDA gives it: "NVIDIA H100 80GB HBM3" is h100-sxm.
std::optional<std::string> gpu_preset_for(std::string_view cuda_name);

}  // namespace collcast
