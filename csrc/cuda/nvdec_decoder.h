#pragma once

#include "cuda/nvdec_session.h"
#include "decode/cpu_decoder.h"

namespace lvb {

// NVDEC with a probation: the first frame of each new kind of stream is also decoded on the CPU,
// and the kind is trusted only if every pixel agrees.
class NvdecDecoder {
 public:
  NvdecDecoder(Card& card, CudaPainter& painter, const Index& index, PacketReader& reader,
               WorkCounts& counts, const StopFlag& stop)
      : card_(card),
        painter_(painter),
        index_(index),
        reader_(reader),
        counts_(counts),
        stop_(stop) {}

  // Delivers device images. Throws Doubt.
  void decode(const Run& run, CpuDecoder& reference, const Deliver& deliver);

 private:
  struct Expected {
    std::vector<uint8_t> rgb;
    ColourMatrix matrix;
  };

  std::string kind_of(const Run& run) const;
  Expected decode_first_target(const Run& run, CpuDecoder& reference);
  bool matches(const Image& on_device, const Expected& expected);

  Card& card_;
  CudaPainter& painter_;
  const Index& index_;
  PacketReader& reader_;
  WorkCounts& counts_;
  const StopFlag& stop_;
  std::shared_ptr<const Recipe> plain_rgb_ = std::make_shared<Recipe>(
      Size{index_.stored_height, index_.stored_width}, Orientation(), PixelFormat());
};

}  // namespace lvb
