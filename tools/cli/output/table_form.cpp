// Tables as nccl-tests prints them: everything but the rows is a comment, so that awk and gnuplot can read them.
#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/output/render.hpp"

namespace collcast::cli {
namespace {

std::string comments(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += line.empty() ? "#\n" : "# " + printable(line) + "\n";
  return text;
}

bool is_number(const Value& value) {
  return std::holds_alternative<std::int64_t>(value.data()) || std::holds_alternative<double>(value.data());
}

// Appends one column to each line: its heading, its unit, then its cells. Numbers stand to the right.
void add_column(const Table& table, std::size_t index, std::vector<std::string>& lines) {
  const Column& column = table.columns[index];
  std::vector<std::string> cells{printable(column.heading), column.unit.empty() ? "" : "(" + column.unit + ")"};
  bool numbers = false;
  for (const List& row : table.rows) {
    const Value& value = row.at(index);
    cells.push_back(table_cell(value, column));
    numbers = numbers || is_number(value);
  }
  const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
  for (std::size_t line = 0; line < lines.size(); ++line) {
    lines[line] += numbers ? fmt::format(" {:>{}} ", cells[line], width) : fmt::format(" {:<{}} ", cells[line], width);
  }
}

std::string grid(const Table& table) {
  std::vector<std::string> lines{"#", "#"};
  lines.resize(2 + table.rows.size(), " ");
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    if (!table.columns[index].heading.empty()) add_column(table, index, lines);
  }
  std::string text;
  for (std::string& line : lines) {
    line.erase(line.find_last_not_of(' ') + 1);
    if (!line.empty() && line != "#") text += line + "\n";
  }
  return text;
}

}  // namespace

std::string render_table(const Report& report) {
  std::string text = comments(report.heading);
  for (const Table& table : report.tables) {
    const std::string part = comments(table.title) + (table.rows.empty() ? "" : grid(table)) + comments(table.footer);
    text += (text.empty() || part.empty() ? "" : "#\n") + part;
  }
  return text;
}

}  // namespace collcast::cli
