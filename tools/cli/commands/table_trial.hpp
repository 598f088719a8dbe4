#pragma once

// table verify --measure

#include "tools/cli/frame/command.hpp"

namespace collcast::cli {

std::vector<FlagGroup> table_trial_flags();  // all but --measure itself
Report run_table_trial(const Arguments& arguments);

}  // namespace collcast::cli
