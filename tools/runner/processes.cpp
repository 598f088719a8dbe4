#include "tools/runner/processes.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "common/words.hpp"
#include "tools/runner/lines.hpp"

namespace collcast::runner {
namespace {

int launcher_number(const char* name, int count) {
  const char* text = std::getenv(name);
  const int number = as_number<int>(text == nullptr ? "" : text).value_or(-1);
  if (number < 0 || number >= count)
    give_up("error", "the launcher did not set", name, "as expected; check --launcher");
  return number;
}

Place fork_processes(int processes) {
  const pid_t parent = getpid();
  for (int process = 0; process < processes; ++process) {
    const pid_t child = fork();
    if (child < 0) give_up("error", "no more processes can be started");
    if (child > 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // so one failure, which ends the parent, ends all
    if (getppid() != parent) std::_Exit(EXIT_FAILURE);
    return {process, process};
  }
  for (int status = 0; wait(&status) > 0;) {
    if (WIFSIGNALED(status)) give_up("error", "a rank was ended by signal", WTERMSIG(status));
    if (WEXITSTATUS(status) != 0) std::_Exit(WEXITSTATUS(status));
  }
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

Place take_place(const Options& options) {
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));  // NCCL's lines must keep their place among ours
  const auto from = [&](const char* process, const char* on_node) {
    return Place{launcher_number(process, options.processes), launcher_number(on_node, options.processes)};
  };
  if (options.launcher == Launcher::mpirun) return from("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK");
  if (options.launcher == Launcher::hydra) return from("PMI_RANK", "MPI_LOCALRANKID");
  if (options.launcher == Launcher::srun) return from("SLURM_PROCID", "SLURM_LOCALID");
  const Place place = options.processes > 1 ? fork_processes(options.processes) : Place();
  if (options.sharing == Sharing::hosts) setenv("NCCL_HOSTID", ("rank-" + std::to_string(place.process)).c_str(), 1);
  return place;
}

std::string from_first_process(const Options& options, Place place, const std::string& bytes) {
  namespace fs = std::filesystem;
  if (options.processes == 1) return bytes;
  const fs::path file = fs::path(options.folder) / "communicator";
  const fs::path draft = fs::path(options.folder) / "draft";
  std::error_code failure;
  if (place.process == 0) {
    std::ofstream written(draft, std::ios::binary);
    (written << bytes).flush();
    written.close();
    fs::rename(draft, file, failure);
    if (!written || failure) give_up("error", host_name(), "cannot write to", options.folder, "(see --folder)");
    return bytes;
  }
  // Listed and not opened: NFS would remember for a minute that the file is missing.
  const auto is_file = [&](const fs::directory_entry& entry) { return entry.path() == file; };
  while (std::none_of(fs::directory_iterator(options.folder, failure), {}, is_file)) {
    if (failure) give_up("error", host_name(), "cannot see", options.folder, "(see --folder)");
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  std::ostringstream read;
  read << std::ifstream(file, std::ios::binary).rdbuf();
  if (read.str().size() != bytes.size()) give_up("error", host_name(), "cannot read", file.string());
  return read.str();
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace collcast::runner
