#include "tools/cli/flags/workload_flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "common/limits.hpp"
#include "tools/cli/flags/shared_flags.hpp"
#include "tools/cli/output/forecast_parts.hpp"
#include "traces/readers/read_workload.hpp"
#include "traces/scaling.hpp"
#include "traces/training/training_step.hpp"

namespace collcast::cli {
namespace {

constexpr int usual_sequence = 4096;
constexpr int longest_sequence = 1 << 24;
constexpr int largest_batch = 1 << 24;

bool holds_config(const std::string& path) {
  std::error_code unreadable;  // the reader of traces says why
  if (std::filesystem::is_regular_file(std::filesystem::path(path) / "config.json", unreadable)) return true;
  if (!std::filesystem::is_regular_file(path, unreadable)) return false;
  std::string start((64_KiB).count(), ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return is_transformer_config(start);
}

double parse_share(std::string_view text, std::string_view place) {
  return text.ends_with('%') ? parse_number(text.substr(0, text.size() - 1), place, 1, 100) / 100
                             : parse_number(text, place, 0.01, 1);
}

Cluster quiet_cluster(const ClusterRequest& request) {
  Notes said_later;
  return build_cluster(request, said_later);
}

// In `tune` the flag has a default, which is for --one-gpu.
std::optional<int> given_ranks(const Arguments& arguments) {
  return arguments.given("--ranks") ? arguments.count("--ranks", 1, limits::gpus) : std::nullopt;
}

bool sizes_job(const ClusterRequest& request) { return request.nodes || request.hosts; }

ClusterRequest holding(int ranks, ClusterRequest request) {
  const ClusterRequest one_node{.cluster = request.cluster,
                                .gpu = request.gpu,
                                .intra = request.intra,
                                .nodes = 1,
                                .gpus_per_node = request.gpus_per_node};
  const int per_node = quiet_cluster(one_node).gpus_per_node;
  if (!sizes_job(request)) request.nodes = static_cast<int>(ceil_div(ranks, per_node));
  if (ranks < per_node && request.nodes == 1) request.gpus_per_node = ranks;
  return request;
}

void set_batch(const Arguments& arguments, TrainingJob& job) {
  const std::optional<int> count = arguments.count("--micro-batches", 1, largest_batch);
  if (!count || job.data() == 0) return;
  const std::int64_t parts = std::int64_t{job.data()} * *count;
  if (!arguments.given("--global-batch")) {
    job.global_batch = static_cast<int>(std::min<std::int64_t>(parts * job.micro_batch, largest_batch));
  } else if (!arguments.given("--micro-batch")) {
    job.micro_batch = static_cast<int>(std::max<std::int64_t>(1, job.global_batch / parts));
  }
  if (parts * job.micro_batch != job.global_batch) {
    throw InputError("--micro-batches",
                     fmt::format("{} on each of {} data-parallel ranks do not make {} sequences", *count, job.data(),
                                 job.global_batch),
                     "leave it out");
  }
}

PlacedJob generate(const Arguments& arguments, const std::string& path, Notes& notes) {
  GeneratedStep step{read_transformer(path, notes)};
  TrainingJob& job = step.layout = read_layout(arguments, step.model);
  ClusterRequest request = read_cluster_request(arguments);
  const std::int64_t replica = std::int64_t{job.tensor} * job.context * job.pipeline;
  const std::optional<int> data = arguments.count("--dp", 1, limits::gpus);
  std::optional<std::int64_t> ranks = given_ranks(arguments);
  if (!ranks && sizes_job(request)) ranks = quiet_cluster(request).ranks();
  if (data && ranks.value_or(*data * replica) != *data * replica) {
    throw InputError("--dp", fmt::format("tp x cp x pp x dp is {}, but the job has {} ranks", *data * replica, *ranks),
                     "leave out --dp, which follows from the others");
  }
  if (!ranks) ranks = data ? *data * replica : std::max<std::int64_t>(replica, quiet_cluster(request).ranks());
  if (std::max(*ranks, replica) > limits::gpus)
    throw InputError("--tp", fmt::format("the layout has over {} ranks", limits::gpus), "give a smaller one");
  job.ranks = static_cast<int>(*ranks);
  set_batch(arguments, job);

  Cluster cluster = build_cluster(holding(job.ranks, request), notes);
  step.gpu = compute_of(cluster.gpu, read_compute(arguments));
  Workload workload = training_step(step.model, job, step.gpu);
  step.memory = memory_use(step.model, job);
  return {std::move(workload), std::move(cluster), std::move(step)};
}

// As in every command, --nodes is the job's size. So a job grows or shrinks to fit, unless --ranks holds it.
PlacedJob place_traces(const Arguments& arguments, std::span<const std::string> paths, Notes& notes) {
  ClusterRequest request = read_cluster_request(arguments);
  const bool sized = sizes_job(request) && (request.cluster || request.gpu);
  Workload workload =
      read_traces(arguments, paths, sized ? std::optional(quiet_cluster(request).ranks()) : std::nullopt);
  Cluster cluster = build_cluster(fitted_to(workload, request), notes);
  if (ceil_div(workload.ranks, cluster.gpus_per_node) != cluster.nodes && !arguments.given("--ranks")) {
    try {
      workload = with_ranks(workload, cluster.ranks());
    } catch (const InputError& error) {
      if (cluster.ranks() < workload.ranks) throw;
      notes.push_back(fmt::format("warning: the job uses only {} of the cluster's {} GPUs ({})", workload.ranks,
                                  cluster.ranks(), error.what()));
    }
  }
  append(notes, compute_notes(arguments, workload, cluster));
  return {std::move(workload), std::move(cluster)};
}

}  // namespace

FlagGroup trace_flags() {
  return {"Traces",
          {{"--ranks", "N", "of the job; a trace of another size is scaled in its data-parallel groups"},
           {"--compute-speedup", "FACTOR", "how much faster the GPUs compute than those of the trace"}}};
}

FlagGroup training_flags() {
  const TrainingJob usual;
  return {
      "Training step (in place of traces)",
      {{"--model", "FILE", "a transformer's Hugging Face config.json"},
       {"--global-batch", "N", "sequences in a step"},
       {"--sequence", "N", fmt::format("tokens in each (default: {}, or the model's limit if less)", usual_sequence)},
       {"--micro-batch", "N", "sequences in one pass", "1"},
       {"--micro-batches", "N", "passes in a step; it stands for one of the two batch sizes"},
       {"--tp", "N", "tensor-parallel ranks", "1"},
       {"--cp", "N", "context-parallel ranks", "1"},
       {"--pp", "N", "pipeline stages", "1"},
       {"--ep", "N", "expert-parallel ranks", "1"},
       {"--dp", "N", "data-parallel ranks (default: all that remain)"},
       {"--zero", "STAGE", "shard 0 nothing, 1 the optimizer, 2 gradients too, 3 weights too", "1"},
       {"--fsdp", "", "the same as --zero 3"},
       {.names = "--sequence-parallel",
        .help = "tensor ranks divide the sequence too (the default)",
        .negatable = true},
       {"--schedule", "NAME", alternatives(names_of<PipelineSchedule>) + " (default: as --virtual-stages needs)"},
       {"--virtual-stages", "N", "on each rank (default: 2 if interleaved, else 1)"},
       {"--recompute", "NAME", alternatives(names_of<Recomputation>), "none"},
       {"--bucket", "SIZE", "of gradients in one call", "256M"},
       {"--gradient-type", "NAME", "float or bfloat16", "float"},
       {"--utilisation", "SHARE", "of the peak rate while compute runs", fmt::format("{}", usual.utilisation)},
       {"--peak-tflops", "N", "of one GPU, dense (default: its BF16 rate)"},
       {"--gpu-memory", "SIZE", "of one GPU (default: its largest model's)"}}};
}

FlagGroup without(FlagGroup group, std::initializer_list<std::string_view> names) {
  std::erase_if(group.flags, [&](const Flag& flag) {
    return std::ranges::find(names, flag.names.substr(0, flag.names.find(','))) != names.end();
  });
  return group;
}

void refuse_given(const Arguments& arguments, const FlagGroup& group, std::string_view cause) {
  for (const Flag& flag : group.flags) {
    const std::string name = flag.names.substr(0, flag.names.find(','));
    if (arguments.declares(name) && arguments.given(name)) throw InputError(name, cause, "leave it out");
  }
}

Setup read_job_setup(Arguments arguments, const Workload& workload) {
  if (!arguments.declares("--split")) arguments.declare("--split", {}, "1");
  if (workload.nccl_version && !arguments.given("--nccl-version"))
    arguments.declare("--nccl-version", {*workload.nccl_version}, "");
  Setup setup = read_setup(arguments);
  if (arguments.declares("--engine")) setup.engine = read_engine(arguments);
  return setup;
}

std::optional<std::string> model_path(const Arguments& arguments, std::span<const std::string> paths) {
  std::optional<std::string> path = arguments.text("--model");
  if (path && !paths.empty())
    throw InputError("--model", "is given beside " + quoted_text(paths.front()), "give the one or the other");
  if (paths.size() == 1 && holds_config(paths.front())) path = paths.front();
  if (path) refuse_given(arguments, without(trace_flags(), {"--ranks"}), "works only with traces");
  if (!path) refuse_given(arguments, training_flags(), "works only with --model");
  return path;
}

TrainingJob read_layout(const Arguments& arguments, const Transformer& model) {
  if (!arguments.given("--global-batch") &&
      !(arguments.declares("--micro-batches") && arguments.given("--micro-batches")))
    throw InputError("--global-batch", "is needed with a model", "give the sequences in one step, such as 1024");
  const auto ways = [&](std::string_view flag) { return arguments.count(flag, 1, limits::gpus).value(); };
  TrainingJob job{.tensor = ways("--tp"), .context = ways("--cp"), .pipeline = ways("--pp"), .expert = ways("--ep")};
  job.sharding = static_cast<Sharding>(arguments.count("--zero", 0, 3).value());
  if (arguments.on("--fsdp")) {
    if (arguments.given("--zero") && job.sharding != Sharding::parameters)
      throw InputError("--fsdp", "is --zero 3, and another stage is given", "give only one of them");
    job.sharding = Sharding::parameters;
  }
  job.sequence_parallel = arguments.state("--sequence-parallel").value_or(true);
  job.global_batch = arguments.count("--global-batch", 1, largest_batch).value_or(1);
  job.micro_batch = arguments.count("--micro-batch", 1, 1 << 16).value();
  job.sequence =
      arguments.count("--sequence", 1, longest_sequence)
          .value_or(model.longest_sequence > 0 ? std::min(model.longest_sequence, usual_sequence) : usual_sequence);
  const std::optional<PipelineSchedule> schedule = arguments.name<PipelineSchedule>("--schedule", "schedule");
  job.virtual_stages =
      arguments.count("--virtual-stages", 1, 1024).value_or(schedule == PipelineSchedule::interleaved ? 2 : 1);
  job.schedule = schedule.value_or(job.virtual_stages > 1 ? PipelineSchedule::interleaved : job.schedule);
  job.recomputation = arguments.name<Recomputation>("--recompute", "recomputation").value();
  job.gradient_type = arguments.name<DataType>("--gradient-type", "datatype").value();
  if (job.gradient_type != DataType::float32 && job.gradient_type != DataType::bfloat16 &&
      job.gradient_type != DataType::half)
    throw InputError("--gradient-type", "is no type of gradients", "give float or bfloat16");
  job.bucket = arguments.size("--bucket").value();
  if (job.bucket < 64_KiB) throw InputError("--bucket", "is under 64 KiB", "give it with its unit, such as 25M");
  job.utilisation = arguments.parsed("--utilisation", parse_share).value();
  return job;
}

ComputeOverrides read_compute(const Arguments& arguments) {
  const ComputeOverrides overrides{arguments.number("--peak-tflops", 0.1, 1e6), arguments.size("--gpu-memory")};
  if (overrides.memory && *overrides.memory < 1_GiB)
    throw InputError("--gpu-memory", "is under 1 GiB", "give it with its unit, such as 80G");
  return overrides;
}

Workload read_traces(const Arguments& arguments, std::span<const std::string> paths, std::optional<int> ranks) {
  if (paths.empty()) throw InputError("TRACE", "none is given", "name the job's trace files, or give --model");
  const std::optional<int> wanted = given_ranks(arguments);
  Workload workload = read_workload(paths, {wanted ? wanted : ranks});
  if (wanted) workload = with_ranks(std::move(workload), *wanted);
  const std::optional<double> speedup = arguments.number("--compute-speedup", 0.001, 1000);
  return speedup ? with_faster_compute(std::move(workload), *speedup) : std::move(workload);
}

ClusterRequest fitted_to(const Workload& workload, ClusterRequest request) {
  if (!request.cluster && !request.gpu && !workload.gpu)
    throw InputError(workload.source, "names no GPU that is known here", "give --cluster or --gpu");
  if (!request.cluster && request.gpu.value_or(workload.gpu.value_or("")) == workload.gpu) {
    request.gpu = workload.gpu;
    if (!request.gpus_per_node) request.gpus_per_node = workload.gpus_per_node;
  }
  return holding(workload.ranks, std::move(request));
}

Notes compute_notes(const Arguments& arguments, const Workload& workload, const Cluster& cluster) {
  if (workload.gpu == cluster.gpu.name || !workload.gpu || arguments.given("--compute-speedup")) return {};
  return {fmt::format("compute keeps the times that it had on {}; --compute-speedup changes that for {}", *workload.gpu,
                      cluster.gpu.name)};
}

PlacedJob read_job(const Arguments& arguments, std::span<const std::string> paths, Notes& notes) {
  const std::optional<std::string> model = model_path(arguments, paths);
  PlacedJob job = model ? generate(arguments, *model, notes) : place_traces(arguments, paths, notes);
  append(notes, job.workload.notes);
  return job;
}

}  // namespace collcast::cli
