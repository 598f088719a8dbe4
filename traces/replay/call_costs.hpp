#pragma once

// What a job's calls take on one cluster, each alone but for its sibling groups. Ranks fill the nodes in order.

#include <map>
#include <tuple>
#include <vector>

#include "forecast/forecaster.hpp"
#include "traces/replay/timetable.hpp"

namespace collcast {

struct CallCost {
  Prediction prediction;
  CallTime time;  // from its first start to its last finish, since no call follows at once to hide any of it
  int sms = 0;
  double sm_share = 0;
  bool by_rule = false;  // a rule of the loaded table decided it

  CallTime scaled(double factor) const { return {time.alone * factor, time.shares}; }
};

CallCost call_cost(const Forecaster& group, const Call& call, const Choice& choice = {});

// A forecaster for each group of a job. Groups that lie alike on the cluster share one. Not for several threads.
class GroupForecasters {
 public:
  GroupForecasters(Cluster cluster, Setup setup) : cluster_(std::move(cluster)), setup_(std::move(setup)) {}

  const Cluster& cluster() const { return cluster_; }
  const Setup& setup() const { return setup_; }

  // It lives as long as this object. Throws InputError if the job is larger than the cluster.
  const Forecaster& of(const ProcessGroup& group, int job_ranks);
  std::vector<CallCost> costs(const TaskGraph& graph);  // of each kind

  const Notes& notes() const { return notes_; }  // of the forecasters and their predictions, once each

 private:
  std::vector<int> likeness(std::span<const int> members, int groups) const;

  Cluster cluster_;
  Setup setup_;
  std::map<std::vector<int>, Forecaster> forecasters_;
  std::map<std::tuple<const Forecaster*, Collective, Bytes, DataType>, CallCost> costs_;
  Notes notes_;
};

std::vector<CallTime> times_of(std::span<const CallCost> costs);
std::vector<double> sm_shares_of(std::span<const CallCost> costs);

}  // namespace collcast
