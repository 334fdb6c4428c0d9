#include "request/job.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/machine.h"
#include "index/packet_reader.h"
#include "source/remote_source.h"

namespace lvb {

Workers::Workers(std::optional<int> cuda_ordinal, std::optional<int64_t> asked,
                 const std::string& kinds)
    : cuda_ordinal(cuda_ordinal) {
  if (asked && (*asked < 1 || *asked > kMaxThreads)) {
    throw std::invalid_argument(message("threads is ", *asked, "; it must be 1 to ", kMaxThreads,
                                        ", or None for every core"));
  }
  threads = asked ? static_cast<int>(*asked) : usable_cores();
  if (kinds != "all" && kinds != "cpu" && kinds != "nvdec") {
    throw std::invalid_argument(
        message("decoders is '", kinds, "'; it must be 'all', 'cpu' or 'nvdec'"));
  }
  decoders = kinds == "all" ? Decoders::all : kinds == "cpu" ? Decoders::cpu : Decoders::nvdec;
  if (decoders == Decoders::nvdec && !cuda_ordinal) {
    throw std::invalid_argument("decoders='nvdec' needs device='cuda'");
  }
}

Job::Job(std::shared_ptr<const Index> index, const std::vector<Output>& outputs,
         const Workers& workers, std::optional<size_t> ahead)
    : index_(std::move(index)), outputs_(*index_, outputs, workers.cuda_ordinal, ahead) {
  index_->source->check_unchanged();
  std::vector<int64_t> frames = outputs_.wanted_frames();
  if (frames.empty()) return;
  std::vector<Stretch> stretches = find_stretches(*index_, frames);
  bool in_order = prefetch(stretches) || ahead;
  Workload work = {.frames = frames.size(),
                   .stretches = stretches.size(),
                   .outputs = outputs.size(),
                   .open_outputs = ahead};
  Card* card = workers.cuda_ordinal ? &Card::get(*workers.cuda_ordinal) : nullptr;
  int engines = usable_engines(card, workers.decoders);
  if (ahead && engines > 0) {
    Gpu::Scope scope(card->gpu());
    work.open_outputs =
        outputs_to_open(work, engines, outputs_.largest_bytes(), card->gpu().memory().free);
    outputs_.open_up_to(*work.open_outputs);
  }
  Staffing staffing =
      staff(work, {.cores = workers.threads,
                   .engines = engines,
                   .cores_decode = engines == 0 || workers.decoders != Decoders::nvdec});

  std::vector<DecoderLease> decoders(staffing.sessions);
  size_t ready = 0;
  for (DecoderLease& decoder : decoders) {
    decoder = card->decoders().take_idle(card->shape_for(*index_));
    ready += decoder != nullptr;
  }
  // An engine outruns a core, so the cores leave a task for each session that can start at once.
  queue_.emplace(std::move(stretches),
                 in_order ? TaskQueue::Order::earliest_first : TaskQueue::Order::longest_first,
                 ready);
  place_.emplace(Workplace{.index = *index_,
                           .card = card,
                           .outputs = outputs_,
                           .queue = *queue_,
                           .tally = tally_,
                           .stop = stop_,
                           .staffing = staffing,
                           .cores = workers.threads});
  try {
    for (size_t i = 0; i < decoders.size(); ++i) {
      start([this, i, decoder = std::move(decoders[i])]() mutable {
        work_on_nvdec(*place_, std::move(decoder), i == 0);
      });
    }
    for (int i = 0; i < staffing.cpu_workers; ++i) {
      try {
        start([this] { work_on_cpu(*place_); });
      } catch (const std::system_error&) {
        if (i == 0) throw;
        break;  // The system allows no more threads, and one worker can do it all.
      }
    }
  } catch (...) {
    end();
    throw;
  }
}

int Job::usable_engines(Card* card, Decoders decoders) {
  if (!card || decoders == Decoders::cpu) return 0;
  std::string objection = card->objection_to(*index_);
  if (objection.empty()) return card->engines_for(*index_);
  tally_.note_fallback(objection);
  return 0;
}

void Job::start(std::function<void()> work) {
  threads_.emplace_back([this, work = std::move(work)] {
    try {
      work();
    } catch (const Cancelled&) {
      // Whoever stopped the job already has its reason.
    } catch (...) {
      outputs_.fail_all(std::current_exception());
      signal_stop();
    }
  });
}

std::optional<Buffer> Job::next(std::chrono::milliseconds patience) {
  try {
    std::optional<Buffer> buffer = outputs_.take(patience);
    // Left to finish, the workers return their decoders to the pool.
    if (buffer && outputs_.all_taken()) join_workers();
    return buffer;
  } catch (...) {
    end();
    throw;
  }
}

bool Job::prefetch(const std::vector<Stretch>& stretches) {
  if (!index_->source->is_remote()) return false;
  std::vector<ByteRange> ranges;
  int64_t bytes = 0;
  for (const Stretch& stretch : stretches) {
    // Planning reads one packet past the last.
    int first = index_->entries[stretch.entry].packet, last = stretch.last_packet + 1;
    bytes += ranges.emplace_back(bytes_for_packets(*index_, first, last)).length();
  }
  prefetch_ = index_->source->prefetch(std::move(ranges));
  return bytes > kMostBytesAhead;
}

void Job::signal_stop() {
  stop_.set();
  if (queue_) queue_->close();
  outputs_.wake_all();
}

void Job::end() {
  signal_stop();
  join_workers();
}

void Job::join_workers() {
  for (std::thread& thread : std::exchange(threads_, {})) thread.join();
}

}  // namespace lvb
