#pragma once

// The runner's side of validate/measure/runner_protocol.hpp.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <vector>

#include "validate/measure/runner_protocol.hpp"

namespace collcast::runner {

inline std::string listed(const std::vector<double>& numbers) {
  std::ostringstream text;
  for (std::size_t index = 0; index < numbers.size(); ++index) text << (index > 0 ? " " : "") << numbers[index];
  return text.str();
}

// In one write, so that other processes do not tear it.
template <class... Word>
void say(std::string_view key, const Word&... words) {
  std::ostringstream text;
  text << runner_protocol::mark << key;
  ((text << ' ' << words), ...);
  text << runner_protocol::end_mark << '\n';
  std::string line = text.str();
  std::replace_if(
      line.begin(), line.end() - 1, [](unsigned char letter) { return letter < ' '; }, ' ');
  static_cast<void>(std::fputs(line.c_str(), stdout));
  static_cast<void>(std::fflush(stdout));
}

// With no clean-up: freeing memory or a communicator would wait for kernels that wait for a dead peer.
template <class... Word>
[[noreturn]] void give_up(std::string_view key, const Word&... words) {
  say(key, words...);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace collcast::runner
