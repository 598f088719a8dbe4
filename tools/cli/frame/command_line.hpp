#pragma once

#include <span>
#include <string>

#include "tools/cli/frame/command.hpp"

namespace collcast::cli {

// What a command line asks for: a command to run, or else `text` (help, or the version) to print.
struct Invocation {
  const Command* command = nullptr;
  std::string name;                // such as "clusters show"
  std::vector<std::string> words;  // after the name
  Arguments arguments;
  Notes notes;
  std::string text;
};

// `words` follow the program's name. Throws InputError for an unknown command or flag, or a missing value.
Invocation parse_command_line(const Command& program, std::span<const std::string> words);

// The same for a command that is already known, whose flags and operands `words` are.
Invocation parse_words(const Command& command, const std::string& name, std::span<const std::string> words);

std::vector<Flag> flags_of(const Command& command);  // with those that every command takes
std::string first_name(const Flag& flag);
std::string negation(const Flag& flag);  // its --no- form

}  // namespace collcast::cli
