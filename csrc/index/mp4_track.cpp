#include "index/mp4_track.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lvb::mp4 {
namespace {

// What mvhd and mdhd have in common.
struct Clock {
  double timescale, duration;
};

// Zeros, if the box is missing.
Clock read_clock(const std::optional<Box>& header) {
  if (!header) return {};
  Fields fields(*header);
  fields.signed_time();                          // creation_time
  fields.signed_time();                          // modification_time
  double timescale = std::max(fields.i32(), 0);  // FFmpeg takes it for a signed number.
  return {.timescale = timescale, .duration = static_cast<double>(fields.signed_time())};
}

struct TrackHeader {
  uint32_t track_id;
  double duration;  // In the movie's timescale.
};

TrackHeader read_tkhd(const Box& trak) {
  Fields fields(trak.child("tkhd"));
  fields.signed_time();  // creation_time
  fields.signed_time();  // modification_time
  uint32_t track_id = fields.u32();
  fields.skip(4);  // reserved
  return {.track_id = track_id, .duration = static_cast<double>(fields.signed_time())};
}

// The boxes are sound, and hold something that we leave to FFmpeg.
struct Unusual : Malformed {
  using Malformed::Malformed;
};

struct Edit {
  double start, segment_duration;  // In the movie's timescale.
  double media_time;
};

// Pauses may lead up to the one edit that shows something.
std::optional<Edit> read_only_edit(const Box& trak) {
  constexpr double kEmptyEdit = -1;
  std::optional<Box> edts = trak.find("edts");
  if (!edts) return std::nullopt;
  Fields elst(edts->child("elst"));
  std::optional<Edit> edit;
  for (uint32_t entry_count = elst.u32(); entry_count > 0; --entry_count) {
    if (edit && edit->media_time != kEmptyEdit) throw Unusual("it has several edits");
    double start = edit ? edit->start + edit->segment_duration : 0;
    edit = Edit{.start = start,
                .segment_duration = static_cast<double>(elst.time()),
                .media_time = static_cast<double>(elst.signed_time())};
    elst.skip(4);  // media_rate_integer, media_rate_fraction
  }
  return edit;
}

struct DecodingTimes {
  uint64_t sample_count = 0;
  double last_dts = 0, duration = 0;
  uint64_t early_samples = 0;  // Those decoded by the time at which the edit starts.
};

DecodingTimes read_stts(Fields stts, double edit_start) {
  DecodingTimes times;
  double last_delta = 0;
  for (uint32_t entry_count = stts.u32(); entry_count > 0; --entry_count) {
    uint32_t sample_count = stts.u32();
    // FFmpeg takes a huge sample_delta for a negative one, which is what writers mean by it.
    last_delta = stts.i32();
    if (times.last_dts <= edit_start) {
      double steps = last_delta > 0 ? (edit_start - times.last_dts) / last_delta + 1 : sample_count;
      times.early_samples = times.sample_count + std::min<double>(steps, sample_count);
    }
    times.sample_count += sample_count;
    times.last_dts += sample_count * last_delta;
  }
  times.duration = std::exchange(times.last_dts, times.last_dts - last_delta);
  return times;
}

std::vector<OffsetRun> read_ctts(Fields ctts) {
  uint32_t entry_count = ctts.u32();
  require(entry_count <= ctts.bytes_left() / 8, "the ctts box is cut short");
  std::vector<OffsetRun> runs(entry_count);
  for (OffsetRun& run : runs) run = {.sample_count = ctts.u32(), .sample_offset = ctts.i32()};
  return runs;
}

uint32_t read_sample_count(const Box& stsz, const DecodingTimes& times) {
  constexpr int kFixedBytes = 12;
  Fields fields(stsz, kFixedBytes);
  uint32_t sample_size = fields.u32();
  uint32_t sample_count = fields.u32();
  uint64_t room = sample_size == 0 ? (stsz.end - stsz.body - kFixedBytes) / 4 : 0;
  if (sample_count < room && room == times.sample_count) {
    refuse_table(message("it has ", room, " samples, and counts ", sample_count));
  }
  return sample_count;
}

// The sample_number, which counts from 1, of the first sync sample after the first sample.
uint64_t next_sync_sample(const Box& stbl) {
  std::optional<Box> stss = stbl.find("stss");
  if (!stss) return 2;  // Every sample is one.
  Fields fields(*stss, 16);
  uint32_t entry_count = fields.u32();
  if (entry_count == 0) return 2;
  if (uint32_t first = fields.u32(); first > 1) return first;
  return entry_count > 1 ? fields.u32() : UINT64_MAX;
}

// Where the edit and the media's header agree on the length, the edit is not meant to trim the end.
void check_edit(const Edit& edit, const Clock& movie, const Clock& media, const TrackHeader& header,
                const DecodingTimes& times, Track& track) {
  if (media.timescale == 0) refuse_table("its edit list has no timescale to go by");
  if (movie.timescale == 0) return;
  double movie_tick = media.timescale / movie.timescale;
  double length = edit.segment_duration * movie_tick, end = edit.media_time + length;
  auto spans_all_samples = [&](double duration) {
    return std::abs(duration * movie_tick - times.duration) <= movie_tick;
  };
  track.has_edit_for_all_samples =
      track.sample_count > 0 &&
      (spans_all_samples(edit.segment_duration) || spans_all_samples(header.duration - edit.start));
  bool reaches_end = end + movie_tick >= media.duration && length <= media.duration + movie_tick;
  if (!reaches_end || track.sample_count == 0 || length == 0) return;
  track.times_overrun = times.last_dts < 0 || times.last_dts >= std::max(length, media.duration);
  track.shows_its_end = true;
}

void read_sample_table(const Box& movie, const Box& trak, Track& track) {
  Box mdia = trak.child("mdia"), stbl = mdia.child("minf").child("stbl");
  std::optional<Edit> edit = read_only_edit(trak);
  track.has_one_edit = true;
  DecodingTimes times = read_stts(Fields(stbl.child("stts")), edit ? edit->media_time : -1);
  track.sample_count = read_sample_count(stbl.child("stsz"), times);
  track.last_dts = times.last_dts;
  bool offsets_match = true;
  if (std::optional<Box> ctts = stbl.find("ctts")) {
    track.composition_offsets = read_ctts(Fields(*ctts));
    uint64_t covered = 0;
    for (const OffsetRun& run : track.composition_offsets) covered += run.sample_count;
    offsets_match = covered == track.sample_count;
  }
  track.shows_its_end = !edit;
  if (edit) {
    check_edit(*edit, read_clock(movie.find("mvhd")), read_clock(mdia.find("mdhd")),
               read_tkhd(trak), times, track);
  }
  // FFmpeg leaves out only what precedes a sync sample.
  if (next_sync_sample(stbl) <= times.early_samples) track.early_samples = times.early_samples;
  track.miscounts_offsets = track.shows_its_end && !offsets_match;
  uint32_t entry_count = Fields(stbl.child("stsd"), 8).u32();
  if (entry_count != 1) throw Unusual("it has several sample descriptions");
}

Box find_track(const Box& movie, uint32_t track_id) {
  std::optional<Box> found;
  movie.for_each_child([&](const Box& box) {
    if (box.type != "trak" || read_tkhd(box).track_id != track_id) return;
    require(!found, "two tracks have the same track_ID");
    found = box;
  });
  require(found.has_value(), "its track is not in the moov box");
  return *found;
}

}  // namespace

Track read_track(const Source& source, uint32_t track_id, size_t max_samples,
                 const StopFlag& stop) {
  Track track;
  std::optional<Box> movie, extends;
  try {
    movie = Box::whole(source).child("moov");
    extends = movie->find("mvex");
    read_sample_table(*movie, find_track(*movie, track_id), track);
  } catch (const Malformed& error) {
    track.unusual = error.reason;
    track.is_malformed = !dynamic_cast<const Unusual*>(&error);
  }
  if (extends) read_fragments(*movie, *extends, track_id, max_samples, stop, track);
  return track;
}

int64_t media_bytes(const Source& source) {
  int64_t bytes = 0;
  try {
    Box::whole(source).for_each_child([&](const Box& box) {
      if (box.type == "mdat") bytes += box.end - box.body;
    });
  } catch (const Malformed&) {
    // Anything may follow the last box.
  }
  return bytes;
}

void refuse_table(std::string_view cause) {
  throw VideoError(
      message("its sample table is damaged, so its frames cannot be numbered: ", cause));
}

}  // namespace lvb::mp4
