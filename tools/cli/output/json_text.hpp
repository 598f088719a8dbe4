#pragma once

#include "tools/cli/output/report.hpp"

namespace collcast::cli {

// A value as one line of JSON, and back with every digit and the order of its keys. Broken text gives a null.
std::string json_line(const Value& value);
Value value_of_json(std::string_view text);

}  // namespace collcast::cli
