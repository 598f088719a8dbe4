#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/commands/commands.hpp"
#include "tools/cli/flags/shared_flags.hpp"
#include "tools/cli/output/forecast_parts.hpp"
#include "tools/cli/output/workload_parts.hpp"
#include "tools/cli/page/pages.hpp"
#include "traces/training/training_step.hpp"

namespace collcast::cli {
namespace {

std::optional<double> percent_over(Duration ours, std::optional<Duration> measured) {
  return measured > Duration::zero() ? std::optional(100 * (ours / *measured - 1)) : std::nullopt;
}

void describe_step(const PlacedJob& job, const Replay& replay, Report& report) {
  const StepTime& step = replay.step;
  const std::optional<double> rate = tokens_per_second(job.workload.tokens, step.time);
  std::optional<double> mfu;
  if (job.generated) {
    mfu = useful_flops(job.generated->model, job.generated->layout) /
          (step.time.count() * 1e6 * job.generated->gpu.peak_tflops * job.workload.ranks);
  }
  append(report.facts, {{"step_time_us", step.time},
                        {"step_time_low_us", step.low},
                        {"step_time_high_us", step.high},
                        {"tokens_per_second", rate},
                        {"mfu", mfu},
                        {"compute_us", replay.compute},
                        {"exposed_us", step.exposed},
                        {"compute_lost_us", replay.compute_lost}});

  std::vector<std::string>& lines = report.heading;
  lines.emplace_back();
  lines.push_back(fmt::format("Step     {} ({} to {} over the ranges of its calls)", readable_time(step.time),
                              readable_time(step.low), readable_time(step.high)));
  if (rate) lines.push_back(fmt::format("Tokens   {:.0f} a second", *rate));
  if (mfu) lines.back() += fmt::format(", a model FLOPs utilisation of {:.1f}%", 100 * *mfu);
  const Duration idle = std::max(Duration::zero(), step.time - step.exposed - replay.compute);
  lines.push_back(
      fmt::format("Of it    exposed communication {} ({:.1f}%), compute {}, other waiting {}",
                  readable_time(step.exposed), step.time > Duration::zero() ? 100 * step.exposed / step.time : 0,
                  readable_time(replay.compute), readable_time(idle > step.time * 1e-9 ? idle : Duration::zero())));
}

// A step that waits for its host repeats the trace whatever the calls take, so their own error stands beside the
// step's.
void compare_with_trace(const Replay& replay, Report& report) {
  constexpr double far_apart = -50;
  const std::optional<double> step_error = percent_over(replay.step.time, replay.measured);
  const std::optional<double> call_error = percent_over(replay.timed_calls, replay.timed_calls_measured);
  append(report.facts, {{"measured_step_time_us", replay.measured},
                        {"step_error_percent", step_error},
                        {"step_time_with_measured_calls_us", replay.with_measured_calls},
                        {"call_error_percent", call_error}});
  if (step_error) {
    report.heading.push_back(
        fmt::format("Measured step {}; ours is {:+.1f}%", readable_time(*replay.measured), *step_error));
    if (replay.with_measured_calls) {
      report.heading.back() += fmt::format(", and {:+.1f}% with each call as long as it was there",
                                           percent_over(*replay.with_measured_calls, replay.measured).value());
    }
  }
  if (!call_error) return;
  report.heading.push_back(fmt::format("Measured calls {} in all; ours are {:+.1f}%",
                                       readable_time(replay.timed_calls_measured), *call_error));
  if (*call_error < far_apart) {
    report.notes.emplace_back(
        "warning: the traced calls took over twice our times. If this is the traced cluster, they waited for ranks "
        "that came late, which a replay leaves out unless you give those ranks' traces; or its links are slower than "
        "described, which `collcast validate` can tell from an nccl-tests log");
  }
}

Table call_table(const Replay& replay, bool with_table) {
  const bool timed =
      std::ranges::any_of(replay.calls, [](const ReplayedCalls& calls) { return calls.measured.has_value(); });
  Table table{.key = "rows",
              .title = {"The calls of a step, costliest first. Time is that of one call, with links shared."},
              .columns = {{"collective", "collective"},
                          {"group", "group"},
                          {"ranks", "ranks"},
                          {"size_bytes", "size", "B"},
                          {"datatype"},
                          {"count", "calls", "", 1},
                          {"alone_time_us", "alone", "us", 1},
                          {"time_us", "time", "us", 1},
                          {"measured_time_us", timed ? "measured" : "", "us", 1},
                          {"exposed_us", "exposed", "us", 1},
                          {"compute_lost_us"},
                          {"algorithm", "algorithm"},
                          {"protocol", "protocol"},
                          {"channels", "channels"},
                          {"limit", "limit"},
                          {"by_rule", with_table ? "rule" : ""}}};
  for (const ReplayedCalls& calls : replay.calls) {
    const Prediction& one = calls.cost.prediction;
    table.rows.push_back({one.call.collective, calls.group, one.ranks, one.call.size, one.call.datatype, calls.count,
                          calls.cost.time.alone, calls.time, calls.measured, calls.exposed, calls.compute_lost,
                          one.configuration.algorithm, one.configuration.protocol, one.configuration.channels,
                          one.limit, calls.cost.by_rule});
  }
  if (timed) table.footer = {"", "A measured time includes the wait for ranks that came later and are not traced."};
  return table;
}

Table uncovered_table(const Replay& replay) {
  Table table{.key = "uncovered",
              .title = {"Calls that no rule covers. A tuner never sees sends, receives and all-to-alls."},
              .columns = {{"collective", "collective"},
                          {"group", "group"},
                          {"ranks", "ranks"},
                          {"size_bytes", "size", "B"},
                          {"exposed_us", "exposed", "us", 1},
                          {"tunable", "tunable"}}};
  for (const ReplayedCalls& calls : replay.calls) {
    const Prediction& one = calls.cost.prediction;
    if (calls.cost.by_rule) continue;
    table.rows.push_back({one.call.collective, calls.group, one.ranks, one.call.size, calls.exposed,
                          !is_point_to_point(one.call.collective) && one.ranks > 1});
  }
  if (table.rows.empty()) table.title = {"A rule covers every call."};
  return table;
}

void cut_short(const Arguments& arguments, Table& table) {
  const bool for_people = folded_name(arguments.text("--format").value_or("table")) == "table";
  const std::size_t most =
      arguments.count("--top", 1, limits::operations).value_or(for_people ? 20 : limits::operations);
  if (table.rows.size() <= most) return;
  table.footer.insert(table.footer.begin(), fmt::format("And {} more; --top shows them.", table.rows.size() - most));
  table.rows.resize(most);
}

Report run_replay(const Arguments& arguments) {
  Report report{.heading = {"Replay of one step"}};
  const PlacedJob job = read_job(arguments, arguments.operands, report.notes);
  if (job.generated && arguments.given("--tokens"))
    throw InputError("--tokens", "works only with traces", "give --global-batch and --sequence");
  const Setup setup = read_job_setup(arguments, job.workload);
  const Replay result = replay(job.workload, job.cluster, setup, report.notes);
  describe_placed_job(job, setup, report);
  describe_step(job, result, report);
  compare_with_trace(result, report);
  const bool with_table = arguments.given("--table");
  report.tables.push_back(call_table(result, with_table));
  if (with_table) {
    Arguments untuned = arguments;
    untuned.declare("--table", {}, "");
    const Replay stock = replay(job.workload, job.cluster, read_job_setup(untuned, job.workload), report.notes);
    report.heading.push_back("Table    " + describe_gain(stock, result, report));
    report.tables.push_back(uncovered_table(result));
  }
  for (Table& table : report.tables) cut_short(arguments, table);
  return report;
}

}  // namespace

Command replay_command() {
  return {
      .name = "replay",
      .summary = "A job's step time and the calls that it waits for, from its traces or from its model",
      .operands = {"TRACE", "profiler or Chakra traces, SimAI or AICB workloads, NCCL logs; or a folder of them", 0,
                   Operands::any},
      .flags = {cluster_flags(),
                trace_flags(),
                training_flags(),
                without(setup_flags(), {"--split", "--datatype"}),
                engine_flags(),
                {"Result",
                 {{"--tokens", "N", "in one step of the job as it was traced, for the tokens a second"},
                  {"--top", "N", "kinds of call to list (default: 20 in a table, else all)"}}}},
      .examples =
          {"collcast replay rank0.json.gz", "collcast replay rank0.json.gz --cluster dgx-h100 --nodes 16",
           "collcast replay --model config.json --cluster dgx-h100 --nodes 64 --tp 8 --pp 4 --global-batch 512"},
      .run = run_replay,
      .page = replay_page,
  };
}

}  // namespace collcast::cli
