// libFuzzer's entry points. COLLCAST_FUZZ_TARGET names the target; without it, the program lists them.

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>

#include "tools/fuzz/target.hpp"

namespace {

using collcast::fuzz::Target;

Target find_target() {
  const char* name = std::getenv("COLLCAST_FUZZ_TARGET");
  for (const Target& target : collcast::fuzz::all_targets()) {
    if (name == nullptr) {
      fmt::print("{}\n", target.name);
    } else if (target.name == name) {
      return target;
    }
  }
  if (name != nullptr) fmt::print(stderr, "there is no fuzz target '{}'\n", name);
  std::exit(name == nullptr ? 0 : 2);
}

const Target& chosen_target() {
  static const Target target = find_target();
  return target;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*words*/) {
  chosen_target();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  collcast::fuzz::accepts([&] { chosen_target().read({reinterpret_cast<const char*>(bytes), size}); });
  return 0;
}
