#include "tools/cli/output/rule_parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "tools/cli/frame/location.hpp"
#include "tools/cli/output/render.hpp"

namespace collcast::cli {

Table rule_table(std::span<const TuningRule> rules) {
  const auto shown_if_used = [&](const char* heading, auto member) {
    return std::ranges::any_of(rules, [&](const TuningRule& rule) { return bool(rule.*member); }) ? heading : "";
  };
  Table table{.key = "rules",
              .columns = {{"line", shown_if_used("line", &TuningRule::line)},
                          {"collective", "collective"},
                          {"nodes", "nodes"},
                          {"ranks", "ranks"},
                          {"min_bytes", "from", "B"},
                          {"max_bytes", "to", "B"},
                          {"algorithm", "algorithm"},
                          {"protocol", "protocol"},
                          {"channels", "channels"},
                          {"num_pipe_ops", shown_if_used("numPipeOps", &TuningRule::pipelined_calls)},
                          {"reg_buff", shown_if_used("regBuff", &TuningRule::registered)},
                          {"gain", "gain"}}};
  for (const TuningRule& rule : rules) {
    table.rows.push_back({rule.line > 0 ? Value(rule.line) : Value(), rule.collective, rule.nodes, rule.ranks,
                          rule.min_size, rule.max_size, rule.algorithm, rule.protocol, rule.channels,
                          rule.pipelined_calls, rule.registered, rule.gain});
  }
  return table;
}

std::string shell_word(std::string_view text) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("/._-+").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  const bool escaped = printable(text) != text;  // a terminal must not be sent such bytes as they are
  std::string word = escaped ? "$'" : "'";
  for (const char letter : text) {
    if (escaped && !plain(letter)) {
      word += fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
    } else {
      word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    }
  }
  return word + '\'';
}

std::string absolute_path(const std::string& path) {
  std::error_code failure;
  return std::filesystem::absolute(path, failure).string();
}

std::string plugin_path(Notes& notes) {
  constexpr const char* name = "libnccl-tuner-collcast.so";
  std::error_code failure;
  const std::filesystem::path folder = program_file().parent_path();
  for (const std::filesystem::path& plugin : {folder / name, folder.parent_path() / "lib" / name}) {
    if (std::filesystem::exists(plugin, failure)) return plugin.string();
  }
  notes.push_back(fmt::format("{} is not beside this program; put it on the job's LD_LIBRARY_PATH", name));
  return name;
}

void end_with_exports(std::vector<std::string> comments, const Environment& environment, Report& report) {
  report.tables.push_back({.footer = std::move(comments)});
  std::string text = render_table(report);
  std::vector<std::string> lines;
  for (const auto& [name, value] : environment) {
    // They are no comments, so that they can be pasted as they stand.
    text += lines.emplace_back(fmt::format("export {}={}", shell_word(name), shell_word(value))) + '\n';
  }
  report.facts.push_back({"deploy", lines});
  report.document = text;
}

}  // namespace collcast::cli
