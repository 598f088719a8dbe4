#pragma once

// One point's result. It always goes through its text, so it is the same from a thread, a rank or a journal.

#include "tools/cli/sweep/study_file.hpp"

namespace collcast::cli {

struct PointResult {
  Table table;  // the command's main one
  Notes notes;
  std::optional<std::string> error;
  bool lasting = true;  // or else the machine was at fault, and another try may succeed
};

// Records what the command throws, except that a cancellation passes.
PointResult run_point(const Study& study, std::size_t point, const Caller& caller);

std::string to_line(const PointResult& result);
PointResult from_line(std::string_view line, std::string_view place);  // throws InputError

}  // namespace collcast::cli
