#include <nccl.h>

#include <cstring>
#include <thread>

#include "tools/runner/cuda/device.hpp"
#include "tools/runner/cuda/kernels.hpp"
#include "tools/runner/cuda/tasks.hpp"
#include "tools/runner/lines.hpp"
#include "tools/runner/session.hpp"
#include "tools/runner/transfers.hpp"

namespace collcast::runner {
namespace {

static_assert(static_cast<int>(DataType::half) == ncclFloat16 && static_cast<int>(DataType::bfloat16) == ncclBfloat16,
              "DataType's values are NCCL's");

void check_nccl(ncclResult_t result) {
  if (result == ncclSuccess) return;
  give_up("error", "NCCL failed on", host_name() + ':', ncclGetErrorString(result), "-", ncclGetLastError(nullptr));
}

// The first of this process's devices.
int first_device(const Options& options, Place place) {
  const int visible = visible_gpus();
  if (options.sharing != Sharing::none) return 0;
  if (options.launcher == Launcher::srun && visible == options.gpus) return 0;  // Slurm gave each task its own
  const int needed = (options.launcher == Launcher::local ? options.processes : place.on_node + 1) * options.gpus;
  if (visible < needed) give_up("unavailable", host_name(), "shows", visible, "GPU(s), and its ranks need", needed);
  return place.on_node * options.gpus;
}

struct Rank {
  int device = 0;
  Stream stream;
  ncclComm_t communicator = nullptr;
  DeviceMemory input;
  DeviceMemory output;
  DeviceMemory wrong;
  RankData data;
  std::vector<Transfer> transfers;
  Graph graph;
};

void enqueue(const Rank& rank, ncclDataType_t type) {
  const char* input = rank.input.get();
  char* output = rank.output.get();
  const auto count = static_cast<std::size_t>(rank.data.count);
  ncclComm_t communicator = rank.communicator;
  cudaStream_t stream = rank.stream.get();
  switch (rank.data.collective) {
    case Collective::all_reduce:
      return check_nccl(ncclAllReduce(input, output, count, type, ncclSum, communicator, stream));
    case Collective::all_gather:
      return check_nccl(ncclAllGather(input, output, count, type, communicator, stream));
    case Collective::reduce_scatter:
      return check_nccl(ncclReduceScatter(input, output, count, type, ncclSum, communicator, stream));
    case Collective::broadcast:
      return check_nccl(ncclBroadcast(input, output, count, type, 0, communicator, stream));
    case Collective::reduce:
      return check_nccl(ncclReduce(input, output, count, type, ncclSum, 0, communicator, stream));
    default:
      check_nccl(ncclGroupStart());
      for (const Transfer& transfer : rank.transfers) {
        const std::size_t offset = count * transfer.share * rank.data.format.bytes;
        check_nccl(transfer.sends ? ncclSend(input + offset, count, type, transfer.peer, communicator, stream)
                                  : ncclRecv(output + offset, count, type, transfer.peer, communicator, stream));
      }
      check_nccl(ncclGroupEnd());
  }
}

// Polls, because a failure of the network shows only in the communicator, and its kernel never ends.
void await(const Rank& rank) {
  cudaError_t state = cudaSuccess;
  while ((state = cudaStreamQuery(rank.stream.get())) == cudaErrorNotReady) {
    ncclResult_t failure = ncclSuccess;
    check_nccl(ncclCommGetAsyncError(rank.communicator, &failure));
    check_nccl(failure);
    std::this_thread::yield();  // NCCL's proxy may share the core
  }
  check(state);
}

class NcclRanks final : public Ranks {
 public:
  NcclRanks(const Options& options, Place place, int first) : options_(options), place_(place), ranks_(options.gpus) {
    check(cudaSetDevice(first));
    ncclUniqueId id{};
    if (place.process == 0) check_nccl(ncclGetUniqueId(&id));
    std::memcpy(id.internal, from_first_process(options, place, {id.internal, sizeof(id)}).data(), sizeof(id));
    for (int local = 0; local < options.gpus; ++local) {
      Rank& rank = ranks_[local];
      rank.device = options.sharing == Sharing::none ? first + local : first;
      rank.data = {options.collective, format_of(options.datatype), place.process * options.gpus + local,
                   options.ranks()};
      rank.transfers = transfers_of(rank.data);
      check(cudaSetDevice(rank.device));
      rank.stream = new_stream();
      rank.wrong = device_memory(8_B);
    }
    check_nccl(ncclGroupStart());
    on_each([&](Rank& rank) { check_nccl(ncclCommInitRank(&rank.communicator, options.ranks(), id, rank.data.rank)); });
    check_nccl(ncclGroupEnd());
  }

  // NCCL waits for the graphs of a communicator to go.
  ~NcclRanks() override {
    for (Rank& rank : ranks_) rank.graph.reset();
    for (const Rank& rank : ranks_) ncclCommDestroy(rank.communicator);
  }
  NcclRanks(const NcclRanks&) = delete;
  NcclRanks& operator=(const NcclRanks&) = delete;

  std::vector<LocalGpu> gpus() const override {
    std::vector<LocalGpu> gpus;
    gpus.reserve(ranks_.size());
    for (const Rank& rank : ranks_) gpus.push_back({rank.device, gpu_name(rank.device)});
    return gpus;
  }

  std::string share(const std::string& record) override {
    if (options_.processes == 1) return record;
    const Rank& rank = ranks_.front();
    check(cudaSetDevice(rank.device));
    std::string all(record.size() * options_.processes, '\0');
    if (all.size() > notes_size_) {
      notes_size_ = all.size();
      notes_ = device_memory(Bytes(std::ssize(all)));
    }
    upload(notes_.get(), record.data(), record.size(), rank.stream);
    for (const SharingRound& round : sharing_rounds(place_.process, options_.processes)) {
      const std::size_t bytes = record.size() * round.records;
      check_nccl(ncclGroupStart());
      check_nccl(
          ncclSend(notes_.get(), bytes, ncclUint8, round.to * options_.gpus, rank.communicator, rank.stream.get()));
      check_nccl(ncclRecv(notes_.get() + record.size() * round.offset, bytes, ncclUint8, round.from * options_.gpus,
                          rank.communicator, rank.stream.get()));
      check_nccl(ncclGroupEnd());
    }
    await(rank);
    download(all.data(), notes_.get(), all.size(), rank.stream);
    return all;
  }

  // A quarter of the free memory is left for the connections that NCCL has yet to open.
  Bytes room() const override {
    std::size_t least = std::numeric_limits<std::size_t>::max();
    for (const Rank& rank : ranks_) {
      std::size_t free = 0;
      std::size_t total = 0;
      check(cudaSetDevice(rank.device));
      check(cudaMemGetInfo(&free, &total));
      least = std::min(least, free);
    }
    return Bytes(static_cast<std::int64_t>(least / 8 * 3)) / (options_.sharing == Sharing::none ? 1 : options_.ranks());
  }

  void allocate(Bytes size) override {
    on_each([&](Rank& rank) {
      rank.input = device_memory(size);
      rank.output = device_memory(size);
    });
  }

  void prepare(const Call& call) override {
    size_ = call.size;
    on_each([&](Rank& rank) {
      rank.graph.reset();
      rank.data.count = call.count_bytes(options_.ranks()).count() / rank.data.format.bytes;
      static_cast<void>(cudaGetLastError());  // NCCL may have left one that it dealt with
      check(fill_input(rank.data, rank.input.get(), rank.stream.get()));
    });
    await_all();
    launch(1 + options_.warm_up);  // the first call of a kind connects, which must be neither timed nor captured
    await_all();
    if (!options_.graph) return;
    on_each([](Rank& rank) { begin_capture(rank.stream); });
    launch(options_.iterations);
    on_each([](Rank& rank) { rank.graph = end_capture(rank.stream); });
    time_iterations();  // a graph's first launch uploads it
  }

  void clear_output() override {
    on_each([&](Rank& rank) { check(cudaMemsetAsync(rank.output.get(), 0, size_.count(), rank.stream.get())); });
    await_all();
  }

  Duration time_iterations() override {
    const auto start = std::chrono::steady_clock::now();
    if (options_.graph) {
      on_each([](Rank& rank) { check(cudaGraphLaunch(rank.graph.get(), rank.stream.get())); });
    } else {
      launch(options_.iterations);
    }
    await_all();
    return std::chrono::steady_clock::now() - start;
  }

  std::int64_t count_wrong() override {
    std::int64_t all = 0;
    on_each([&](Rank& rank) {
      unsigned long long wrong = 0;
      auto* counter = reinterpret_cast<unsigned long long*>(rank.wrong.get());
      upload(counter, &wrong, sizeof(wrong), rank.stream);
      static_cast<void>(cudaGetLastError());
      check(add_wrong(rank.data, rank.output.get(), counter, rank.stream.get()));
      download(&wrong, counter, sizeof(wrong), rank.stream);
      all += static_cast<std::int64_t>(wrong);
    });
    return all;
  }

 private:
  template <class Action>
  void on_each(Action action) {
    for (Rank& rank : ranks_) {
      check(cudaSetDevice(rank.device));
      action(rank);
    }
  }

  void await_all() { on_each(await); }

  // One thread must group the calls of its GPUs, or the first would wait for the others.
  void launch(int calls) {
    for (int call = 0; call < calls; ++call) {
      if (ranks_.size() > 1) check_nccl(ncclGroupStart());
      for (const Rank& rank : ranks_) enqueue(rank, static_cast<ncclDataType_t>(options_.datatype));
      if (ranks_.size() > 1) check_nccl(ncclGroupEnd());
    }
  }

  const Options& options_;
  Place place_;
  std::vector<Rank> ranks_;
  Bytes size_;
  DeviceMemory notes_;
  std::size_t notes_size_ = 0;
};

}  // namespace

void time_collective(const Options& options, Place place) {
  constexpr int first_with_multi_rank = 23003;
  const int first = first_device(options, place);
  int release = 0;
  check_nccl(ncclGetVersion(&release));
  if (options.sharing == Sharing::multi_rank && release < first_with_multi_rank)
    give_up("unavailable", "NCCL", release, "has no NCCL_MULTI_RANK_GPU_ENABLE, which came with 2.30.3");
  if (place.process == 0) describe_machine(first);
  NcclRanks ranks(options, place, first);
  run_session(options, place, ranks);
}

}  // namespace collcast::runner
