// Files that describe a node or a fabric.

#include "tools/cli/inspect/hardware.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/output/forecast_parts.hpp"
#include "topologies/cluster_source.hpp"
#include "topologies/cluster_summary.hpp"
#include "topologies/fabrics/fabric_file.hpp"
#include "topologies/fabrics/fabric_shape.hpp"
#include "topologies/fabrics/host_list.hpp"
#include "topologies/nccl_xml.hpp"
#include "topologies/nodes/logged_system.hpp"
#include "topologies/nodes/nccl_graphs.hpp"
#include "topologies/nodes/smi_matrix.hpp"
#include "topologies/nodes/xml_file.hpp"

namespace collcast::cli {
namespace {

void describe_counts(int gpus, int nics, Report& report) {
  report.heading.push_back(fmt::format("Holds    {} and {}", counted(gpus, "GPU"), counted(nics, "NIC")));
  append(report.facts, {{"gpus", gpus}, {"nics", nics}});
}

// A file that cannot serve as --cluster is still described.
void try_as_cluster(const InspectedFile& file, Report& report) {
  std::optional<std::string> obstacle;
  try {
    describe_as_cluster(file, report);
  } catch (const InputError& error) {
    obstacle = error.what();
    report.heading.push_back("Unusable as --cluster: " + *obstacle);
  }
  report.facts.push_back({"unusable", obstacle});
}

Report describe_topology(const InspectedFile& file) {
  const auto [gpus, nics, cpus] = count_nccl_topology(file.text, file.path);
  Report report = file.is("nccl-topo", "an NCCL topology");
  report.heading.push_back(
      fmt::format("Holds    {}, {} on PCIe, {}", counted(gpus, "GPU"), counted(nics, "NIC"), counted(cpus, "CPU")));
  append(report.facts, {{"gpus", gpus}, {"nics", nics}, {"cpus", cpus}});
  try_as_cluster(file, report);
  return report;
}

Report describe_graphs(const InspectedFile& file) {
  const NcclGraphs read = parse_nccl_graphs(file.text, file.path);
  Report report = file.is("nccl-topo", "an NCCL graph file, which holds channels and not hardware");
  Table table{.key = "graphs",
              .columns = {{"id", "graph"},
                          {"pattern", "pattern"},
                          {"channels", "channels"},
                          {"intra_gbs", "in a node", "GB/s", 1},
                          {"inter_gbs", "between nodes", "GB/s", 1}}};
  for (const NcclGraph& graph : read.graphs) {
    table.rows.push_back({graph.id, graph.pattern, graph.channels, graph.intra_speed, graph.inter_speed});
  }
  report.tables.push_back(std::move(table));
  describe_counts(read.gpus, read.nics, report);
  try_as_cluster(file, report);
  return report;
}

Table leaf_table(const FabricGraph& graph) {
  const bool blocks = graph.format == FabricFormat::slurm_block;
  std::vector<std::vector<std::string>> hosts(graph.switches.size());
  for (const FabricHost& host : graph.hosts) {
    for (const HostPort& port : host.ports) {
      if (hosts[port.leaf].empty() || hosts[port.leaf].back() != host.name) hosts[port.leaf].push_back(host.name);
    }
  }
  Table table{.key = "leaves",
              .columns = {{"name", blocks ? "block" : "switch"}, {"hosts", "hosts"}, {"", "which are"}}};
  for (std::size_t leaf = 0; leaf < hosts.size(); ++leaf) {
    if (!hosts[leaf].empty()) table.rows.push_back({graph.switches[leaf], hosts[leaf].size(), some_of(hosts[leaf])});
  }
  return table;
}

}  // namespace

Cluster describe_as_cluster(const InspectedFile& file, Report& report) {
  Cluster cluster = cluster_from_text(file.text, file.path, report.notes);
  describe_cluster(cluster, report);
  Table links{.key = "links",
              .title = {"The links of one node"},
              .columns = {{"link", "link"}, {"count", "count"}, {"one_way_gbs", "one way", "GB/s", 1}}};
  for (const LinkGroup& group : summarise(cluster).links) {
    links.rows.push_back({group.description, group.count, group.rate});
  }
  report.tables.push_back(std::move(links));
  return cluster;
}

void describe_logged_node(const InspectedFile& file, Report& report) {
  if (file.text.find("=== System") == std::string::npos) return;
  const LoggedSystem log = parse_logged_system(file.text);
  if (log.tree.empty()) return;
  report.heading.push_back(fmt::format("Topology a node of {} and {}, which --cluster takes from this log",
                                       counted(log.count("gpu"), "GPU"), counted(log.count("nic"), "NIC")));
  report.facts.push_back({"topology", Fields{{"gpus", log.count("gpu")}, {"nics", log.count("nic")}}});
}

std::optional<Report> describe_nccl_xml(const InspectedFile& file) {
  const std::string root = xml_root_name(file.text);
  if (root != "system" && root != "graphs") return std::nullopt;
  return root == "system" ? describe_topology(file) : describe_graphs(file);
}

std::optional<Report> describe_smi_matrix(const InspectedFile& file) {
  if (!is_smi_matrix(file.text)) return std::nullopt;
  const SmiMatrix matrix = parse_smi_matrix(file.text, file.path);
  Report report = file.is("nvidia-smi-topo", "the matrix of nvidia-smi topo -m");
  describe_counts(matrix.gpus, matrix.nics, report);
  try_as_cluster(file, report);
  return report;
}

std::optional<Report> describe_fabric(const InspectedFile& file) {
  if (!fabric_format_of(file.text)) return std::nullopt;
  const FabricFile read = parse_fabric(file.text, file.path);
  const FabricGraph& graph = read.graph;
  const auto hosts = std::ssize(graph.hosts);
  const auto switches = std::ssize(graph.switches);
  Report report = file.is("fabric", fmt::format("a fabric ({}), for --fabric", name_of(graph.format)));
  report.note(read.notes);
  report.tables.push_back(leaf_table(graph));
  append(report.facts, {{"layout", graph.format}, {"hosts", hosts}});
  if (graph.format == FabricFormat::slurm_block) {
    report.heading.push_back(fmt::format("Holds    {} in {}", counted(hosts, "host"), counted(switches - 1, "block")));
    report.facts.push_back({"blocks", switches - 1});
    return report;
  }
  const int tiers = std::ranges::max(switch_tiers(graph));
  report.heading.push_back(fmt::format("Holds    {} and {} {} in {}", counted(hosts, "host"), switches,
                                       switches == 1 ? "switch" : "switches", counted(tiers, "tier")));
  append(report.facts,
         {{"switches", switches}, {"leaf_switches", report.tables.front().rows.size()}, {"tiers", tiers}});
  if (!graph.has_rates()) return report;
  std::int64_t to_hosts = 0;
  std::int64_t between = 0;
  for (const FabricHost& host : graph.hosts) to_hosts += std::ssize(host.ports);
  for (const Trunk& trunk : graph.trunks) between += trunk.cables;
  const UsualHost usual = usual_host(graph, every_host(graph));
  report.heading.push_back(fmt::format("Cables   {} to hosts, mostly {} x {:g}Gb/s each, and {} between switches",
                                       to_hosts, usual.ports, usual.rate.in_gigabits(), between));
  append(report.facts, {{"host_cables", to_hosts}, {"switch_cables", between}, {"unnamed_hosts", read.unnamed_hosts}});
  return report;
}

}  // namespace collcast::cli
