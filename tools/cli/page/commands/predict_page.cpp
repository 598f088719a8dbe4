#include <fmt/core.h>

#include "tools/cli/page/curves.hpp"
#include "tools/cli/page/pages.hpp"

namespace collcast::cli {

Page predict_page(const Record& result) {
  const Records rows = result.records("forecasts");
  const Record largest = greatest(rows, "size_bytes");
  const Record smallest = least(rows, "size_bytes");
  const std::string collective = result.text("collective");
  Page page{fmt::format("{} of {} on {} is forecast to take {}.", collective, size_text(largest), job_text(result),
                        range_text(largest))};
  page.findings.push_back(fmt::format("That is {:.4g} GB/s of bus bandwidth, with {}. Its limit: {}.",
                                      largest.number("busbw_gbs").value_or(0), configuration_text(largest),
                                      largest.text("limit")));
  if (size_text(smallest) != size_text(largest)) {
    page.findings.push_back(fmt::format("A call of {} takes {}. Its limit: {}.", size_text(smallest),
                                        range_text(smallest), smallest.text("limit")));
  }
  add_size_charts(collective, {{"forecast", rows}}, bus_factor_of(rows), range_caption, page);
  return page;
}

}  // namespace collcast::cli
