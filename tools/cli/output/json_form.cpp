#include <nlohmann/json.hpp>

#include "tools/cli/output/json_text.hpp"
#include "tools/cli/output/render.hpp"

namespace collcast::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int output_version = 1;

struct ToJson {
  Json operator()(std::monostate /*null*/) const { return nullptr; }
  Json operator()(const List& items) const {
    Json array = Json::array();
    for (const Value& item : items) array.push_back(std::visit(*this, item.data()));
    return array;
  }
  Json operator()(const Fields& fields) const {
    Json object = Json::object();
    for (const Field& field : fields) object[field.key] = std::visit(*this, field.value.data());
    return object;
  }
  template <class Scalar>
  Json operator()(const Scalar& scalar) const {
    return scalar;
  }
};

Value from_json(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_number_integer() && json.get<double>() < 0x1p63) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_object()) {
    Fields fields;
    for (auto each = json.begin(); each != json.end(); ++each) fields.push_back({each.key(), from_json(*each)});
    return fields;
  }
  if (!json.is_array()) return {};
  List items;
  items.reserve(json.size());
  for (const Json& item : json) items.push_back(from_json(item));
  return items;
}

struct DepthCheck : nlohmann::detail::json_sax_acceptor<Json> {
  static constexpr int deepest = 100;
  int depth = 0;

  bool start_object(std::size_t /*size*/) { return ++depth < deepest; }
  bool start_array(std::size_t /*size*/) { return ++depth < deepest; }
  bool end_object() { return depth-- > 0; }
  bool end_array() { return depth-- > 0; }
};

}  // namespace

std::string json_line(const Value& value) {
  return std::visit(ToJson(), value.data()).dump(-1, ' ', true, Json::error_handler_t::replace);
}

Value value_of_json(std::string_view text) {
  // Copies and from_json recurse. The library's callbacks could bound that, but take quadratic time over a long list.
  DepthCheck check;
  return Json::sax_parse(text, &check, Json::input_format_t::json, true, true)
             ? from_json(Json::parse(text, nullptr, false, true))
             : Value();
}

std::string render_json(const Report& report, std::string_view command) {
  Fields opening{{"format", "collcast-output"}, {"version", output_version}, {"command", command}};
  opening.insert(opening.end(), report.facts.begin(), report.facts.end());
  Json document = ToJson()(opening);
  for (const Table& table : report.tables) {
    if (table.key.empty()) continue;
    if (!document[table.key].is_array()) document[table.key] = Json::array();
    for (Json& row : ToJson()(table.objects())) document[table.key].push_back(std::move(row));
  }
  document["notes"] = report.notes;
  // Escaping all but ASCII keeps control characters from a terminal; bytes that are not UTF-8 become U+FFFD.
  return document.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace collcast::cli
