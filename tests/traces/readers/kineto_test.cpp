#include <fmt/core.h>

#include "tests/traces/readers/timing.hpp"

namespace collcast::testing {
namespace {

class Trace {
 public:
  explicit Trace(int rank = 0, int ranks = 4, std::string_view more = "")
      : text_(fmt::format(R"({{"distributedInfo": {{"rank": {}, "world_size": {}{}}}, "traceEvents": [{{}})", rank,
                          ranks, more)) {}

  Trace& event(std::string_view category, std::string_view name, int start, int time, std::string_view args = "") {
    text_ += fmt::format(R"(,{{"ph":"X","cat":"{}","name":"{}","pid":0,"tid":1,"ts":{},"dur":{},"args":{{{}}}}})",
                         category, name, start, time, args);
    return *this;
  }
  Trace& host(std::string_view name, int start, int time = 1) {
    return event("cuda_runtime", name, start, time, fmt::format(R"("correlation":{})", start + 1000));
  }
  Trace& kernel(std::string_view name, int stream, int launch, int start, int time, std::string_view args = "") {
    return host("cudaLaunchKernel", launch)
        .event(
            "kernel", name, start, time,
            fmt::format(R"("stream":{},"correlation":{}{}{})", stream, launch + 1000, args.empty() ? "" : ",", args));
  }
  Trace& compute(int launch, int start, int time) { return kernel("gemm", 7, launch, start, time); }
  Trace& call(int launch, int start, int time, std::string_view args = all_reduce) {
    return kernel("ncclDevKernel_Generic", 20, launch, start, time, args);
  }
  std::string text() const { return text_ + "]}"; }
  Workload read() const { return parse_workload(text(), "trace"); }

  static constexpr std::string_view all_reduce =
      R"("Collective name":"allreduce","In msg nelems":256,"Out msg nelems":256,"dtype":"Float")";

 private:
  std::string text_;
};

std::string record(std::string_view name, int in, int out, std::string_view more = "") {
  return fmt::format(R"("Collective name":"{}","In msg nelems":{},"Out msg nelems":{},"dtype":"BFloat16"{})", name, in,
                     out, more);
}

TEST_CASE("profiler: a call that compute waits for moves the step by its own change") {
  // 100 of compute, 300 of all-reduce beside 50 of compute, then 100 of compute; all are launched early.
  const auto trace =
      Trace().compute(-90, 0, 100).call(-80, 100, 300).compute(-70, 100, 50).compute(-60, 400, 100).read().traces[0];
  CHECK(trace.measured == Duration(500));
  CHECK(length_at(trace, 1) == 500);
  CHECK(length_at(trace, 2) == 800);
  CHECK(length_at(trace, 0) == 250);
}

TEST_CASE("profiler: a hidden call shows once it outlasts the compute before its wait") {
  // The call runs from 100 to 200, and is needed at 400.
  Trace hidden;
  hidden.compute(-90, 0, 100).call(-80, 100, 100).compute(-70, 100, 300);
  SUBCASE("the wait is inferred") { hidden.host("cudaStreamWaitEvent", -65); }
  SUBCASE("the wait is recorded") {
    const auto wait = [&](int stream, int on, int time) {
      hidden.event("cuda_sync", "Stream Wait Event", time, 1,
                   fmt::format(R"("stream":{},"correlation":{},"wait_on_stream":{},)"
                               R"("wait_on_cuda_event_record_corr_id":{})",
                               stream, time + 1000, on, time + 999));
    };
    wait(20, 7, -85);
    wait(7, 20, -65);
  }
  const auto trace = hidden.compute(-60, 400, 100).read().traces[0];
  CHECK(length_at(trace, 0) == 500);
  CHECK(length_at(trace, 3) == 500);
  CHECK(length_at(trace, 5) == 700);
}

TEST_CASE("profiler: the host bounds the gain and absorbs the loss") {
  // The last kernel is launched at 990, long after the call ends at 400.
  Trace slow_host;
  slow_host.compute(-10, 0, 100).call(50, 100, 300).host("cudaStreamWaitEvent", 60);
  SUBCASE("it was busy") {
    const auto trace = slow_host.compute(990, 1000, 100).read().traces[0];
    CHECK(length_at(trace, 0) == 1100);
    CHECK(length_at(trace, 3) == 1100);
    CHECK(length_at(trace, 4) == 1400);
  }
  SUBCASE("it waited for the GPU, and then worked for 600") {
    const auto trace = slow_host.host("cudaDeviceSynchronize", 70, 335).compute(990, 1000, 100).read().traces[0];
    CHECK(length_at(trace, 0) == 800);
    CHECK(length_at(trace, 1) == 1100);
    CHECK(length_at(trace, 2) == 1400);
  }
}

TEST_CASE("profiler: a host that waits for room in the launch queue keeps up with faster communication") {
  // 1,500 rounds of 100 of compute and 100 of all-reduce. Each launch returns when the kernel 1,000 before it ends.
  Trace full;
  for (int index = 0; index < 3000; ++index) {
    const int launch = 2000 + (index < 1000 ? index - 1000 : (index - 1000) * 100 + 5);
    const bool call = index % 2 == 1;
    full.event("cuda_runtime", "cudaLaunchKernel", launch, index < 1000 ? 1 : 97,
               fmt::format(R"("correlation":{})", index + 1))
        .event("kernel", call ? "ncclDevKernel" : "gemm", 2000 + index * 100, 100,
               fmt::format(R"("stream":7,"correlation":{},{})", index + 1, Trace::all_reduce));
  }
  const auto trace = full.read().traces[0];
  CHECK(length_at(trace, 1) == 300'000);
  CHECK(length_at(trace, 0) == 150'000);
}

TEST_CASE("profiler: a host's head start is not counted on") {
  // The host takes 300 to launch what the GPU, which is far behind, takes 500 to run.
  const auto trace = Trace().compute(0, 900, 50).call(150, 950, 400).compute(300, 1350, 50).read().traces[0];
  CHECK(length_at(trace, 1) == 500);
  CHECK(length_at(trace, 0) == 300);
}

TEST_CASE("profiler: sizes are those of nccl-tests") {
  const auto call = [](const std::string& args) {
    return calls_of(Trace().call(0, 10, 5, args).read().traces[0]).at(0).call;
  };
  CHECK(call(record("_allgather_base", 100, 400)).size == 800_B);
  CHECK(call(record("all_gather", 100, 100)).size == 800_B);
  CHECK(call(record("_reduce_scatter_base", 400, 100)).size == 800_B);
  CHECK(call(record("reduce_scatter_tensor_coalesced", 400, 100)).collective == Collective::reduce_scatter);
  CHECK(call(record("all_to_allv", 400, 320)).size == 800_B);
  CHECK(call(record("broadcast", 100, 100)).size == 200_B);
  CHECK(call(record("reduce", 100, 100)).collective == Collective::reduce);

  // An old trace has only the input's dimensions, on the host.
  const Workload old =
      Trace()
          .event("user_annotation", "nccl:_all_gather_base", 0, 9, R"("Input Dims":[[5,20]],"Input type":["long"])")
          .call(5, 10, 5, "")
          .call(20, 30, 7, "")
          .read();
  CHECK(calls_of(old.traces[0]).at(0).call.size == Bytes(100 * 8 * 4));
  CHECK(skipped_for(old, "unknown size") == 1);
  CHECK(length_at(old.traces[0], 1) == 27);
}

TEST_CASE("profiler: groups come from the list of them, or from a list of ranks that may be cut short") {
  const Workload workload =
      Trace(2, 128, R"(,"pg_config":[{"pg_name":"5","pg_size":2,"ranks":[2,3]}])")
          .call(0, 10, 5, record("allreduce", 8, 8, R"(,"Process Group Name":"5")"))
          .call(1, 15, 5,
                record("allreduce", 8, 8,
                       R"(,"Process Group Name":"9","Group size":64,"Process Group Ranks":"[0, 2, 4, ..., 126]")"))
          .read();
  CHECK(workload.groups.at(0).ranks == std::vector{2, 3});
  CHECK(workload.groups.at(1).ranks.size() == 64);
  CHECK(workload.groups.at(1).ranks.back() == 126);
}

TEST_CASE("profiler: a batch of sends and receives runs together") {
  const auto trace = Trace()
                         .event("cpu_op", "record_param_comms", 0, 2, record("send", 8, 8, R"(,"Dst Rank":1)"))
                         .event("cpu_op", "record_param_comms", 3, 2, record("recv", 16, 16, R"(,"Src Rank":3)"))
                         .call(6, 10, 50, "")
                         .read()
                         .traces[0];
  const auto calls = calls_of(trace);
  REQUIRE(calls.size() == 2);
  CHECK((calls[0].activity == Activity::send && calls[0].peer == 1 && calls[0].call.size == 16_B));
  CHECK((calls[1].activity == Activity::receive && calls[1].peer == 3 && calls[1].call.size == 32_B));
  CHECK(length_at(trace, 1) == 50);
}

TEST_CASE("profiler: only the kernels of whole steps count") {
  const Workload workload = Trace()
                                .event("kernel", "earlier", 0, 100, R"("stream":7,"correlation":3)")
                                .event("user_annotation", "ProfilerStep#1", 0, 50)
                                .event("user_annotation", "ProfilerStep#2", 50, 50)
                                .event("user_annotation", "ProfilerStep#3", 100, 1)
                                .compute(10, 100, 100)
                                .compute(60, 200, 100)
                                .read();
  CHECK(workload.steps == 2);
  CHECK(workload.traces[0].measured == Duration(200));
  CHECK(skipped_for(workload, "outside") == 1);
}

TEST_CASE("profiler: a folder of ranks is one job, aligned at its first collective") {
  const ScratchFolder folder;
  folder.write("b.json", Trace(0).compute(-5, 0, 100).call(0, 100, 50).text());
  folder.write("a.json", Trace(1).call(9000, 9010, 400).text());
  const std::vector paths{folder.path()};
  const Workload workload = read_workload(paths);
  REQUIRE(workload.traces.size() == 2);
  CHECK(workload.groups.size() == 1);
  CHECK(length_at(workload.traces[0], 1) == 400);
  CHECK(length_at(workload.traces[1], 1) == 400);

  folder.write("c.json", Trace(2).call(0, 10, 5).call(1, 15, 5).text());
  CHECK(read_workload(paths).traces.at(0).rank == 2);
  CHECK(skipped_for(read_workload(paths), "disagree") == 2);
  folder.write("d.json", Trace(2).call(0, 10, 5).text());
  CHECK(mentions(refusal([&] { read_workload(paths); }), "second trace of rank 2"));
}

TEST_CASE("profiler: what cannot be used is refused with its cause") {
  const std::string whole = Trace().compute(0, 10, 5).text();
  CHECK(mentions(refusal_of(whole.substr(0, whole.size() - 20)), "ends too soon"));
  CHECK(mentions(refusal_of("$ cat trace.json\n" + whole), "not valid JSON"));
  CHECK(mentions(refusal_of(Trace().text()), "no GPU kernels"));
  CHECK(mentions(refusal_of(Trace(4, 4).compute(0, 10, 5).text()), "is of rank 4"));
  CHECK(mentions(refusal_of(R"({"traceEvents":)" + std::string(100, '[')), "nests deeper"));
  CHECK(mentions(refusal_of(R"({"traceEvents":")" + std::string(17 << 20, 'a')), "over the limit of 16 MiB"));
  CHECK(refusal_of("\xEF\xBB\xBF" + whole).empty());
}

}  // namespace
}  // namespace collcast::testing
