#pragma once

#include "cuda/gpu.h"
#include "pixels/recipe.h"

namespace lvb {

// Follows a recipe on a GPU, on a stream of its own. Needs a Gpu::Scope.
class CudaPainter : public Painter {
 public:
  explicit CudaPainter(const Gpu& gpu);
  CudaPainter(const CudaPainter&) = delete;
  ~CudaPainter() override;

  // Copies a host image to the device through pinned memory. Valid until the next upload, which
  // must follow a `finish`.
  Image upload(const Image& image);

  // `image` must be on the device.
  void paint(const Image& image, const std::shared_ptr<const Recipe>& recipe,
             uint8_t* frame) override;
  void copy(const uint8_t* frame, uint8_t* destination, size_t bytes) override;
  void finish() override;

  void download(const uint8_t* memory, void* host, size_t bytes);

  nv::Stream stream() const { return stream_; }
  size_t bytes() const;

 private:
  struct Scratch {
    std::shared_ptr<uint8_t> memory;
    size_t bytes = 0;
  };

  uint8_t* room(Scratch& scratch, size_t bytes, bool pinned = false);
  void load_tables(const std::shared_ptr<const Recipe>& recipe);

  const Gpu& gpu_;
  nv::Stream stream_ = nullptr;
  Scratch staged_, uploaded_, halfway_, tables_;
  std::shared_ptr<const Recipe> loaded_recipe_;
  Taps across_ = {}, down_ = {};
  const uint32_t* levels_ = nullptr;
};

}  // namespace lvb
