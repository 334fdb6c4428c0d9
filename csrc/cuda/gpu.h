// One GPU's primary context, kernels and memory.
#pragma once

#include <memory>
#include <string>

#include "abi/nvidia.h"
#include "cuda/kernels.h"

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

  // Makes the context current in this thread for a scope. Everything below needs one.
  class Scope {
   public:
    explicit Scope(const Gpu& gpu);
    Scope(const Scope&) = delete;
    ~Scope();
  };

  int ordinal() const { return ordinal_; }
  const std::string& name() const { return name_; }
  size_t free_memory() const;

  // Freeing waits for all of the device's work, so no stream of ours or the user's can still be
  // reading the memory. It may happen on any thread.
  std::shared_ptr<uint8_t> allocate(size_t bytes) const;
  std::shared_ptr<uint8_t> allocate_pinned(size_t bytes) const;

  void launch(PaintPass pass, nv::Stream stream) const;
  void launch(DistancePass pass, nv::Stream stream) const;

 private:
  explicit Gpu(int ordinal);
  template <class Free>
  std::shared_ptr<uint8_t> own(uint8_t* memory, Free free) const;

  int ordinal_;
  std::string name_;
  nv::Context context_ = nullptr;
  nv::Function paint_ = nullptr, measure_distances_ = nullptr;
};

}  // namespace lvb
