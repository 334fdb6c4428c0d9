// The parts of an MP4's track (ISO/IEC 14496-12, section 8) that FFmpeg's index does not expose.
#pragma once

#include <vector>

#include "base/error.h"
#include "index/mp4_boxes.h"

namespace lvb::mp4 {

struct FragmentSample {
  int64_t position, dts;
  int32_t composition_offset;
  uint32_t size;
  bool is_sync;
};

struct OffsetRun {
  uint32_t sample_count;
  int32_t sample_offset;
};

struct Track {
  // Why the rest of this does not describe its frames, which FFmpeg may still find.
  const char* unusual = nullptr;
  bool is_malformed = false;              // That is because a box is missing or broken.
  bool has_one_edit = false;              // Or none. Only frames at its two ends are then hidden.
  bool shows_its_end = false;             // No edit is meant to leave the last samples out.
  bool has_edit_for_all_samples = false;  // By the length that it, or the track's header, states.
  size_t early_samples = 0;               // The most that its edit can leave out at the start.
  bool times_overrun = false;             // Samples lie past the end that its headers agree on.
  bool miscounts_offsets = false;         // It shows its end, and ctts has another sample count.
  bool fragments_overlap = false;         // In time. FFmpeg hides the samples that do.
  bool is_cut_short = false;              // Its fragments end before they should.

  // From the moov box.
  uint32_t sample_count = 0;
  double last_dts = 0;
  std::vector<OffsetRun> composition_offsets;
  // From the moof boxes.
  std::vector<FragmentSample> fragment_samples;
};

// Throws VideoError at damage that would make FFmpeg pass over samples without a word.
Track read_track(const Source& source, uint32_t track_id, size_t max_samples, const StopFlag& stop);

// The part of read_track that walks the boxes after `movie`, whose mvex box is `extends`.
void read_fragments(const Box& movie, const Box& extends, uint32_t track_id, size_t max_samples,
                    const StopFlag& stop, Track& track);

// The size of all mdat boxes' contents.
int64_t media_bytes(const Source& source);

[[noreturn]] void refuse_table(std::string_view cause);

}  // namespace lvb::mp4
