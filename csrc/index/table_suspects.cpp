#include "index/table_suspects.h"

#include <algorithm>
#include <map>

namespace lvb {
namespace {

using Windows = std::vector<Window>;

constexpr int kSpotPackets = 16;

int count_packets(const Index& index) { return static_cast<int>(index.packets.size()); }

// From the entry point before one packet, to a little past another.
Window around(const Index& index, int first, int last) {
  return {entry_before(index, first).packet, std::min(last + kSpotPackets, count_packets(index))};
}

// Writers put parameter sets at the start, and end markers in the last sample. A raw stream wrapped
// in MP4 often claims that nothing is reordered, so that claim is checked in more places.
Windows spots(const Index& index, const Draft& draft, size_t limit) {
  bool claims_no_reordering = std::is_sorted(draft.pts.begin(), draft.pts.end());
  std::vector<Entry> entries = spread(index.entries, limit);
  if (!claims_no_reordering) entries.resize(1);
  Windows windows = {{count_packets(index) - 1, count_packets(index)}};
  for (const Entry& entry : entries) windows.push_back(around(index, entry.packet, entry.packet));
  return windows;
}

// These may hold no picture. One of each size is enough, since a still scene has thousands of
// pictures that are all as small.
Windows small_samples(const Index& index, size_t limit) {
  std::map<uint32_t, int> smallest;
  uint32_t too_large = UINT32_MAX;
  for (int packet = 0; packet < count_packets(index); ++packet) {
    if (index.packets[packet].size >= too_large) continue;
    smallest.emplace(index.packets[packet].size, packet);
    if (smallest.size() > limit) smallest.erase(std::prev(smallest.end()));
    if (smallest.size() == limit) too_large = smallest.rbegin()->first;
  }
  Windows windows;
  for (auto [size, packet] : smallest) windows.push_back({packet, packet + 1});
  return windows;
}

// Times crowd together around a join, or a sample that was squeezed in. The tightest come first: if
// those are sound, crowding is just the habit of a variable rate.
Windows crowded_times(const Index& index, const Draft& draft, size_t limit) {
  constexpr double kCrowdedShareOfStep = 0.6;
  const std::vector<int32_t>& display = draft.display;
  auto time = [&](size_t rank) { return static_cast<double>(draft.pts[display[rank]]); };
  double crowded = kCrowdedShareOfStep * (time(display.size() - 1) - time(0)) / display.size();
  std::vector<std::pair<double, int>> steps;
  for (size_t rank = 1; rank < display.size(); ++rank) {
    double step = time(rank) - time(rank - 1);
    if (step < crowded) steps.emplace_back(step, display[rank]);
  }
  Windows windows;
  while (windows.size() < limit && !steps.empty()) {
    int packet = std::min_element(steps.begin(), steps.end())->second;
    Window window = windows.emplace_back(around(index, packet - kSpotPackets, packet));
    auto is_covered = [&](const auto& step) {
      return step.second >= window.first && step.second <= packet + kSpotPackets / 2;
    };
    steps.erase(std::remove_if(steps.begin(), steps.end(), is_covered), steps.end());
  }
  return windows;
}

// An encoder makes most of its groups equally long. So a group with a few samples more than that
// may have gained them from the muxer. The rarest come first.
Windows long_groups(const Index& index, size_t limit) {
  constexpr int kMostExtraSamples = 3;
  constexpr double kLeastRarity = 4;
  struct Groups {
    int count = 0;
    Window example;
  };
  std::map<int, Groups> by_length;
  for (size_t i = 0; i < index.entries.size(); ++i) {
    int first = index.entries[i].packet;
    int end = i + 1 < index.entries.size() ? index.entries[i + 1].packet : count_packets(index);
    Groups& groups = by_length[end - first];
    groups = {.count = groups.count + 1, .example = {first, end}};
  }
  std::multimap<double, Window, std::greater<>> by_rarity;
  for (const auto& [length, groups] : by_length) {
    double usual = 0;
    auto shorter = by_length.lower_bound(length - kMostExtraSamples);
    for (; shorter->first < length; ++shorter)
      usual = std::max<double>(usual, shorter->second.count);
    if (usual >= kLeastRarity * groups.count)
      by_rarity.emplace(usual / groups.count, groups.example);
  }
  Windows windows;
  for (const auto& [rarity, window] : by_rarity) {
    if (windows.size() < limit) windows.push_back(window);
  }
  return windows;
}

// Nearly every encoder counts frames in steps of one or of two, so a group's first and last
// headers tell how many pictures it has.
Windows miscounts(const Index& index, const std::vector<CountedGroup>& groups, size_t limit) {
  Windows by_step[2];
  for (int step : {1, 2}) {
    for (const auto& [first, last] : groups) {
      int64_t samples = index.packets[last.packet].rank - index.packets[first.packet].rank;
      if (last.modulus > 0 && (last.order - first.order - step * samples) % last.modulus == 0) {
        continue;
      }
      by_step[step - 1].push_back(around(index, first.packet, std::max(first.packet, last.packet)));
    }
  }
  const Windows& fewer = by_step[by_step[1].size() < by_step[0].size()];
  // An encoder that counts in some other way makes most groups look wrong.
  bool is_habit = 2 * fewer.size() > groups.size();
  return spread(fewer, is_habit ? 2 : limit);
}

}  // namespace

std::vector<Window> find_suspects(const Index& index, const Draft& draft,
                                  const std::vector<CountedGroup>& groups,
                                  const SuspectLimits& limits) {
  Windows windows;
  for (const Windows& kind :
       {spots(index, draft, limits.spots), small_samples(index, limits.small_samples),
        crowded_times(index, draft, limits.crowded_times), long_groups(index, limits.long_groups),
        miscounts(index, groups, limits.miscounts)}) {
    windows.insert(windows.end(), kind.begin(), kind.end());
  }
  return windows;
}

const Entry& entry_before(const Index& index, int packet) {
  auto after = std::partition_point(index.entries.begin() + 1, index.entries.end(),
                                    [&](const Entry& entry) { return entry.packet <= packet; });
  return *std::prev(after);
}

}  // namespace lvb
