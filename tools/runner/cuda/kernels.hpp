#pragma once

// Each function launches one kernel on a stream of the current device. Pointers are the device's, aligned to 16 bytes.

#include <cuda_runtime_api.h>

#include "tools/runner/arithmetic/compression.hpp"
#include "tools/runner/arithmetic/permutation.hpp"
#include "tools/runner/arithmetic/test_data.hpp"

namespace collcast::runner {

cudaError_t fill_input(const RankData& data, void* input, cudaStream_t stream);
cudaError_t add_wrong(const RankData& data, const void* output, unsigned long long* wrong, cudaStream_t stream);

cudaError_t do_nothing(cudaStream_t stream);

// to = first, or first + second where that is given, by so many thread blocks of the size that NCCL's have.
cudaError_t stream_floats(const void* first, const void* second, void* to, std::int64_t quads, int blocks,
                          cudaStream_t stream);

cudaError_t permute(const Permutation& permutation, const void* from, void* to, cudaStream_t stream);

// A warp's 32 groups are stored together, wherever there is room when the warp gets there.
struct Compressed {
  static constexpr int warp_groups = 32;

  std::int64_t groups = 0;  // a multiple of `warp_groups`
  float bound = 0;
  std::uint8_t* widths = nullptr;  // of each group
  unsigned* starts = nullptr;      // of each warp, in `words`
  std::uint32_t* words = nullptr;  // as many as there are values, at worst
  unsigned* used = nullptr;        // of `words`
};
cudaError_t compress(const void* values, const Compressed& to, cudaStream_t stream);
cudaError_t decompress(const Compressed& from, void* values, cudaStream_t stream);

}  // namespace collcast::runner
