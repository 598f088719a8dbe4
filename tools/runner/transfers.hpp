#pragma once

// The sends and receives that the runner builds by itself.

#include <algorithm>
#include <vector>

#include "tools/runner/arithmetic/test_data.hpp"

namespace collcast::runner {

struct Transfer {
  bool sends = false;
  int peer = 0;
  int share = 0;  // its place in the input or the output, in counts
};

// Of a point-to-point collective, as NCCL itself expands those that it has had calls for since 2.28.
inline std::vector<Transfer> transfers_of(const RankData& data) {
  const int rank = data.rank;
  if (data.collective == Collective::sendrecv)
    return {{true, (rank + 1) % data.ranks, 0}, {false, (rank + data.ranks - 1) % data.ranks, 0}};
  std::vector<Transfer> transfers;
  if (data.collective == Collective::gather) transfers.push_back({true, 0, 0});
  if (data.collective == Collective::scatter) transfers.push_back({false, 0, 0});
  const bool all = data.collective == Collective::alltoall;
  for (int peer = 0; peer < data.ranks; ++peer) {
    if (all || (data.collective == Collective::scatter && rank == 0)) transfers.push_back({true, peer, peer});
    if (all || (data.collective == Collective::gather && rank == 0)) transfers.push_back({false, peer, peer});
  }
  return transfers;
}

// The processes compare notes by Bruck's all-gather. Sends and receives obey neither NCCL_ALGO nor a tuner, so they
// work under every configuration and leave no choice in the log. Each process ends with its own record first.
struct SharingRound {
  int to = 0;
  int from = 0;
  int records = 0;  // sent from the front
  int offset = 0;   // at which as many arrive
};

inline std::vector<SharingRound> sharing_rounds(int process, int processes) {
  std::vector<SharingRound> rounds;
  for (int held = 1; held < processes; held *= 2) {
    rounds.push_back({(process - held + processes) % processes, (process + held) % processes,
                      std::min(held, processes - held), held});
  }
  return rounds;
}

}  // namespace collcast::runner
