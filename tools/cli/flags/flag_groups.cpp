#include "tools/cli/flags/flag_groups.hpp"

#include <algorithm>

namespace collcast::cli {

FlagGroup without(FlagGroup group, std::initializer_list<std::string_view> names) {
  std::erase_if(group.flags, [&](const Flag& flag) {
    return std::ranges::find(names, flag.names.substr(0, flag.names.find(','))) != names.end();
  });
  return group;
}

void refuse_given(const Arguments& arguments, const FlagGroup& group, std::string_view cause) {
  for (const Flag& flag : group.flags) {
    const std::string name = flag.names.substr(0, flag.names.find(','));
    if (arguments.declares(name) && arguments.given(name)) throw InputError(name, cause, "leave it out");
  }
}

void refuse_flags(const Arguments& arguments, const FlagGroup& group, std::string_view works_only_with) {
  refuse_given(arguments, group, "works only with " + std::string(works_only_with));
}

}  // namespace collcast::cli
