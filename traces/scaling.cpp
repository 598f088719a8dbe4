#include "traces/scaling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace collcast {
namespace {

[[noreturn]] void refuse_scaling(const Workload& workload, int ranks, std::string_view cause) {
  throw InputError("--ranks", fmt::format("the job's {} ranks cannot become {}: {}", workload.ranks, ranks, cause),
                   "replay it at its own size, or describe it with --model");
}

// Returns whether it is one that changes.
bool scale_group(ProcessGroup& group, const Workload& workload, int ranks) {
  const int stride = stride_of(group).value_or(1);
  const bool across = stride * std::ssize(group.ranks) == workload.ranks;
  const int unit = across ? stride : stride * static_cast<int>(group.ranks.size());
  if (ranks % unit != 0 || (!across && group.ranks.back() >= ranks)) {
    refuse_scaling(workload, ranks, fmt::format("group {} needs a multiple of {}", quoted_text(group.name), unit));
  }
  if (!across) return false;
  const int first = group.ranks.front();
  group.ranks.resize(ranks / stride);
  for (int index = 0; index < ranks / stride; ++index) group.ranks[index] = first + index * stride;
  return true;
}

}  // namespace

std::optional<int> stride_of(const ProcessGroup& group) {
  const std::vector<int>& ranks = group.ranks;
  if (ranks.size() < 2) return std::nullopt;
  const int stride = ranks[1] - ranks[0];
  const auto uneven = std::ranges::adjacent_find(ranks, [&](int rank, int next) { return next - rank != stride; });
  return uneven == ranks.end() && stride > 0 ? std::optional(stride) : std::nullopt;
}

Workload with_ranks(Workload workload, int ranks) {
  if (ranks == workload.ranks) return workload;
  std::erase_if(workload.traces, [&](const RankTrace& trace) { return trace.rank >= ranks; });
  if (workload.traces.empty()) refuse_scaling(workload, ranks, "none of its traced ranks would be left");
  std::set<int> used;
  for (RankTrace& trace : workload.traces) {
    trace.measured.reset();
    for (Operation& operation : trace.operations) {
      operation.measured.reset();
      if (operation.activity == Activity::collective) used.insert(operation.group);
      if (operation.activity == Activity::send || operation.activity == Activity::receive)
        refuse_scaling(workload, ranks, "it sends between fixed pairs of ranks");
    }
  }
  bool changed = false;
  for (const int group : used) changed |= scale_group(workload.groups[group], workload, ranks);
  if (!changed) refuse_scaling(workload, ranks, "none of its groups reaches across the whole job");
  if (workload.tokens) workload.tokens = *workload.tokens * ranks / workload.ranks;
  workload.notes.push_back(fmt::format(
      "the job is scaled from {} to {} ranks: each GPU does the same work, the groups that reach across the whole job "
      "change, and every call keeps its size",
      workload.ranks, ranks));
  workload.ranks = ranks;
  return workload;
}

Workload with_faster_compute(Workload workload, double speedup) {
  for (RankTrace& trace : workload.traces) {
    trace.measured.reset();
    for (Operation& operation : trace.operations) operation.time /= speedup;
  }
  return workload;
}

}  // namespace collcast
