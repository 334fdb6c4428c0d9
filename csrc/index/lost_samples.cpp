// FFmpeg passes over damage in an MP4's table without a word, and so finds fewer samples than the
// file has. Here every sample that gets no frame number is accounted for. Where only damage can
// explain it, opening fails. Where a careless writer could, FFmpeg's numbering holds, and
// `Index::damage` tells.
#include <algorithm>

#include "index/draft.h"

namespace lvb {
namespace {

// Writers are often one out at the end.
constexpr size_t kUsualSlip = 1;
// An edit that overlooks the delay of reordering ends this many frames early.
constexpr size_t kUsualDelay = 2;

size_t count_hidden_at_end(av::Stream& stream) {
  size_t hidden = 0;
  for (size_t i = 0; i < count_entries(stream); ++i) {
    const av::IndexEntry& entry = entry_at(stream, i);
    hidden += entry.timestamp > 0 && entry.flags & av::kIndexDiscard;
  }
  return hidden;
}

[[noreturn]] void refuse_count(size_t found, size_t listed) {
  mp4::refuse_table(message("only ", found, " of its ", listed, " samples are found"));
}

// Whether a hidden frame comes before one that is shown.
bool renumbers(const Draft& draft) {
  auto is_shown = [&](int32_t packet) { return !draft.hidden[packet]; };
  return !std::is_partitioned(draft.display.begin(), draft.display.end(), is_shown);
}

// One edit hides frames at its two ends only.
void check_hidden_frames(const Draft& draft) {
  // Times that a muxer has squeezed can stray this far across an edit's end.
  constexpr ptrdiff_t kMargin = 16;
  if (!draft.hides_frames) return;
  auto is_hidden = [&](int32_t packet) { return draft.hidden[packet]; };
  auto first = std::find_if_not(draft.display.begin(), draft.display.end(), is_hidden);
  auto end = std::find_if_not(draft.display.rbegin(), draft.display.rend(), is_hidden).base();
  if (end - first > 2 * kMargin && std::any_of(first + kMargin, end - kMargin, is_hidden)) {
    mp4::refuse_table("the time of a frame in the middle lies outside the video");
  }
}

// Keeps the numbers of the samples that lie past the end of the file.
void keep_lost_samples(Index& index, Draft& draft, av::Stream& stream) {
  int64_t last_found = index.packets.back().position;
  auto is_lost = [&](size_t number) {
    const av::IndexEntry& entry = entry_at(stream, number);
    return entry.pos > index.source->size() - entry.size && entry.pos != last_found;
  };
  size_t count = count_entries(stream), first_lost = 0;
  while (first_lost < count && !is_lost(first_lost)) ++first_lost;
  for (size_t i = first_lost; i < count && index.packets.size() < kMaxPackets; ++i) {
    // FFmpeg stopped there, although more follows.
    if (!is_lost(i)) mp4::refuse_table("it places a sample past the end of the file");
    const av::IndexEntry& entry = entry_at(stream, i);
    if (entry.size == 0) continue;
    draft.display.push_back(static_cast<int32_t>(index.packets.size()));
    draft.hidden.push_back(entry.flags & av::kIndexDiscard);
    draft.pts.push_back(av::kNoTimestamp);
    draft.dts.push_back(av::kNoTimestamp);
    index.packets.push_back({.position = entry.pos, .size = static_cast<uint32_t>(entry.size)});
    index.flagged_key.push_back(false);
  }
  if (!index.landmarks.empty()) index.landmarks.resize(index.packets.size());
  if (!index.checksums.empty()) index.checksums.resize(index.packets.size());
}

}  // namespace

void check_sample_count(av::Stream& stream, const mp4::Track& track) {
  size_t count = count_entries(stream);
  if (track.shows_its_end && count + track.early_samples + kUsualSlip < track.sample_count) {
    refuse_count(count, track.sample_count);
  }
  if (track.times_overrun && count_hidden_at_end(stream) > kUsualSlip) {
    mp4::refuse_table("its samples' times run past the track's stated end");
  }
  if (track.miscounts_offsets && count_hidden_at_end(stream) > 0) {
    mp4::refuse_table("its composition offsets are not one for each sample");
  }
}

void check_empty_samples(const Index& index, const Demuxer& demuxer) {
  constexpr int64_t kUsualPadding = 16;
  av::Stream& stream = demuxer.stream();
  int64_t empty = 0;
  for (size_t i = 0; i + 1 < count_entries(stream); ++i) empty += entry_at(stream, i).size == 0;
  if (empty == 0 || mp4::media_bytes(*index.source) <= demuxer.indexed_bytes() + kUsualPadding) {
    return;
  }
  mp4::refuse_table(message("the sizes of ", empty, " samples are lost"));
}

void account_for_samples(Index& index, Draft& draft, av::Stream& stream, const mp4::Track& track) {
  if (!index.from_table) keep_lost_samples(index, draft, stream);
  bool is_fragmented = !track.fragment_samples.empty();
  if (track.has_one_edit && !is_fragmented) check_hidden_frames(draft);

  size_t listed = track.sample_count + track.fragment_samples.size(), found = index.packets.size();
  bool lists_all = track.shows_its_end || (track.has_one_edit && track.sample_count == 0);
  if (is_fragmented && lists_all && !track.is_cut_short && found + track.early_samples < listed) {
    refuse_count(found, listed);
  }
  size_t unshown =
      draft.hides_frames ? std::count(draft.hidden.begin(), draft.hidden.end(), true) : 0;
  if (track.has_edit_for_all_samples) unshown += listed - std::min(found, listed);
  if (track.fragments_overlap && unshown > 0) {
    index.damage = message("its fragments overlap in time, which hides ", unshown, " frames");
  } else if (track.has_edit_for_all_samples && unshown > 0 &&
             (unshown > kUsualDelay || renumbers(draft))) {
    index.damage =
        message("its edit list hides ", unshown, " frames that its stated length counts");
  } else if (track.is_malformed && is_fragmented) {
    index.damage = "its moov box is malformed, so frames before its fragments may be missing";
  }
}

}  // namespace lvb
