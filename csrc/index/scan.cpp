#include <algorithm>
#include <utility>

#include "bitstream/bits.h"
#include "index/draft.h"
#include "index/matroska_blocks.h"
#include "index/packet_reader.h"

namespace lvb {
namespace {

constexpr int kInPieces = -1;

// The bytes between a packet's reported position and its payload, where that is one piece.
int usual_payload_offset(std::string_view format) {
  if (format == "mov" || format == "avi") return 0;
  if (format == "matroska") return 4;
  if (format == "ivf") return 12;
  if (format == "flv") return 16;
  return kInPieces;
}

bool lies_at(const Source& source, int64_t position, std::string_view bytes) {
  char stored[32];
  std::string_view tail = bytes.substr(bytes.size() - std::min(bytes.size(), sizeof stored));
  size_t count = source.read(position + (bytes.size() - tail.size()), stored, tail.size());
  return std::string_view(stored, count) == tail;
}

void keep_side_data(Index& index, const av::Packet& packet, Parser& parser) {
  for (int i = 0; i < packet.side_data_elems; ++i) {
    const av::SideData& side = packet.side_data[i];
    if (side.type != av::kSidePalette && side.type != av::kSideNewExtradata) continue;
    std::string_view bytes = bytes_of(side.data, side.size);
    if (side.type == av::kSideNewExtradata) parser.configure(bytes);
    index.side_data[static_cast<int>(index.packets.size())].push_back(
        {side.type, std::string(bytes)});
  }
}

// Timestamps can be missing, repeated, reset or in decode order. Headers are right unless data
// was lost. So timestamps give the order if the headers never contradict them.
class DisplayOrder {
 public:
  void add(Draft& draft, const Picture& picture) {
    draft.display.push_back(picture.packet);
    orders_.resize(picture.packet + 1);
    int64_t pts = draft.pts[picture.packet];
    // A picture with no readable header stays beside the one before it.
    orders_.back() = picture.damaged && previous_ ? orders_[previous_->packet] : picture.order;
    times_are_sound_ &= pts != av::kNoTimestamp;
    if (previous_) {
      int64_t previous_pts = draft.pts[previous_->packet];
      times_are_sound_ &=
          previous_pts != pts && !contradicts_order(*previous_, picture, previous_pts < pts);
    }
    // Damage can hide a reset from the test above, but not from the decode times.
    if (int64_t dts = draft.dts[picture.packet]; dts != av::kNoTimestamp) {
      times_are_sound_ &= dts >= std::exchange(last_dts_, dts);
    }
    previous_ = picture;
  }

  void sort(Draft& draft) const {
    const std::vector<int64_t>& keys = times_are_sound_ ? draft.pts : orders_;
    auto earlier = [&](int32_t a, int32_t b) { return keys[a] < keys[b]; };
    if (std::is_sorted(draft.display.begin(), draft.display.end(), earlier)) return;
    std::stable_sort(draft.display.begin(), draft.display.end(), earlier);
  }

 private:
  std::vector<int64_t> orders_;
  std::optional<Picture> previous_;
  int64_t last_dts_ = av::kNoTimestamp;
  bool times_are_sound_ = true;
};

// With no `payload_offset`, positions are known to be those of the payloads.
template <class Packets>
Draft scan(Index& index, Packets& packets, std::optional<int> payload_offset) {
  index.packets.clear();
  index.entries.clear();
  index.flagged_key.clear();
  index.format.reset();
  Draft draft;
  DisplayOrder order;
  std::unique_ptr<Parser> parser = index.make_parser();
  bool in_pieces = payload_offset == kInPieces;
  std::vector<Picture> pictures;
  bool any_readable = false;
  int64_t latest_pts = av::kNoTimestamp;
  while (const av::Packet* packet = packets.next()) {
    if (index.packets.size() == kMaxPackets) {
      throw VideoError(message("it has more than ", kMaxPackets, " frames"));
    }
    int number = static_cast<int>(index.packets.size());
    std::string_view bytes = bytes_of(packet->data, packet->size);
    if (payload_offset) {
      in_pieces = in_pieces || !lies_at(*index.source, packet->pos + *payload_offset, bytes);
      index.landmarks.push_back({packet->pts, fingerprint(bytes)});
    }
    keep_side_data(index, *packet, *parser);
    index.packets.push_back({packet->pos, static_cast<uint32_t>(packet->size), -1});
    draft.pts.push_back(packet->pts);
    draft.dts.push_back(packet->dts);
    draft.hidden.push_back(packet->flags & av::kPacketDiscard);
    index.flagged_key.push_back(packet->flags & av::kPacketKey);
    if (packet->pts >= latest_pts && !draft.hidden.back()) {
      latest_pts = packet->pts;
      draft.last_duration = packet->duration;
    }

    pictures.clear();
    parser->parse(number, bytes, pictures);
    note_entry(index, draft, pictures[0], *parser);
    any_readable |= !pictures[0].damaged;
    auto shown = std::find_if(pictures.begin(), pictures.end(),
                              [](const Picture& picture) { return picture.shown; });
    if (shown != pictures.end()) order.add(draft, *shown);
  }
  order.sort(draft);
  draft.irregular = parser->irregular() || !any_readable;
  if (!in_pieces) {
    index.payload_offset = payload_offset.value_or(0);
    index.landmarks = std::vector<Landmark>();
  }
  return draft;
}

}  // namespace

Draft scan_packets(Index& index, Demuxer& demuxer, const StopFlag& stop) {
  int payload_offset = usual_payload_offset(demuxer.format());
  if (demuxer.format() != "matroska") return scan(index, demuxer, payload_offset);
  try {
    const av::Packet* first = demuxer.next();
    require(first);
    MatroskaBlocks blocks(*index.source, *first, stop);
    return scan(index, blocks, std::nullopt);
  } catch (const Malformed&) {
    Demuxer from_the_start(*index.source, stop);
    from_the_start.choose_video_stream();
    return scan(index, from_the_start, payload_offset);
  }
}

}  // namespace lvb
