#pragma once

#include "tools/runner/processes.hpp"

namespace collcast::runner {

void time_collective(const Options& options, Place place);

// Of the first GPU, and from it to the second.
void probe_device(const Options& options);

}  // namespace collcast::runner
