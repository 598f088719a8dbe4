#pragma once

// An error-bounded compressor of floats. One thread codes a group of 32 values: it rounds them to multiples of a step,
// and stores the first multiple and then the differences, all as wide as the widest. It decodes each value on the way,
// and a group in which one would miss the bound (too large, or not finite) is stored as it is. So the bound always
// holds.

#include <cmath>
#include <cstdint>
#include <cstring>

#include "tools/runner/arithmetic/portable.hpp"

namespace collcast::runner {

inline constexpr int group_values = 32;
inline constexpr int group_quads = group_values / 4;
inline constexpr int verbatim = 32;  // the width of a group that is stored as it is

// std::bit_cast is not for device code.
template <class To, class From>
COLLCAST_PORTABLE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof(to));
  return to;
}

COLLCAST_PORTABLE int words_for(int width) { return width == verbatim ? group_values : 1 + width; }

// A little under twice the bound, which leaves room for the rounding of a float.
COLLCAST_PORTABLE float step_for(float bound) { return bound * (2 - 1.0F / 64); }

class CodedGroup {
 public:
  COLLCAST_PORTABLE CodedGroup(const Quad<float>* values, float bound) : values_(values) {
    constexpr float largest_multiple = 1 << 24;
    const float step = step_for(bound);
    const float per_step = 1 / step;
    bool within = true;
    std::uint32_t widest = 0;
    std::int32_t before = 0;
    COLLCAST_UNROLL
    for (int quad = 0; quad < group_quads; ++quad) {
      const Quad<float> loaded = values[quad];
      COLLCAST_UNROLL
      for (int part = 0; part < 4; ++part) {
        const float rounded = rintf(loaded.at[part] * per_step);
        const bool codable = fabsf(rounded) <= largest_multiple && fabsf(rounded * step - loaded.at[part]) < bound;
        const std::int32_t multiple = codable ? static_cast<std::int32_t>(rounded) : 0;
        const std::int32_t change = multiple - before;
        const auto code = static_cast<std::uint32_t>(change < 0 ? -2 * change - 1 : 2 * change);
        codes_[4 * quad + part] = code;
        if (quad + part > 0) widest |= code;
        within = within && codable;
        before = multiple;
      }
    }
    while (widest >> width_ != 0) ++width_;
    if (!within) width_ = verbatim;
  }

  COLLCAST_PORTABLE int width() const { return width_; }

  // Writes at most words_for(width()) words.
  COLLCAST_PORTABLE void write(std::uint32_t* words) const {
    if (width_ == verbatim) {
      for (int index = 0; index < group_values; ++index)
        words[index] = same_bits<std::uint32_t>(values_[index / 4].at[index % 4]);
      return;
    }
    *words++ = codes_[0];
    std::uint64_t pending = 0;
    int bits = 0;
    COLLCAST_UNROLL
    for (int index = 1; index < group_values; ++index) {
      pending |= std::uint64_t{codes_[index]} << bits;
      bits += width_;
      if (bits < 32) continue;
      *words++ = static_cast<std::uint32_t>(pending);
      pending >>= 32U;
      bits -= 32;
    }
    if (bits > 0) *words = static_cast<std::uint32_t>(pending);
  }

 private:
  const Quad<float>* values_;
  std::uint32_t codes_[group_values];  // differences, with the sign in the lowest bit
  int width_ = 0;
};

COLLCAST_PORTABLE void decode_group(const std::uint32_t* words, int width, float bound, Quad<float>* values) {
  if (width == verbatim) {
    for (int index = 0; index < group_values; ++index) values[index / 4].at[index % 4] = same_bits<float>(words[index]);
    return;
  }
  const float step = step_for(bound);
  std::uint64_t pending = 0;
  int bits = 0;
  std::int32_t multiple = 0;
  COLLCAST_UNROLL
  for (int quad = 0; quad < group_quads; ++quad) {
    Quad<float> restored{};
    COLLCAST_UNROLL
    for (int part = 0; part < 4; ++part) {
      const int wanted = quad + part == 0 ? 32 : width;
      if (bits < wanted) {
        pending |= std::uint64_t{*words++} << bits;
        bits += 32;
      }
      const auto code = static_cast<std::int32_t>(pending & ((std::uint64_t{1} << wanted) - 1));
      pending >>= wanted;
      bits -= wanted;
      multiple += code % 2 == 0 ? code / 2 : -(code / 2) - 1;
      restored.at[part] = static_cast<float>(multiple) * step;
    }
    values[quad] = restored;
  }
}

}  // namespace collcast::runner
