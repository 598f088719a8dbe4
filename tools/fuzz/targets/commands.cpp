// Command lines, studies of them, and the journals of studies and searches. Only `inspect` is run.

#include "tools/cli/commands/commands.hpp"
#include "common/words.hpp"
#include "search/evaluators/journal.hpp"
#include "tools/cli/flags/search_flags.hpp"
#include "tools/cli/flags/shared_flags.hpp"
#include "tools/cli/flags/workload_flags.hpp"
#include "tools/cli/frame/command_line.hpp"
#include "tools/cli/inspect/file_kinds.hpp"
#include "tools/cli/sweep/point.hpp"
#include "tools/cli/sweep/study_file.hpp"
#include "tools/fuzz/target.hpp"

namespace collcast::fuzz {
namespace {

void study(std::string_view text) {
  const cli::Study read = cli::read_study(MemoryFile(text).path());
  expect(read.points() >= 1 && read.points() <= cli::Study::most_points, "a study's points are within the limit");
  cli::parse_words(read.command, read.command.name, read.words_at(read.points() - 1));
}

void command_line(std::string_view text) {
  // Some flags name files, which are opened; a fuzzer must not wander over the machine's devices.
  if (contains(text, " /") || contains(text, "=/") || contains(text, "\t/") || contains(text, "..")) return;
  static const cli::Command program = cli::program();
  const Words words = words_of(text);
  const std::vector<std::string> copies(words.begin(), words.end());
  const cli::Invocation invocation = cli::parse_command_line(program, copies);
  const cli::Arguments& arguments = invocation.arguments;
  if (invocation.command == nullptr) return;
  if (invocation.name == "predict") {
    cli::read_cluster_request(arguments);
    cli::read_sizes(arguments);
    cli::read_setup(arguments);
    cli::read_choice(arguments);
  } else if (invocation.name == "tune") {
    cli::read_tuning_request(arguments);
  } else if (invocation.name == "replay") {
    cli::read_compute(arguments);
  }
}

// The tests of content that tell one kind of file from another, and what is said of each.
void inspect(std::string_view text) {
  if (contains(text, "traffic_matrix") || contains(text, "\\u")) return;  // a scenario could open any file
  const MemoryFile file(text);
  const cli::InspectedFile inspected{file.path(), std::string(text)};
  for (const cli::FileKind& kind : cli::file_kinds) {
    if (kind.describe(inspected)) return;
  }
  throw InputError("file", "is of no known kind", "give another");
}

// The bytes follow the heading, whose fingerprint no fuzzer would guess.
void search_journal(std::string_view lines) {
  static const Forecaster job = [] {
    Notes notes;
    return Forecaster(build_cluster({.cluster = "dgx-h100"}, notes), {});
  }();
  ForecastEvaluator evaluator;
  const MemoryFile file("");
  const auto open = [&] { const Journal opened(file.path(), evaluator, job); };
  read_back(open);
  file.append(lines);
  open();
}

void journal(std::string_view text) {
  if (!text.starts_with('[')) return search_journal(text);
  const cli::PointResult point = cli::from_line(text, "journal");
  expect(read_back([&] { return cli::from_line(cli::to_line(point), "written"); }).notes == point.notes,
         "a point reads as it was written");
}

}  // namespace

Targets command_targets() {
  return {{"command-line", command_line}, {"inspect", inspect}, {"study", study}, {"journal", journal}};
}

}  // namespace collcast::fuzz
