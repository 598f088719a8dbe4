#include <fstream>
#include <nlohmann/json.hpp>

#include "common/text.hpp"
#include "tests/traces/readers/timing.hpp"
#include "traces/readers/trace_input.hpp"

namespace collcast::testing {
namespace {

using nlohmann::json;

template <class Visit>
void for_each_file(std::string_view kind, Visit visit) {
  const json manifest = json::parse(std::ifstream(shared_path("files/manifest.json")));
  int files = 0;
  for (const json& entry : manifest.is_array() ? manifest : manifest.at("files")) {
    if (entry.at("kind") != kind) continue;
    const std::string path = shared_path("files") / entry.at("path").get<std::string>();
    CAPTURE(path);
    visit(path, entry);
    ++files;
  }
  CHECK(files > 0);
}

void check_counts(const TraceSummary& summary, const json& expected) {
  CHECK((summary.ranks ? json(*summary.ranks) : json()) == expected.at("ranks"));
  if (expected.contains("rank")) CHECK(summary.rank == expected.at("rank").get<int>());
  for (const char* key :
       {"events", "nccl_kernels", "nccl_kernels_with_metadata", "nodes", "rows", "coll_nodes_without_comm_type"}) {
    if (expected.contains(key)) CHECK(summary.counts.at(key) == expected.at(key));
  }
  const json header = expected.value("header", json::object());
  for (const auto& item : header.items()) CHECK(summary.counts.at(lower(item.key())) == item.value());
  const json types = expected.value("node_types", json::object());
  for (const auto& item : types.items()) CHECK(summary.counts.at(lower(item.key()).append("_nodes")) == item.value());
  json calls;
  for (const auto& [name, tally] : summary.calls) calls[name] = {{"count", tally.calls}, {"bytes", tally.bytes}};
  CHECK(calls == expected.at("collectives"));
}

TEST_CASE("public traces hold what their manifest says" * doctest::skip(!has_shared())) {
  for_each_file("traces", [](const std::string& path, const json& entry) {
    std::ifstream file(path, std::ios::binary);
    TraceInput input(file, path);
    const InspectedTrace trace = inspect_trace(input, {16}).value();
    const json& expected = entry.at("expect");
    CHECK(name_of(trace.summary.format) == entry.at("format").get<std::string>());
    check_counts(trace.summary, expected);
    REQUIRE_MESSAGE(trace.workload.has_value(), trace.obstacle);
    const RankTrace& rank = trace.workload->traces.at(0);
    CHECK(!calls_of(rank).empty());
    if (trace.summary.format != TraceFormat::kineto) return;
    CHECK(calls_of(rank).size() == std::max(expected.at("nccl_kernels_with_metadata").get<std::int64_t>(),
                                            trace.summary.counts.at("nccl_annotations")));
    CHECK(length_at(rank, 1) == doctest::Approx(rank.measured->count()).epsilon(1e-9));
    CHECK(length_at(rank, 0) <= length_at(rank, 1));
    CHECK(length_at(rank, 100) > 1.2 * length_at(rank, 1));
  });
}

TEST_CASE("every call in the public NCCL logs is replayed or skipped" * doctest::skip(!has_shared())) {
  for_each_file("nccl-logs", [](const std::string& path, const json& entry) {
    const json& expected = entry.at("expect");
    if (expected.at("collectives").empty()) {
      CHECK(mentions(refusal([&] { read_workload({&path, 1}); }), "no calls"));
      return;
    }
    const Workload workload = read_workload({&path, 1});
    CHECK(workload.ranks == expected.at("ranks"));
    std::int64_t records = 0;
    for (const json& tally : expected.at("collectives")) records += tally.at("count").get<int>();
    std::int64_t found = skipped_for(workload, "") - skipped_for(workload, "overwrote");
    for (const RankTrace& trace : workload.traces) {
      for (const Operation& call : calls_of(trace))
        found += call.call.collective == Collective::alltoall ? 2 * workload.ranks : 1;
    }
    // An all-to-all of a rank that is left out counts once, not as its sends and receives.
    CHECK(found <= records);
    CHECK(found + skipped_for(workload, "disagree") * (2 * workload.ranks - 1) >= records);
  });
}

}  // namespace
}  // namespace collcast::testing
