// The parts of an MP4 (ISO/IEC 14496-12) that FFmpeg's index does not expose.
#pragma once

#include <optional>
#include <vector>

#include "source/source.h"

namespace lvb::mp4 {

struct Sample {
  int64_t position, pts;
  uint32_t size;
  bool key;
};

struct Track {
  // A plain file: each sample's composition offset, as (count, offset) runs.
  uint32_t sample_count = 0;
  std::vector<std::pair<uint32_t, int32_t>> offset_runs;
  // A fragmented file: all of its samples.
  std::vector<Sample> fragment_samples;
};

// Gives nothing if the track is missing or malformed, or has several edits or descriptions.
std::optional<Track> read_track(const Source& source, uint32_t track_id, size_t max_samples);

}  // namespace lvb::mp4
