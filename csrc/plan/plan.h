// From targets to independent runs. The index alone divides the targets into stretches; the
// picture headers of a stretch then give its runs. Both steps are pure functions.
#pragma once

#include "index/index.h"

namespace lvb {

// The targets that share their nearest listed entry point.
struct Stretch {
  size_t entry;
  std::vector<int64_t> frames;  // Ascending.
  int last_packet = 0;
  double cost = 0;  // Only ratios of costs mean anything.
};

constexpr int64_t kNotATarget = -1;

// One picture of a run.
struct Step {
  int packet = 0;
  uint32_t offset = 0, size = 0;
  int64_t frame = kNotATarget;
  bool decode = false;
  // It is a reference picture, or one of those needs it, whether or not a target does.
  bool serves_references = false;
  // It is decoded only as a target, so it can be left out if its frame is no longer wanted.
  bool is_leaf = false;
  bool shown = false;  // Decoding it must put out a frame.
  // It refers to pictures from before the run, or is not needed, so its errors mean nothing.
  bool may_fail = false;
  bool second_field = false;
  std::optional<int> repeats;  // The step whose picture it shows again.
};

// Starts at an entry point, and stops at its last target.
struct Run {
  Headers headers;
  bool open_entry = false;
  size_t setup = 0;  // That of its entry point.
  std::vector<Step> steps;
  std::vector<int64_t> frames;  // Ascending.
  double cost = 0;
};

// It needs a picture that is damaged or missing.
struct DamagedFrame {
  int64_t frame;
  std::string cause;
};

struct Plan {
  std::vector<Run> runs;  // In display order.
  std::vector<DamagedFrame> damaged_frames;
};

// `frames` must be ascending and distinct.
std::vector<Stretch> find_stretches(const Index& index, const std::vector<int64_t>& frames);

// `pictures` are parsed from the stretch's entry on, to one packet past its last where possible.
// Throws VideoError if their headers contradict the index.
Plan plan_runs(const Index& index, const Stretch& stretch, const std::vector<Picture>& pictures);

// The same run, with only targets `first` up to `end` of its `frames`.
Run narrow_run(const Run& run, size_t first, size_t end);

// For a second try. Where the index has checksums, the entry point itself may have been at fault,
// so the run is extended back to the start of the stream.
Run surest_run(const Index& index, Run run);

}  // namespace lvb
