#include <functional>
#include <numeric>

#include "tools/runner/cuda/device.hpp"
#include "tools/runner/cuda/kernels.hpp"
#include "tools/runner/cuda/tasks.hpp"
#include "tools/runner/lines.hpp"

namespace collcast::runner {
namespace {

constexpr Bytes largest = 256_MiB;  // several times any GPU's cache
constexpr std::array sizes{64_KiB, 1_MiB, 4_MiB, 16_MiB, 64_MiB, largest};
constexpr std::int64_t quad_bytes = 16;

std::int64_t floats_in(Bytes size) { return size.count() / 4; }

struct Finding {
  int blocks = 0;
  std::int64_t wrong = 0;
  double ratio = 0;
  double bound = 0;
  double worst_error = 0;
};

class Prober {
 public:
  // Two waves and a little noise: smooth like a simulation's field, and no two blocks of a permutation are alike.
  explicit Prober(const Options& options) : options_(options), values_(floats_in(largest)) {
    for (std::int64_t index = 0; index < std::ssize(values_); ++index) {
      const auto along = static_cast<double>(index);
      values_[index] = static_cast<float>(std::sin(along * 1e-3) + 0.3 * std::sin(along * 1.7e-5) +
                                          1e-6 * (scrambled(index, 0) % 256));
    }
    upload(input_.get(), values_.data(), largest.count(), stream_);
  }

  void launches() {
    constexpr int kernels = 100;
    const auto launch_all = [&] {
      for (int kernel = 0; kernel < kernels; ++kernel) check(do_nothing(stream_.get()));
    };
    report(ProbeKind::stream_launch, 0_B, timed(launch_all, kernels));
    begin_capture(stream_);
    launch_all();
    const Graph graph = end_capture(stream_);
    report(ProbeKind::graph_launch, 0_B, timed([&] { check(cudaGraphLaunch(graph.get(), stream_.get())); }, kernels));
  }

  void copies() {
    for (const Bytes size : sizes) copy(ProbeKind::device_copy, output_.get(), input_.get(), size);
    void* pinned = nullptr;
    check(cudaMallocHost(&pinned, largest.count()));
    copy(ProbeKind::to_host, pinned, input_.get(), largest);
    copy(ProbeKind::from_host, output_.get(), pinned, largest);
    check(cudaFreeHost(pinned));
  }

  void peer() {
    int reachable = 0;
    if (visible_gpus() > 1) check(cudaDeviceCanAccessPeer(&reachable, 0, 1));
    if (reachable == 0) return;
    check(cudaSetDevice(1));
    const DeviceMemory remote = device_memory(largest);
    check(cudaSetDevice(0));
    check(cudaDeviceEnablePeerAccess(1, 0));
    copy(ProbeKind::peer_copy, remote.get(), input_.get(), largest);
  }

  void thread_blocks() {
    constexpr Bytes size = 64_MiB;
    constexpr int most_blocks = 256;
    for (const bool adds : {false, true}) {
      const char* second = adds ? input_.get() + size.count() : nullptr;
      for (int blocks = 1; blocks <= most_blocks; blocks *= 2) {
        const std::vector<double> times = timed([&] {
          check(stream_floats(input_.get(), second, output_.get(), size.count() / quad_bytes, blocks, stream_.get()));
        });
        const std::int64_t wrong = differences(
            size, [&](std::int64_t index) { return values_[index] + (adds ? values_[floats_in(size) + index] : 0); });
        report(adds ? ProbeKind::block_reduce : ProbeKind::block_copy, size, times, {blocks, wrong});
      }
    }
  }

  void permutations(ProbeKind probe, Permutation::Kind kind, int parameter) {
    constexpr int blocks = 64;
    for (const Bytes size : sizes) {
      const Permutation permutation{kind, blocks, parameter, size.count() / blocks / quad_bytes};
      const std::vector<double> times =
          timed([&] { check(permute(permutation, input_.get(), output_.get(), stream_.get())); });
      const std::int64_t each = floats_in(size) / blocks;
      const std::int64_t wrong = differences(size, [&](std::int64_t index) {
        return values_[permutation.source_of(static_cast<int>(index / each)) * each + index % each];
      });
      report(probe, size, times, {permutation.tiles(), wrong});
    }
  }

  void compression(Bytes size) {
    constexpr float bound = 1e-4F;
    const std::int64_t groups = floats_in(size) / group_values;
    const Bytes start_bytes(4 * groups / Compressed::warp_groups);
    const DeviceMemory widths = device_memory(Bytes(groups));
    const DeviceMemory starts = device_memory(start_bytes);
    const DeviceMemory words = device_memory(size);
    const DeviceMemory used = device_memory(4_B);
    const Compressed packed{groups,
                            bound,
                            reinterpret_cast<std::uint8_t*>(widths.get()),
                            reinterpret_cast<unsigned*>(starts.get()),
                            reinterpret_cast<std::uint32_t*>(words.get()),
                            reinterpret_cast<unsigned*>(used.get())};
    const std::vector<double> packing = timed([&] { check(compress(input_.get(), packed, stream_.get())); });
    const std::vector<double> unpacking = timed([&] { check(decompress(packed, output_.get(), stream_.get())); });
    unsigned words_used = 0;
    download(&words_used, packed.used, sizeof(words_used), stream_);
    Finding finding{.ratio = size.real() / (4.0 * words_used + static_cast<double>(groups) + start_bytes.real()),
                    .bound = bound};
    const std::vector<float> restored = output(size);
    for (std::size_t index = 0; index < restored.size(); ++index) {
      const double error = std::abs(static_cast<double>(restored[index]) - values_[index]);
      finding.wrong += error <= bound ? 0 : 1;
      if (std::isfinite(error)) finding.worst_error = std::max(finding.worst_error, error);
    }
    report(ProbeKind::compress, size, packing, finding);
    report(ProbeKind::decompress, size, unpacking, finding);
  }

 private:
  // Microseconds for each of the `operations` that one `enqueue` holds, back to back.
  std::vector<double> timed(const std::function<void()>& enqueue, int operations = 1) {
    const auto run = [&](int calls) {
      const auto start = std::chrono::steady_clock::now();
      for (int call = 0; call < calls; ++call) enqueue();
      check(cudaStreamSynchronize(stream_.get()));
      return Duration(std::chrono::steady_clock::now() - start).count() / calls / operations;
    };
    check(
        cudaMemsetAsync(output_.get(), 0, largest.count(), stream_.get()));  // no earlier result may pass for this one
    run(1 + options_.warm_up);
    std::vector<double> times(options_.repeats);
    for (double& time : times) time = run(options_.iterations);
    return times;
  }

  void copy(ProbeKind kind, void* to, const void* from, Bytes size) {
    report(kind, size,
           timed([&] { check(cudaMemcpyAsync(to, from, size.count(), cudaMemcpyDefault, stream_.get())); }));
  }

  std::vector<float> output(Bytes size) const {
    std::vector<float> values(floats_in(size));
    download(values.data(), output_.get(), size.count(), stream_);
    return values;
  }

  template <class Expected>
  std::int64_t differences(Bytes size, Expected expected) const {
    const std::vector<float> found = output(size);
    std::int64_t wrong = 0;
    for (std::int64_t index = 0; index < std::ssize(found); ++index) wrong += found[index] == expected(index) ? 0 : 1;
    return wrong;
  }

  static void report(ProbeKind kind, Bytes size, const std::vector<double>& times, const Finding& finding = {}) {
    say("probe", name_of(kind), size.count(), finding.blocks, finding.wrong, finding.ratio, finding.bound,
        finding.worst_error, listed(times));
  }

  const Options& options_;
  std::vector<float> values_;
  Stream stream_ = new_stream();
  DeviceMemory input_ = device_memory(largest);
  DeviceMemory output_ = device_memory(largest);
};

}  // namespace

void probe_device(const Options& options) {
  check(cudaSetDevice(0));
  Prober prober(options);
  prober.thread_blocks();  // first, since it is long enough to raise the GPU's clocks
  prober.launches();
  prober.copies();
  prober.permutations(ProbeKind::rotate, Permutation::Kind::rotate, 27);
  prober.permutations(ProbeKind::transpose, Permutation::Kind::transpose, 8);
  prober.permutations(ProbeKind::reverse_digits, Permutation::Kind::reverse_digits, 4);
  for (const Bytes size : sizes) prober.compression(size);
  prober.peer();
}

}  // namespace collcast::runner
