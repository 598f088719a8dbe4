#include <set>

#include "tests/tools/cli_run.hpp"

namespace collcast::testing {
namespace {

TEST_CASE("the real files are told from their content, counted as their manifest says, and forecast" *
          doctest::skip(!has_shared())) {
  const std::set<std::string> nodes{"nccl-topo", "nvidia-smi-topo"};
  const std::set<std::string> others{"fabric", "nccl-logs", "msccl", "tuning"};
  const ScratchFolder folder;
  for (const nlohmann::json& entry : nlohmann::json::parse(file_text(shared_path("files/manifest.json")))) {
    const std::string name = entry.at("path");
    const std::string kind = entry.at("kind");
    if (!nodes.contains(kind) && !others.contains(kind)) continue;
    CAPTURE(name);
    const std::string path = folder.write("nameless", file_text(shared_path("files/" + name)));
    const nlohmann::json seen = collcast_json("inspect", {path});
    CHECK(seen.at("kind") == kind);
    for (const char* key : {"gpus", "nics", "hosts", "switches", "ranks", "leaf_switches", "blocks"}) {
      CAPTURE(key);
      if (entry.at("expect").contains(key)) CHECK(seen.value(key, nlohmann::json()) == entry.at("expect").at(key));
    }
    if (mentions(name, "rccl") && kind == "nccl-topo") {
      check_refused("predict all_reduce --cluster", "AMD", {path});
    } else if (nodes.contains(kind) || seen.contains("topology") || kind == "fabric") {
      const std::string flag = kind == "fabric" ? "--gpu gb200 --fabric" : "--nodes 2 --cluster";
      CHECK(collcast_json("predict all_reduce --sizes 64M " + flag, {path}).at("rows").at(0).at("time_us") > 0);
    }
  }
}

TEST_CASE("an imported fabric is shown, saved and simulated") {
  const ScratchFolder folder;
  const std::string flags = " --gpu h100-sxm --fabric examples/clusters/ibnetdiscover.txt ";
  const Outcome shown = run_collcast("clusters show" + flags + "--output", {folder.path("ours.json")});
  CHECK(mentions(shown.out, "2 tiers and an oversubscription of 2:1"));
  CHECK(mentions(shown.out, "175 GB/s one way"));  // two hosts receive on three cables of 50 and one of 25
  CHECK(mentions(shown.err, "narrower than the usual 4x"));
  CHECK(collcast_json("predict alltoall --sizes 1G --cluster", {folder.path("ours.json")}).at("rows") ==
        collcast_json("predict alltoall --sizes 1G" + flags).at("rows"));
  CHECK(mentions(run_collcast("simulate all_gather --sizes 1G" + flags).out, "gpu04 cable 1"));
  check_refused("simulate all_gather --sizes 1G --degrade uplink:0:0=0.5" + flags, "imported fabric");
}

}  // namespace
}  // namespace collcast::testing
