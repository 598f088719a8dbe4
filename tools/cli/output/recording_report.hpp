#pragma once

#include <span>

#include "tools/cli/output/report.hpp"
#include "validate/measure/recording.hpp"

namespace collcast::cli {

// Lines of the heading and facts, with the warnings of a stand-in and of a shared GPU.
void describe_machine(const Machine& machine, std::span<const RecordedRun> runs, Report& report);

// The JSON key "rows". The report passes only if no point failed.
void add_runs(std::span<const RecordedRun> runs, Report& report);
void add_probes(std::span<const ProbeResult> probes, Report& report);

// As nccl-tests prints its out-of-place half. Throws InputError for a stand-in's runs, which that layout cannot mark.
std::string nccl_tests_layout(const Machine& machine, std::span<const RecordedRun> runs);

}  // namespace collcast::cli
