// What outlives a request on one GPU: its decoding abilities, its idle decoders and painters, and
// what has been learnt about kinds of stream.
#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "cuda/cuda_painter.h"
#include "cuda/pool.h"
#include "index/index.h"

namespace lvb {

std::optional<int> nvdec_codec(const std::string& codec);

struct DecoderShape {
  int codec, coded_width, coded_height, bit_depth, surfaces;

  auto key() const { return std::tie(codec, coded_width, coded_height, bit_depth, surfaces); }
  // An estimate: the surfaces, their motion vectors, and the driver's own state.
  size_t bytes() const;
};

class HardwareDecoder {
 public:
  explicit HardwareDecoder(const DecoderShape& shape);
  HardwareDecoder(const HardwareDecoder&) = delete;
  ~HardwareDecoder() { nv::cuvidDestroyDecoder(handle); }

  size_t bytes() const { return shape.bytes(); }

  const DecoderShape shape;
  nv::Decoder handle = nullptr;
};

// The outcome of comparing NVDEC with the CPU on one kind of stream.
struct Verdict {
  std::string objection;  // Empty if the pixels were equal.
  ColourMatrix matrix;    // As the CPU decoder reads the stream's tags.
};

class Card {
 public:
  // The most GPU memory held by one request's decoders, and by the idle ones.
  static constexpr size_t kDecoderBudget = size_t{2} << 30;

  static Card& get(int ordinal);

  const Gpu& gpu() const { return gpu_; }
  // Why NVDEC cannot be used at all, or nothing.
  const std::string& nvdec_failure() const { return nvdec_failure_; }
  // All zero for what the card lacks.
  nv::DecodeCaps caps(int codec, int bit_depth);
  int engines();

  // Why NVDEC cannot decode this video, or nothing.
  std::string objection_to(const Index& index);
  int sessions_for(const Index& index);

  // These need a Gpu::Scope. Memory held by idle objects is given up before failing.
  std::shared_ptr<uint8_t> allocate(size_t bytes);
  std::unique_ptr<HardwareDecoder> take_decoder(const DecoderShape& shape);
  void give(std::unique_ptr<HardwareDecoder> decoder) { decoders_.give(std::move(decoder)); }
  // The painter returns to the card when released, unless its stream has failed.
  std::shared_ptr<CudaPainter> borrow_painter();

  std::optional<Verdict> verdict_on(const std::string& kind);
  void record(const std::string& kind, const Verdict& verdict);

 private:
  explicit Card(const Gpu& gpu);
  template <class Create>
  auto with_room(Create create);

  const Gpu& gpu_;
  std::string nvdec_failure_;
  Pool<HardwareDecoder> decoders_;
  Pool<CudaPainter> painters_;
  std::mutex mutex_;
  std::map<std::pair<int, int>, nv::DecodeCaps> caps_;
  std::map<std::string, Verdict> verdicts_;
};

}  // namespace lvb
