#pragma once

#include <chrono>
#include <mutex>

#include "search/evaluators/journal_file.hpp"
#include "tools/cli/frame/terminal.hpp"
#include "tools/cli/sweep/study_file.hpp"

namespace collcast::cli {

struct FinishedPoint {
  std::size_t point = 0;
  std::string line;  // see point.hpp
  bool lasting = true;
};

// Hands out the points that are still to do, keeps their results, and shows the progress. Safe to share between
// threads.
class StudyResults {
 public:
  // Starts from what the journal holds. Throws InputError if that belongs to another study.
  StudyResults(std::size_t points, std::uint64_t fingerprint, const std::optional<std::string>& journal);

  // Takes a result, if there is one, and gives the next point, if there is one.
  std::optional<std::size_t> exchange(std::optional<FinishedPoint> finished);
  void hand_out_no_more();

  const std::vector<std::string>& lines() const { return lines_; }  // by point

 private:
  void resume(const std::string& line, const std::string& place);
  void show_progress();

  std::mutex mutex_;
  std::vector<std::string> lines_;
  std::size_t next_ = 0;
  std::size_t done_ = 0;
  std::optional<JournalFile> journal_;
  ProgressLine progress_{"sweeping"};
  std::chrono::steady_clock::time_point last_remark_ = std::chrono::steady_clock::now();
};

}  // namespace collcast::cli
