// Pure rules from an index to frame numbers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "index/index.h"

namespace lvb {

using FrameList = std::vector<int64_t>;

constexpr int64_t kMaxSelected = 10'000'000;
constexpr double kMaxToleranceSeconds = 60;

// A run of consecutive frames, and the seconds that bound it.
struct Span {
  int64_t first, end;
  double start_seconds, end_seconds;

  int64_t length() const { return end - first; }
};

// The frames on screen at some time in [start, end).
Span span_between(const Index& index, std::optional<double> start, std::optional<double> end);

void check_count(const char* name, int64_t count);

// A published formula, to the letter: some of its numbers may lie past the last frame.
FrameList formula_frames(const std::string& rule, int64_t count, int64_t length, double fps,
                         double duration);

FrameList frames_by_count(const Index& index, const Span& span, const std::string& rule,
                          int64_t count);
// If that rate gives more than `cap` frames, `cap` frames are spread over the span instead.
FrameList frames_by_rate(const Index& index, const Span& span, double fps,
                         std::optional<int64_t> cap);
// The frame on screen at each time.
FrameList frames_at_times(const Index& index, const Span& span, const std::vector<double>& times);

// Moves each frame to the one nearest after an entry point within `tolerance` seconds. Distinct
// frames stay distinct, in the same order, and inside the span.
FrameList snap_to_cheap(const Index& index, const Span& span, const FrameList& frames,
                        double tolerance, const StopFlag& stop = {});

}  // namespace lvb
