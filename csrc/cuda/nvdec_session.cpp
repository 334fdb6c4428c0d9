#include "cuda/nvdec_session.h"

#include <chrono>
#include <deque>
#include <thread>
#include <utility>

#include "bitstream/nal.h"

namespace lvb {
namespace {

constexpr int kMostSurfaces = 32, kSpareSurfaces = 3, kSurfaceStep = 4;
constexpr auto kLongestStatusWait = std::chrono::seconds(1);

void expect(bool condition, const char* otherwise) {
  if (!condition) throw Doubt(otherwise);
}

void expect_success(nv::Result result, const char* call) {
  if (result != nv::kSuccess) throw Doubt(message(call, " failed with code ", result));
}

// The driver's parser sees every packet, so that its reference lists stay whole. It then calls
// back for each picture, and the unneeded ones are skipped by not submitting them.
class Session {
 public:
  Session(Card& card, nv::Stream stream, const Index& index, const Run& run, WorkCounts& counts,
          const Deliver& deliver)
      : card_(card), stream_(stream), index_(index), run_(run), counts_(counts), deliver_(deliver) {
    for (size_t i = 0; i < run.steps.size(); ++i) {
      if (run.steps[i].frame != kNotATarget) targets_[rank_of(run.steps[i])] = i;
    }
    nv::ParserSetup setup = {};
    setup.codec = *nvdec_codec(index.codec);
    setup.surfaces = 1;  // on_sequence gives the real number.
    setup.user = this;
    setup.on_sequence = callback<nv::VideoFormat, &Session::on_sequence>;
    setup.on_decode = callback<nv::PictureParams, &Session::on_decode>;
    setup.on_display = callback<nv::DisplayInfo, &Session::on_display>;
    expect_success(nv::cuvidCreateVideoParser(&parser_, &setup), "cuvidCreateVideoParser");
  }
  Session(const Session&) = delete;
  ~Session() { nv::cuvidDestroyVideoParser(parser_); }

  void run(PacketReader& reader, const StopFlag& stop) {
    const std::vector<Step>& steps = run_.steps;
    for (size_t first = 0, end = 0; first < steps.size(); first = end) {
      stop.check();
      while (end < steps.size() && steps[end].packet == steps[first].packet) ++end;
      // A parser may drop pictures that look back past the entry, which would shift its times.
      if (steps[first].may_fail && !steps[first].decode) {
        ++counts_.skipped;
        continue;
      }
      for (size_t i = first; i < end; ++i) {
        if (!steps[i].repeats) awaited_.push_back(i);
      }
      feed(first == 0 ? *run_.headers : std::string_view(), reader.read(steps[first].packet),
           rank_of(steps[first]));
      if (steps[first].may_fail) awaited_.clear();
      expect(awaited_.empty(), "the driver's parser passed over a picture");
    }
    parse({nv::kEndOfStream, 0, nullptr, 0});
    expect(targets_.empty(), "the driver's parser never showed a target");
    // A decoder whose run raised a doubt is destroyed instead.
    card_.give(std::move(decoder_));
  }

 private:
  struct Surface {
    std::optional<size_t> step;
    bool unchecked = false;  // It was submitted, and its status has not been read.
  };

  template <class Argument, int (Session::*method)(Argument&)>
  static int callback(void* opaque, Argument* argument) noexcept {
    auto& self = *static_cast<Session*>(opaque);
    try {
      return self.failure_ ? 0 : argument ? (self.*method)(*argument) : 1;
    } catch (...) {
      self.failure_ = std::current_exception();
      return 0;
    }
  }

  int rank_of(const Step& step) const { return index_.packets[step.packet].rank; }

  // Ranks serve as timestamps, so they hold whether the parser carries each one along with its
  // picture or hands them out in rising order.
  void feed(std::string_view headers, std::string_view packet, int rank) {
    bytes_.clear();
    for (std::string_view piece : {headers, packet}) {
      if (index_.codec != "h264" && index_.codec != "hevc") {
        bytes_ += piece;
        continue;
      }
      auto append = [&](std::string_view unit, bool) { bytes_ += NalFraming().frame(unit); };
      expect(NalFraming(index_.codec, index_.extradata()).for_each(piece, append),
             "a packet is cut short");
    }
    parse({nv::kEndOfPicture | (rank >= 0 ? nv::kHasTimestamp : 0), bytes_.size(),
           reinterpret_cast<const unsigned char*>(bytes_.data()), std::max(rank, 0)});
  }

  void parse(nv::DataPacket packet) {
    nv::Result result = nv::cuvidParseVideoData(parser_, &packet);
    if (failure_) std::rethrow_exception(failure_);
    expect_success(result, "cuvidParseVideoData");
  }

  int on_sequence(nv::VideoFormat& format) {
    int depth = index_.format->bit_depth;
    expect(format.right - format.left == index_.stored_width &&
               format.bottom - format.top == index_.stored_height && format.left % 2 == 0 &&
               format.top % 2 == 0 && format.chroma == nv::kChroma420 &&
               format.luma_depth_minus_8 + 8 == depth && format.chroma_depth_minus_8 + 8 == depth,
           "the picture's size or format changes within the video");
    // Rounding up lets more videos share a decoder.
    int surfaces =
        (format.min_surfaces + kSpareSurfaces + kSurfaceStep - 1) / kSurfaceStep * kSurfaceStep;
    DecoderShape shape = {format.codec, static_cast<int>(format.coded_width),
                          static_cast<int>(format.coded_height), depth,
                          std::min(surfaces, kMostSurfaces)};
    try {
      if (!decoder_) decoder_ = card_.take_decoder(shape);
    } catch (const std::runtime_error& error) {
      throw Doubt(error.what());
    }
    expect(decoder_->shape.key() == shape.key(), "the sequence changes within a run");
    format_ = format;
    surfaces_.resize(shape.surfaces);
    return shape.surfaces;
  }

  Surface& surface_at(int number) {
    expect(static_cast<size_t>(number) < surfaces_.size(), "the parser named an unknown surface");
    return surfaces_[number];
  }

  int on_decode(nv::PictureParams& picture) {
    Surface& surface = surface_at(picture.surface);
    if (picture.is_field && picture.is_second_field) {
      // The frame keeps the identity of its first field, whichever packet this one is in.
      expect(surface.step.has_value(), "a second field came without a first");
      awaited_.clear();
    } else {
      expect(!awaited_.empty(), "the driver's parser found a picture that the plan lacks");
      check_status(picture.surface, false);
      surface.step = awaited_.front();
      awaited_.pop_front();
      ++(run_.steps[*surface.step].decode ? counts_.decoded : counts_.skipped);
    }
    if (!run_.steps[*surface.step].decode) return 1;
    surface.unchecked = !run_.steps[*surface.step].may_fail;
    expect_success(nv::cuvidDecodePicture(decoder_->handle, &picture), "cuvidDecodePicture");
    return 1;
  }

  int on_display(nv::DisplayInfo& shown) {
    auto target = targets_.find(shown.timestamp);
    if (target == targets_.end()) return 1;
    const Step& step = run_.steps[target->second];
    size_t coded = step.repeats.value_or(target->second);
    expect(target == targets_.begin(), "the driver's parser showed a target out of order");
    expect(surface_at(shown.surface).step == coded, "a surface does not hold the picture expected");

    nv::MapParams params = {};
    params.progressive = 1;  // Fields stay woven, as they do on the CPU.
    params.stream = stream_;
    nv::Address mapped = nullptr;
    unsigned pitch = 0;
    expect_success(
        nv::cuvidMapVideoFrame64(decoder_->handle, shown.surface, &mapped, &pitch, &params),
        "cuvidMapVideoFrame");
    std::shared_ptr<uint8_t> mapping(mapped, [this](nv::Address address) {
      nv::cuStreamSynchronize(stream_);
      nv::cuvidUnmapVideoFrame64(decoder_->handle, address);
    });
    for (size_t i = 0; i < surfaces_.size(); ++i) {
      if (surfaces_[i].step <= coded) check_status(static_cast<int>(i), surfaces_[i].step == coded);
    }
    deliver_(step.frame, image_of(mapped, pitch));
    targets_.erase(target);
    return 1;
  }

  void check_status(int number, bool is_target) {
    if (!std::exchange(surfaces_[number].unchecked, false)) return;
    auto deadline = std::chrono::steady_clock::now() + kLongestStatusWait;
    nv::DecodeStatus report = {};
    for (;; std::this_thread::sleep_for(std::chrono::microseconds(50))) {
      nv::Result result = nv::cuvidGetDecodeStatus(decoder_->handle, number, &report);
      if (result == nv::kNotSupported) return;  // The driver reports on H.264 and HEVC only.
      expect_success(result, "cuvidGetDecodeStatus");
      if (report.status != nv::kStatusInProgress) break;
      expect(std::chrono::steady_clock::now() < deadline, "NVDEC never finished a picture");
    }
    expect(is_target ? report.status == nv::kStatusSuccess : report.status < nv::kStatusError,
           "NVDEC reported an error in a picture");
  }

  Image image_of(const uint8_t* mapped, ptrdiff_t pitch) const {
    bool deep = decoder_->shape.bit_depth > 8;
    int sample_bytes = deep ? 2 : 1, luma_rows = (decoder_->shape.coded_height + 1) & ~1;
    const uint8_t* left = mapped + format_.left * sample_bytes;
    const uint8_t* chroma = left + (luma_rows + format_.top / 2) * pitch;
    return {deep ? Layout::yuv16 : Layout::yuv8,
            index_.stored_width,
            index_.stored_height,
            left + format_.top * pitch,
            chroma,
            chroma + sample_bytes,
            pitch,
            pitch,
            2,
            8 * sample_bytes,
            {}};
  }

  Card& card_;
  nv::Stream stream_;
  const Index& index_;
  const Run& run_;
  WorkCounts& counts_;
  const Deliver& deliver_;

  nv::VideoParser parser_ = nullptr;
  std::unique_ptr<HardwareDecoder> decoder_;
  nv::VideoFormat format_ = {};
  std::vector<Surface> surfaces_;
  std::deque<size_t> awaited_;         // Steps fed to the parser that it has not yet called for.
  std::map<int64_t, size_t> targets_;  // The steps still to deliver, by rank.
  std::string bytes_;
  std::exception_ptr failure_;
};

}  // namespace

void decode_on_nvdec(Card& card, nv::Stream stream, const Index& index, const Run& run,
                     PacketReader& reader, WorkCounts& counts, const StopFlag& stop,
                     const Deliver& deliver) {
  Session(card, stream, index, run, counts, deliver).run(reader, stop);
}

}  // namespace lvb
