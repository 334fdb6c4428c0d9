// The steps by which build_index fills an Index, and what they hand to each other.
#pragma once

#include "index/index.h"
#include "index/mp4_track.h"
#include "source/demuxer.h"

namespace lvb {

constexpr const char* kIncompleteFile =
    "the file is cut short, as after an interrupted download or recording";

struct Draft {
  std::vector<int32_t> display;  // The packets that yield a picture, in display order.
  std::vector<bool> hidden;      // Per packet: an edit list cuts it out.
  std::vector<int64_t> pts;      // Per packet, or av::kNoTimestamp.
  std::vector<int64_t> dts;      // Likewise; left empty if `pts` is known to be sound.

  int64_t last_duration = 0;  // Of the last frame, if known.

  // No picture at the start is dropped: packet 0 is a closed entry point, or keeps its number.
  bool starts_clean = false;
  bool starts_damaged = false;  // The header of packet 0 cannot be read.
  bool hides_frames = false;
  bool is_partly_damaged = false;  // A scan could read some headers, and not others.
  int first_true_entry = -1;
  bool irregular = false;  // Only decoding can tell which frames there are.
};

// Chooses the video stream, and notes its codec, parameters and orientation.
void describe_stream(Index& index, Demuxer& demuxer);

// Throws VideoError if FFmpeg's index of an MP4 has lost samples to damage in its table.
void check_sample_count(av::Stream& stream, const mp4::Track& track);

// Some writers mark a dropped frame by an empty sample. Sizes that were zeroed instead leave their
// samples' bytes unclaimed, and then this throws VideoError.
void check_empty_samples(const Index& index, const Demuxer& demuxer);

// Numbers an MP4's frames by its sample table. Throws Malformed, and leaves the index for
// scan_packets to overwrite, where the table is unusual or at odds with the stream.
Draft read_table(Index& index, av::Stream& stream, const mp4::Track& track, const StopFlag& stop);

// The part of read_table that reads the stream. It finds the entry points, and looks into each
// place where the table may be wrong about which samples show a picture, or in what order.
void check_table(Index& index, Draft& draft, const StopFlag& stop);

// Reads every packet's headers.
Draft scan_packets(Index& index, Demuxer& demuxer, const StopFlag& stop);

// Decodes as much as it takes to learn the frame size and which frames FFmpeg shows: one frame
// after a clean start, the first few after a ragged one, and all of an irregular stream.
void observe_decoder(Index& index, Draft& draft, const StopFlag& stop);

// Numbers the samples that lie past the end of a scanned MP4. If others have no frame number, and
// no sound edit explains that, it sets `index.damage` or throws VideoError.
void account_for_samples(Index& index, Draft& draft, av::Stream& stream, const mp4::Track& track);

// Whether the container shows that the file's end is missing. The demuxer has been read to its end,
// unless the file is an MP4 or Matroska.
bool is_cut_short(const Index& index, const Demuxer& demuxer);

// Numbers the frames and gives them their times. The packets must have their ranks.
void lay_out_timeline(Index& index, const Draft& draft, const Demuxer& demuxer);

// Sets each packet's rank from `draft.display`.
void rank_packets(Index& index, const Draft& draft);

// Records an entry point, if the picture is one or is the first.
void note_entry(Index& index, Draft& draft, const Picture& picture, Parser& parser);

}  // namespace lvb
