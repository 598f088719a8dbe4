#include "tools/cli/commands/commands.hpp"
#include "tools/cli/output/rule_parts.hpp"

namespace collcast::cli {
namespace {

Report print_path(const Arguments& /*arguments*/) {
  Report report;
  const std::string path = plugin_path(report.notes);
  report.passed = report.notes.empty();
  report.facts = {{"path", path}};
  report.tables = {{.columns = {{"path"}}, .rows = {{path}}}};
  report.document = path + '\n';
  return report;
}

}  // namespace

Command plugin_path_command() {
  return {.name = "plugin-path",
          .summary = "Where the tuner plugin is installed",
          .examples = {"export NCCL_TUNER_PLUGIN=$(collcast plugin-path)"},
          .run = print_path};
}

}  // namespace collcast::cli
