#include "tools/runner/cuda/device.hpp"

#include <dlfcn.h>
#include <nccl.h>

#include <filesystem>

#include "tools/runner/lines.hpp"
#include "tools/runner/processes.hpp"

namespace collcast::runner {
namespace {

std::string cuda_release(int code) { return std::to_string(code / 1000) + '.' + std::to_string(code % 1000 / 10); }

// NVML comes with the driver, so it cannot be linked: the runner must start without one to say that there is none.
std::string driver_release() {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  if (library == nullptr) return "unknown";
  const auto start = reinterpret_cast<int (*)()>(dlsym(library, "nvmlInit_v2"));
  const auto ask = reinterpret_cast<int (*)(char*, unsigned)>(dlsym(library, "nvmlSystemGetDriverVersion"));
  std::array<char, 80> release{};
  if (start == nullptr || ask == nullptr || start() != 0 || ask(release.data(), release.size()) != 0) return "unknown";
  return release.data();
}

cudaDeviceProp properties_of(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device));
  return properties;
}

}  // namespace

void check(cudaError_t result, const char* file, int line) {
  if (result == cudaSuccess) return;
  give_up("error", "CUDA failed on", host_name(), "in", std::filesystem::path(file).filename().string(), "line",
          std::to_string(line) + ':', cudaGetErrorString(result));
}

int visible_gpus() {
  int driver = 0;
  int count = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
    give_up("unavailable", host_name(), "has no NVIDIA driver");
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result == cudaErrorInsufficientDriver) {
    give_up("unavailable", host_name(), "has a driver for CUDA", cuda_release(driver), "and the runner needs one for",
            cuda_release(CUDART_VERSION));
  }
  if (result != cudaSuccess || count == 0)
    give_up("unavailable", host_name(), "shows no GPU:", cudaGetErrorString(result));
  return count;
}

std::string gpu_name(int device) { return properties_of(device).name; }

void describe_machine(int device) {
  const int gpus = visible_gpus();
  int nccl = 0;
  int runtime = 0;
  int driver = 0;
  ncclGetVersion(&nccl);
  check(cudaRuntimeGetVersion(&runtime));
  check(cudaDriverGetVersion(&driver));
  const cudaDeviceProp properties = properties_of(device);
  say("machine", runner_protocol::version, runner_protocol::real_backend, nccl, cuda_release(runtime),
      cuda_release(driver), driver_release(), gpus, 10 * properties.major + properties.minor,
      properties.multiProcessorCount, properties.name);
}

DeviceMemory device_memory(Bytes size) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, size.count()));
  return DeviceMemory(static_cast<char*>(memory));
}

Stream new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Stream(stream);
}

// Local to the thread, since NCCL's proxy threads call CUDA meanwhile.
void begin_capture(const Stream& stream) {
  check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeThreadLocal));
}

Graph end_capture(const Stream& stream) {
  cudaGraph_t captured = nullptr;
  cudaGraphExec_t graph = nullptr;
  check(cudaStreamEndCapture(stream.get(), &captured));
  check(cudaGraphInstantiateWithFlags(&graph, captured, 0));
  check(cudaGraphDestroy(captured));
  return Graph(graph);
}

void upload(void* to, const void* from, std::size_t bytes, const Stream& stream) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream.get()));
  check(cudaStreamSynchronize(stream.get()));
}

void download(void* to, const void* from, std::size_t bytes, const Stream& stream) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream.get()));
  check(cudaStreamSynchronize(stream.get()));
}

}  // namespace collcast::runner
