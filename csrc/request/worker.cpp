#include "request/worker.h"

#include <cmath>

#include "cuda/nvdec_decoder.h"

namespace lvb {
namespace {

// Codec threads waste some work, so a run gets them only if it would otherwise finish far last.
constexpr double kImbalanceTolerated = 0.2;

class Worker {
 public:
  Worker(const Workplace& place, WorkerKind kind)
      : place_(place),
        kind_(kind),
        reader_(place.index, place.stop),
        cpu_(place.index, reader_, place.tally.cpu, place.stop) {
    if (!place.card) return;
    scope_.emplace(place.card->gpu());
    cuda_painter_ = place.card->borrow_painter();
    if (kind == WorkerKind::nvdec) {
      nvdec_.emplace(*place.card, *cuda_painter_, place.index, reader_, place.tally.nvdec,
                     place.stop);
    }
  }

  void drain() {
    bool slow = kind_ == WorkerKind::cpu && place_.has_nvdec_workers;
    while (std::optional<Task> task = place_.queue.take(slow)) {
      if (task->stretch) task = place_.queue.exchange(task->share, plan(*task->stretch));
      if (task) decode(*task->run, task->share);
      place_.tally.bytes_read += reader_.take_bytes_read();
    }
  }

 private:
  std::vector<Run> plan(const Stretch& stretch) {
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
    try {
      Plan plan = plan_runs(index, stretch, pictures);
      for (int64_t frame : plan.damaged_frames) {
        fail(frame, unreadable && index.frames[frame] >= packet
                        ? *unreadable
                        : "it is damaged, or depends on a picture that is damaged or missing");
      }
      return std::move(plan.runs);
    } catch (const VideoError& error) {
      for (int64_t frame : stretch.frames) fail(frame, error.what());
      return {};
    }
  }

  // Each way of decoding takes over the targets that the one before did not deliver.
  void decode(const Run& run, double share) {
    size_t done = 0;
    auto rest = [&] { return narrow_run(run, done, run.frames.size()); };
    auto from = [&](WorkerKind kind) -> Deliver {
      return [&, kind](int64_t frame, const Image& image) {
        deliver(frame, image, kind);
        ++done;
      };
    };
    try {
      try {
        if (nvdec_) nvdec_->decode(run, cpu_, from(WorkerKind::nvdec));
      } catch (const Doubt& doubt) {
        place_.tally.note_fallback(doubt.what());
      }
      try {
        if (done == run.frames.size()) return;
        cpu_.decode(rest(), codec_threads(share), from(WorkerKind::cpu));
      } catch (const VideoError&) {
        if (done == run.frames.size()) return;
        cpu_.decode_carefully(surest_run(place_.index, rest()), from(WorkerKind::cpu));
      }
    } catch (const VideoError& error) {
      for (; done < run.frames.size(); ++done) fail(run.frames[done], error.what());
    }
  }

  int codec_threads(double share) const {
    int fair = static_cast<int>(std::ceil(share * place_.cores - kImbalanceTolerated));
    return std::clamp(fair, place_.least_codec_threads, place_.cores);
  }

  void deliver(int64_t frame, const Image& image, WorkerKind kind) {
    // Counted first, since the caller may read the tally as soon as its output is full.
    place_.tally.bytes_read += reader_.take_bytes_read();
    ++(kind == WorkerKind::cpu ? place_.tally.cpu : place_.tally.nvdec).delivered;
    if (!cuda_painter_) return place_.outputs.fill(frame, image, host_painter_, place_.stop);
    place_.outputs.fill(frame, kind == WorkerKind::cpu ? cuda_painter_->upload(image) : image,
                        *cuda_painter_, place_.stop);
  }

  void fail(int64_t frame, const std::string& cause) {
    place_.outputs.fail(
        frame, std::make_exception_ptr(VideoError(message(place_.index.source->name(), ": frame ",
                                                          frame, " cannot be decoded: ", cause))));
  }

  const Workplace& place_;
  WorkerKind kind_;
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

void work(const Workplace& place, WorkerKind kind) { Worker(place, kind).drain(); }

}  // namespace lvb
