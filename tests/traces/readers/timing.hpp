#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "tests/support/support.hpp"
#include "traces/readers/read_workload.hpp"

namespace collcast::testing {

// In microseconds, of one rank alone, when each call takes what `time_of` gives for it.
template <class TimeOf>
double length_with(const RankTrace& trace, TimeOf time_of) {
  std::vector<double> ends;
  std::map<int, double> streams;
  for (const Operation& operation : trace.operations) {
    double start = operation.stream == Operation::no_stream ? 0 : streams[operation.stream];
    for (const int before : operation.after) start = std::max(start, ends.at(before));
    const double time = operation.activity == Activity::compute ? operation.time.count() : time_of(operation);
    streams[operation.stream] = ends.emplace_back(start + operation.gap.count() + time);
  }
  return std::ranges::max(ends);
}

inline double length_at(const RankTrace& trace, double factor) {
  return length_with(trace, [&](const Operation& call) { return factor * call.measured.value().count(); });
}

inline std::vector<Operation> calls_of(const RankTrace& trace) {
  std::vector<Operation> calls = trace.operations;
  std::erase_if(calls, [](const Operation& operation) { return operation.activity == Activity::compute; });
  return calls;
}

inline std::int64_t skipped_for(const Workload& workload, std::string_view reason) {
  std::int64_t total = 0;
  for (const auto& [why, count] : workload.skipped) total += mentions(why, reason) ? count : 0;
  return total;
}

inline std::string refusal_of(std::string_view bytes, const TraceHints& hints = {}) {
  return refusal([&] { parse_workload(bytes, "trace", hints); });
}

}  // namespace collcast::testing
