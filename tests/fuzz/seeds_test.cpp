// The fuzz targets without a fuzzer, so that they and their seeds keep up with the parsers.

#include <fstream>
#include <set>
#include <sstream>

#include "tests/support/support.hpp"
#include "tools/fuzz/target.hpp"

namespace collcast::testing {
namespace {

namespace fs = std::filesystem;

constexpr const char* seeds = "tools/fuzz/seeds";

TEST_CASE("each target has seeds, and each folder of seeds a target") {
  std::set<std::string> targets;
  for (const fuzz::Target& target : fuzz::all_targets()) targets.emplace(target.name);
  std::set<std::string> folders;
  for (const fs::path& folder : fs::directory_iterator(seeds)) folders.insert(folder.filename());
  CHECK(targets == folders);
}

TEST_CASE("a seed is read unless it is named as bad, and one that is cut short is read or refused") {
  constexpr std::size_t cuts = 16;
  for (const fuzz::Target& target : fuzz::all_targets()) {
    for (const auto& seed : fs::directory_iterator(fs::path(seeds) / target.name)) {
      std::ostringstream file;
      file << std::ifstream(seed.path(), std::ios::binary).rdbuf();
      const std::string bytes = file.str();
      const std::string refused = refusal([&] { target.read(bytes); });
      INFO(seed.path().string(), ": ", refused);
      CHECK(!bytes.empty());
      CHECK(refused.empty() != seed.path().filename().string().starts_with("bad-"));
      for (std::size_t cut = 0; cut < cuts; ++cut) {
        CHECK_NOTHROW(refusal([&] { target.read(bytes.substr(0, bytes.size() * cut / cuts)); }));
      }
    }
  }
}

}  // namespace
}  // namespace collcast::testing
