#pragma once

// What a cluster is built from, and what that costs at the user's prices.

#include <map>
#include <string>
#include <string_view>

#include "common/error.hpp"
#include "topologies/cluster.hpp"

namespace collcast {

// A port is one of a switch that has a cable in it. Only NVLink domains of several nodes are parts.
enum class Part { node, gpu, nvlink_domain, nic, fabric_switch, port, cable };
constexpr auto spellings(Part /*tag*/) {
  return spelled("node", "gpu", "nvlink-domain", "nic", "switch", "port", "cable");
}

using PartCounts = EnumArray<Part, std::int64_t>;

// Of the fat-tree that the forecasts use, in which every leaf and spine has all its uplinks.
PartCounts parts_of(const Cluster& cluster);

class Prices {
 public:
  static constexpr int format_version = 1;

  // `key` is a part, or one variety of it: node:dgx-h100, gpu:b200, nvlink-domain:18, nic:400Gb/s, switch:64.
  void set(std::string_view key, double amount, std::string_view place);
  void set_typed(std::string_view setting, std::string_view place);  // KEY=AMOUNT
  void read(std::string_view json, const std::string& file);

  bool empty() const;
  bool has(Part part) const { return !amounts_[part].empty(); }
  bool by_variety(Part part) const { return amounts_[part].size() > amounts_[part].count(""); }

  // With no prices at all, the number of GPUs, NICs, switches and cables. A part with no price is free. Throws
  // InputError for one that has prices only for other varieties.
  double cost(const Cluster& cluster, const PartCounts& parts) const;

 private:
  EnumArray<Part, std::map<std::string, double>> amounts_;  // by variety; an empty name stands for all
};

std::string variety_of(Part part, const Cluster& cluster);

}  // namespace collcast
