#pragma once

#include <filesystem>

namespace collcast::cli {

// The `collcast` program, also where this code runs in the Python module, which lies beside it.
std::filesystem::path program_file();

}  // namespace collcast::cli
