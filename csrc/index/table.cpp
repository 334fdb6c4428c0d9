// An MP4's frames, as its sample table lists them.
#include <algorithm>

#include "index/draft.h"

namespace lvb {
namespace {

constexpr size_t kLongestReordering = 256;

// FFmpeg's index has applied the edit list, and lacks only the composition offsets.
void list_indexed_samples(Index& index, Draft& draft, av::Stream& stream, const mp4::Track& track) {
  size_t count = count_entries(stream);
  require(count == track.sample_count + track.fragment_samples.size() && count <= kMaxPackets,
          "its edit list leaves samples out");
  index.packets.resize(count);
  draft.pts.resize(count);
  draft.hidden.resize(count);
  index.flagged_key.resize(count);
  for (size_t i = 0; i < count; ++i) {
    const av::IndexEntry& entry = entry_at(stream, i);
    require(entry.size > 0, "a sample is empty");
    require(std::abs(static_cast<double>(entry.timestamp)) < 1e18, "a time is out of range");
    index.packets[i] = {.position = entry.pos, .size = static_cast<uint32_t>(entry.size)};
    draft.pts[i] = entry.timestamp;
    if (entry.flags & av::kIndexDiscard) draft.hidden[i] = draft.hides_frames = true;
    if (entry.flags & av::kIndexKey) index.flagged_key[i] = true;
  }
  size_t next = 0;
  for (const mp4::OffsetRun& run : track.composition_offsets) {
    size_t end = std::min<size_t>(next + run.sample_count, track.sample_count);
    while (next < end) draft.pts[next++] += run.sample_offset;
  }
  require(next == track.sample_count || track.composition_offsets.empty(),
          "some samples have no composition offset");
  next = track.sample_count;
  for (const mp4::FragmentSample& sample : track.fragment_samples) {
    draft.pts[next++] += sample.composition_offset;
  }
}

// FFmpeg may not have read the fragments yet.
void list_fragment_samples(Index& index, Draft& draft, const mp4::Track& track) {
  for (const mp4::FragmentSample& sample : track.fragment_samples) {
    index.packets.push_back({.position = sample.position, .size = sample.size});
    draft.pts.push_back(sample.dts + sample.composition_offset);
    index.flagged_key.push_back(sample.is_sync);
  }
  draft.hidden.resize(index.packets.size());
}

// An insertion sort, since no frame is far from its place.
void sort_by_time(Draft& draft) {
  draft.display.resize(draft.pts.size());
  for (size_t packet = 0; packet < draft.pts.size(); ++packet) {
    size_t place = packet;
    for (; place > 0 && draft.pts[draft.display[place - 1]] >= draft.pts[packet]; --place) {
      require(draft.pts[draft.display[place - 1]] != draft.pts[packet], "two samples share a time");
      require(packet - place <= kLongestReordering, "a sample's time is far from its place");
      draft.display[place] = draft.display[place - 1];
    }
    draft.display[place] = static_cast<int32_t>(packet);
  }
}

}  // namespace

Draft read_table(Index& index, av::Stream& stream, const mp4::Track& track, const StopFlag& stop) {
  require(index.traits.frame_per_sample, "its codec may put no frame in a sample");
  require(!track.unusual, track.unusual);
  Draft draft;
  if (track.sample_count == 0) {
    list_fragment_samples(index, draft, track);
  } else {
    list_indexed_samples(index, draft, stream, track);
  }
  require(!index.packets.empty(), "its table is empty");
  sort_by_time(draft);
  rank_packets(index, draft);
  check_table(index, draft, stop);
  return draft;
}

}  // namespace lvb
