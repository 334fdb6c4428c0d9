#pragma once

#include "cuda/card.h"
#include "decode/decoder.h"
#include "request/outputs.h"
#include "request/queue.h"

namespace lvb {

struct Tally {
  std::atomic<int64_t> bytes_read{0};
  WorkCounts cpu, nvdec;

  // Why work meant for NVDEC went to the CPU. The first reason is kept.
  void note_fallback(const std::string& reason);
  std::optional<std::string> fallback() const;

 private:
  mutable std::mutex mutex_;
  std::optional<std::string> fallback_;
};

// What all workers of one request share.
struct Workplace {
  const Index& index;
  Card* card;  // Null if the frames stay on the host.
  Outputs& outputs;
  TaskQueue& queue;
  Tally& tally;
  const StopFlag& stop;
  bool has_nvdec_workers;
  int cores;  // A run gets its share of them as codec threads.
  int least_codec_threads;
};

enum class WorkerKind { cpu, nvdec };

// Drains the queue. A file's faults go to the outputs that they affect; others are thrown.
void work(const Workplace& place, WorkerKind kind);

}  // namespace lvb
