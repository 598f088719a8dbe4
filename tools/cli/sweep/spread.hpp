#pragma once

// Spreads a study's points over threads and MPI ranks. Each thread asks for a point when it has finished one, so
// points may differ in cost.

#include "tools/cli/sweep/mpi_world.hpp"
#include "tools/cli/sweep/results.hpp"

namespace collcast::cli {

struct SweepWork {
  const Study& study;
  std::uint64_t fingerprint;
  Caller caller;
  std::optional<int> threads;  // at most; else one for each core
};

void work_alone(const SweepWork& work, StudyResults& results);

// On rank 0, which takes points too. Throws InputError if another rank has another study.
void lead_ranks(const SweepWork& work, StudyResults& results, const MpiWorld& world);
void follow_rank_zero(const SweepWork& work, const MpiWorld& world);

}  // namespace collcast::cli
