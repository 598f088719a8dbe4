#include "traces/replay/call_costs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "forecast/loaded_table.hpp"
#include "topologies/fat_tree.hpp"
#include "traces/scaling.hpp"

namespace collcast {
namespace {

// The ranks of a group and of the siblings that are interleaved with it, and how many groups those are.
struct Siblings {
  std::vector<int> ranks;
  int groups = 1;
};

Siblings siblings_of(const ProcessGroup& group, int job_ranks) {
  const std::optional<int> stride = stride_of(group);
  if (!stride) return {group.ranks};
  const int shift = group.ranks.front() % *stride;
  Siblings siblings{.groups = std::min(*stride, job_ranks - (group.ranks.back() - shift))};
  siblings.ranks.reserve(group.ranks.size() * siblings.groups);
  for (const int rank : group.ranks) {
    for (int sibling = 0; sibling < siblings.groups; ++sibling) siblings.ranks.push_back(rank - shift + sibling);
  }
  return siblings;
}

void add_new(const Notes& more, Notes& notes) {
  for (const std::string& note : more) {
    if (std::ranges::find(notes, note) == notes.end()) notes.push_back(note);
  }
}

}  // namespace

CallCost call_cost(const Forecaster& group, const Call& call, const Choice& choice) {
  const PricedCall priced = group.prepare(call, choice);
  const Estimate device = priced.on_device(group.parameters());
  CallCost cost{group.predict(call, choice)};
  const Duration printed = cost.prediction.time;
  cost.time.alone = group.setup().engine == Engine::model ? std::max(printed, device.time) : printed + device.overlap;
  for (const LinkClass link : every<LinkClass>) {
    if (device.busy[link] > Duration::zero())
      cost.time.shares[link] = std::min(1.0, device.busy[link] / cost.time.alone);
  }
  cost.sms =
      call.collective == Collective::sendrecv ? priced.schedule.channels_in_use() : priced.schedule.active_channels();
  cost.sm_share = std::min(1.0, static_cast<double>(cost.sms) / group.cluster().gpu.sms);
  Notes said_already;
  cost.by_rule = !choice.algorithm &&
                 LoadedTable(group.setup().rules, group.communicator(), said_already).applied(call, {}).algorithm;
  return cost;
}

// On a regular fabric, what matters is where in an NVLink domain the ranks begin and how many tiers they span.
std::vector<int> GroupForecasters::likeness(std::span<const int> members, int groups) const {
  const int domain = cluster_.gpus_per_node * cluster_.nvlink_domain;
  const bool networked = members.front() / domain != members.back() / domain;
  const bool regular = cluster_.fabric.placement == Placement::packed && !cluster_.fabric.imported;
  const int origin = networked && !regular ? 0 : members.front() / domain * domain;
  std::vector<int> key{groups, 0};
  if (networked && regular) {
    key[1] = FatTree(cluster_).switches_between({members.front() / cluster_.gpus_per_node},
                                                {members.back() / cluster_.gpus_per_node});
  }
  for (std::size_t index = 0; index < members.size(); index += groups) key.push_back(members[index] - origin);
  return key;
}

const Forecaster& GroupForecasters::of(const ProcessGroup& group, int job_ranks) {
  if (job_ranks > cluster_.ranks()) {
    throw InputError("--nodes", fmt::format("the job has {} ranks, and the cluster {}", job_ranks, cluster_.ranks()),
                     "give more nodes, or fewer --ranks");
  }
  const Siblings siblings = siblings_of(group, job_ranks);
  std::vector<int> key = likeness(siblings.ranks, siblings.groups);
  if (const auto known = forecasters_.find(key); known != forecasters_.end()) return known->second;

  std::vector<GpuId> members;
  members.reserve(siblings.ranks.size());
  for (const int rank : siblings.ranks)
    members.push_back({rank / cluster_.gpus_per_node, rank % cluster_.gpus_per_node});
  Setup setup = setup_;
  setup.split = siblings.groups;
  const Forecaster& made =
      forecasters_.try_emplace(std::move(key), cluster_, std::move(setup), std::move(members)).first->second;
  add_new(made.notes(), notes_);
  return made;
}

std::vector<CallCost> GroupForecasters::costs(const TaskGraph& graph) {
  std::vector<const Forecaster*> groups(graph.groups.size());
  std::vector<CallCost> all;
  all.reserve(graph.kinds.size());
  for (const CallKind& kind : graph.kinds) {
    const Forecaster*& group = groups[kind.group];
    if (group == nullptr) group = &of(graph.groups[kind.group], graph.ranks);
    const std::tuple key(group, kind.call.collective, kind.call.size, kind.call.datatype);
    auto known = costs_.find(key);
    if (known == costs_.end()) {
      known = costs_.emplace(key, call_cost(*group, kind.call)).first;
      add_new(known->second.prediction.notes, notes_);
    }
    all.push_back(known->second);
  }
  return all;
}

std::vector<CallTime> times_of(std::span<const CallCost> costs) {
  std::vector<CallTime> times(costs.size());
  std::ranges::transform(costs, times.begin(), &CallCost::time);
  return times;
}

std::vector<double> sm_shares_of(std::span<const CallCost> costs) {
  std::vector<double> shares(costs.size());
  std::ranges::transform(costs, shares.begin(), &CallCost::sm_share);
  return shares;
}

}  // namespace collcast
