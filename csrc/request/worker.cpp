#include "request/worker.h"

#include <algorithm>
#include <cmath>

#include "cuda/nvdec_decoder.h"
#include "decode/cpu_decoder.h"

namespace lvb {
namespace {

// Codec threads waste some work, so a run gets them only if it would otherwise finish far last.
constexpr double kImbalanceTolerated = 0.2;

class Worker {
 public:
  // With no decoder, it is a CPU worker.
  Worker(const Workplace& place, DecoderLease decoder)
      : place_(place),
        reader_(place.index, place.stop),
        cpu_(place.index, reader_, place.tally.cpu, place.stop, &place.outputs.first_wanted()) {
    if (place.card) scope_.emplace(place.card->gpu());
    if (!decoder) return;
    cuda_painter_ = place.card->borrow_painter();
    nvdec_.emplace(NvdecResources{.card = *place.card,
                                  .decoder = std::move(decoder),
                                  .painter = *cuda_painter_,
                                  .index = place.index,
                                  .reader = reader_,
                                  .counts = place.tally.nvdec,
                                  .stop = place.stop},
                   place.tally.cpu);
  }

  void drain() {
    bool slow = !nvdec_ && place_.staffing.sessions > 0;
    while (std::optional<Task> task = place_.queue.take(slow)) {
      if (task->stretch) task = place_.queue.exchange(task->share, plan(*task->stretch));
      if (task) decode(*task->run, task->share);
      place_.tally.bytes_read += reader_.take_bytes_read();
    }
  }

 private:
  std::vector<Run> plan(Stretch stretch, size_t step_back = 1) {
    std::vector<int64_t>& frames = stretch.frames;
    frames.erase(frames.begin(), frames.begin() + count_abandoned(frames));
    if (frames.empty()) return {};
    const Index& index = place_.index;
    const Entry& entry = index.entries[stretch.entry];
    std::unique_ptr<Parser> parser = index.make_parser();
    parser->resume(entry.headers);
    std::vector<Picture> pictures;
    std::optional<std::string> unreadable;
    int end = std::min<int>(stretch.last_packet + 2, index.packets.size()), packet = entry.packet;
    reader_.start_keeping(packet);
    try {
      for (; packet < end; ++packet) {
        place_.stop.check();
        parser->parse(packet, reader_.read(packet), pictures);
      }
    } catch (const VideoError& error) {
      unreadable = error.what();
    }
    if (index.entries_are_claims && stretch.entry > 0 && !pictures.empty() &&
        pictures[0].entry == EntryKind::none) {
      stretch.entry -= std::min(step_back, stretch.entry);
      return plan(std::move(stretch), 2 * step_back);
    }
    try {
      Plan plan = plan_runs(index, stretch, pictures);
      for (const auto& [frame, cause] : plan.damaged_frames) {
        fail(frame, unreadable && index.frames[frame] >= packet ? *unreadable : cause);
      }
      return std::move(plan.runs);
    } catch (const VideoError& error) {
      for (int64_t frame : stretch.frames) fail(frame, error.what());
      return {};
    }
  }

  // How many of these ascending frames the caller has already passed over.
  size_t count_abandoned(const std::vector<int64_t>& frames) const {
    int64_t first_wanted = place_.outputs.first_wanted();
    return std::lower_bound(frames.begin(), frames.end(), first_wanted) - frames.begin();
  }

  // Each way of decoding takes over the targets that the one before did not deliver. Returns
  // whether all were delivered.
  bool decode(const Run& run, double share) {
    size_t done = 0;
    auto has_targets_left = [&] {
      done = std::max(done, count_abandoned(run.frames));
      return done < run.frames.size();
    };
    auto rest = [&] { return narrow_run(run, done, run.frames.size()); };
    auto note_done = [&](int64_t frame) {
      while (done < run.frames.size() && run.frames[done] <= frame) ++done;
    };
    Deliver from_nvdec = [&](int64_t frame, const Image& image) {
      deliver(frame, image, *cuda_painter_, place_.tally.nvdec);
      note_done(frame);
    };
    Deliver from_cpu = [&](int64_t frame, const Image& image) {
      deliver_from_host(frame, image);
      note_done(frame);
    };
    try {
      if (has_targets_left()) try_nvdec(run, from_nvdec);
      if (has_targets_left()) try_cpu(rest(), share, from_cpu);
      if (has_targets_left()) cpu_.decode_carefully(surest_run(place_.index, rest()), from_cpu);
    } catch (const VideoError& error) {
      std::vector<int64_t> left(run.frames.begin() + done, run.frames.end());
      if (run.frames.size() > 1) return decode_in_halves(left, share, error.what());
      for (int64_t frame : left) fail(frame, error.what());
      return false;
    }
    return true;
  }

  // After a bad join, one target's pictures can trip up another that decodes well alone. A frame
  // must not depend on its company, so the first to fail has to do so by itself.
  bool decode_in_halves(const std::vector<int64_t>& frames, double share,
                        const std::string& cause) {
    auto middle = frames.begin() + (frames.size() + 1) / 2;
    bool delivered = true;
    for (const auto& half :
         {std::vector(frames.begin(), middle), std::vector(middle, frames.end())}) {
      if (!delivered) {
        for (int64_t frame : half) fail(frame, cause);
        break;
      }
      for (const Stretch& stretch : find_stretches(place_.index, half)) {
        for (const Run& run : plan(stretch)) delivered &= decode(run, share);
      }
    }
    return delivered;
  }

  void try_nvdec(const Run& run, const Deliver& deliver) {
    if (!nvdec_ || place_.tally.nvdec_given_up) return;
    try {
      nvdec_->decode(run, deliver);
    } catch (const SuspectedDamage& doubt) {
      place_.tally.note_fallback(doubt.what());
    } catch (const Doubt& doubt) {
      place_.tally.note_fallback(doubt.what());
      place_.tally.nvdec_given_up = true;
    }
  }

  void try_cpu(const Run& run, double share, const Deliver& deliver) {
    int fair = static_cast<int>(std::ceil(share * place_.cores - kImbalanceTolerated));
    int threads = std::max(std::min(fair, place_.cores), place_.staffing.least_codec_threads);
    try {
      cpu_.decode(run, threads, deliver);
    } catch (const VideoError&) {
      // The careful decoder finds out whether the file is at fault, and where.
    }
  }

  void deliver_from_host(int64_t frame, const Image& image) {
    if (!place_.card) return deliver(frame, image, host_painter_, place_.tally.cpu);
    if (!cuda_painter_) cuda_painter_ = place_.card->borrow_painter(true);
    deliver(frame, cuda_painter_->upload(image), *cuda_painter_, place_.tally.cpu);
  }

  void deliver(int64_t frame, const Image& image, Painter& painter, WorkCounts& counts) {
    // Counted first, since the caller may read the tally as soon as its output is full.
    place_.tally.bytes_read += reader_.take_bytes_read();
    ++counts.delivered;
    place_.outputs.fill(frame, image, painter, place_.stop);
  }

  void fail(int64_t frame, const std::string& cause) {
    place_.outputs.fail(
        frame, std::make_exception_ptr(VideoError(message(place_.index.source->name(), ": frame ",
                                                          frame, " cannot be decoded: ", cause))));
  }

  const Workplace& place_;
  PacketReader reader_;
  CpuDecoder cpu_;
  HostPainter host_painter_;
  std::optional<Gpu::Scope> scope_;
  std::shared_ptr<CudaPainter> cuda_painter_;
  std::optional<NvdecDecoder> nvdec_;
};

}  // namespace

void Tally::note_fallback(const std::string& reason) {
  std::lock_guard lock(mutex_);
  if (!fallback_) fallback_ = reason;
}

std::optional<std::string> Tally::fallback() const {
  std::lock_guard lock(mutex_);
  return fallback_;
}

void work_on_cpu(const Workplace& place) { Worker(place, nullptr).drain(); }

void work_on_nvdec(const Workplace& place, DecoderLease decoder, bool essential) {
  if (!decoder) {
    Gpu::Scope scope(place.card->gpu());
    try {
      decoder = place.card->decoders().obtain(place.card->shape_for(place.index), essential,
                                              [&] { return place.queue.has_work(); });
    } catch (const CudaError& error) {
      if (essential) place.tally.note_fallback(error.what());
    }
  }
  // If no other worker is sure to, the essential one does the work on the CPU.
  bool is_needed = essential && place.staffing.cpu_workers == 0;
  if (decoder || is_needed) Worker(place, std::move(decoder)).drain();
}

}  // namespace lvb
