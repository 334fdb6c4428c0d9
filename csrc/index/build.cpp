#include <cstdlib>
#include <cstring>

#include "index/draft.h"

namespace lvb {
namespace {

// The matrix maps stored (x, y) to shown (m0 x + m3 y, m1 x + m4 y). Odd angles take the nearest
// quarter turn.
Orientation orientation_of(const av::CodecParameters& parameters) {
  for (int i = 0; i < parameters.nb_coded_side_data; ++i) {
    const av::SideData& side = parameters.coded_side_data[i];
    int32_t m[9];
    if (side.type != av::kSideDisplayMatrix || side.size < sizeof m) continue;
    std::memcpy(m, side.data, sizeof m);
    if (std::llabs(m[1]) > std::llabs(m[0])) {
      return {.transposed = true, .mirrored_x = m[1] < 0, .mirrored_y = m[3] < 0};
    }
    return {.mirrored_x = m[0] < 0, .mirrored_y = m[4] < 0};
  }
  return {};
}

// Where container and headers differ, FFmpeg has rules of its own, so we ask it.
bool headers_settle_size(const Index& index) {
  return index.format && index.format->width == index.parameters->width &&
         index.format->height == index.parameters->height;
}

// Lists the packets, by the quickest way that can be relied on.
Draft list_packets(Index& index, Demuxer& demuxer, const std::optional<mp4::Track>& track,
                   const StopFlag& stop) {
  if (track) {
    check_sample_count(demuxer.stream(), *track);
    try {
      Draft draft = read_table(index, demuxer.stream(), *track, stop);
      index.from_table = true;
      return draft;
    } catch (const Malformed& error) {
      index.why_scanned = error.reason;
    }
    check_empty_samples(index, demuxer);
  }
  return scan_packets(index, demuxer, stop);
}

void settle_size(Index& index, Draft& draft, const StopFlag& stop) {
  if (draft.starts_clean && !draft.irregular && headers_settle_size(index)) {
    index.stored_width = index.format->width;
    index.stored_height = index.format->height;
  } else {
    observe_decoder(index, draft, stop);
  }
  if (std::min(index.stored_width, index.stored_height) < 1 ||
      std::max(index.stored_width, index.stored_height) > kMaxSide) {
    throw VideoError(message("its frames are ", index.stored_width, "x", index.stored_height,
                             "; each side must be 1 to ", kMaxSide));
  }
}

void fill(Index& index, const StopFlag& stop) {
  const Source& source = *index.source;
  Prefetch movie = mp4::prefetch_movie(source);
  Demuxer demuxer(source, stop);
  describe_stream(index, demuxer);
  av::Stream& stream = demuxer.stream();
  std::optional<mp4::Track> track;
  if (demuxer.format() == "mov") track = mp4::read_track(source, stream.id, kMaxPackets, stop);
  Draft draft = list_packets(index, demuxer, track, stop);
  if (index.packets.empty()) throw VideoError("its video stream holds no frames");
  size_t listed = draft.display.size();
  // In an MP4, a damaged first keyframe costs its own group, and renumbers nothing.
  if (track && draft.starts_damaged && draft.first_true_entry > 0) draft.starts_clean = true;
  settle_size(index, draft, stop);
  if (track && draft.irregular && draft.is_partly_damaged && draft.display.size() < listed) {
    throw VideoError("it is too damaged for its frames to be numbered");
  }
  if (track) account_for_samples(index, draft, stream, *track);
  if ((track && track->is_cut_short) || is_cut_short(index, demuxer)) {
    index.damage = kIncompleteFile;
  }
  if (!index.from_table || draft.display.size() != listed) rank_packets(index, draft);
  lay_out_timeline(index, draft, demuxer);
}

}  // namespace

void describe_stream(Index& index, Demuxer& demuxer) {
  const av::Stream& stream = demuxer.choose_video_stream();
  demuxer.find_frame_rate();
  index.parameters = av::own(av::avcodec_parameters_alloc());
  if (av::avcodec_parameters_copy(index.parameters.get(), stream.codecpar) < 0) {
    throw std::bad_alloc();
  }
  const av::CodecDescriptor* codec = av::avcodec_descriptor_get(stream.codecpar->codec_id);
  if (!codec) throw VideoError("its video codec is unknown");
  index.codec = codec->name;
  index.intra_only = codec->props & av::kIntraOnly;
  index.traits = codec_traits(index.codec, index.intra_only);
  index.orientation = orientation_of(*stream.codecpar);
}

void note_entry(Index& index, Draft& draft, const Picture& picture, Parser& parser) {
  if (picture.entry == EntryKind::none) {
    if (picture.packet == 0) draft.starts_damaged = picture.damage;
    if (index.entries.empty()) index.entries.push_back({.packet = 0, .headers = parser.headers()});
    return;
  }
  if (draft.first_true_entry < 0) {
    draft.first_true_entry = picture.packet;
    draft.starts_clean = picture.packet == 0 && picture.entry == EntryKind::closed;
    index.format = parser.format();
  }
  index.entries.push_back({.packet = picture.packet,
                           .headers = picture.headers,
                           .is_closed = picture.entry == EntryKind::closed});
}

std::shared_ptr<const Index> build_index(std::shared_ptr<const Source> source,
                                         const StopFlag& stop) {
  auto index = std::make_shared<Index>();
  index->source = std::move(source);
  MemoryWatch memory;
  try {
    fill(*index, stop);
  } catch (const VideoError& error) {
    memory.check(index->source->name());
    throw VideoError(message(index->source->name(), ": ", error.what()));
  }
  return index;
}

}  // namespace lvb
