#include "select/rules.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace lvb {
namespace {

// Absorbs the rounding in a time such as 7 / 25.
constexpr double kTimeSlack = 1e-6;
// Matroska and FLV round times to the millisecond.
constexpr double kClockSlack = 5e-4 + kTimeSlack;

int64_t frames_before(const Index& index, double seconds) {
  return std::lower_bound(index.seconds.begin(), index.seconds.end(), seconds) -
         index.seconds.begin();
}

int64_t frame_on_screen(const Index& index, double seconds) {
  int64_t frame = std::max<int64_t>(frames_before(index, seconds + kTimeSlack) - 1, 0);
  if (frame + 1 == index.length()) return frame;
  double wait = index.seconds[frame + 1] - seconds;
  return frame + (wait < kClockSlack && wait < seconds - index.seconds[frame]);
}

template <class Formula>
FrameList tabulate(int64_t count, Formula formula) {
  FrameList frames(count);
  for (int64_t i = 0; i < count; ++i) frames[i] = static_cast<int64_t>(formula(i));
  return frames;
}

int decode_distance(const Index& index, int64_t frame) {
  return index.frames[frame] - index.entries[index.entry_for(frame)].packet;
}

}  // namespace

Span span_between(const Index& index, std::optional<double> start, std::optional<double> end) {
  double from = start.value_or(0), to = end.value_or(index.duration);
  if (!(from >= 0 && from < to && from < index.duration)) {
    throw std::invalid_argument(message("start is ", from, " s and end is ", to, " s, but ",
                                        index.source->name(),
                                        " needs 0 <= start < end and start < ", index.duration));
  }
  int64_t first = frame_on_screen(index, from);
  return {first, std::max(first + 1, frames_before(index, to - kClockSlack)), from,
          std::min(to, index.duration)};
}

void check_count(const char* name, int64_t count) {
  if (count >= 1 && count <= kMaxSelected) return;
  throw std::invalid_argument(message(name, " is ", count, "; it must be 1 to ", kMaxSelected));
}

FrameList formula_frames(const std::string& rule, int64_t count, int64_t length, double fps,
                         double duration) {
  check_count("num_frames", count);
  if (length < 1 || !(fps > 0 && duration >= 0 && duration * fps < 1e15 && duration < 1e15)) {
    throw std::invalid_argument(message("no frames can be chosen from ", length, " frames at ", fps,
                                        " fps lasting ", duration, " s"));
  }
  if (rule == "official" || rule == "lmms-eval-i") {
    // The official loader divides by zero under one second; one frame is the nearest sense.
    count = std::clamp<int64_t>(static_cast<int64_t>(duration), 1, count);
    int64_t step = static_cast<int64_t>(duration * fps) / count;
    return tabulate(count, [&](int64_t i) { return step * i; });
  }
  if (rule == "uniform" || rule == "lmms-eval-v") {
    // In NumPy's order of operations, since truncation exposes the last bit.
    double last = length - 1, step = count > 1 ? last / (count - 1) : 0;
    return tabulate(count, [&](int64_t i) { return i > 0 && i == count - 1 ? last : i * step; });
  }
  if (rule == "vlmevalkit") {
    double step = static_cast<double>(length) / (count + 1);
    return tabulate(count, [&](int64_t i) { return (i + 1) * step; });
  }
  throw std::invalid_argument(message("rule is '", rule, "'; it must be uniform, official, ",
                                      "lmms-eval-i, lmms-eval-v, vlmevalkit or shots"));
}

FrameList frames_by_count(const Index& index, const Span& span, const std::string& rule,
                          int64_t count) {
  FrameList frames = formula_frames(rule, count, span.length(), index.fps,
                                    span.end_seconds - span.start_seconds + kTimeSlack);
  for (int64_t& frame : frames) frame = std::min(span.first + frame, span.end - 1);
  return frames;
}

FrameList frames_by_rate(const Index& index, const Span& span, double fps,
                         std::optional<int64_t> cap) {
  if (!(fps > 0 && std::isfinite(fps))) {
    throw std::invalid_argument(message("fps is ", fps, "; it must be above 0"));
  }
  if (cap) check_count("max_frames", *cap);
  double seconds = span.end_seconds - span.start_seconds;
  double count = std::max(1.0, std::ceil((seconds - kClockSlack) * fps));
  if (cap && count > *cap) count = *cap, fps = *cap / seconds;
  check_count("the frame count at that fps", static_cast<int64_t>(std::min(count, 1e18)));
  return tabulate(static_cast<int64_t>(count), [&](int64_t i) {
    return std::min(frame_on_screen(index, span.start_seconds + i / fps), span.end - 1);
  });
}

FrameList frames_at_times(const Index& index, const Span& span, const std::vector<double>& times) {
  return tabulate(times.size(), [&](int64_t i) {
    if (!(times[i] >= span.start_seconds && times[i] <= span.end_seconds + kClockSlack)) {
      throw std::out_of_range(message("timestamp ", times[i], " s is out of range for ",
                                      index.source->name(), ": it must be ", span.start_seconds,
                                      " to ", span.end_seconds));
    }
    return std::min(frame_on_screen(index, times[i]), span.end - 1);
  });
}

FrameList snap_to_cheap(const Index& index, const Span& span, const FrameList& frames,
                        double tolerance, const StopFlag& stop) {
  if (!(tolerance >= 0 && tolerance <= kMaxToleranceSeconds)) {
    throw std::invalid_argument(
        message("tolerance is ", tolerance, " s; it must be 0 to ", kMaxToleranceSeconds));
  }
  for (int64_t frame : frames) index.check_frame(frame);
  if (tolerance == 0) return frames;
  // A frame holds its own place until it moves, so there is always somewhere for it to go.
  std::set<int64_t> taken(frames.begin(), frames.end());
  const FrameList originals(taken.begin(), taken.end());
  for (int64_t original : originals) {
    stop.check();
    double time = index.seconds[original];
    auto cost = [&](int64_t frame) {
      return std::pair(decode_distance(index, frame), std::abs(frame - original));
    };
    int64_t best = original;
    auto best_cost = cost(best);
    for (int64_t frame = std::max(span.first, frames_before(index, time - tolerance));
         frame < span.end && index.seconds[frame] <= time + tolerance; ++frame) {
      if (auto other = cost(frame); other < best_cost && !taken.count(frame)) {
        best = frame, best_cost = other;
      }
    }
    taken.erase(original);
    taken.insert(best);
  }
  // Pairing both lists in sorted order keeps every move within the tolerance.
  const FrameList moved(taken.begin(), taken.end());
  return tabulate(frames.size(), [&](int64_t i) {
    return moved[std::lower_bound(originals.begin(), originals.end(), frames[i]) -
                 originals.begin()];
  });
}

}  // namespace lvb
