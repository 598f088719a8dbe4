// The shell's script only passes on what has been typed, so the completions never fall behind the commands.

#include <algorithm>

#include "algorithms/families/registry.hpp"
#include "common/text.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/frame/command_line.hpp"
#include "topologies/catalogue.hpp"

namespace collcast::cli {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view bash_script = R"script(_collcast() {
  mapfile -t COMPREPLY < <("$1" completion next -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _collcast collcast
)script";

constexpr std::string_view zsh_script = R"script(_collcast() {
  local -a found
  found=(${(f)"$("${words[1]}" completion next -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  compadd -a found || _files
}
compdef _collcast collcast
)script";

// Those of a help text that ends in a list such as "ib, roce or tcp", with or without remarks in brackets.
Words listed_names(std::string_view help) {
  std::string list;
  int depth = 0;
  for (const char letter : help) {
    depth += letter == '(' ? 1 : 0;
    if (depth == 0) list += letter;
    if (depth == 0 && letter == ':') list.clear();
    depth -= letter == ')' ? 1 : 0;
  }
  const std::size_t last = list.rfind(" or ");
  if (last == std::string::npos) return {};
  const std::vector<std::string_view> names = split(list.replace(last, 4, ","), ',');
  const auto is_phrase = [](std::string_view name) { return name.empty() || name.find(' ') != std::string_view::npos; };
  return std::ranges::any_of(names, is_phrase) ? Words() : Words(names.begin(), names.end());
}

Words values_of(const Flag& flag) {
  Words names;
  if (flag.names == "--cluster") {
    for (const ClusterPreset& preset : cluster_presets()) names.push_back(preset.name);
  } else if (flag.names == "--gpu") {
    for (const GpuPreset& preset : gpu_presets()) names.push_back(preset.model.name);
  } else if (flag.names == "--algorithm") {
    for (const Family& family : families()) names.emplace_back(family.name);
  } else if (flag.value == "NAME") {
    names = listed_names(flag.help);
  }
  return names;
}

Words candidates(const Command& command, std::span<const std::string> before, std::string_view begun) {
  Words names;
  if (command.run == nullptr && !before.empty()) {
    const auto below = std::ranges::find(command.subcommands, before.front(), &Command::name);
    return below == command.subcommands.end() ? names : candidates(*below, before.subspan(1), begun);
  }
  if (command.run == nullptr) {
    for (const Command& below : command.subcommands) names.push_back(below.name);
    if (begun.starts_with('-')) names.emplace_back("--help");
    return names;
  }
  for (const Flag& flag : flags_of(command)) {
    for (const std::string_view name : split(flag.names, ',')) {
      if (!before.empty() && before.back() == name && !flag.value.empty()) return values_of(flag);
      names.emplace_back(name);
    }
    if (flag.negatable) names.push_back(negation(flag));
  }
  names.emplace_back("--help");
  return begun.starts_with('-') ? names : listed_names(command.operands.help);
}

Report next(const Arguments& arguments) {
  const std::span<const std::string> typed = arguments.operands;
  Report report{.tables = {{.key = "rows", .columns = {{"word", "word"}}}}, .document = ""};
  for (const std::string& word : candidates(program(), typed.first(typed.size() - 1), typed.back())) {
    if (!word.starts_with(typed.back())) continue;
    report.tables.front().rows.push_back({word});
    report.document->append(word).push_back('\n');
  }
  return report;
}

Report script(std::string_view text) { return {.facts = {{"script", text}}, .document = std::string(text)}; }

}  // namespace

Command completion_command() {
  return {.name = "completion",
          .summary = "Complete commands, flags and names with the Tab key",
          .subcommands = {{.name = "bash",
                           .summary = "The script for ~/.bashrc",
                           .examples = {"source <(collcast completion bash)"},
                           .run = [](const Arguments& /*arguments*/) { return script(bash_script); }},
                          {.name = "zsh",
                           .summary = "The script for ~/.zshrc, after compinit",
                           .examples = {"source <(collcast completion zsh)"},
                           .run = [](const Arguments& /*arguments*/) { return script(zsh_script); }},
                          {.name = "next",
                           .summary = "The ways to finish the last word, which those scripts ask for",
                           .operands = {"WORD", "what has been typed, after --", 1, Operands::any},
                           .examples = {"collcast completion next -- predict all_reduce --cluster dgx"},
                           .run = next}}};
}

}  // namespace collcast::cli
