#include "cuda/card.h"

namespace lvb {
namespace {

constexpr size_t kPainterBudget = 512 << 20, kMostVerdicts = 4096;
// A second session keeps an engine busy while the first parses, maps or starts its next run.
constexpr int kSessionsPerEngine = 2, kUsualSurfaces = 12;

std::string load_nvcuvid() {
  std::string failure = nv::bind_nvcuvid();
  if (failure.empty()) return {};
  return message("NVIDIA's video library is missing (", failure,
                 "): in a container, set NVIDIA_DRIVER_CAPABILITIES=compute,utility,video; on a "
                 "host, install the driver's libnvidia-decode package");
}

}  // namespace

std::optional<int> nvdec_codec(const std::string& codec) {
  if (codec == "h264") return nv::kCodecH264;
  if (codec == "hevc") return nv::kCodecHevc;
  if (codec == "vp9") return nv::kCodecVp9;
  if (codec == "av1") return nv::kCodecAv1;
  return std::nullopt;
}

size_t DecoderShape::bytes() const {
  constexpr size_t kFixedBytes = 16 << 20;
  return kFixedBytes +
         size_t{2} * coded_width * coded_height * (bit_depth > 8 ? 2 : 1) * (surfaces + 1);
}

HardwareDecoder::HardwareDecoder(const DecoderShape& shape) : shape(shape) {
  // The whole coded picture is mapped, unscaled, and our kernel crops it. A decoder then serves
  // every video of that coded size.
  nv::DecoderSetup setup = {};
  setup.width = setup.max_width = setup.target_width = shape.coded_width;
  setup.height = setup.max_height = setup.target_height = shape.coded_height;
  setup.display_area = {0, 0, static_cast<short>(shape.coded_width),
                        static_cast<short>(shape.coded_height)};
  setup.surfaces = shape.surfaces;
  setup.output_surfaces = 1;
  setup.codec = shape.codec;
  setup.chroma = nv::kChroma420;
  setup.depth_minus_8 = shape.bit_depth - 8;
  setup.output_format = shape.bit_depth > 8 ? nv::kSurfaceP016 : nv::kSurfaceNv12;
  setup.deinterlace = nv::kDeinterlaceWeave;
  setup.flags = nv::kCreatePreferCuvid;
  check_cuda(nv::cuvidCreateDecoder(&handle, &setup), "creating a decoder");
}

Card& Card::get(int ordinal) {
  const Gpu& gpu = Gpu::get(ordinal);
  static auto& cards = *new std::map<int, Card*>;
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  Card*& card = cards[ordinal];
  if (!card) card = new Card(gpu);
  return *card;
}

Card::Card(const Gpu& gpu) : gpu_(gpu), decoders_(kDecoderBudget), painters_(kPainterBudget) {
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
  if (nv::cuvidGetDecoderCaps(&caps) != nv::kSuccess) return {};
  return caps_[{codec, bit_depth}] = caps;
}

int Card::engines() {
  nv::DecodeCaps h264 = caps(nv::kCodecH264, 8);
  return std::max(h264.engines, h264.supported);  // Old drivers leave the count at zero.
}

std::string Card::objection_to(const Index& index) {
  if (!nvdec_failure_.empty()) return nvdec_failure_;
  std::optional<int> codec = nvdec_codec(index.codec);
  if (!codec) return message("NVDEC is not used for ", index.codec);
  if (!index.format || !index.checksums.empty() || index.format->width != index.stored_width ||
      index.format->height != index.stored_height) {
    return "the stream's headers are too irregular for NVDEC";
  }
  auto [width, height, depth, is_420] = *index.format;
  if (!is_420 || (depth != 8 && depth != 10) || width % 2 || height % 2) {
    return "NVDEC is used only for 4:2:0 of even size at 8 or 10 bits";
  }
  nv::DecodeCaps limits = caps(*codec, depth);
  if (!limits.supported)
    return message(gpu_.name(), " does not decode ", depth, "-bit ", index.codec);
  if (width < limits.min_width || height < limits.min_height ||
      width > static_cast<int>(limits.max_width) || height > static_cast<int>(limits.max_height)) {
    return message(gpu_.name(), " decodes ", index.codec, " from ", limits.min_width, "x",
                   limits.min_height, " to ", limits.max_width, "x", limits.max_height, ", not ",
                   width, "x", height);
  }
  return {};
}

int Card::sessions_for(const Index& index) {
  DecoderShape shape = {0, index.stored_width, index.stored_height, index.format->bit_depth,
                        kUsualSurfaces};
  return std::max(1, std::min<int>(kSessionsPerEngine * engines(), kDecoderBudget / shape.bytes()));
}

template <class Create>
auto Card::with_room(Create create) {
  try {
    return create();
  } catch (const OutOfMemory&) {
    decoders_.clear();
    painters_.clear();
    return create();
  }
}

std::shared_ptr<uint8_t> Card::allocate(size_t bytes) {
  return with_room([&] { return gpu_.allocate(bytes); });
}

std::unique_ptr<HardwareDecoder> Card::take_decoder(const DecoderShape& shape) {
  auto decoder = decoders_.take([&](auto& idle) { return idle.shape.key() == shape.key(); });
  if (decoder) return decoder;
  return with_room([&] { return std::make_unique<HardwareDecoder>(shape); });
}

std::shared_ptr<CudaPainter> Card::borrow_painter() {
  std::unique_ptr<CudaPainter> painter = painters_.take([](auto&) { return true; });
  if (!painter) painter = std::make_unique<CudaPainter>(gpu_);
  return {painter.release(), [this](CudaPainter* borrowed) {
            std::unique_ptr<CudaPainter> owned(borrowed);
            if (nv::cuStreamSynchronize(owned->stream()) == nv::kSuccess)
              painters_.give(std::move(owned));
          }};
}

std::optional<Verdict> Card::verdict_on(const std::string& kind) {
  std::lock_guard lock(mutex_);
  auto found = verdicts_.find(kind);
  return found == verdicts_.end() ? std::nullopt : std::optional(found->second);
}

void Card::record(const std::string& kind, const Verdict& verdict) {
  std::lock_guard lock(mutex_);
  if (verdicts_.size() >= kMostVerdicts) verdicts_.clear();
  // An objection stands, even if another worker's trial went well.
  Verdict& recorded = verdicts_[kind];
  if (recorded.objection.empty()) recorded = verdict;
}

}  // namespace lvb
