#pragma once

// How the runner's processes start and find each other, with no MPI library.

#include <string>

#include "tools/runner/options.hpp"

namespace collcast::runner {

struct Place {
  int process = 0;
  int on_node = 0;  // its number among the processes of its node
};

// Reads the launcher's variables, or forks: then only the children return, and the parent ends as they do. Call it
// before CUDA, which does not survive a fork.
Place take_place(const Options& options);

// The first process passes `bytes` to the others through a file, and all return them.
std::string from_first_process(const Options& options, Place place, const std::string& bytes);

std::string host_name();

}  // namespace collcast::runner
