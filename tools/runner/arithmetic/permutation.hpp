#pragma once

// The pass that puts a buffer's blocks in order after Bruck's algorithm (a rotation), after a hierarchical one (a
// transposition) or after recursive multiplying with its rounds reordered (a reversal of digits).

#include <cstdint>

#include "tools/runner/arithmetic/portable.hpp"

namespace collcast::runner {

struct Permutation {
  enum class Kind { rotate, transpose, reverse_digits };

  // A thread block moves one tile, which lies within one block of the buffer, so it finds its source only once.
  static constexpr int threads = 256;
  static constexpr int loads_in_flight = 4;
  static constexpr int tile_quads = threads * loads_in_flight;

  Kind kind = Kind::rotate;
  int blocks = 1;
  int parameter = 0;  // the shift; the source's columns, which divide `blocks`; or the radix, of which it is a power
  std::int64_t block_quads = 0;

  COLLCAST_PORTABLE int source_of(int block) const {
    if (kind == Kind::rotate) return (block + parameter) % blocks;
    if (kind == Kind::transpose) return block % (blocks / parameter) * parameter + block / (blocks / parameter);
    int source = 0;
    for (int span = 1; span < blocks; span *= parameter, block /= parameter)
      source = source * parameter + block % parameter;
    return source;
  }

  COLLCAST_PORTABLE int tiles_per_block() const {
    return static_cast<int>((block_quads + tile_quads - 1) / tile_quads);
  }
  COLLCAST_PORTABLE int tiles() const { return blocks * tiles_per_block(); }

  // All that one thread does. Neighbouring threads touch neighbouring quads.
  COLLCAST_PORTABLE void move(int tile, int thread, const Quad<std::uint32_t>* __restrict__ from,
                              Quad<std::uint32_t>* __restrict__ to) const {
    const int block = tile / tiles_per_block();
    const std::int64_t first = std::int64_t{tile % tiles_per_block()} * tile_quads + thread;
    from += source_of(block) * block_quads + first;
    to += block * block_quads + first;
    Quad<std::uint32_t> held[loads_in_flight]{};
    COLLCAST_UNROLL
    for (int load = 0; load < loads_in_flight; ++load) {
      if (first + load * threads < block_quads) held[load] = from[load * threads];
    }
    COLLCAST_UNROLL
    for (int load = 0; load < loads_in_flight; ++load) {
      if (first + load * threads < block_quads) to[load * threads] = held[load];
    }
  }
};

}  // namespace collcast::runner
