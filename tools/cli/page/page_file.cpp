#include "tools/cli/page/page_file.hpp"

#include <filesystem>

#include "common/text.hpp"
#include "tools/cli/frame/terminal.hpp"
#include "tools/cli/output/forecast_parts.hpp"
#include "tools/cli/output/record.hpp"
#include "tools/cli/output/rule_parts.hpp"
#include "tools/cli/page/assets.hpp"
#include "tools/cli/page/html_form.hpp"

namespace collcast::cli {

void check_page_file(const Invocation& invocation) {
  namespace fs = std::filesystem;
  const Arguments& arguments = invocation.arguments;
  const std::string path = arguments.text("--report").value();
  if (chart_library().empty()) {
    throw InputError("--report", "this collcast was built without Chart.js 3, which draws its charts",
                     "install libjs-chart.js, or give CMake -DCOLLCAST_CHART_JS=chart.min.js, and build again");
  }
  // In `validate --report a.log b.log`, a.log must not be lost.
  if (!lower(path).ends_with(".html") && !lower(path).ends_with(".htm"))
    throw InputError("--report", quoted_text(path) + " is not the name of a page", "end it in .html");
  check_writable(path);

  std::vector<std::string> named = arguments.operands;
  for (const Flag& flag : flags_of(*invocation.command)) {
    if (first_name(flag) != "--report") append(named, arguments.texts(first_name(flag)));
  }
  std::error_code failure;
  const auto real = [&](const std::string& file) { return fs::weakly_canonical(absolute_path(file), failure); };
  for (const std::string& other : named) {
    if (real(other) == real(path))
      throw InputError("--report", quoted_text(path) + " is a file that the command also reads or writes",
                       "name another");
  }
}

void write_page_file(const Invocation& invocation, const Report& report) {
  std::vector<std::string> words{"collcast", invocation.name};
  for (const std::string& word : invocation.words) words.push_back(shell_word(word));
  const Value result = result_object(report);
  save_file(invocation.arguments.text("--report").value(),
            render_html(invocation.command->page(Record(result)), report, join(words, " ")));
}

}  // namespace collcast::cli
