#pragma once

#include <span>

#include "tools/cli/sweep/study_file.hpp"

namespace collcast::cli {

// Every point's rows behind its number and its axes' values. It depends on nothing but the study and these lines.
Report study_report(const Study& study, std::span<const std::string> lines);

}  // namespace collcast::cli
