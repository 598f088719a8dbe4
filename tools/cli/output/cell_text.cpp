#include <fmt/core.h>

#include <boost/locale/utf.hpp>

#include "common/text.hpp"
#include "tools/cli/output/render.hpp"

namespace collcast::cli {

std::string printable(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string shown;
  while (!text.empty()) {
    const char* next = text.data();
    const utf::code_point code = utf::utf_traits<char>::decode(next, text.data() + text.size());
    const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
    const bool plain = !control && code != utf::illegal && code != utf::incomplete;
    const std::size_t length = plain ? next - text.data() : 1;
    shown += plain ? text.substr(0, length) : fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    text.remove_prefix(length);
  }
  return shown;
}

std::string cell_text(const Value& value, std::optional<int> decimals) {
  const Value::Data& data = value.data();
  if (const auto* text = std::get_if<std::string>(&data)) return printable(*text);
  if (const auto* whole = std::get_if<std::int64_t>(&data)) return std::to_string(*whole);
  if (const auto* state = std::get_if<bool>(&data)) return *state ? "true" : "false";
  if (const auto* number = std::get_if<double>(&data)) {
    return decimals ? fmt::format("{:.{}f}", *number, *decimals) : fmt::format("{}", *number);
  }
  std::vector<std::string> parts;
  if (const auto* items = std::get_if<List>(&data)) {
    for (const Value& item : *items) parts.push_back(cell_text(item, decimals));
  }
  if (const auto* fields = std::get_if<Fields>(&data)) {
    for (const Field& field : *fields) parts.push_back(printable(field.key) + "=" + cell_text(field.value, decimals));
  }
  return join(parts);
}

std::string table_cell(const Value& value, const Column& column) {
  if (const auto* state = std::get_if<bool>(&value.data())) return *state ? "yes" : "no";
  const auto* number = std::get_if<double>(&value.data());
  const bool in_milliseconds = number != nullptr && column.unit == "ms";  // a Value keeps microseconds
  const std::string text = cell_text(in_milliseconds ? Value(*number / 1e3) : value, column.decimals);
  return text.empty() ? "-" : text;
}

}  // namespace collcast::cli
