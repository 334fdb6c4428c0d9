#include "decode/cpu_decoder.h"

#include <algorithm>
#include <deque>

#include "bitstream/nal.h"

namespace lvb {
namespace {

constexpr int kLongestH264Delay = 16, kUsualReordering = 4;
constexpr int kMostCodecThreads = kLongestH264Delay - kUsualReordering;

// Frames leave a decoder in display order, so a target can appear before a damaged picture that
// it was predicted from. This holds it back until all earlier pictures are known to be sound.
class Inspector {
 public:
  Inspector(const Index& index, const Run& run)
      : index_(index), run_(run), sound_(run.steps.size()) {
    for (size_t i = 0; i < sound_.size(); ++i) {
      sound_[i] = !(run.steps[i].decode && run.steps[i].shown);
    }
  }

  void inspect(av::Owned<av::Frame> frame) {
    if (frame->pts < 0 || frame->pts >= static_cast<int64_t>(sound_.size())) return;
    size_t number = frame->pts;
    const Step& step = run_.steps[number];
    av::FrameTags tags = av::tags_of(*frame);
    bool corrupt = tags.flags & av::kFrameCorrupt && !index_.traits.mistrusts_short_runs;
    if (!step.may_fail && (corrupt || tags.decode_error_flags)) return fail(number, "is damaged");
    if (step.frame != kNotATarget && !index_.checksums.empty() &&
        checksum(*frame) != index_.checksums[step.packet]) {
      return fail(number, "does not decode as it does in sequence");
    }
    sound_[number] = true;
    if (step.frame >= first_wanted_) held_.push_back(std::move(frame));
  }

  void abandon_targets_before(int64_t frame) {
    if (frame <= first_wanted_) return;
    first_wanted_ = frame;
    while (!finished() && run_.frames[released_] < frame) ++released_;
    auto is_abandoned = [&](const auto& held) { return run_.steps[held->pts].frame < frame; };
    held_.erase(std::remove_if(held_.begin(), held_.end(), is_abandoned), held_.end());
  }

  // Whether the step is to be decoded. If not, no frame is expected of it.
  bool admit(size_t number) {
    const Step& step = run_.steps[number];
    if (step.decode && !(step.is_leaf && step.frame < first_wanted_)) return true;
    sound_[number] = true;
    return false;
  }

  void fail(size_t number, const std::string& cause) {
    if (number >= first_failure_) return;
    first_failure_ = number;
    cause_ = message("packet ", run_.steps[number].packet, " ", cause);
  }

  bool has_failed() const { return !cause_.empty(); }

  // The next target, if it is cleared.
  av::Owned<av::Frame> release() {
    while (cleared_ < std::min(sound_.size(), first_failure_) && sound_[cleared_]) ++cleared_;
    if (held_.empty() || static_cast<size_t>(held_.front()->pts) >= cleared_) return nullptr;
    if (finished() || run_.steps[held_.front()->pts].frame != run_.frames[released_]) {
      fail(held_.front()->pts, "came out of order");
      return nullptr;
    }
    av::Owned<av::Frame> frame = std::move(held_.front());
    held_.pop_front();
    ++released_;
    return frame;
  }

  bool finished() const { return released_ == run_.frames.size(); }

  std::string cause() const {
    if (has_failed()) return cause_;
    return message("packet ", run_.steps[std::min(cleared_, sound_.size() - 1)].packet,
                   " gave no frame");
  }

 private:
  const Index& index_;
  const Run& run_;
  std::vector<bool> sound_;
  std::deque<av::Owned<av::Frame>> held_;
  size_t cleared_ = 0, released_ = 0, first_failure_ = SIZE_MAX;
  int64_t first_wanted_ = 0;
  std::string cause_;
};

}  // namespace

CpuDecoder::CpuDecoder(const Index& index, PacketReader& reader, WorkCounts& counts,
                       const StopFlag& stop, const std::atomic<int64_t>* first_wanted)
    : index_(index),
      reader_(reader),
      counts_(counts),
      stop_(stop),
      first_wanted_(first_wanted),
      viewer_({.height = index.stored_height, .width = index.stored_width}) {}

void CpuDecoder::decode(const Run& run, int threads, const Deliver& deliver) {
  prepare(run, index_.traits.threads_keep_damage ? std::min(threads, kMostCodecThreads) : 1, false);
  feed(run, deliver);
}

void CpuDecoder::decode_carefully(const Run& run, const Deliver& deliver) {
  // With one thread, every allocation is made here, where the watch can see it fail.
  MemoryWatch memory;
  try {
    prepare(run, 1, true);
    feed(run, deliver);
  } catch (const VideoError&) {
    memory.check(index_.source->name());
    throw;
  }
}

void CpuDecoder::prepare(const Run& run, int threads, bool careful) {
  // Slice threads would turn off H.264's detection of missing macroblocks.
  Codec::Options options = {{"threads", message(threads)}, {"thread_type", "frame"}};
  const CodecTraits& traits = index_.traits;
  if (traits.strictness.name) options.emplace_back(traits.strictness.name, traits.strictness.value);
  if (!traits.access_unit_delimiter.empty()) {
    // A frame's damage is recorded when its thread ends, which a longer delay waits for.
    int delay = careful ? kLongestH264Delay : threads > 1 ? threads + kUsualReordering : 0;
    options.emplace_back("has_b_frames", message(delay));
  }
  // The plan has already established that each target's references are there.
  if (traits.mistrusts_short_runs) options.emplace_back("flags", "+output_corrupt");
  // Colour tags and other state outlive a reset, so other headers get a new decoder.
  if (codec_ && options == options_ && *run.headers == headers_ && index_.side_data.empty()) {
    return codec_->reset();
  }
  codec_.emplace(*index_.parameters, options);
  options_ = std::move(options);
  headers_ = *run.headers;
  threads_ = threads;
}

void CpuDecoder::feed(const Run& run, const Deliver& deliver) {
  Inspector inspector(index_, run);
  Codec::FrameSink sink = [&](av::Owned<av::Frame> frame) {
    inspector.inspect(std::move(frame));
    while (av::Owned<av::Frame> target = inspector.release()) {
      deliver(run.steps[target->pts].frame, viewer_.view(*target));
    }
  };
  // With threads an error surfaces late, and nothing says which picture it belongs to.
  auto check = [&](int code, size_t step) {
    if (code >= 0 || (threads_ == 1 && run.steps[step].may_fail)) return;
    inspector.fail(threads_ == 1 ? step : 0, message("is damaged (", av::error_text(code), ")"));
  };
  size_t last = run.steps.size() - 1;
  for (size_t i = 0; i <= last && !inspector.has_failed(); ++i) {
    stop_.check();
    if (first_wanted_) inspector.abandon_targets_before(*first_wanted_);
    if (inspector.finished()) return;
    const Step& step = run.steps[i];
    bool is_decoded = inspector.admit(i);
    if (!step.repeats && !step.second_field) ++(is_decoded ? counts_.decoded : counts_.skipped);
    if (!is_decoded) continue;
    std::string_view headers = i == 0 ? *run.headers : std::string_view();
    std::string_view picture = reader_.read(step.packet).substr(step.offset, step.size);
    check(codec_->send({headers, picture}, i, sink, notes_for(index_, step.packet, i == 0)), i);
  }
  if (threads_ > 1 && !index_.traits.access_unit_delimiter.empty()) {
    // Draining does not wait for the threads either. Empty access units push their work through.
    std::string delimiter =
        NalFraming(index_.codec, index_.extradata()).frame(index_.traits.access_unit_delimiter);
    codec_->set("skip_frame", "noref");
    for (int i = 0; i < threads_; ++i) check(codec_->send({delimiter}, -1, sink), last);
    codec_->set("skip_frame", "default");
  }
  if (!inspector.finished()) check(codec_->drain(sink), last);
  if (!inspector.finished()) throw VideoError(inspector.cause());
}

}  // namespace lvb
