// The code that the runner's kernels share with the CPU.

#include <bit>
#include <numeric>
#include <random>
#include <set>

#include "tests/support/support.hpp"
#include "tools/runner/arithmetic/compression.hpp"
#include "tools/runner/arithmetic/permutation.hpp"
#include "tools/runner/transfers.hpp"

namespace collcast::runner {
namespace {

using Buffer = std::vector<int>;

// What each collective is defined to do, or for a point-to-point one, what the runner's sends and receives do.
Buffer result_of(const std::vector<RankData>& ranks, const RankData& own) {
  const std::int64_t count = own.count;
  Buffer output(own.outputs());
  for (const Transfer& receive : is_point_to_point(own.collective) ? transfers_of(own) : std::vector<Transfer>()) {
    if (receive.sends) continue;
    for (const Transfer& send : transfers_of(ranks[receive.peer])) {
      if (!send.sends || send.peer != own.rank) continue;
      REQUIRE((send.share + 1) * count <= ranks[receive.peer].inputs());
      for (int index = 0; index < count; ++index)
        output.at(receive.share * count + index) += ranks[receive.peer].input(send.share * count + index);
    }
  }
  for (int index = 0; index < std::ssize(output); ++index) {
    if (own.collective == Collective::broadcast) output[index] = ranks[0].input(index);
    if (own.collective == Collective::all_gather) output[index] = ranks[index / count].input(index % count);
    if (!is_reduction(own.collective)) continue;
    const std::int64_t offset = own.collective == Collective::reduce_scatter ? own.rank * count : 0;
    for (const RankData& other : ranks) output[index] += other.input(offset + index);
  }
  return output;
}

std::vector<int> permuted(const Permutation& permutation) {
  std::vector<Quad<std::uint32_t>> from(permutation.blocks * permutation.block_quads);
  std::vector<Quad<std::uint32_t>> to(from.size());
  for (std::uint32_t quad = 0; quad < from.size(); ++quad) from[quad] = {{quad, 1, 2, 3}};
  for (int tile = 0; tile < permutation.tiles(); ++tile) {
    for (int thread = 0; thread < Permutation::threads; ++thread)
      permutation.move(tile, thread, from.data(), to.data());
  }
  std::vector<int> sources;
  std::int64_t misplaced = 0;
  for (std::int64_t quad = 0; quad < std::ssize(to); ++quad) {
    const std::int64_t within = quad % permutation.block_quads;
    if (within == 0) sources.push_back(static_cast<int>(to[quad].at[0] / permutation.block_quads));
    misplaced += to[quad].at[0] == sources.back() * permutation.block_quads + within && to[quad].at[3] == 3 ? 0 : 1;
  }
  CHECK(misplaced == 0);
  return sources;
}

using Group = std::array<float, group_values>;

// Checks the bound, and returns the words that the group took.
int round_trip(const Group& values, float bound) {
  const auto quads = std::bit_cast<std::array<Quad<float>, group_quads>>(values);
  const CodedGroup coded(quads.data(), bound);
  std::vector<std::uint32_t> words(words_for(coded.width()));  // no more, for AddressSanitizer's sake
  coded.write(words.data());
  std::array<Quad<float>, group_quads> decoded{};
  decode_group(words.data(), coded.width(), bound, decoded.data());
  const auto restored = std::bit_cast<Group>(decoded);
  CHECK(std::ranges::equal(values, restored, [&](float before, float after) {
    return std::bit_cast<std::uint32_t>(before) == std::bit_cast<std::uint32_t>(after) ||
           std::abs(static_cast<double>(before) - after) <= bound;
  }));
  return words_for(coded.width());
}

}  // namespace

TEST_CASE("the expected result of every collective is what its inputs give, and is exact in every type") {
  for (const Collective collective : every<Collective>) {
    for (const DataType type : {DataType::float32, DataType::f8e4m3, DataType::f8e5m2}) {
      for (const int count : {2, 3, 4, 19}) {
        std::vector<RankData> ranks(count);
        for (int rank = 0; rank < count; ++rank) ranks[rank] = {collective, format_of(type), rank, count, 12};
        for (const RankData& own : ranks) {
          Buffer expected(own.outputs());
          for (int index = 0; index < std::ssize(expected); ++index) expected[index] = own.expected(index);
          INFO(name_of(collective), " on ", count, " ranks");
          CHECK(expected == result_of(ranks, own));
          CHECK(std::ranges::all_of(expected, [&](int value) { return value > 0 && value <= own.format.largest; }));
        }
        CHECK(ranks[0].outputs() >= 12);
      }
    }
  }
}

TEST_CASE("a sum that lacks any one rank is caught") {
  for (int rank = 0; rank < 300; ++rank) {
    const RankData data{Collective::all_reduce, format_of(DataType::float32), rank, 300, 512};
    int added = 0;
    for (int index = 0; index < data.count; ++index) added += data.input(index);
    CHECK(added > 0);
  }
}

TEST_CASE("whole numbers get the bits of each type") {
  for (int value = 0; value <= 127; ++value) {
    const auto single = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    CHECK(bits_of(value, format_of(DataType::float32)) == single);
    CHECK(bits_of(value, format_of(DataType::bfloat16)) == single >> 16U);
    CHECK(bits_of(value, format_of(DataType::float64)) == std::bit_cast<std::uint64_t>(static_cast<double>(value)));
    CHECK(bits_of(value, format_of(DataType::int8)) == value);
  }
  // 7 is 1.11 x 2^2 in binary, and the exponents' biases are 15, 7 and 15.
  CHECK(bits_of(7, format_of(DataType::half)) == 0b0'10001'1100000000);
  CHECK(bits_of(7, format_of(DataType::f8e4m3)) == 0b0'1001'110);
  CHECK(bits_of(7, format_of(DataType::f8e5m2)) == 0b0'10001'11);
}

TEST_CASE("the processes' exchange leaves every record with every process") {
  for (int processes = 1; processes <= 17; ++processes) {
    std::vector<Buffer> held(processes, Buffer(processes, -1));
    for (int process = 0; process < processes; ++process) held[process][0] = process;
    for (std::size_t number = 0; number < sharing_rounds(0, processes).size(); ++number) {
      for (int process = 0; process < processes; ++process) {
        const SharingRound round = sharing_rounds(process, processes)[number];
        REQUIRE(sharing_rounds(round.from, processes)[number].to == process);
        for (int record = 0; record < round.records; ++record)
          held[process].at(round.offset + record) = held[round.from][record];
      }
    }
    Buffer all(processes);
    std::iota(all.begin(), all.end(), 0);
    for (const Buffer& own : held) {
      CHECK(own == all);
      std::rotate(all.begin(), all.begin() + 1, all.end());
    }
  }
}

TEST_CASE("the permutation's threads move every quad to its place") {
  using Kind = Permutation::Kind;
  for (const std::int64_t quads : {1, 255, 1024, 2500}) {
    CHECK(permuted({Kind::rotate, 5, 2, quads}) == std::vector{2, 3, 4, 0, 1});
    CHECK(permuted({Kind::transpose, 6, 3, quads}) == std::vector{0, 3, 1, 4, 2, 5});
    CHECK(permuted({Kind::reverse_digits, 8, 2, quads}) == std::vector{0, 4, 2, 6, 1, 5, 3, 7});
    CHECK(permuted({Kind::reverse_digits, 9, 3, quads}) == std::vector{0, 3, 6, 1, 4, 7, 2, 5, 8});
  }
}

TEST_CASE("the compressor keeps its bound on any floats") {
  std::mt19937 random(1);
  std::set<int> words;
  for (int trial = 0; trial < 5000; ++trial) {
    const float bound = std::ldexp(1 + static_cast<float>(random() % 100) / 100, -static_cast<int>(random() % 30));
    const float scale = std::ldexp(bound, static_cast<int>(random() % 30) - 2);
    Group values{};
    for (float& value : values) {
      value = scale * (static_cast<float>(random() % 2001) / 1000 - 1);
      if (trial % 5 == 0) value = std::bit_cast<float>(static_cast<std::uint32_t>(random()));
      if (trial % 5 == 1) value = (std::round(value / step_for(bound)) + 0.5F) * step_for(bound);
    }
    words.insert(round_trip(values, bound));
  }
  CHECK(words.size() > 20);  // nearly every width came up
}

TEST_CASE("the compressor shrinks smooth values, and passes on those that it cannot round") {
  Group values{};
  CHECK(round_trip(values, 1e-4F) == 1);
  // Neighbours are 5 or 6 steps apart, which with the sign takes 4 bits.
  for (int index = 0; index < group_values; ++index) values.at(index) = 1 + 1e-3F * static_cast<float>(index);
  CHECK(round_trip(values, 1e-4F) == 1 + 4);
  CHECK(round_trip(values, 0) == group_values);
  for (const float odd : {NAN, INFINITY, -3e38F}) {
    values[7] = odd;
    CHECK(round_trip(values, 1e-4F) == group_values);
  }
}

}  // namespace collcast::runner
