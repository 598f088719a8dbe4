// For a 1 GiB all-reduce on four DGX H100 nodes: its time in microseconds, and the evaluations that tuning it takes.

#include <fmt/core.h>

#include "search/tuning.hpp"
#include "topologies/cluster_request.hpp"

int main() {
  using namespace collcast;
  Notes notes;
  const Forecaster job(build_cluster({.cluster = "dgx-h100", .nodes = 4}, notes), {});
  const Tuning tuning = tune(job, {.collectives = {Collective::all_reduce}, .sizes = {1_GiB}, .related_jobs = false});
  fmt::print("{} {}\n", job.predict({Collective::all_reduce, 1_GiB}).time.count(), tuning.evaluations);
}
