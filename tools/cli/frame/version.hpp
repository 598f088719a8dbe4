#pragma once

#include <string_view>

namespace collcast::cli {

std::string_view version();  // such as "0.1.0"

}  // namespace collcast::cli
