#pragma once

// Pages are built as a tree, which pugixml escapes, so that no name from a user's file can become markup.

#include <pugixml.hpp>
#include <string_view>

#include "tools/cli/output/render.hpp"
#include "tools/cli/page/page.hpp"

namespace collcast::cli {

using Element = pugi::xml_node;

inline Element add(Element parent, const char* tag, std::string_view text = "", const char* style_class = nullptr) {
  Element element = parent.append_child(tag);
  if (style_class != nullptr) element.append_attribute("class") = style_class;
  if (!text.empty()) element.text() = printable(text).c_str();
  return element;
}

inline void set(Element element, const char* attribute, std::string_view text) {
  element.append_attribute(attribute) = printable(text).c_str();
}

void add_figure(Element parent, const Figure& figure);  // unless it has nothing to show

}  // namespace collcast::cli
