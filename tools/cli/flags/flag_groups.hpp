#pragma once

// For commands that take part of a group of flags, or take it only in one of their modes.

#include "tools/cli/frame/command.hpp"

namespace collcast::cli {

FlagGroup without(FlagGroup group, std::initializer_list<std::string_view> names);

// These throw InputError if any flag of the group is given.
void refuse_given(const Arguments& arguments, const FlagGroup& group, std::string_view cause);
void refuse_flags(const Arguments& arguments, const FlagGroup& group, std::string_view works_only_with);

}  // namespace collcast::cli
