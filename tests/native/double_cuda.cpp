#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "cuda/kernels.h"
#include "double.h"

namespace driver_double {
namespace {

constexpr long kMemoryBytes = long{3} << 30;
constexpr int kDevices = 2;
enum Kernel { kPaint = 1, kMeasureDistances };

struct State {
  std::recursive_mutex mutex;
  std::string fault;
  std::map<std::string, long> counts;
  std::map<const uint8_t*, size_t> allocations;
  std::map<Stream, std::vector<std::function<void()>>> streams;
};
State& state = *new State;
thread_local int context_depth = 0;

bool on_device(const void* pointer, size_t bytes = 1) {
  std::lock_guard lock(state.mutex);
  auto* start = static_cast<const uint8_t*>(pointer);
  auto after = state.allocations.upper_bound(start);
  if (after == state.allocations.begin()) return false;
  return start + bytes <= std::prev(after)->first + std::prev(after)->second;
}

Result copy(void* to, const void* from, size_t bytes, Stream stream, bool valid) {
  if (!has_context()) return kInvalidContext;
  if (!valid) return kInvalidValue;
  enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  return kSuccess;
}

template <class Pass>
Result launch(const Pass& pass, unsigned width, unsigned height, Stream stream) {
  enqueue(stream, [=] {
    for (unsigned y = 0; y < height; ++y) {
      for (unsigned x = 0; x < width; ++x) lvb::run_thread(pass, x, y);
    }
  });
  return kSuccess;
}

}  // namespace

bool has_fault(const std::string& name) {
  std::lock_guard lock(state.mutex);
  return state.fault == name;
}

void count(const std::string& name, long change) {
  std::lock_guard lock(state.mutex);
  state.counts[name] += change;
}

bool has_context() { return context_depth > 0; }

void enqueue(Stream stream, std::function<void()> work) {
  std::lock_guard lock(state.mutex);
  state.streams.at(stream).push_back(std::move(work));
}

Result allocate(Address* memory, size_t bytes) {
  std::lock_guard lock(state.mutex);
  if (!has_context()) return kInvalidContext;
  if (bytes > static_cast<size_t>(kMemoryBytes - state.counts["bytes"])) return kOutOfMemory;
  *memory = static_cast<uint8_t*>(std::memset(std::malloc(bytes), kPoison, bytes));
  state.allocations[*memory] = bytes;
  count("bytes", bytes);
  return kSuccess;
}

Result release(Address memory) {
  std::lock_guard lock(state.mutex);
  if (!has_context()) return kInvalidContext;
  count("bytes", -static_cast<long>(state.allocations.at(memory)));
  state.allocations.erase(memory);
  std::free(memory);
  return kSuccess;
}

}  // namespace driver_double

// Inside this namespace, the names of the driver's functions do not mean our pointers to them.
namespace driver_double::exports {

DOUBLE_EXPORT void double_set_fault(const char* name) {
  std::lock_guard lock(state.mutex);
  state.fault = name;
}

DOUBLE_EXPORT long double_count(const char* name) {
  std::lock_guard lock(state.mutex);
  return state.counts[name];
}

DOUBLE_EXPORT Result cuInit(unsigned) { return kSuccess; }
DOUBLE_EXPORT Result cuDriverGetVersion(int* version) { return *version = 13000, kSuccess; }
DOUBLE_EXPORT Result cuDeviceGetCount(int* devices) { return *devices = kDevices, kSuccess; }
DOUBLE_EXPORT Result cuDeviceGet(int* device, int ordinal) { return *device = ordinal, kSuccess; }
DOUBLE_EXPORT Result cuCtxGetDevice(int*) { return kInvalidContext; }
DOUBLE_EXPORT Result cuCtxPushCurrent_v2(Context) { return ++context_depth, kSuccess; }
DOUBLE_EXPORT Result cuCtxPopCurrent_v2(Context*) { return --context_depth, kSuccess; }
DOUBLE_EXPORT Result cuDevicePrimaryCtxRetain(Context*, int) { return kSuccess; }
DOUBLE_EXPORT Result cuModuleLoadData(Module*, const void*) { return kSuccess; }
DOUBLE_EXPORT Result cuMemAlloc_v2(Address* memory, size_t bytes) {
  return allocate(memory, bytes);
}
DOUBLE_EXPORT Result cuMemFreeHost(void* memory) { return std::free(memory), kSuccess; }

DOUBLE_EXPORT Result cuGetErrorString(Result, const char** text) {
  return *text = "an error of the driver double", kSuccess;
}

DOUBLE_EXPORT Result cuDeviceGetName(char* name, int size, int) {
  return std::strncpy(name, "Driver double", size), kSuccess;
}

DOUBLE_EXPORT Result cuModuleGetFunction(Function* function, Module, const char* name) {
  *function = reinterpret_cast<Function>(std::strcmp(name, "paint") ? kMeasureDistances : kPaint);
  return kSuccess;
}

DOUBLE_EXPORT Result cuMemAllocHost_v2(void** memory, size_t bytes) {
  return *memory = std::malloc(bytes), kSuccess;
}

DOUBLE_EXPORT Result cuMemGetInfo_v2(size_t* free, size_t* total) {
  *free = (*total = kMemoryBytes) - double_count("bytes");
  return kSuccess;
}

DOUBLE_EXPORT Result cuStreamCreate(Stream* stream, unsigned) {
  std::lock_guard lock(state.mutex);
  if (!has_context()) return kInvalidContext;
  count("streams_created");
  state.streams[*stream = reinterpret_cast<Stream>(state.counts["streams_created"])];
  return kSuccess;
}

DOUBLE_EXPORT Result cuStreamSynchronize(Stream stream) {
  std::lock_guard lock(state.mutex);
  if (!has_context()) return kInvalidContext;
  for (auto& work : state.streams.at(stream)) work();
  state.streams.at(stream).clear();
  return kSuccess;
}

DOUBLE_EXPORT Result cuStreamDestroy_v2(Stream stream) {
  std::lock_guard lock(state.mutex);
  return state.streams.erase(stream), kSuccess;
}

DOUBLE_EXPORT Result cuCtxSynchronize() {
  std::lock_guard lock(state.mutex);
  count("device_waits");
  for (auto& [stream, work] : state.streams) cuStreamSynchronize(stream);
  return kSuccess;
}

DOUBLE_EXPORT Result cuMemFree_v2(Address memory) { return release(memory); }

DOUBLE_EXPORT Result cuMemcpyDtoDAsync_v2(Address to, const uint8_t* from, size_t bytes,
                                          Stream stream) {
  return copy(to, from, bytes, stream, on_device(to, bytes) && on_device(from, bytes));
}

DOUBLE_EXPORT Result cuMemcpyDtoHAsync_v2(void* to, const uint8_t* from, size_t bytes,
                                          Stream stream) {
  return copy(to, from, bytes, stream, !on_device(to) && on_device(from, bytes));
}

DOUBLE_EXPORT Result cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t bytes,
                                          Stream stream) {
  return copy(to, from, bytes, stream, on_device(to, bytes) && !on_device(from));
}

DOUBLE_EXPORT Result cuLaunchKernel(Function kernel, unsigned grid_x, unsigned grid_y, unsigned,
                                    unsigned block_x, unsigned block_y, unsigned, unsigned,
                                    Stream stream, void** arguments, void**) {
  if (!has_context()) return kInvalidContext;
  if (has_fault("launch_fails")) return kUnknownError;
  unsigned width = grid_x * block_x, height = grid_y * block_y;
  if (kernel == reinterpret_cast<Function>(kMeasureDistances)) {
    const auto& pass = *static_cast<lvb::DistancePass*>(arguments[0]);
    bool valid = on_device(pass.images) && on_device(pass.distances, 2 * pass.count * pass.count);
    return valid ? launch(pass, width, height, stream) : kInvalidValue;
  }
  const auto& pass = *static_cast<lvb::PaintPass*>(arguments[0]);
  bool valid = on_device(pass.image.luma) &&
               on_device(pass.result, size_t{3} * pass.width * pass.height * pass.element_bytes) &&
               (!pass.taps.records || on_device(pass.taps.records)) &&
               (pass.element_bytes == 1 || on_device(pass.levels));
  return valid ? launch(pass, width, height, stream) : kInvalidValue;
}

}  // namespace driver_double::exports
