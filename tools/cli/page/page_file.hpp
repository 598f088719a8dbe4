#pragma once

// The file of --report.

#include "tools/cli/frame/command_line.hpp"

namespace collcast::cli {

// Refuses a page that could not be written, or that would replace another file of the command, before the work is done.
void check_page_file(const Invocation& invocation);

void write_page_file(const Invocation& invocation, const Report& report);

}  // namespace collcast::cli
