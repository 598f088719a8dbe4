#include <fmt/core.h>

#include "tests/traces/readers/timing.hpp"

namespace collcast::testing {
namespace {

double length_with_calls_of(const Workload& workload, double time) {
  return length_with(workload.traces.at(0), [&](const Operation& /*call*/) { return time; });
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

constexpr const char* simai =
    "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2 ep: 2 pp: 1 vpp: 1 ga: 2 all_gpus: 16 checkpoints: 0 "
    "checkpoint_initiates: 0 pp_comm 512\n2\n"
    "first -1 10000 ALLREDUCE 1024 20000 REDUCESCATTER 0 30000 NONE 0 0\n"
    "second -1 40000 ALLTOALL_EP 2048 50000 NONE 0 60000 ALLGATHER_DP_EP 4096 0\n";

TEST_CASE("simai: layers run forward and then backward, and only the weights' calls overlap") {
  const Workload workload = parse_workload(simai, "trace");
  const auto calls = calls_of(workload.traces.at(0));
  REQUIRE(calls.size() == 3);
  CHECK(workload.groups[calls[0].group].ranks == std::vector{0, 1});
  CHECK(workload.groups[calls[1].group].ranks == std::vector{0, 2});
  CHECK(workload.groups[calls[2].group].ranks == std::vector{0, 4, 8, 12});
  CHECK(calls[2].call.size == 4_KiB);
  CHECK(skipped_for(workload, "no bytes") == 1);
  // 210 of compute, of which the last 50 hide the third call.
  CHECK(length_with_calls_of(workload, 50) == 210 + 2 * 50);
  CHECK(length_with_calls_of(workload, 80) == 210 + 2 * 80 + 30);
}

TEST_CASE("simai: a pipeline adds its bubble and its exchanges, and a checkpoint its recomputation") {
  const Workload piped = parse_workload(replaced(simai, "pp: 1 vpp", "pp: 2 vpp"), "trace");
  CHECK(calls_of(piped.traces[0]).size() == 3 + 2 * 4);
  CHECK(length_with_calls_of(piped, 0) == 210 * 1.5);
  const std::string again = replaced(replaced(simai, "points: 0", "points: 1 0"), "initiates: 0", "initiates: 1 1");
  CHECK(length_with_calls_of(parse_workload(again, "trace"), 0) == 220);
}

TEST_CASE("simai: other savings read the same, and faults are named") {
  CHECK(length_with_calls_of(parse_workload("\xEF\xBB\xBF$ cat w.txt\n" + replaced(simai, "\n", "\r\n\r\n"), "trace"),
                             0) == 210);
  CHECK(mentions(refusal_of(replaced(simai, "\n2\n", "\n3\n")), "ends after 2 of 3 rows"));
  CHECK(mentions(refusal_of(replaced(simai, "\n2\n", "\n1\n")), "trace:4: is a row beyond"));
  CHECK(mentions(refusal_of(replaced(simai, "ALLREDUCE", "SHUFFLE")), "trace:3"));
  CHECK(mentions(refusal_of(replaced(simai, "all_gpus: 16", "")), "how many ranks"));
  CHECK(mentions(refusal_of(replaced(simai, "all_gpus: 16", ""), {6}), "cannot be split"));
}

TEST_CASE("aicb: the set-up is skipped, and epochs are steps") {
  const std::string file =
      "[rank0 ~ rank15]\ncomm_type,comm_group,comm_group_size,msg_size,stage,additional,count\n"
      "CommType.broadcast,CommGroup.tp_group,2,24,init.model_setup,,1\n"
      "CommType.epoch_end,None,None,0,,,1\n"
      "CommType.computation,None,None,((4, 8), (8, 2)),forward,,1\n"
      "CommType.computation,None,None,7000,forward,,1\n"
      "CommType.isend,CommGroup.pp_group,1,512,forward,send_next,1\n"
      "CommType.epoch_end,None,None,0,,,1\n"
      "CommType.all_gather,CommGroup.dp_group,4,4096,step,,2\n"
      "CommType.epoch_end,None,None,0,,,1\n";
  for (const std::string_view separator : {",", ";", "\t"}) {
    const Workload workload = parse_workload(replaced(file, ",", separator), "trace");
    const auto calls = calls_of(workload.traces.at(0));
    REQUIRE(calls.size() == 3);
    CHECK(workload.steps == 2);
    CHECK(calls[0].peer == 8);
    CHECK(calls[1].call.size == 4_KiB);
    CHECK(workload.groups[calls[1].group].ranks == std::vector{0, 2, 4, 6});
    CHECK(length_with_calls_of(workload, 1) == 10);
    CHECK(skipped_for(workload, "set-up") == 1);
    CHECK(skipped_for(workload, "shapes") == 1);
  }
  CHECK(mentions(refusal_of(replaced(file, "4096", "4.096")), "trace:9"));
  CHECK(mentions(refusal_of(replaced(file, "rank15", "rank11")), "in a job of 12"));
}

std::string made(int gpu, int address, int rank, int ranks, int id) {
  return fmt::format(
      "h:{0}:1 [{0}] NCCL INFO comm 0x{1} rank {2} nranks {3} cudaDev {0} commId 0x{4} - Init COMPLETE\n", gpu, address,
      rank, ranks, id);
}

std::string called(int gpu, int address, int ranks, std::string_view name, int peer = 0) {
  return fmt::format(
      "h:{0}:1 [{0}] NCCL INFO {3}: opCount 0 sendbuff 0x1 recvbuff 0x2 count 100 datatype 7 op 0 root {4} comm 0x{1} "
      "[nranks={2}] stream 0x3\n",
      gpu, address, ranks, name, peer);
}

TEST_CASE("nccl log: communicators become groups of the job's ranks") {
  std::string log;
  for (int gpu = 0; gpu < 4; ++gpu) {
    log += made(gpu, 1, gpu, 4, 10) + made(gpu, 2, gpu / 2, 2, 20 + gpu % 2) + called(gpu, 2, 2, "AllGather");
    log += called(gpu, 2, 2, gpu < 2 ? "Send" : "Recv", 1 - gpu / 2);
    for (int peer = 0; peer < 4; ++peer) log += called(gpu, 1, 4, "Send", peer) + called(gpu, 1, 4, "Recv", peer);
  }
  const Workload workload = parse_workload(log + "h:0:1 [0] NCCL INFO AllReduce: opCount 0 sendb\n", "trace");
  REQUIRE(workload.traces.size() == 4);
  const auto calls = calls_of(workload.traces[1]);
  REQUIRE(calls.size() == 3);
  CHECK(workload.groups[calls[0].group].ranks == std::vector{1, 3});
  CHECK(calls[0].call.size == 800_B);
  CHECK(calls[1].peer == 3);
  CHECK(calls[2].call.collective == Collective::alltoall);
  CHECK(calls[2].call.size == 1600_B);
  CHECK(skipped_for(workload, "overwrote") == 1);
}

TEST_CASE("nccl log: one rank's place in a group tells its spacing") {
  const Workload workload =
      parse_workload(made(0, 1, 5, 8, 10) + made(0, 2, 2, 4, 20) + called(0, 2, 4, "AllReduce"), "trace");
  CHECK(workload.groups.at(0).ranks == std::vector{1, 3, 5, 7});
  CHECK(mentions(refusal_of(made(0, 1, 5, 8, 10)), "INIT,COLL"));
  CHECK(mentions(refusal_of("a shopping list\n"), "no kind of trace"));
}

TEST_CASE("nccl log: processes are told apart by their hosts, and successive runs are joined") {
  const std::string call = called(0, 1, 2, "AllReduce");
  const std::string run =
      replaced(call, "h:", "sumnode1:") + replaced(call, "h:", "node1:") + replaced(call + call, "h:", "node2:");
  for (const std::string& log : {run + run, run + replaced(run, ":0:1", ":9:1")}) {
    const Workload workload = parse_workload(log, "trace");
    REQUIRE(workload.traces.size() == 2);
    CHECK(calls_of(workload.traces[0]).size() == 4);
    CHECK(workload.gpus_per_node == 1);
  }
}

TEST_CASE("inspector: shares, times and the calls that were not sampled") {
  const auto record = [](std::string_view id, int ranks, int nodes, int serial) {
    return fmt::format(
        R"({{"header":{{"id":"{}","rank":0,"n_ranks":{},"nnodes":{}}},"metadata":{{"hostname":"h","pid":7}},)"
        R"("coll_perf":{{"coll":"ReduceScatter","coll_sn":{},"coll_msg_size_bytes":1024,)"
        R"("coll_exec_time_us":61}}}})"
        "\n",
        id, ranks, nodes, serial);
  };
  const Workload workload =
      parse_workload(record("a", 16, 2, 3) + record("a", 16, 2, 8) + record("b", 2, 2, 0) + "{\"hea", "trace");
  const auto calls = calls_of(workload.traces.at(0));
  REQUIRE(calls.size() == 3);
  CHECK(calls[0].call.size == 16_KiB);
  CHECK(calls[0].measured == Duration(61));
  CHECK(workload.gpus_per_node == 8);
  CHECK(workload.groups[calls[2].group].ranks == std::vector{0, 8});
  CHECK(skipped_for(workload, "sampled") == 4);
  CHECK(skipped_for(workload, "no whole record") == 1);
}

}  // namespace
}  // namespace collcast::testing
