// NVCUVID played by FFmpeg. Only submitted pictures are decoded, so a wrong skip changes pixels.
#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>

#include "bitstream/parser.h"
#include "double.h"
#include "source/codec.h"
#include "source/demuxer.h"

namespace driver_double {
namespace {

using lvb::Picture;
namespace av = lvb::av;

constexpr int kEngines = 3, kMinSurfaces = 28, kPitchStep = 256, kStatusConcealed = 9;
constexpr size_t kDisplayDelay = 2;

const char* name_of(int codec) {
  return codec == kCodecH264   ? "h264"
         : codec == kCodecHevc ? "hevc"
         : codec == kCodecVp9  ? "vp9"
                               : "av1";
}

struct FakeDecoder {
  size_t pitch() const { return (2 * setup.width + kPitchStep) / kPitchStep * kPitchStep; }
  size_t surface_bytes() const { return pitch() * setup.height * 3 / 2; }

  DecoderSetup setup;
  Address mapped = nullptr;
  bool is_mapped = false;
  struct Surface {
    std::shared_ptr<av::Frame> frame;  // Null means poison.
    int status = 0, busy_polls = 0;
  };
  std::vector<Surface> surfaces;
};

// Interleaves the chroma, and moves 10 bits to the top of 16.
template <class Sample>
void write_surface(const av::Frame& frame, const FakeDecoder& decoder) {
  for (int plane = 0; plane < 3; ++plane) {
    int step = plane > 0 ? 2 : 1, top = plane > 0 ? decoder.setup.height : 0;
    for (int y = 0; y < frame.height / step; ++y) {
      auto* from = reinterpret_cast<const Sample*>(frame.data[plane] + y * frame.linesize[plane]);
      auto* to =
          reinterpret_cast<Sample*>(decoder.mapped + (top + y) * decoder.pitch()) + plane / 2;
      for (int x = 0; x < frame.width / step; ++x)
        to[x * step] = from[x] << (sizeof(Sample) - 1) * 6;
    }
  }
}

class FakeParser;
struct FakePicture : PictureParams {
  FakeParser* parser;
};

class FakeParser {
 public:
  explicit FakeParser(const ParserSetup& setup)
      : setup_(setup), headers_(lvb::make_parser(name_of(setup.codec), false, {})) {
    static std::once_flag bound;
    std::call_once(bound, [] { av::bind(std::getenv("LVB_DOUBLE_FFMPEG")); });
    av::Owned<av::CodecParameters> parameters = av::own(av::avcodec_parameters_alloc());
    parameters->codec_type = av::kMediaVideo;
    while (
        !av::avcodec_descriptor_get(++parameters->codec_id) ||
        std::strcmp(av::avcodec_descriptor_get(parameters->codec_id)->name, name_of(setup.codec))) {
    }
    codec_.emplace(
        *parameters,
        lvb::Codec::Options{{"threads", "1"}, {"strict", "strict"}, {"flags", "+output_corrupt"}});
  }

  bool parse(const DataPacket& packet) {
    if (packet.flags & kEndOfStream) {
      codec_->drain(sink_);
      ready_order_ = INT64_MAX;
      return display(0);
    }
    std::string_view bytes = lvb::bytes_of(packet.data, packet.size);
    size_t first = pictures_.size();
    headers_->parse(0, bytes, pictures_);
    if (first == 0)
      silent_ = pictures_[0].entry == lvb::EntryKind::open && has_fault("ignores_open_entries");
    if (silent_) return true;
    if (first == 0 && !announce_sequence()) return false;
    for (size_t number = first; number < pictures_.size(); ++number) {
      const Picture& picture = pictures_[number];
      current_ = static_cast<int>(number);
      current_bytes_ = bytes.substr(picture.offset, picture.size);
      if (!(picture.repeats ? repeat(*picture.repeats) : offer(picture))) return false;
      if (picture.shown) {
        waiting_[picture.order] = {surface_of_[picture.repeats.value_or(current_)], 1, 0, 0,
                                   packet.timestamp};
      }
      if (!display(kDisplayDelay)) return false;
    }
    return true;
  }

  void submit(FakeDecoder& decoder, int surface) {
    decoder_ = &decoder;
    submitted_.resize(current_ + 1);
    submitted_[current_] = true;
    bool fails = has_fault("conceals_a_picture") && current_ == 1;
    decoder.surfaces.at(surface) = {nullptr, fails ? kStatusConcealed : kStatusSuccess, 1};
    concealed_ |= fails;
    if (codec_->send({current_bytes_}, current_, sink_) < 0)
      decoder.surfaces[surface].status = kStatusError;
  }

 private:
  bool announce_sequence() {
    if (!headers_->format()) return false;
    auto [width, height, depth, is_420] = *headers_->format();
    auto extra_bits = static_cast<unsigned char>(depth - 8);
    VideoFormat format = {setup_.codec,
                          {},
                          1,
                          extra_bits,
                          extra_bits,
                          kMinSurfaces,
                          (width + 15u) & ~15u,
                          (height + 15u) & ~15u,
                          0,
                          0,
                          width,
                          height,
                          is_420 ? kChroma420 : 3};
    for (int i = 0, surfaces = setup_.on_sequence(setup_.user, &format); i < surfaces; ++i) {
      recycling_order_.push_back(i);
    }
    return recycling_order_.size() >= kMinSurfaces;
  }

  bool offer(const Picture& picture) {
    FakePicture params = {};
    params.parser = this;
    params.is_field = params.is_second_field = picture.second_field;
    params.surface = picture.second_field ? surface_of_[current_ - 1] : recycle();
    surface_of_[current_] = params.surface;
    if (!picture.shown && !picture.second_field) hidden_.push_back(params.surface);
    if (hidden_.size() > 8) hidden_.pop_front();
    if (!setup_.on_decode(setup_.user, &params)) return false;
    // Late, so that the last picture's status can still be read in the callback.
    if (decoder_ && !was_submitted(current_)) decoder_->surfaces.at(params.surface) = {};
    return true;
  }

  bool repeat(int source) {
    if (was_submitted(source)) codec_->send({current_bytes_}, current_, sink_);
    return true;
  }

  bool was_submitted(size_t picture) const {
    return picture < submitted_.size() && submitted_[picture];
  }

  int recycle() {
    auto is_free = [&](int surface) {
      return !std::count(hidden_.begin(), hidden_.end(), surface) &&
             std::none_of(waiting_.begin(), waiting_.end(),
                          [&](auto& shown) { return shown.second.surface == surface; });
    };
    auto free = std::find_if(recycling_order_.begin(), recycling_order_.end(), is_free);
    if (free == recycling_order_.end()) free = recycling_order_.begin();
    std::rotate(free, free + 1, recycling_order_.end());
    return recycling_order_.back();
  }

  // FFmpeg tells of damage only when it puts a frame out, which may be after its dependants.
  bool has_statuses(int surface) const {
    auto last = std::find_if(surface_of_.rbegin(), surface_of_.rend(),
                             [&](auto& held) { return held.second == surface; });
    for (int earlier = 0; setup_.codec == kCodecH264 && earlier < last->first; ++earlier) {
      const Picture& picture = pictures_[earlier];
      if (was_submitted(earlier) && picture.shown && picture.order > ready_order_) return false;
    }
    return true;
  }

  bool display(size_t held_back) {
    while (waiting_.size() > held_back && waiting_.begin()->first <= ready_order_ &&
           has_statuses(waiting_.begin()->second.surface)) {
      DisplayInfo shown = waiting_.extract(waiting_.begin()).mapped();
      if (has_fault("shifts_timestamps")) --shown.timestamp;
      if (has_fault("never_displays")) continue;
      if (!setup_.on_display(setup_.user, &shown)) return false;
    }
    return true;
  }

  ParserSetup setup_;
  std::unique_ptr<lvb::Parser> headers_;
  std::optional<lvb::Codec> codec_;
  FakeDecoder* decoder_ = nullptr;
  std::vector<Picture> pictures_;
  std::vector<bool> submitted_;
  std::map<int, int> surface_of_;
  std::deque<int> recycling_order_, hidden_;
  std::map<int64_t, DisplayInfo> waiting_;  // By display order.
  int64_t ready_order_ = INT64_MIN;
  int current_ = 0;
  std::string_view current_bytes_;
  bool silent_ = false, concealed_ = false;
  lvb::Codec::FrameSink sink_ = [this](av::Owned<av::Frame> frame) {
    const Picture& picture = pictures_[frame->pts];
    ready_order_ = std::max(ready_order_, picture.order);
    FakeDecoder::Surface& surface =
        decoder_->surfaces[surface_of_[picture.repeats.value_or(frame->pts)]];
    if (av::tags_of(*frame).decode_error_flags) surface.status = kStatusConcealed;
    if (!concealed_ || frame->pts == 0) surface.frame = std::move(frame);
  };
};

}  // namespace
}  // namespace driver_double

namespace driver_double::exports {

DOUBLE_EXPORT Result cuvidGetDecoderCaps(DecodeCaps* caps) {
  if (!has_context()) return kInvalidContext;
  count("caps_queries");
  caps->supported = caps->codec != kCodecH264 || caps->depth_minus_8 == 0;
  caps->engines = kEngines;
  caps->min_width = caps->min_height = 48;
  caps->max_width = caps->max_height = 4096;
  return kSuccess;
}

DOUBLE_EXPORT Result cuvidCreateDecoder(Decoder* handle, DecoderSetup* setup) {
  if (has_fault("no_decoder")) return kOutOfMemory;
  auto decoder = std::make_unique<FakeDecoder>();
  decoder->setup = *setup;
  decoder->surfaces.resize(setup->surfaces);
  if (Result result = allocate(&decoder->mapped, decoder->surface_bytes())) return result;
  count("decoders_created");
  count("decoders");
  *handle = decoder.release();
  return kSuccess;
}

DOUBLE_EXPORT Result cuvidDestroyDecoder(Decoder handle) {
  std::unique_ptr<FakeDecoder> decoder(static_cast<FakeDecoder*>(handle));
  count("decoders", -1);
  return release(decoder->mapped);
}

DOUBLE_EXPORT Result cuvidCreateVideoParser(VideoParser* handle, ParserSetup* setup) {
  count("parsers");
  return *handle = new FakeParser(*setup), kSuccess;
}

DOUBLE_EXPORT Result cuvidDestroyVideoParser(VideoParser handle) {
  count("parsers", -1);
  return delete static_cast<FakeParser*>(handle), kSuccess;
}

DOUBLE_EXPORT Result cuvidParseVideoData(VideoParser handle, DataPacket* packet) {
  return static_cast<FakeParser*>(handle)->parse(*packet) ? kSuccess : kUnknownError;
}

DOUBLE_EXPORT Result cuvidDecodePicture(Decoder handle, PictureParams* picture) {
  if (!has_context()) return kInvalidContext;
  if (has_fault("decode_fails")) return kUnknownError;
  count("pictures");
  static_cast<FakePicture*>(picture)->parser->submit(*static_cast<FakeDecoder*>(handle),
                                                     picture->surface);
  return kSuccess;
}

DOUBLE_EXPORT Result cuvidGetDecodeStatus(Decoder handle, int number, DecodeStatus* report) {
  auto& decoder = *static_cast<FakeDecoder*>(handle);
  if (decoder.setup.codec == kCodecVp9 || decoder.setup.codec == kCodecAv1) return kNotSupported;
  FakeDecoder::Surface& surface = decoder.surfaces.at(number);
  report->status = surface.busy_polls-- > 0 ? kStatusInProgress : surface.status;
  return kSuccess;
}

DOUBLE_EXPORT Result cuvidMapVideoFrame64(Decoder handle, int number, Address* memory,
                                          unsigned* pitch, MapParams* params) {
  auto& decoder = *static_cast<FakeDecoder*>(handle);
  if (!has_context()) return kInvalidContext;
  if (decoder.is_mapped || has_fault("map_fails")) return kUnknownError;
  count("maps");
  decoder.is_mapped = true;
  *memory = decoder.mapped;
  *pitch = static_cast<unsigned>(decoder.pitch());
  enqueue(params->stream, [&decoder, frame = decoder.surfaces.at(number).frame] {
    if (!frame) return;
    (decoder.setup.depth_minus_8 ? write_surface<uint16_t> : write_surface<uint8_t>)(*frame,
                                                                                     decoder);
    if (has_fault("changes_a_pixel")) decoder.mapped[1] ^= 0x40;
  });
  return kSuccess;
}

DOUBLE_EXPORT Result cuvidUnmapVideoFrame64(Decoder handle, Address memory) {
  auto& decoder = *static_cast<FakeDecoder*>(handle);
  decoder.is_mapped = false;
  std::memset(memory, kPoison, decoder.surface_bytes());
  return kSuccess;
}

}  // namespace driver_double::exports
