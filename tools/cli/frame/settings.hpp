#pragma once

// Flags as data: Python's keyword arguments, and the keys of a study file.

#include "tools/cli/frame/command_line.hpp"

namespace collcast::cli {

// The flag that a key names: "nic-rate", "nic_rate" or "--nic-rate". One of NCCL's variables stands for --env. Throws
// InputError at `place`, with the nearest name, if there is none.
Flag flag_named(const Command& command, std::string_view key, std::string_view place);

// The words that a user would type after the command. A null leaves the flag out, a switch takes true or false, a list
// repeats the flag or is joined with commas, and an object gives NAME=VALUE for each member. A later setting replaces
// an earlier one of the same flag, but those of --env add up.
std::vector<std::string> words_of(const Command& command, const Value& operands, const Fields& settings,
                                  std::string_view place);

}  // namespace collcast::cli
