#include "search/plan/design_times.hpp"

#include <oneapi/tbb/parallel_for_each.h>

#include <algorithm>

#include "traces/replay/exposure.hpp"
#include "traces/training/training_step.hpp"

namespace collcast {
namespace {

// Making a step's graph and making a cluster's forecasters each cost more than a replay. Designs with the same ranks
// and GPU share the first across clusters, and the second across layouts.
struct Batch {
  GpuCompute gpu;
  std::map<std::optional<TrainingJob>, std::vector<Design*>> layouts;
  Notes notes;
};

// Most designs lose to a cheaper one, and the critical path of their layout on another cluster proves it with no
// replay.
class Race {
 public:
  // The end of the step, or a bound below it that is enough to lose. `chains` are those of the graph so far.
  Duration run(const TaskGraph& graph, std::span<const CallTime> times, double cost,
               std::vector<ChainOfTasks>& chains) {
    constexpr double rounding = 1 - 1e-9;
    Duration to_beat = Duration::max();
    for (const auto& [other_cost, end] : finished_) to_beat = other_cost <= cost ? std::min(to_beat, end) : to_beat;
    for (const ChainOfTasks& chain : chains) {
      if (const Duration bound = chain.length(times) * rounding; bound > to_beat) return bound;
    }
    const Timetable table = timetable(graph, times);
    chains.emplace_back(graph, table);
    if (table.end < to_beat) finished_.emplace_back(cost, table.end);
    return table.end;
  }

 private:
  std::vector<std::pair<double, Duration>> finished_;
};

void time_call(const PlanRequest& request, const Cluster& cluster, Design& design, Notes& notes) {
  const Forecaster forecaster(cluster, request.setup);
  const Prediction prediction = forecaster.predict(std::get<Call>(request.work));
  design.time = {prediction.time, prediction.low, prediction.high, prediction.time};
  notes = forecaster.notes();
  notes.insert(notes.end(), prediction.notes.begin(), prediction.notes.end());
}

void time_steps(const PlanRequest& request, std::span<const Cluster> clusters, Batch& batch, Detail detail,
                const std::function<void()>& done) {
  std::map<int, GroupForecasters> forecasters;
  const auto* traced = std::get_if<Workload>(&request.work);
  const int steps = traced != nullptr ? traced->steps : 1;
  Race race;
  for (auto& [layout, designs] : batch.layouts) {
    const TaskGraph graph =
        traced != nullptr
            ? task_graph(*traced)
            : task_graph(training_step(std::get<Training>(request.work).model, layout.value(), batch.gpu));
    std::ranges::stable_sort(designs, {}, &Design::cost);
    std::vector<ChainOfTasks> chains;
    for (Design* design : designs) {
      const std::vector<CallCost> costs =
          forecasters.try_emplace(design->cluster, clusters[design->cluster], request.setup).first->second.costs(graph);
      design->time = detail == Detail::with_range
                         ? step_time(graph, costs, steps)
                         : StepTime{race.run(graph, times_of(costs), design->cost, chains) / steps};
      done();
    }
  }
  for (const auto& entry : forecasters)
    batch.notes.insert(batch.notes.end(), entry.second.notes().begin(), entry.second.notes().end());
}

}  // namespace

Notes time_designs(const PlanRequest& request, std::span<const Cluster> clusters, std::span<Design> designs,
                   Detail detail, const std::function<void()>& done) {
  constexpr int clusters_in_batch = 16;  // bounds the memory that their forecasters take
  const auto* training = std::get_if<Training>(&request.work);
  const bool one_call = std::holds_alternative<Call>(request.work);
  std::vector<GpuCompute> gpus(clusters.size());
  std::map<std::pair<int, GpuCompute>, int> alike;
  std::vector<int> batch_numbers(clusters.size());
  for (std::size_t index = 0; index < clusters.size(); ++index) {
    if (training != nullptr) gpus[index] = compute_of(clusters[index].gpu, training->compute);
    batch_numbers[index] = alike[{clusters[index].ranks(), gpus[index]}]++ / (one_call ? 1 : clusters_in_batch);
  }
  std::map<std::tuple<int, GpuCompute, int>, Batch> batches;
  for (Design& design : designs) {
    Batch& batch = batches[{clusters[design.cluster].ranks(), gpus[design.cluster], batch_numbers[design.cluster]}];
    batch.gpu = gpus[design.cluster];
    batch.layouts[design.layout].push_back(&design);
  }
  tbb::parallel_for_each(batches, [&](auto& entry) {
    Batch& batch = entry.second;
    if (!one_call) return time_steps(request, clusters, batch, detail, done);
    Design& design = *batch.layouts.begin()->second.front();
    time_call(request, clusters[design.cluster], design, batch.notes);
    done();
  });
  Notes notes;
  for (const auto& entry : batches) notes.insert(notes.end(), entry.second.notes.begin(), entry.second.notes.end());
  return notes;
}

}  // namespace collcast
