#pragma once

#include <optional>
#include <span>
#include <string>

#include "traces/workload.hpp"

namespace collcast {

struct TraceHints {
  std::optional<int> ranks;  // of the job, for a file that does not say
};

// One job's trace files, one or several ranks in each, whose format is told from their content. Throws InputError.
Workload read_workload(std::span<const std::string> paths, const TraceHints& hints = {});

}  // namespace collcast
