#pragma once

// The files that every page holds, compiled in by assets.cpp.in.

#include <string_view>

namespace collcast::cli {

std::string_view page_style();
std::string_view page_script();
std::string_view chart_library();  // empty if the build found no Chart.js

}  // namespace collcast::cli
