#include "forecast/what_if_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "algorithms/algorithm.hpp"
#include "common/limits.hpp"

namespace collcast {
namespace {

// The call whose schedule has room for the job's largest message.
Call scheduled_call(const Job& job, int ranks) {
  if (!job.traffic) return job.call;
  const TrafficMatrix& traffic = *job.traffic;
  if (job.call.collective != Collective::alltoall) {
    throw InputError(traffic.file(), fmt::format("a traffic matrix cannot shape {}", name_of(job.call.collective)),
                     "use it with alltoall");
  }
  if (traffic.ranks() != ranks) {
    throw InputError(traffic.file(),
                     fmt::format("is a matrix of {} ranks, but the group has {}", traffic.ranks(), ranks),
                     "give one row and one column for each rank");
  }
  constexpr std::int64_t grain = 16;  // to which Call::count_bytes rounds a share down
  const Bytes largest = traffic.largest_message(job.call.size);
  if (largest > limits::message / ranks) {
    throw InputError(traffic.file(),
                     fmt::format("its largest message, {}, is over the limit of {} for {} ranks", format_size(largest),
                                 format_size(limits::message / ranks), ranks),
                     "scale the traffic down");
  }
  return {job.call.collective, Bytes(ceil_div(largest.count(), grain) * grain) * ranks, job.call.datatype};
}

std::vector<SimulatedJob> sibling_groups(const Job& job, const Forecaster& forecaster) {
  std::vector<SimulatedJob> groups =
      forecaster.jobs(scheduled_call(job, forecaster.communicator().ranks()), job.choice);
  for (SimulatedJob& group : groups) {
    group.start = job.start;
    if (!job.traffic) continue;
    if (!sends_directly(group.schedule.configuration.algorithm)) {
      throw InputError(job.traffic->file(), "needs an algorithm that sends each message straight to its receiver",
                       "use p2p, direct or pairwise");
    }
    group.message_bytes = [traffic = job.traffic, size = job.call.size](int from, int to) {
      return traffic->message(from, to, size);
    };
  }
  return groups;
}

template <class Items, class Figure>
Duration mean_of(const Items& items, Figure figure) {
  Duration sum{};
  for (const auto& item : items) sum += std::invoke(figure, item);
  return items.empty() ? sum : sum / static_cast<double>(items.size());
}

Duration deviation_of(const std::vector<JobOutcome>& outcomes, Duration mean) {
  if (outcomes.size() < 2) return {};
  double squares = 0;
  for (const JobOutcome& outcome : outcomes) squares += std::pow((outcome.time - mean).count(), 2);
  return Duration(std::sqrt(squares / static_cast<double>(outcomes.size() - 1)));
}

}  // namespace

SimulationResult run_jobs(std::span<const Job> jobs, std::span<const Forecaster> forecasters,
                          const SimulationOptions& options) {
  std::vector<SimulatedJob> groups;
  std::vector<std::size_t> owners;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    for (SimulatedJob& group : blaming(jobs[job], [&] { return sibling_groups(jobs[job], forecasters[job]); })) {
      groups.push_back(std::move(group));
      owners.push_back(job);
    }
  }
  SimulationResult result = simulate(groups, options);
  std::vector<JobOutcome> slowest(jobs.size());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    if (result.jobs[group].time >= slowest[owners[group]].time) slowest[owners[group]] = result.jobs[group];
  }
  result.jobs = std::move(slowest);
  return result;
}

Duration healthy_time(const Job& job, const Forecaster& forecaster, bool shortcuts, const Progress& progress) {
  const Job even{.origin = job.origin, .call = job.call, .choice = job.choice};
  const SimulationOptions options{
      .shortcuts = shortcuts, .busiest_links = 0, .progress = progress, .cancel = forecaster.setup().cancel};
  return run_jobs({&even, 1}, {&forecaster, 1}, options).jobs.front().time;
}

JobResult summarise(const Job& job, const Forecaster& forecaster, const JobSamples& samples) {
  const std::vector<JobOutcome>& outcomes = samples.outcomes;
  const Duration mean = mean_of(outcomes, &JobOutcome::time);
  const auto [fastest, slowest] = std::ranges::minmax(outcomes, {}, &JobOutcome::time);
  const auto distance = [&](const JobOutcome& outcome) { return std::chrono::abs(outcome.time - mean); };
  const Limit limit = std::ranges::min(outcomes, {}, distance).limit;
  const Schedule schedule = forecaster.schedule(scheduled_call(job, forecaster.communicator().ranks()), job.choice);

  JobResult result{.back_to_back = forecaster.from_device_time(job.call, schedule, mean, limit),
                   .fastest = fastest.time,
                   .slowest = slowest.time,
                   .deviation = deviation_of(outcomes, mean),
                   .healthy = mean_of(samples.healthy, std::identity())};
  result.single = result.back_to_back;
  const double scale = result.single.time > Duration::zero() ? mean / result.single.time : 1;
  result.single.time = mean;
  result.single.low *= scale;
  result.single.high *= scale;
  result.single.limit = limit;
  for (const auto part : {&CriticalPath::launch, &CriticalPath::latency, &CriticalPath::transfer,
                          &CriticalPath::queueing, &CriticalPath::reduction}) {
    result.critical_path.*part = mean_of(outcomes, [&](const JobOutcome& each) { return each.critical_path.*part; });
  }
  return result;
}

}  // namespace collcast
