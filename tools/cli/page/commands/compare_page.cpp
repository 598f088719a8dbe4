#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/output/forecast_parts.hpp"
#include "tools/cli/page/curves.hpp"
#include "tools/cli/page/pages.hpp"

namespace collcast::cli {
namespace {

constexpr std::size_t most_ranked = 15;
constexpr double least_gain = 1.005;  // shows as 1.01x

// Of each size; stock where nothing beats it.
Records winners(const Records& rows) {
  Records best;
  for (const RecordGroup& size : grouped(rows, {"size_bytes"})) {
    const Record fastest = least(size.records, "time_us");
    const auto stock = std::ranges::find_if(size.records, [](const Record& row) { return row.is("stock"); });
    best.push_back(fastest.number("speedup") < least_gain && stock != size.records.end() ? *stock : fastest);
  }
  std::ranges::stable_sort(best, {}, [](const Record& row) { return row.number("size_bytes"); });
  return best;
}

Figure winner_grid(const Record& result, const Records& own) {
  Grid grid;
  for (const Record& row : own) grid.columns.push_back(size_text(row));
  for (const Record& scale : result.records("scales")) {
    const auto nodes = static_cast<std::int64_t>(scale.number("nodes").value());
    Grid::Row& line =
        grid.rows.emplace_back(Grid::Row{counted(nodes, "node").append(scale.is("asked") ? " (yours)" : "")});
    for (const Record& row : scale.is("asked") ? own : winners(scale.records("rows"))) {
      line.cells.push_back(
          {fmt::format("{}/{}", row.text("algorithm"), row.text("protocol")),
           fmt::format("{}: {}, {}", configuration_text(row), time_text(row),
                       row.is("stock") ? "NCCL's choice"
                                       : fmt::format("{:.2f}x NCCL's choice", row.number("speedup").value_or(1)))});
    }
  }
  return {"The fastest configuration by size and scale", "", std::move(grid)};
}

Figure ranking(const Records& rows, const Record& winner) {
  Records ranked = rows;
  std::erase_if(ranked, [&](const Record& row) { return row.number("size_bytes") != winner.number("size_bytes"); });
  Series all{"forecast", Style::bars};
  for (const Record& row : ranked) {
    if (all.marks.size() >= most_ranked && !row.is("stock")) continue;
    all.marks.push_back({.value = row.number("time_us").value_or(0),
                         .low = row.number("time_low_us"),
                         .high = row.number("time_high_us"),
                         .name = configuration_text(row).append(row.is("stock") ? " (NCCL's)" : ""),
                         .hover = "limited by " + row.text("limit")});
  }
  return {"The fastest at " + size_text(winner),
          "Configurations read algorithm/protocol/channels. Whiskers give the range.",
          Chart{{"", Scale::names}, {"Time (us)"}, {std::move(all)}}};
}

}  // namespace

Page compare_page(const Record& result) {
  const Records rows = result.records("rows");
  const Records best = winners(rows);
  Records stock = rows;
  std::erase_if(stock, [](const Record& row) { return !row.is("stock"); });
  const auto gains = std::ranges::count_if(best, [](const Record& row) { return !row.is("stock"); });
  const Record widest = greatest(best, gains > 0 ? "speedup" : "size_bytes");
  const std::string collective = result.text("collective");

  const std::string baseline = result.text("baseline");
  const std::string call = fmt::format("For {} on {}", collective, job_text(result));
  const std::string_view among = result.is("narrowed") ? " among the configurations asked for" : "";
  Page page{fmt::format("{}, nothing{} is forecast to beat {}.", call, among, baseline)};
  if (gains > 0) {
    page.conclusion =
        fmt::format("{}, {} is forecast to be beaten at {} of {}, by up to {:.2f}x{}.", call, baseline, gains,
                    counted(std::ssize(best), "size"), widest.number("speedup").value_or(1), among);
  }
  page.findings = {fmt::format("At {} the fastest is {}, which takes {}.", size_text(widest),
                               configuration_text(widest), range_text(widest)),
                   "Algorithms that NCCL lacks compete too, and no measurement backs their times. 'collcast tune' "
                   "searches what can be deployed."};
  page.figures = {winner_grid(result, best), ranking(rows, widest)};
  if (best.size() == 1) return page;
  add_size_charts(collective,
                  {{baseline, stock},
                   {"fastest", best},
                   {"bound of the topology", best, {"lower_bound_us", "", "", std::nullopt}, Style::dashes}},
                  bus_factor_of(rows), range_caption, page);
  return page;
}

}  // namespace collcast::cli
