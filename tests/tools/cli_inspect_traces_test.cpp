#include "tests/tools/cli_run.hpp"

namespace collcast::testing {
namespace {

using nlohmann::json;

TEST_CASE("inspect tells what a trace holds and what would be replayed") {
  const json trace = collcast_json("inspect examples/data-parallel-trace.json");
  CHECK(trace.at("kind") == "traces");
  CHECK(trace.at("format") == "collcast-output");
  CHECK(trace.at("layout") == "kineto");
  CHECK(trace.at("ranks") == 16);
  CHECK(trace.at("gpu") == "h100-sxm");
  CHECK(trace.at("replayed_calls") == 4);
  CHECK(trace.at("total_bytes") == 4.0 * (512 << 20));
  CHECK(trace.at("measured_step_us") == 35'000);
}

TEST_CASE("inspect recognises the public traces and NCCL logs" * doctest::skip(!has_shared())) {
  const json manifest = json::parse(file_text(shared_path("files/manifest.json")));
  for (const json& entry : manifest.is_array() ? manifest : manifest.at("files")) {
    if (entry.at("kind") != "traces" && entry.at("kind") != "nccl-logs") continue;
    const std::string path = shared_path("files") / entry.at("path").get<std::string>();
    CAPTURE(path);
    const json found = collcast_json("inspect", {path});
    const json& expected = entry.at("expect");
    CHECK(found.at("kind") == entry.at("kind"));
    CHECK(found.at("ranks") == expected.at("ranks"));
    if (expected.contains("hosts")) CHECK(found.at("hosts") == expected.at("hosts"));
    json calls = json::object();
    for (const json& row : found.value("calls", json::array())) {
      calls[row.at("call").get<std::string>()] = {{"count", row.at("records")}, {"bytes", row.at("total_bytes")}};
    }
    CHECK(calls == expected.at("collectives"));
  }
}

}  // namespace
}  // namespace collcast::testing
