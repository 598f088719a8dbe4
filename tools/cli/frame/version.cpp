#include "tools/cli/frame/version.hpp"

namespace collcast::cli {

std::string_view version() { return COLLCAST_VERSION; }

}  // namespace collcast::cli
