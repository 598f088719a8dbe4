// Input past a limit is refused with that limit's name. Nothing here is timed.

#include <fmt/core.h>

#include "tests/tools/cli_run.hpp"

namespace collcast::testing {
namespace {

constexpr std::string_view as_cluster = "predict all_reduce --cluster";
constexpr std::string_view as_fabric = "predict all_reduce --gpu l4 --fabric";
constexpr std::string_view as_log = "validate --cluster dgx-h100";
constexpr std::string_view as_trace = "replay --cluster dgx-h100 --nodes 2";

// `piece` so many times, with any {0} in it counting from 1.
std::string repeated(std::string_view piece, int times) {
  const bool counts = mentions(piece, "{0}");
  std::string text;
  for (int count = 1; count <= times; ++count) text += counts ? fmt::format(fmt::runtime(piece), count) : piece;
  return text;
}

void check_file_refused(std::string_view command, const std::string& text, std::string_view expected) {
  const ScratchFolder folder;
  check_refused(command, expected, {folder.write("file", text)});
}

TEST_CASE("a file that is too large is refused unread") {
  const ScratchFolder folder;
  const std::string path = folder.write("file", std::string(1 << 20, 'a'));
  std::filesystem::resize_file(path, 257 << 20);  // with NUL bytes, which would be the complaint if they were read
  check_refused(as_log, "limit of 256 MiB", {path});
  check_refused(as_fabric, "limit of 128 MiB", {path});
  check_refused("predict alltoall --cluster dgx-h100 --traffic-matrix", "limit of 64 MiB", {path});
  check_refused("table lint", "limit of 16 MiB", {path});
}

TEST_CASE("long lines and names are refused") {
  check_file_refused(as_fabric, "Switch 4 \"S-01\"\n" + std::string(4097, 'a'), "limit of 4096 letters");
  check_file_refused(as_fabric, "SwitchName=a Nodes=" + std::string(4 << 20, 'a'), "limit of 4 MiB");
  check_file_refused(as_fabric, "SwitchName=a Nodes=" + std::string(256, 'a'), "limit of 255 letters");
}

TEST_CASE("deep nesting is refused") {
  check_file_refused(as_cluster, "<system><cpu>" + repeated("<pci>", 18) + repeated("</pci>", 18) + "</cpu></system>",
                     "nested over 16 deep");
  check_file_refused(as_log, R"({"config":)" + std::string(33, '['), "nested over 32 deep");
}

TEST_CASE("too many parts of a node, a fabric or a schedule are refused") {
  check_file_refused(as_cluster, "<system><cpu>" + repeated("<pci/>", 513) + "</cpu></system>", "devices");
  check_file_refused(as_cluster, "{\"gpu\":[" + repeated("1,", 1'100'000), "over 1100000 values");
  check_file_refused(as_fabric, repeated("SwitchName=s{0} Nodes=n{0}\n", 16'385), "limit of 16384 switches");
  check_file_refused(as_fabric, repeated("SwitchName=s{0} Nodes=n{0}-[0-131072]\n", 2), "limit of 262144 hosts");
  check_file_refused("inspect", "<algo name=\"a\">" + std::string(4'000'000, '<'), "limit of 4000000 XML tags");
}

TEST_CASE("too many rows of a log or a trace are refused") {
  const std::string title = "# OSU MPI Allreduce Latency Test v7.5\n";
  check_file_refused(as_log, title + repeated("{0} 1\n", 10'001), "limit of 10000");
  check_file_refused(as_log, title + repeated("8 1\n", 500'001), "limit of 500000 rows");
  check_file_refused(as_log, repeated("8 2 float\n", 500'001), "limit of 500000 rows");
  check_file_refused(as_log, R"({"config":{},"results":[)" + repeated("1,", 2'000'001), "over 2000000 values");
  check_file_refused(as_trace, "DATA\n1000001\n", "1000000");
  check_file_refused(
      as_trace,
      R"({"traceEvents":[)" + repeated(R"({{"ph":"X","cat":"kernel","ts":1,"dur":1,"args":{{"stream":{0}}}}},)", 1025),
      "limit of 1024 streams");
}

}  // namespace
}  // namespace collcast::testing
