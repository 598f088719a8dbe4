#pragma once

#include <optional>
#include <string>

#include "common/error.hpp"
#include "topologies/cluster.hpp"

namespace collcast {

// A cluster as a user asks for it: a start (`cluster` or `gpu`), and overrides. Each field is the flag of its name.
struct ClusterRequest {
  std::optional<std::string> cluster;  // a preset's name, or the path of a file that describes a cluster or a node
  std::optional<std::string> gpu;
  std::optional<IntraNode> intra;
  std::optional<int> nodes;
  std::optional<int> gpus_per_node;
  std::optional<int> nvlink_domain;
  std::optional<NetworkKind> network;
  std::optional<int> nics;
  std::optional<Rate> nic_rate;
  std::optional<int> radix;
  std::optional<bool> rail_optimised;
  std::optional<double> oversubscription;
  std::optional<double> spine_oversubscription;
  std::optional<bool> sharp;
  std::optional<Routing> routing;
  std::optional<Placement> placement;
  std::optional<std::vector<int>> slots;
  std::optional<std::uint64_t> seed;
  std::optional<std::string> fabric;  // the path of an ibnetdiscover dump or a Slurm topology.conf
  std::optional<std::string> hosts;   // a Slurm host list
  std::optional<bool> full_leaves;
};

// Throws InputError for a cluster that cannot exist or is past the limits. What it assumes goes to `notes`.
Cluster build_cluster(const ClusterRequest& request, Notes& notes);

}  // namespace collcast
