#include "tools/cli/sweep/study_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "tools/cli/output/forecast_parts.hpp"
#include "tools/cli/sweep/point.hpp"

namespace collcast::cli {
namespace {

constexpr std::size_t most_notes_shown = 10;

class StudyReport {
 public:
  explicit StudyReport(const Study& study) : study_(study), first_result_(1 + study.axes.size()) {
    rows_.columns.push_back({"point", "point"});
    for (const StudyAxis& axis : study.axes) rows_.columns.push_back({"", axis.name, "", 3});
  }

  void add(std::size_t point, PointResult result) {
    for (const std::string& note : result.notes) {
      const auto known = note_numbers_.try_emplace(note, notes_.size());
      if (known.second) notes_.push_back({note});
      notes_[known.first->second].points.push_back(point);
    }
    if (result.error && failed_++ == 0) first_failure_ = fmt::format("point {}: {}", point, *result.error);
    std::vector<std::size_t> places;
    places.reserve(result.table.columns.size());
    for (const Column& column : result.table.columns) places.push_back(place_of(column));
    if (result.table.rows.empty()) result.table.rows.emplace_back();
    for (List& cells : result.table.rows) {
      List& row = rows_.rows.emplace_back();
      row.reserve(rows_.columns.size() + 1);
      row.emplace_back(point);
      for (const StudyAxis::Level* level : study_.levels_at(point)) row.push_back(level->label);
      row.resize(rows_.columns.size());
      for (std::size_t index = 0; index < cells.size(); ++index) row[places[index]] = std::move(cells[index]);
      errors_.emplace_back(result.error);
    }
  }

  Report finish() && {
    const auto points = static_cast<std::int64_t>(study_.points());
    Report report{.heading = {fmt::format("Sweep of {} over {}: {} failed", study_.command.name,
                                          counted(points, "point"), failed_ == 0 ? "none" : std::to_string(failed_))},
                  .passed = failed_ < points};
    for (std::size_t row = 0; row < errors_.size(); ++row) {
      rows_.rows[row].resize(rows_.columns.size());
      rows_.rows[row].push_back(std::move(errors_[row]));
    }
    tell_headings_apart();
    rows_.columns.push_back({"error", failed_ > 0 ? "error" : ""});
    List axes;
    for (std::size_t axis = 0; axis < study_.axes.size(); ++axis) {
      axes.emplace_back(rows_.columns[1 + axis].key = axis_key(study_.axes[axis].name));
    }
    report.facts = {{"swept", study_.command.name},
                    {"fixed", study_.fixed},
                    {"axes", axes},
                    {"points", points},
                    {"failed", failed_}};
    report.tables.push_back(std::move(rows_));
    add_notes(report);
    return report;
  }

 private:
  struct PointsNote {
    std::string text;
    std::vector<std::size_t> points;
  };

  // Points may have columns that earlier ones lacked or did not show.
  std::size_t place_of(const Column& column) {
    std::vector<Column>& all = rows_.columns;
    auto found = std::ranges::find(all.begin() + first_result_, all.end(), column.key, &Column::key);
    if (found == all.end()) found = all.insert(found, column);
    if (found->heading.empty()) found->heading = column.heading;
    return found - all.begin();
  }

  // A command's own table may tell two times apart by neighbours that have no key, and so are not here.
  void tell_headings_apart() {
    for (auto column = rows_.columns.begin() + first_result_; column != rows_.columns.end(); ++column) {
      if (!column->heading.empty() &&
          std::ranges::count(column + 1, rows_.columns.end(), column->heading, &Column::heading) > 0)
        column->heading = column->key;
    }
  }

  // What was asked for may differ from the result's column of the same name.
  std::string axis_key(std::string name) const {
    name.erase(0, name.find_first_not_of('-'));
    std::ranges::replace(name, '-', '_');
    while (name.empty() || std::ranges::count(rows_.columns, name, &Column::key) > 0) name.insert(0, "given_");
    return name;
  }

  void add_notes(Report& report) const {
    if (failed_ > 0)
      report.notes.push_back(fmt::format("{} failed, first {}", counted(failed_, "point"), first_failure_));
    Table table{.key = "point_notes", .columns = {{"note"}, {"points"}}};
    for (const PointsNote& note : notes_) {
      table.rows.push_back({note.text, note.points});
      if (table.rows.size() > most_notes_shown) continue;
      const std::size_t more = note.points.size() - 1;
      report.notes.push_back(fmt::format("point {}{}: {}", note.points.front(),
                                         more > 0 ? fmt::format(" and {} more", more) : "", note.text));
    }
    if (notes_.size() > most_notes_shown) {
      report.notes.push_back(
          fmt::format("--format json has {} more notes, under point_notes", notes_.size() - most_notes_shown));
    }
    report.tables.push_back(std::move(table));
  }

  const Study& study_;
  std::size_t first_result_;
  Table rows_{.key = "rows"};
  List errors_;  // by row
  std::int64_t failed_ = 0;
  std::string first_failure_;
  std::vector<PointsNote> notes_;
  std::map<std::string, std::size_t> note_numbers_;
};

}  // namespace

Report study_report(const Study& study, std::span<const std::string> lines) {
  StudyReport report(study);
  for (std::size_t point = 0; point < lines.size(); ++point) report.add(point, from_line(lines[point], study.path));
  return std::move(report).finish();
}

}  // namespace collcast::cli
