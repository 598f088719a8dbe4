#pragma once

#include <iosfwd>

#include "tools/cli/inspect/file_kinds.hpp"

namespace collcast::cli {

// A trace may be binary, compressed or huge, so it is read from `bytes` and not from the file's text. Nothing for a
// file of another kind.
std::optional<Report> describe_trace_stream(const InspectedFile& file, std::istream& bytes);

}  // namespace collcast::cli
