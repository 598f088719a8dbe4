#include "tools/cli/frame/location.hpp"

#include <dlfcn.h>
#include <link.h>

namespace collcast::cli {

std::filesystem::path program_file() {
  Dl_info unused{};
  void* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&program_file), &unused, &object, RTLD_DL_LINKMAP);
  const std::string_view module = static_cast<const link_map*>(object)->l_name;  // empty in a program
  std::error_code failure;
  if (module.empty()) return std::filesystem::read_symlink("/proc/self/exe", failure);
  return std::filesystem::canonical(module, failure).replace_filename("collcast");
}

}  // namespace collcast::cli
