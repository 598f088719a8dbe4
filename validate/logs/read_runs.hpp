#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "validate/measured_run.hpp"

namespace collcast {

// What the user says about runs whose log does not say it.
struct RunHints {
  std::optional<Collective> collective;
  std::optional<int> ranks;
};

// Every run in the output of nccl-tests (text or JSON), an OSU benchmark or `measure`. Throws InputError for none.
std::vector<MeasuredRun> parse_runs(std::string_view text, const std::string& source, const RunHints& hints = {});

// Like parse_runs(), but gives no run and says why in `skipped` where that would throw. The runs' own notes
// do not repeat `skipped`.
std::vector<MeasuredRun> find_runs(std::string_view text, const std::string& source, const RunHints& hints,
                                   Notes& skipped);

// The runs of each file, and of every log under each folder. A folder's other files are passed over with a note. Files
// in which a benchmark began but left no result are listed in `broken`, if given. "-" is standard input.
std::vector<MeasuredRun> read_runs(const std::vector<std::string>& paths, const RunHints& hints, Notes& notes,
                                   std::vector<std::string>* broken = nullptr);

}  // namespace collcast
