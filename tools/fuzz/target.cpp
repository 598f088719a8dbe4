#include "tools/fuzz/target.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace collcast::fuzz {

Targets all_targets() {
  Targets all;
  for (const Targets& some :
       {hardware_targets(), log_targets(), trace_targets(), tuning_targets(), question_targets(), command_targets()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

void expect(bool holds, std::string_view promise) {
  if (!holds) throw std::logic_error(std::string("it is untrue that ").append(promise));
}

MemoryFile::MemoryFile(std::string_view bytes) : descriptor_(memfd_create("input", MFD_CLOEXEC)) { append(bytes); }

MemoryFile::~MemoryFile() { close(descriptor_); }

void MemoryFile::append(std::string_view bytes) const {
  if (lseek(descriptor_, 0, SEEK_END) < 0 || write(descriptor_, bytes.data(), bytes.size()) != std::ssize(bytes)) {
    throw std::system_error(errno, std::generic_category(), "a file in memory");
  }
}

std::string MemoryFile::path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

}  // namespace collcast::fuzz
