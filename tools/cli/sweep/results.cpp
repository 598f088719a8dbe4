#include "tools/cli/sweep/results.hpp"

#include <fmt/core.h>

#include "common/words.hpp"
#include "tools/cli/sweep/point.hpp"

namespace collcast::cli {
namespace {

constexpr std::chrono::seconds between_remarks(10);
constexpr JournalFile::Kind journal_kind{
    "# collcast-sweep-journal 1", "sweep",
    "holds the points of another study, or of this one before it, a file that it names or collcast changed",
    "name a new file, or delete this one"};

}  // namespace

StudyResults::StudyResults(std::size_t points, std::uint64_t fingerprint, const std::optional<std::string>& journal)
    : lines_(points) {
  if (!journal) return;
  journal_.emplace(*journal, journal_kind, fingerprint,
                   [&](const std::string& line, const std::string& place) { resume(line, place); });
  if (done_ > 0) print_remark("progress", fmt::format("{} already has {} of {} points", *journal, done_, points));
}

void StudyResults::resume(const std::string& line, const std::string& place) {
  const std::size_t tab = line.find('\t');
  const std::size_t point = as_number<std::size_t>(std::string_view(line).substr(0, tab)).value_or(lines_.size());
  if (tab == std::string::npos || point >= lines_.size() || !lines_[point].empty())
    throw InputError(place, "does not start with the number of a further point", "delete the line");
  lines_[point] = line.substr(tab + 1);
  from_line(lines_[point], place);
  ++done_;
}

std::optional<std::size_t> StudyResults::exchange(std::optional<FinishedPoint> finished) {
  const std::scoped_lock lock(mutex_);
  if (finished) {
    if (journal_ && finished->lasting) journal_->append(fmt::format("{}\t{}\n", finished->point, finished->line));
    lines_.at(finished->point) = std::move(finished->line);
    ++done_;
    show_progress();
  }
  while (next_ < lines_.size() && !lines_[next_].empty()) ++next_;
  return next_ < lines_.size() ? std::optional(next_++) : std::nullopt;
}

void StudyResults::hand_out_no_more() {
  const std::scoped_lock lock(mutex_);
  next_ = lines_.size();
}

// A batch job's log gets a line now and then.
void StudyResults::show_progress() {
  progress_.show(static_cast<double>(done_) / static_cast<double>(lines_.size()));
  const auto now = std::chrono::steady_clock::now();
  if (now < last_remark_ + between_remarks) return;
  last_remark_ = now;
  if (journal_) journal_->sync();
  if (!progress_.visible()) print_remark("progress", fmt::format("{} of {} points", done_, lines_.size()));
}

}  // namespace collcast::cli
