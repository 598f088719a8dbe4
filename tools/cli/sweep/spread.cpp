#include "tools/cli/sweep/spread.hpp"

#include <fmt/core.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <future>

#include "common/words.hpp"
#include "sim/simulator.hpp"
#include "tools/cli/sweep/point.hpp"

namespace collcast::cli {
namespace {

using Exchange = std::function<std::optional<std::size_t>(std::optional<FinishedPoint>)>;

// The first letter of a message to rank 0. A result goes on with the point, a tab and its line, and `study` with the
// fingerprint. Each of the last three is answered with the next point, or with nothing.
enum Kind : char { study = 's', leaving = 'l', idle = 'i', result = 'r', passing_result = 'p' };

void take_points(const SweepWork& work, const Exchange& exchange, const std::atomic<bool>& failed) {
  for (auto point = exchange(std::nullopt); point && !failed;) {
    // Or else a point that waits for threads of its own could start on this whole loop again.
    const PointResult outcome =
        tbb::this_task_arena::isolate([&] { return run_point(work.study, *point, work.caller); });
    if (work.caller.cancel != nullptr && *work.caller.cancel) throw SimulationCancelled();
    point = exchange(FinishedPoint{*point, to_line(outcome), outcome.lasting});
  }
}

void work_on(const SweepWork& work, const Exchange& exchange) {
  const int cores = tbb::info::default_concurrency();
  const int threads = std::min(work.threads.value_or(cores), cores);
  // If TBB saw an exception, it would silently cut short the parallel loops inside the other threads' points.
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  tbb::task_arena(threads).execute([&] {
    tbb::parallel_for(0, threads, [&](int /*thread*/) {
      try {
        take_points(work, exchange, failed);
      } catch (...) {
        if (!failed.exchange(true)) failure = std::current_exception();
      }
    });
  });
  if (failure) std::rethrow_exception(failure);
}

std::optional<FinishedPoint> finished_in(std::string_view text) {
  if (text.front() == idle) return std::nullopt;
  const std::size_t tab = text.find('\t');
  return FinishedPoint{as_number<std::size_t>(text.substr(1, tab - 1)).value(), std::string(text.substr(tab + 1)),
                       text.front() == result};
}

void serve(const SweepWork& work, StudyResults& results, const MpiWorld& world) {
  for (int working = world.size() - 1; working > 0;) {
    const MpiWorld::Message message = world.receive();
    if (message.text.front() == leaving) {
      --working;
    } else if (message.text.front() != study) {
      const std::optional<std::size_t> next = results.exchange(finished_in(message.text));
      world.send(message.from, next ? std::to_string(*next) : "");
    } else if (message.text.substr(1) != std::to_string(work.fingerprint)) {
      throw InputError(work.study.path,
                       fmt::format("on rank {} it, a file that it names or collcast is not as on rank 0", message.from),
                       "start every rank from the same shared folder");
    }
  }
}

}  // namespace

void work_alone(const SweepWork& work, StudyResults& results) {
  work_on(work, [&](std::optional<FinishedPoint> finished) { return results.exchange(std::move(finished)); });
}

void lead_ranks(const SweepWork& work, StudyResults& results, const MpiWorld& world) {
  std::future<void> own = std::async(std::launch::async, [&] { work_alone(work, results); });
  try {
    serve(work, results, world);
  } catch (...) {
    results.hand_out_no_more();
    throw;
  }
  own.get();
}

void follow_rank_zero(const SweepWork& work, const MpiWorld& world) {
  world.send(0, fmt::format("{}{}", char{study}, work.fingerprint));
  std::mutex one_at_a_time;
  work_on(work, [&](const std::optional<FinishedPoint>& finished) {
    const std::string text = finished ? fmt::format("{}{}\t{}", char{finished->lasting ? result : passing_result},
                                                    finished->point, finished->line)
                                      : std::string(1, idle);
    const std::scoped_lock lock(one_at_a_time);
    world.send(0, text);
    return as_number<std::size_t>(world.receive().text);
  });
  world.send(0, std::string(1, leaving));
}

}  // namespace collcast::cli
