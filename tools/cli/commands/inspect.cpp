#include <filesystem>
#include <fstream>

#include "common/files.hpp"
#include "common/limits.hpp"
#include "common/text.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/flags/log_flags.hpp"
#include "tools/cli/inspect/traces.hpp"

namespace collcast::cli {
namespace {

std::string known_kinds() {
  std::vector<std::string> names;
  names.reserve(file_kinds.size());
  for (const FileKind& kind : file_kinds) names.emplace_back(kind.name);
  names.back().insert(0, "or ");
  return join(names);
}

// For CSV, where a kind has no table of its own.
Table one_row(const Fields& facts) {
  Table table{.rows = {{}}};
  for (const Field& fact : facts) {
    table.columns.push_back({fact.key});
    table.rows.front().push_back(fact.value);
  }
  return table;
}

Report inspect(const Arguments& arguments) {
  const std::string path = arguments.operands.at(0) == "-" ? "/dev/stdin" : arguments.operands.at(0);
  InspectedFile file{.path = path, .hints = read_run_hints(arguments)};
  if (std::error_code failure; std::filesystem::is_regular_file(path, failure)) {  // a pipe cannot be read twice
    std::ifstream bytes(path, std::ios::binary);
    if (std::optional<Report> report = describe_trace_stream(file, bytes)) return std::move(*report);
  }
  file.text = read_text_file(path, limits::log_file);
  for (const FileKind& kind : file_kinds) {
    std::optional<Report> report = kind.describe(file);
    if (!report) continue;
    if (report->tables.empty()) report->tables.push_back(one_row(report->facts));
    return std::move(*report);
  }
  const std::string_view start = trim(file.text);
  throw InputError(path,
                   "is no kind of file that collcast reads (it starts with " +
                       quoted_text(start.substr(0, start.find_first_of("\r\n"))) + ")",
                   "give " + known_kinds());
}

}  // namespace

Command inspect_command() {
  FlagGroup hints{"For a log that does not say", log_flags().flags};
  hints.flags.push_back({"--nodes", "N", "nodes that ran"});
  hints.flags.push_back({"--gpus-per-node", "N", "ranks on each"});
  return {
      .name = "inspect",
      .summary = "What collcast understands of a file, whose kind is told from its content",
      .operands = {"FILE", known_kinds(), 1, 1},
      .flags = {hints},
      .examples = {"collcast inspect all_reduce.log", "collcast inspect topo.xml --format json"},
      .run = inspect,
  };
}

}  // namespace collcast::cli
