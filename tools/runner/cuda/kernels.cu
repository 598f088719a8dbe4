// Only the loops over threads are here. The arithmetic is in arithmetic/, where the CPU tests it.

#include "tools/runner/cuda/kernels.hpp"

namespace collcast::runner {
namespace {

constexpr int block_threads = 256;
constexpr int channel_threads = 512;
constexpr unsigned whole_warp = 0xffffffff;

__device__ std::int64_t thread_number() { return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ std::int64_t thread_count() { return std::int64_t{gridDim.x} * blockDim.x; }

unsigned blocks_for(std::int64_t threads) { return static_cast<unsigned>(ceil_div(threads, block_threads)); }

// For kernels whose threads stride over the elements.
unsigned striding_blocks(std::int64_t elements) {
  constexpr std::int64_t most_threads = 1 << 20;
  return blocks_for(elements < 1 ? 1 : elements < most_threads ? elements : most_threads);
}

__global__ void fill_kernel(RankData data, void* input) {
  for (std::int64_t index = thread_number(); index < data.inputs(); index += thread_count()) {
    const std::uint64_t bits = bits_of(data.input(index), data.format);
    if (data.format.bytes == 1) static_cast<std::uint8_t*>(input)[index] = static_cast<std::uint8_t>(bits);
    if (data.format.bytes == 2) static_cast<std::uint16_t*>(input)[index] = static_cast<std::uint16_t>(bits);
    if (data.format.bytes == 4) static_cast<std::uint32_t*>(input)[index] = static_cast<std::uint32_t>(bits);
    if (data.format.bytes == 8) static_cast<std::uint64_t*>(input)[index] = bits;
  }
}

__device__ std::uint64_t element(const void* buffer, std::int64_t index, int bytes) {
  if (bytes == 1) return static_cast<const std::uint8_t*>(buffer)[index];
  if (bytes == 2) return static_cast<const std::uint16_t*>(buffer)[index];
  if (bytes == 4) return static_cast<const std::uint32_t*>(buffer)[index];
  return static_cast<const std::uint64_t*>(buffer)[index];
}

__global__ void check_kernel(RankData data, const void* output, unsigned long long* wrong) {
  unsigned long long own = 0;
  for (std::int64_t index = thread_number(); index < data.outputs(); index += thread_count())
    own += element(output, index, data.format.bytes) != bits_of(data.expected(index), data.format);
  if (own > 0) atomicAdd(wrong, own);
}

__global__ void empty_kernel() {}

template <bool adds>
__global__ void __launch_bounds__(channel_threads, 1)
    stream_kernel(const float4* __restrict__ first, const float4* __restrict__ second, float4* __restrict__ to,
                  std::int64_t quads) {
  constexpr int loads_in_flight = 8;
  constexpr int tile = loads_in_flight * channel_threads;
  for (std::int64_t start = std::int64_t{blockIdx.x} * tile + threadIdx.x; start < quads;
       start += std::int64_t{gridDim.x} * tile) {
    float4 held[loads_in_flight]{};
    float4 more[loads_in_flight]{};
#pragma unroll
    for (int load = 0; load < loads_in_flight; ++load) {
      const std::int64_t index = start + load * channel_threads;
      if (index < quads) held[load] = first[index];
      if (adds && index < quads) more[load] = second[index];
    }
#pragma unroll
    for (int load = 0; load < loads_in_flight; ++load) {
      const std::int64_t index = start + load * channel_threads;
      const float4 a = held[load];
      const float4 b = more[load];
      if (index < quads) to[index] = adds ? float4{a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w} : a;
    }
  }
}

__global__ void __launch_bounds__(Permutation::threads)
    permute_kernel(Permutation permutation, const Quad<std::uint32_t>* __restrict__ from,
                   Quad<std::uint32_t>* __restrict__ to) {
  permutation.move(static_cast<int>(blockIdx.x), static_cast<int>(threadIdx.x), from, to);
}

// Of this lane's value and those of the lanes before it.
__device__ unsigned running_sum(unsigned value) {
  for (unsigned distance = 1; distance < Compressed::warp_groups; distance *= 2) {
    const unsigned before = __shfl_up_sync(whole_warp, value, distance);
    if (threadIdx.x % Compressed::warp_groups >= distance) value += before;
  }
  return value;
}

__global__ void __launch_bounds__(block_threads)
    compress_kernel(const Quad<float>* __restrict__ values, Compressed to) {
  constexpr int last_lane = Compressed::warp_groups - 1;
  const std::int64_t group = thread_number();
  if (group >= to.groups) return;  // whole warps leave, so the shuffles have all lanes
  const CodedGroup coded(values + group * group_quads, to.bound);
  const unsigned words = words_for(coded.width());
  const unsigned end = running_sum(words);
  unsigned start = 0;
  if (group % Compressed::warp_groups == last_lane) {
    start = atomicAdd(to.used, end);
    to.starts[group / Compressed::warp_groups] = start;
  }
  start = __shfl_sync(whole_warp, start, last_lane);
  to.widths[group] = static_cast<std::uint8_t>(coded.width());
  coded.write(to.words + (start + end - words));
}

__global__ void __launch_bounds__(block_threads) decompress_kernel(Compressed from, Quad<float>* __restrict__ values) {
  const std::int64_t group = thread_number();
  if (group >= from.groups) return;
  const int width = from.widths[group];
  const unsigned words = words_for(width);
  const unsigned start = from.starts[group / Compressed::warp_groups] + running_sum(words) - words;
  decode_group(from.words + start, width, from.bound, values + group * group_quads);
}

}  // namespace

cudaError_t fill_input(const RankData& data, void* input, cudaStream_t stream) {
  fill_kernel<<<striding_blocks(data.inputs()), block_threads, 0, stream>>>(data, input);
  return cudaGetLastError();
}

cudaError_t add_wrong(const RankData& data, const void* output, unsigned long long* wrong, cudaStream_t stream) {
  check_kernel<<<striding_blocks(data.outputs()), block_threads, 0, stream>>>(data, output, wrong);
  return cudaGetLastError();
}

cudaError_t do_nothing(cudaStream_t stream) {
  empty_kernel<<<1, 1, 0, stream>>>();
  return cudaGetLastError();
}

cudaError_t stream_floats(const void* first, const void* second, void* to, std::int64_t quads, int blocks,
                          cudaStream_t stream) {
  const auto kernel = second == nullptr ? stream_kernel<false> : stream_kernel<true>;
  kernel<<<blocks, channel_threads, 0, stream>>>(static_cast<const float4*>(first), static_cast<const float4*>(second),
                                                 static_cast<float4*>(to), quads);
  return cudaGetLastError();
}

cudaError_t permute(const Permutation& permutation, const void* from, void* to, cudaStream_t stream) {
  permute_kernel<<<permutation.tiles(), Permutation::threads, 0, stream>>>(
      permutation, static_cast<const Quad<std::uint32_t>*>(from), static_cast<Quad<std::uint32_t>*>(to));
  return cudaGetLastError();
}

cudaError_t compress(const void* values, const Compressed& to, cudaStream_t stream) {
  if (const cudaError_t result = cudaMemsetAsync(to.used, 0, sizeof(*to.used), stream); result != cudaSuccess)
    return result;
  compress_kernel<<<blocks_for(to.groups), block_threads, 0, stream>>>(static_cast<const Quad<float>*>(values), to);
  return cudaGetLastError();
}

cudaError_t decompress(const Compressed& from, void* values, cudaStream_t stream) {
  decompress_kernel<<<blocks_for(from.groups), block_threads, 0, stream>>>(from, static_cast<Quad<float>*>(values));
  return cudaGetLastError();
}

}  // namespace collcast::runner
