// The steps by which build_index fills an Index, and what they hand to each other.
#pragma once

#include "index/index.h"
#include "source/demuxer.h"

namespace lvb {

struct Draft {
  std::vector<int32_t> display;  // The packets that yield a picture, in display order.
  std::vector<bool> hidden;      // Per packet: an edit list cuts it out.
  std::vector<int64_t> pts;      // Per packet, or av::kNoTimestamp.
  std::vector<int64_t> dts;      // Likewise; left empty if `pts` is known to be sound.

  int64_t last_duration = 0;  // Of the last frame, if known.

  bool starts_clean = false;  // Packet 0 is a closed entry point.
  int first_true_entry = -1;
  bool irregular = false;  // Only decoding can tell which frames there are.
};

// Reads an MP4's sample table, and the first bytes of its keyframes. Gives nothing, and leaves
// the index for scan_packets to overwrite, where the table is unusual or at odds with the stream.
std::optional<Draft> read_table(Index& index, av::Stream& stream, const StopFlag& stop);

// Reads every packet's headers.
Draft scan_packets(Index& index, Demuxer& demuxer, const StopFlag& stop);

// Decodes as much as it takes to learn the frame size and which frames FFmpeg shows: one frame
// after a clean start, the first few after a ragged one, and all of an irregular stream.
void observe_decoder(Index& index, Draft& draft, const StopFlag& stop);

// Numbers the frames and gives them their times.
void lay_out_timeline(Index& index, const Draft& draft, const av::Stream& stream);

// Records an entry point, if the picture is one or is the first.
void note_entry(Index& index, Draft& draft, const Picture& picture, Parser& parser);

}  // namespace lvb
