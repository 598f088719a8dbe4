#pragma once

// For callers that know gpu_preset_for by this path.
#include "topologies/gpu_name.hpp"
