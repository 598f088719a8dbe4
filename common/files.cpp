#include "common/files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

#include "common/error.hpp"
#include "common/text.hpp"

namespace collcast {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::string last_failure() { return std::generic_category().message(errno); }

bool write_all(const File& file, std::string_view text) {
  return file && std::fwrite(text.data(), 1, text.size(), file.get()) == text.size() && std::fflush(file.get()) == 0;
}

InputError unwritable(const std::string& path, const std::string& reason) {
  return {path, "cannot be written (" + reason + ")", "name a file in a folder that exists and that you may write to"};
}

}  // namespace

std::string read_text_file(const std::string& path, Bytes limit) {
  const File file(std::fopen(path.c_str(), "rb"));
  const auto check_size = [&](std::uintmax_t size) {
    if (std::cmp_less_equal(size, limit.count())) return;
    throw InputError(path, "is over the limit of " + format_size(limit), "cut it down to the part that matters");
  };
  std::string text;
  std::array<char, 1 << 16> piece{};
  while (const std::size_t count = file ? std::fread(piece.data(), 1, piece.size(), file.get()) : 0) {
    const std::string_view read(piece.data(), count);
    if (read.find('\0') != std::string_view::npos) {
      throw InputError(path, "holds NUL bytes, so it is binary, compressed or UTF-16", "save it as UTF-8 text");
    }
    if (text.empty()) {
      std::error_code unknown;  // as the size of a pipe is
      const std::uintmax_t size = std::filesystem::file_size(path, unknown);
      check_size(unknown ? 0 : size);
      text.reserve(unknown ? 0 : size);
    }
    check_size(text.size() + count);
    text.append(read);
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw InputError(path, "cannot be read (" + last_failure() + ")", "check the path");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (trim(text).empty()) throw InputError(path, "is empty", "check that it was saved completely");
  return text;
}

void replace_file(const std::string& path, std::string_view text) {
  namespace fs = std::filesystem;
  std::error_code failure;
  const fs::file_status before = fs::status(path, failure);
  if (fs::exists(before) && !fs::is_regular_file(before)) {  // a device or a pipe must be written, not replaced
    if (!write_all(File(std::fopen(path.c_str(), "wb")), text)) throw unwritable(path, last_failure());
    return;
  }
  const fs::path target = fs::weakly_canonical(path, failure);  // through a symbolic link, not over it
  if (failure) throw unwritable(path, failure.message());
  const std::string draft = fmt::format("{}.{}.tmp", target.string(), gettid());
  const File file(std::fopen(draft.c_str(), "wb"));
  if (file && fs::exists(before)) fs::permissions(draft, before.permissions(), failure);
  if (write_all(file, text) && fsync(fileno(file.get())) == 0 && std::rename(draft.c_str(), target.c_str()) == 0)
    return;
  const std::string reason = last_failure();
  fs::remove(draft, failure);
  throw unwritable(path, reason);
}

}  // namespace collcast
