#include "tools/runner/options.hpp"

#include "common/limits.hpp"
#include "common/words.hpp"
#include "tools/runner/lines.hpp"

namespace collcast::runner {
namespace {

[[noreturn]] void refuse(std::string_view word) {
  give_up("error", "the runner cannot use", '\'' + std::string(word) + "';",
          "'collcast measure' of the same build starts it, and with --dry-run shows how");
}

template <class Enum>
void read_name(std::string_view word, Enum& value) {
  const auto found = std::ranges::find(names_of<Enum>, word);
  if (found == names_of<Enum>.end()) refuse(word);
  value = static_cast<Enum>(found - names_of<Enum>.begin());
}

template <class Number>
Number number_in(std::string_view word, Number lowest, Number highest) {
  const Number number = as_number<Number>(word).value_or(lowest - 1);
  if (number < lowest || number > highest) refuse(word);
  return number;
}

void read_option(std::string_view name, std::string_view value, Options& options) {
  constexpr int most_calls = 1'000'000;
  if (name == "collective") return read_name(value, options.collective);
  if (name == "datatype") return read_name(value, options.datatype);
  if (name == "launcher") return read_name(value, options.launcher);
  if (name == "sharing") return read_name(value, options.sharing);
  if (name == "sizes") {
    std::istringstream list{std::string(value)};
    for (std::string size; std::getline(list, size, ',');)
      options.sizes.emplace_back(number_in<std::int64_t>(size, 0, limits::message.count()));
  } else if (name == "warm-up") {
    options.warm_up = number_in(value, 0, most_calls);
  } else if (name == "iterations") {
    options.iterations = number_in(value, 1, most_calls);
  } else if (name == "repeats") {
    options.repeats = number_in(value, 1, most_calls);
  } else if (name == "graph") {
    options.graph = number_in(value, 0, 1) == 1;
  } else if (name == "processes") {
    options.processes = number_in(value, 1, limits::gpus);
  } else if (name == "gpus") {
    options.gpus = number_in(value, 1, limits::gpus_per_node);
  } else if (name == "folder") {
    options.folder = value;
  } else {
    refuse(name);
  }
}

}  // namespace

Options read_options(int count, char** words) {
  Options options;
  if (count > 1) read_name(words[1], options.task);
  for (int index = 2; index < count; ++index) {
    const std::string_view word = words[index];
    const std::size_t equals = word.find('=');
    if (equals == std::string_view::npos) refuse(word);
    read_option(word.substr(0, equals), word.substr(equals + 1), options);
  }
  if (options.task == Task::time && options.sizes.empty()) refuse("sizes=");
  if (options.processes > 1 && options.folder.empty()) refuse("folder=");
  return options;
}

}  // namespace collcast::runner
