#include "select/shot_candidates.h"

#include <algorithm>
#include <map>
#include <set>

namespace lvb {
namespace {

constexpr int64_t kGridFrames = 512, kMostKeyFrames = 2048;
// Whatever the encoder saw, each of this many parts of the span gets a candidate.
constexpr int64_t kParts = 192;
constexpr size_t kMostDoubtfulSigns = 64;

// A predicted picture stands out if it is this much larger than all but one of those before it.
constexpr double kLargerBy = 1.5;
constexpr int64_t kFramesCompared = 32;
// Its size as a share of its keyframe's: too small to matter, and as large as a new scene.
constexpr double kNegligibleShare = 0.03, kCertainShare = 0.5;
// A keyframe that outgrows its neighbour by this much shows a new scene.
constexpr double kCertainGrowth = 0.5;

// The picture may have changed at this frame. From a strength of 1, we take it that it has.
struct Sign {
  int64_t frame;
  double strength;
};

double bytes_of_frame(const Index& index, int64_t frame) {
  return std::max<uint32_t>(index.packets[index.frames[frame]].size, 1);
}

// The number of frames from one keyframe to the next that occurs most often, if any recurs.
int64_t usual_interval(const FrameList& keys) {
  std::map<int64_t, int> counts = {{0, 1}};
  for (size_t i = 1; i < keys.size(); ++i) ++counts[keys[i] - keys[i - 1]];
  auto is_rarer = [](const auto& a, const auto& b) { return a.second < b.second; };
  return std::max_element(counts.begin(), counts.end(), is_rarer)->first;
}

double strength_of_predicted(const Index& index, int64_t frame, int64_t key) {
  double bytes = bytes_of_frame(index, frame), share = bytes / bytes_of_frame(index, key);
  if (share < kNegligibleShare) return 0;
  int rivals = 0;
  for (int64_t other = frame - 1; other >= std::max<int64_t>(frame - kFramesCompared, 0); --other) {
    bool predicted = !index.flagged_key[index.frames[other]];
    rivals += predicted && kLargerBy * bytes_of_frame(index, other) > bytes;
    if (rivals > 1) return 0;
  }
  return share / kCertainShare;
}

double strength_of_key(const Index& index, int64_t key, int64_t previous_key, int64_t interval) {
  // Encoders add keyframes at cuts. Where every frame is one, sizes say too little to leave any
  // out.
  if (key - previous_key != interval || interval == 1) return 1;
  double now = bytes_of_frame(index, key), before = bytes_of_frame(index, previous_key);
  return (std::max(now, before) / std::min(now, before) - 1) / kCertainGrowth;
}

// The strongest first.
std::vector<Sign> signs_of_change(const Index& index, const Span& span, const FrameList& keys) {
  int64_t interval = usual_interval(keys);
  std::vector<Sign> signs;
  auto next_key = std::upper_bound(keys.begin(), keys.end(), span.first);
  for (int64_t frame = span.first + 1; frame < span.end; ++frame) {
    int64_t last_key = next_key[-1];
    bool is_key = next_key != keys.end() && frame == *next_key;
    next_key += is_key;
    double strength = is_key ? strength_of_key(index, frame, last_key, interval)
                             : strength_of_predicted(index, frame, last_key);
    if (strength > 0) signs.push_back({.frame = frame, .strength = strength});
  }
  std::stable_sort(signs.begin(), signs.end(),
                   [](const Sign& a, const Sign& b) { return a.strength > b.strength; });
  return signs;
}

// Keyframes, and a grid of frames between them that is snapped to be cheap.
std::set<int64_t> cheap_frames(const Index& index, const Span& span, const FrameList& keys) {
  FrameList grid;
  for (int64_t i = 0; i < kGridFrames; ++i) {
    grid.push_back(span.first + i * (span.length() - 1) / (kGridFrames - 1));
  }
  double step = (span.end_seconds - span.start_seconds) / kGridFrames;
  grid = snap_to_cheap(index, span, grid, std::min(step / 2, kMaxToleranceSeconds));
  std::set<int64_t> frames(grid.begin(), grid.end());
  auto first = std::lower_bound(keys.begin(), keys.end(), span.first);
  int64_t count = std::lower_bound(first, keys.end(), span.end) - first;
  int64_t kept = std::min(count, kMostKeyFrames);
  for (int64_t i = 0; i < kept; ++i) frames.insert(first[i * count / kept]);
  return frames;
}

}  // namespace

FrameList shot_candidates(const Index& index, const Span& span) {
  FrameList keys = index.key_frames();
  std::set<int64_t> cheap = cheap_frames(index, span, keys);
  std::map<int64_t, int64_t> cheapest_of_part;
  for (int64_t frame : cheap) {
    int64_t part = (frame - span.first) * kParts / span.length();
    int64_t& best = cheapest_of_part.try_emplace(part, frame).first->second;
    if (decode_distance(index, frame) < decode_distance(index, best)) best = frame;
  }
  std::set<int64_t> candidates;
  for (auto [part, frame] : cheapest_of_part) candidates.insert(frame);
  size_t doubtful = 0;
  for (const Sign& sign : signs_of_change(index, span, keys)) {
    auto after = cheap.lower_bound(sign.frame);
    bool added = after != cheap.end() && candidates.insert(*after).second;
    if (added && sign.strength < 1 && ++doubtful == kMostDoubtfulSigns) break;
  }
  return {candidates.begin(), candidates.end()};
}

}  // namespace lvb
