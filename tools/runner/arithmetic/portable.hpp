#pragma once

// The headers of this folder are compiled for the GPU by nvcc, and for the CPU by the tests.

#ifdef __CUDACC__
#define COLLCAST_PORTABLE __host__ __device__ inline
#else
#define COLLCAST_PORTABLE inline
#endif

// A thread's array stays in registers only if every loop over it is unrolled.
#ifdef __CUDA_ARCH__
#define COLLCAST_UNROLL _Pragma("unroll")
#else
#define COLLCAST_UNROLL
#endif

namespace collcast::runner {

// What one load or store moves.
template <class Value>
struct alignas(16) Quad {
  Value at[4];
};

}  // namespace collcast::runner
