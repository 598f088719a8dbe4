#pragma once

#include <string>

#include "tools/cli/output/report.hpp"
#include "tools/cli/page/page.hpp"

namespace collcast::cli {

// One file that loads nothing: the page's conclusion and figures, then the report, then the command line that made it.
std::string render_html(const Page& page, const Report& report, const std::string& command_line);

}  // namespace collcast::cli
