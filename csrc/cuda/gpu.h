// One GPU's primary context, kernels and memory.
#pragma once

#include <memory>
#include <string>

#include "abi/nvidia.h"
#include "cuda/kernels.h"
#include "cuda/reclaimer.h"

namespace lvb {

// Throws OutOfMemory or CudaError.
void check_cuda(nv::Result result, const char* doing);

class Gpu {
 public:
  // Gpus last as long as the process. Throws CudaError, saying how to get what is missing.
  static Gpu& get(int ordinal);
  static int count();
  static int driver_version();
  // The calling thread's device, as torch.cuda.set_device leaves it; else 0.
  static int current_ordinal();
  // Whether this process was forked after it started CUDA, which it then cannot use.
  static bool is_forked();

  // Makes the context current in this thread for a scope, and lets the thread allocate and wait
  // without ending a CUDA graph capture in another. Calls that reach the driver need one.
  class Scope {
   public:
    explicit Scope(const Gpu& gpu);
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    int capture_mode_ = nv::kCaptureModeRelaxed;
  };

  const std::string& name() const { return name_; }
  struct Memory {
    size_t free, total;
  };
  Memory memory() const;
  Reclaimer& reclaimer() const { return reclaimer_; }

  // The memory goes to the reclaimer when it is dropped.
  std::shared_ptr<uint8_t> allocate(size_t bytes) const;
  std::shared_ptr<uint8_t> allocate_pinned(size_t bytes) const;

  void launch(PaintPass pass, nv::Stream stream) const;
  void launch(DistancePass pass, nv::Stream stream) const;

 private:
  explicit Gpu(int ordinal);
  template <class Free>
  std::shared_ptr<uint8_t> own(uint8_t* memory, size_t bytes, Free free) const;

  int ordinal_;
  std::string name_;
  nv::Context context_ = nullptr;
  nv::Function paint_ = nullptr, measure_distances_ = nullptr;
  mutable Reclaimer reclaimer_{*this};
};

}  // namespace lvb
