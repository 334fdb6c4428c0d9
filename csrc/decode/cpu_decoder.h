#pragma once

#include "decode/decoder.h"
#include "decode/frame_viewer.h"
#include "index/packet_reader.h"
#include "plan/plan.h"

namespace lvb {

// Decodes runs with FFmpeg, keeping the decoder and its buffers from one run to the next.
class CpuDecoder {
 public:
  // `first_wanted` may rise at any time. The targets before it are then left out where they can be,
  // and are not delivered.
  CpuDecoder(const Index& index, PacketReader& reader, WorkCounts& counts, const StopFlag& stop,
             const std::atomic<int64_t>* first_wanted = nullptr);

  // A target is delivered only once every picture decoded before it has come out undamaged.
  // Throws VideoError at the first that has not.
  void decode(const Run& run, int threads, const Deliver& deliver);
  // The same, with one thread and room for any reordering, whatever the stream declares.
  // Throws OutOfMemory where that is the true cause.
  void decode_carefully(const Run& run, const Deliver& deliver);

 private:
  void prepare(const Run& run, int threads, bool careful);
  void feed(const Run& run, const Deliver& deliver);

  const Index& index_;
  PacketReader& reader_;
  WorkCounts& counts_;
  const StopFlag& stop_;
  const std::atomic<int64_t>* first_wanted_;
  FrameViewer viewer_;
  std::optional<Codec> codec_;
  Codec::Options options_;
  std::string headers_;
  int threads_ = 1;
};

}  // namespace lvb
