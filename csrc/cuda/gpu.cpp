#include "cuda/gpu.h"

#include <unistd.h>

#include <map>
#include <mutex>

#include "base/error.h"
#include "cuda/kernel_image.h"

namespace lvb {
namespace {

constexpr unsigned kBlockWidth = 32, kBlockHeight = 8;
constexpr const char* kForkAdvice =
    "CUDA cannot be used in a process that was forked after CUDA started: use the 'spawn' start "
    "method (multiprocessing_context='spawn' in a DataLoader), or device='cpu' in the workers";

std::atomic<pid_t> starting_process{0};

std::string describe(nv::Result result) {
  const char* text = nullptr;
  nv::cuGetErrorString(result, &text);
  return message(text ? text : "unknown error", ", code ", result);
}

std::string start_driver_once() {
  if (!kernel_image()) {
    return "lvb_fast was built without CUDA: put nvcc 12 or 13 on PATH, then reinstall it with "
           "pip install --force-reinstall --no-deps --no-cache-dir";
  }
  if (std::string failure = nv::bind_cuda(); !failure.empty()) {
    return message("no NVIDIA driver was found (", failure,
                   "): install one, or start the container with --gpus all");
  }
  starting_process = getpid();
  nv::Result result = nv::cuInit(0);
  // This is the driver's answer when another library started CUDA before the fork.
  if (result == nv::kNotInitialized) return message("CUDA does not start. ", kForkAdvice);
  return result == nv::kSuccess ? "" : message("CUDA does not start (", describe(result), ")");
}

void start_driver() {
  if (Gpu::is_forked()) throw CudaError(kForkAdvice);
  static const std::string failure = start_driver_once();
  if (!failure.empty()) throw CudaError(failure);
}

void launch_grid(nv::Function kernel, int width, int height, void* argument, nv::Stream stream) {
  check_cuda(nv::cuLaunchKernel(kernel, (width + kBlockWidth - 1) / kBlockWidth,
                                (height + kBlockHeight - 1) / kBlockHeight, 1, kBlockWidth,
                                kBlockHeight, 1, 0, stream, &argument, nullptr),
             "launching a kernel");
}

}  // namespace

void check_cuda(nv::Result result, const char* doing) {
  if (result == nv::kSuccess) return;
  if (result == nv::kOutOfMemory) {
    throw OutOfMemory(message("the GPU is out of memory for ", doing));
  }
  throw CudaError(message(doing, " failed (", describe(result), ")"));
}

Gpu& Gpu::get(int ordinal) {
  if (int gpus = count(); ordinal < 0 || ordinal >= gpus) {
    throw CudaError(message("there is no cuda:", ordinal, "; this process sees ", gpus, " GPUs"));
  }
  // Never destroyed, since the driver may be gone by the time that statics are.
  static auto& gpus = *new std::map<int, Gpu*>;
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  Gpu*& gpu = gpus[ordinal];
  if (!gpu) gpu = new Gpu(ordinal);
  return *gpu;
}

int Gpu::count() {
  start_driver();
  int gpus = 0;
  check_cuda(nv::cuDeviceGetCount(&gpus), "counting GPUs");
  return gpus;
}

int Gpu::driver_version() {
  start_driver();
  int version = 0;
  check_cuda(nv::cuDriverGetVersion(&version), "reading the driver's version");
  return version;
}

int Gpu::current_ordinal() {
  start_driver();
  int device = 0;
  return nv::cuCtxGetDevice(&device) == nv::kSuccess ? device : 0;
}

bool Gpu::is_forked() { return starting_process != 0 && starting_process != getpid(); }

Gpu::Gpu(int ordinal) : ordinal_(ordinal) {
  int device = 0;
  char name[256] = {};
  check_cuda(nv::cuDeviceGet(&device, ordinal), "finding the GPU");
  check_cuda(nv::cuDeviceGetName(name, sizeof name - 1, device), "naming the GPU");
  name_ = name;
  check_cuda(nv::cuDevicePrimaryCtxRetain(&context_, device), "starting a CUDA context");
  Scope scope(*this);
  nv::Module module = nullptr;
  check_cuda(nv::cuModuleLoadData(&module, kernel_image()),
             message("loading kernels built for ", kernel_architectures(), " on ", name_,
                     " (the driver must be as new as the nvcc that built them)")
                 .c_str());
  check_cuda(nv::cuModuleGetFunction(&paint_, module, "paint"), "finding a kernel");
  check_cuda(nv::cuModuleGetFunction(&measure_distances_, module, "measure_distances"),
             "finding a kernel");
}

Gpu::Scope::Scope(const Gpu& gpu) {
  start_driver();
  check_cuda(nv::cuCtxPushCurrent_v2(gpu.context_), "entering the CUDA context");
  nv::cuThreadExchangeStreamCaptureMode(&capture_mode_);
}

Gpu::Scope::~Scope() {
  nv::cuThreadExchangeStreamCaptureMode(&capture_mode_);
  nv::Context left = nullptr;
  nv::cuCtxPopCurrent_v2(&left);
}

Gpu::Memory Gpu::memory() const {
  Memory bytes = {};
  check_cuda(nv::cuMemGetInfo_v2(&bytes.free, &bytes.total), "measuring GPU memory");
  return bytes;
}

template <class Free>
std::shared_ptr<uint8_t> Gpu::own(uint8_t* memory, size_t bytes, Free free) const {
  return {memory, [this, bytes, free](uint8_t* address) {
            reclaimer_.add(bytes, [free, address] { free(address); });
          }};
}

std::shared_ptr<uint8_t> Gpu::allocate(size_t bytes) const {
  nv::Address memory = nullptr;
  nv::Result result = nv::cuMemAlloc_v2(&memory, std::max<size_t>(bytes, 1));
  if (result == nv::kOutOfMemory) {
    throw OutOfMemory(message("cuda:", ordinal_, " is out of memory: ", mebibytes(bytes),
                              " are needed and ", mebibytes(this->memory().free), " are free"));
  }
  check_cuda(result, "allocating GPU memory");
  return own(memory, bytes, nv::cuMemFree_v2);
}

std::shared_ptr<uint8_t> Gpu::allocate_pinned(size_t bytes) const {
  void* memory = nullptr;
  check_cuda(nv::cuMemAllocHost_v2(&memory, bytes), "allocating pinned memory");
  return own(static_cast<uint8_t*>(memory), bytes, nv::cuMemFreeHost);
}

void Gpu::launch(PaintPass pass, nv::Stream stream) const {
  launch_grid(paint_, pass.width, pass.height, &pass, stream);
}

void Gpu::launch(DistancePass pass, nv::Stream stream) const {
  launch_grid(measure_distances_, pass.count, pass.count, &pass, stream);
}

}  // namespace lvb
