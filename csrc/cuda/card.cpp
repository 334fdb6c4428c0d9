#include "cuda/card.h"

#include <algorithm>

#include "bitstream/codecs.h"

namespace lvb {
namespace {

// Never destroyed, since the driver may be gone by the time that statics are.
auto& cards = *new std::map<int, Card*>;
std::mutex cards_mutex;

std::string load_nvcuvid() {
  std::string failure = nv::bind_nvcuvid();
  if (failure.empty()) return {};
  return message("NVIDIA's video library is missing (", failure,
                 "): in a container, set NVIDIA_DRIVER_CAPABILITIES=compute,utility,video; on a "
                 "host, install the driver's libnvidia-decode package");
}

size_t decoder_budget(const Gpu& gpu) {
  Gpu::Scope scope(gpu);
  return std::clamp(gpu.memory().total / 16, size_t{1} << 30, size_t{4} << 30);
}

int round_up(int value, int step) { return (value + step - 1) / step * step; }

}  // namespace

Card& Card::get(int ordinal) {
  const Gpu& gpu = Gpu::get(ordinal);
  std::lock_guard lock(cards_mutex);
  if (!cards.count(ordinal)) cards[ordinal] = new Card(gpu);
  return *cards[ordinal];
}

void Card::empty_all_caches() {
  if (Gpu::is_forked()) return;
  std::unique_lock lock(cards_mutex);
  std::map<int, Card*> in_use = cards;
  lock.unlock();
  for (auto [ordinal, card] : in_use) {
    card->decoders_.wait_for_creations();
    card->empty_cache();
  }
}

void Card::empty_cache() {
  decoders_.drop_idle();
  {
    std::lock_guard lock(mutex_);
    idle_painters_.clear();
  }
  gpu_.reclaimer().flush();
}

template <class Create>
auto Card::with_room(Create create) {
  try {
    return create();
  } catch (const OutOfMemory&) {
    empty_cache();
    return create();
  }
}

Card::Card(const Gpu& gpu)
    : gpu_(gpu), decoders_(gpu, decoder_budget(gpu), [this](const DecoderShape& shape) {
        Gpu::Scope scope(gpu_);
        return with_room([&] { return std::make_unique<HardwareDecoder>(gpu_, shape); });
      }) {
  static const std::string failure = load_nvcuvid();
  nvdec_failure_ = failure;
}

nv::DecodeCaps Card::caps(int codec, int bit_depth) {
  if (!nvdec_failure_.empty()) return {};
  std::lock_guard lock(mutex_);
  if (auto known = caps_.find({codec, bit_depth}); known != caps_.end()) return known->second;
  nv::DecodeCaps caps = {};
  caps.codec = codec;
  caps.chroma = nv::kChroma420;
  caps.depth_minus_8 = bit_depth - 8;
  Gpu::Scope scope(gpu_);
  check_cuda(nv::cuvidGetDecoderCaps(&caps), "asking the driver what NVDEC decodes");
  caps.engines = std::max(caps.engines, caps.supported);  // Old drivers leave the count at zero.
  return caps_[{codec, bit_depth}] = caps;
}

std::string Card::objection_to(const Index& index) {
  if (!nvdec_failure_.empty()) return nvdec_failure_;
  std::optional<int> codec = index.traits.nvdec_codec;
  if (!codec) return message("NVDEC is not used for ", index.codec);
  if (!index.format || !index.checksums.empty() || index.format->width != index.stored_width ||
      index.format->height != index.stored_height) {
    return "the stream's headers are too irregular for NVDEC";
  }
  int width = index.stored_width, height = index.stored_height, depth = index.format->bit_depth;
  // The driver's parser does not report that crop.
  if (index.format->crop_top > 0) return "NVDEC is not used for H.264 that is cropped at the top";
  if (!index.format->is_420 || (depth != 8 && depth != 10) || width % 2 || height % 2) {
    return "NVDEC is used only for 4:2:0 of even size at 8 or 10 bits";
  }
  nv::DecodeCaps limits;
  try {
    limits = caps(*codec, depth);
  } catch (const CudaError& error) {
    return error.what();
  }
  if (!limits.supported) {
    return message(gpu_.name(), " does not decode ", depth, "-bit ", index.codec);
  }
  if (width < limits.min_width || height < limits.min_height ||
      width > static_cast<int>(limits.max_width) || height > static_cast<int>(limits.max_height)) {
    return message(gpu_.name(), " decodes ", index.codec, " from ", limits.min_width, "x",
                   limits.min_height, " to ", limits.max_width, "x", limits.max_height, ", not ",
                   width, "x", height);
  }
  return {};
}

int Card::engines_for(const Index& index) {
  return caps(*index.traits.nvdec_codec, index.format->bit_depth).engines;
}

DecoderShape Card::shape_for(const Index& index, int surfaces) {
  constexpr int kSquareSides[] = {640, 1280, 1920};
  constexpr int kSideStep = 256, kLeastSurfaces = 16, kSurfaceStep = 8, kMostSurfaces = 32;
  int codec = *index.traits.nvdec_codec, depth = index.format->bit_depth;
  int width = round_up(index.stored_width, kSideStep);
  int height = round_up(index.stored_height, kSideStep);
  // Squares serve upright and landscape videos alike. Above them, that would waste too much.
  auto side = std::lower_bound(std::begin(kSquareSides), std::end(kSquareSides),
                               std::max(index.stored_width, index.stored_height));
  if (side != std::end(kSquareSides)) width = height = *side;
  nv::DecodeCaps limits = caps(codec, depth);
  return {.codec = codec,
          .width = std::min<int>(width, limits.max_width),
          .height = std::min<int>(height, limits.max_height),
          .bit_depth = depth,
          .surfaces = std::clamp(round_up(surfaces, kSurfaceStep), kLeastSurfaces, kMostSurfaces)};
}

std::shared_ptr<uint8_t> Card::allocate(size_t bytes) {
  return with_room([&] { return gpu_.allocate(bytes); });
}

std::shared_ptr<CudaPainter> Card::borrow_painter(bool for_uploads) {
  std::unique_ptr<CudaPainter> painter;
  if (std::lock_guard lock(mutex_); !idle_painters_.empty()) {
    // Those that have pinned memory are kept for the workers that need it.
    auto found = std::find_if(idle_painters_.begin(), idle_painters_.end() - 1,
                              [&](auto& idle) { return idle->has_uploaded() == for_uploads; });
    painter = std::move(*found);
    idle_painters_.erase(found);
  }
  if (!painter) painter = with_room([&] { return std::make_unique<CudaPainter>(*this); });
  return {painter.release(), [this](CudaPainter* borrowed) {
            std::unique_ptr<CudaPainter> owned(borrowed);
            if (owned->stream().wait() != nv::kSuccess) return;
            std::lock_guard lock(mutex_);
            idle_painters_.push_back(std::move(owned));
          }};
}

}  // namespace lvb
