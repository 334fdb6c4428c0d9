#include "index/saved_index.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "index/draft.h"

namespace lvb {
namespace {

void require_sound(bool is_sound) {
  if (!is_sound) throw VideoError("its saved index is damaged");
}

// A Writer and a Reader go through the same `transfer` functions, so each field is listed once.
struct Writer {
  static constexpr bool kReads = false;
  void copy(const void* value, size_t size) { bytes.append(static_cast<const char*>(value), size); }

  std::string bytes;
};

struct Reader {
  static constexpr bool kReads = true;
  void copy(void* value, size_t size) {
    require_sound(size <= bytes.size());
    bytes.copy(static_cast<char*>(value), size);
    bytes.remove_prefix(size);
  }

  std::string_view bytes;
};

template <class Stream, class... Values>
void transfer(Stream& stream, Values&... values);

// Each item takes at least `item_bytes`, so a false count cannot claim much memory.
template <class Stream>
size_t transfer_count(Stream& stream, size_t count, size_t item_bytes = 1) {
  transfer(stream, count);
  if constexpr (Stream::kReads) require_sound(count <= stream.bytes.size() / item_bytes);
  return count;
}

template <class Stream, class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
void transfer_one(Stream& stream, Number& number) {
  stream.copy(&number, sizeof number);
}

template <class Stream>
void transfer_one(Stream& stream, bool& flag) {
  uint8_t byte = flag;
  transfer(stream, byte);
  if constexpr (Stream::kReads) flag = byte != 0;
}

template <class Stream>
void transfer_one(Stream& stream, std::string& text) {
  size_t size = transfer_count(stream, text.size());
  if constexpr (Stream::kReads) text.resize(size);
  stream.copy(text.data(), size);
}

template <class Stream>
void transfer_one(Stream& stream, std::vector<bool>& flags) {
  std::string bytes(flags.begin(), flags.end());
  transfer(stream, bytes);
  if constexpr (Stream::kReads) flags.assign(bytes.begin(), bytes.end());
}

template <class Stream, class Item>
void transfer_one(Stream& stream, std::vector<Item>& items) {
  constexpr bool is_plain = std::is_arithmetic_v<Item> || std::is_same_v<Item, Packet>;
  static_assert(std::has_unique_object_representations_v<Packet>);
  size_t count = transfer_count(stream, items.size(), is_plain ? sizeof(Item) : 1);
  if constexpr (Stream::kReads) items.resize(count);
  if constexpr (is_plain) {
    stream.copy(items.data(), count * sizeof(Item));
  } else {
    for (Item& item : items) transfer(stream, item);
  }
}

template <class Stream, class Value>
void transfer_one(Stream& stream, std::optional<Value>& value) {
  bool is_present = value.has_value();
  transfer(stream, is_present);
  if (is_present) transfer(stream, value ? *value : value.emplace());
}

template <class Stream, class Key, class Value>
void transfer_one(Stream& stream, std::map<Key, Value>& map) {
  std::vector<std::pair<Key, Value>> pairs(map.begin(), map.end());
  transfer(stream, pairs);
  if constexpr (Stream::kReads) map.insert(pairs.begin(), pairs.end());
}

template <class Stream, class First, class Second>
void transfer_one(Stream& stream, std::pair<First, Second>& pair) {
  transfer(stream, pair.first, pair.second);
}

// From here on, structured bindings make a new field a compile error until it is listed.
template <class Stream>
void transfer_one(Stream& stream, Landmark& landmark) {
  auto& [pts, fingerprint] = landmark;
  transfer(stream, pts, fingerprint);
}

template <class Stream>
void transfer_one(Stream& stream, SideData& side) {
  auto& [type, bytes] = side;
  transfer(stream, type, bytes);
}

template <class Stream>
void transfer_one(Stream& stream, PictureFormat& format) {
  auto& [width, height, bit_depth, is_420, crop_top] = format;
  transfer(stream, width, height, bit_depth, is_420, crop_top);
}

template <class Stream>
void transfer_one(Stream& stream, std::vector<Entry>& entries) {
  size_t count = transfer_count(stream, entries.size());
  if constexpr (Stream::kReads) entries.resize(count);
  Headers previous;
  for (auto& [packet, headers, is_closed] : entries) {
    std::optional<std::string> changed;  // Most entries share the headers of the one before.
    if (headers && headers != previous) changed = *headers;
    transfer(stream, packet, changed, is_closed);
    if constexpr (Stream::kReads) {
      headers = changed ? std::make_shared<const std::string>(*changed) : previous;
    }
    previous = headers;
  }
}

// The fields that are left out come from the container's header.
// FFmpeg is never given saved parameters.
template <class Stream>
void transfer_one(Stream& stream, Index& index) {
  auto& [source, parameters, codec, traits, intra_only, stored_width, stored_height, orientation,
         format, fps, duration, stated_fps, packets, frames, seconds, entries, flagged_key,
         side_data, from_table, entries_are_claims, why_scanned, damage, payload_offset, landmarks,
         checksums] = index;
  transfer(stream, stored_width, stored_height, format, fps, duration, stated_fps, packets, frames,
           seconds, entries, flagged_key, side_data, from_table, entries_are_claims, why_scanned,
           damage, payload_offset, landmarks, checksums);
}

template <class Stream, class... Values>
void transfer(Stream& stream, Values&... values) {
  (transfer_one(stream, values), ...);
}

bool within(int64_t value, int64_t least, int64_t most) { return value >= least && value <= most; }

void check_description(const Index& index) {
  require_sound(within(index.stored_width, 1, kMaxSide) &&
                within(index.stored_height, 1, kMaxSide));
  if (const std::optional<PictureFormat>& format = index.format) {
    require_sound(within(format->width, 0, kMaxSide) && within(format->height, 0, kMaxSide) &&
                  within(format->crop_top, 0, kMaxSide) && within(format->bit_depth, 8, 16));
  }
  for (double value : {index.fps, index.stated_fps, index.duration}) {
    require_sound(std::isfinite(value) && value > 0);
  }
  for (char letter : index.damage + index.why_scanned.value_or(""))
    require_sound(within(letter, ' ', '~'));
}

void check_packets(const Index& index) {
  // Adding a packet's size and offset to a position below this cannot overflow.
  constexpr int64_t kLastPosition = int64_t{1} << 62;
  size_t count = index.packets.size();
  int64_t last = static_cast<int64_t>(count) - 1;
  require_sound(count <= kMaxPackets && index.flagged_key.size() == count &&
                index.payload_offset >= 0);
  for (size_t size : {index.landmarks.size(), index.checksums.size()}) {
    require_sound(size == 0 || size == count);
  }
  for (const Packet& packet : index.packets) {
    require_sound(within(packet.position, -1, kLastPosition) && within(packet.rank, -1, last));
  }
  for (const auto& [packet, sides] : index.side_data) {
    require_sound(within(packet, 0, last));
    for (const SideData& side : sides) {
      require_sound(side.type == av::kSidePalette || side.type == av::kSideNewExtradata);
    }
  }
  require_sound(!index.entries.empty() && index.entries[0].packet == 0);
  int previous = 0;
  for (const Entry& entry : index.entries) {
    require_sound(entry.headers && within(entry.packet, previous, last));
    previous = entry.packet;
  }
}

void check_frames(const Index& index) {
  require_sound(!index.frames.empty() && index.seconds.size() == index.frames.size());
  int32_t rank = -1;
  for (int32_t packet : index.frames) {
    require_sound(static_cast<size_t>(packet) < index.packets.size() &&
                  index.packets[packet].rank > rank);
    rank = index.packets[packet].rank;
  }
  double previous = 0;
  for (double time : index.seconds) {
    require_sound(time >= previous && time <= index.duration);
    previous = time;
  }
}

}  // namespace

std::string save_index(const Index& index) {
  Writer writer;
  transfer(writer, const_cast<Index&>(index));  // A Writer changes nothing.
  return std::move(writer.bytes);
}

std::shared_ptr<const Index> load_index(std::shared_ptr<const Source> source,
                                        std::string_view bytes, const StopFlag& stop) {
  auto index = std::make_shared<Index>();
  index->source = std::move(source);
  Reader reader{bytes};
  transfer(reader, *index);
  require_sound(reader.bytes.empty());
  check_description(*index);
  check_packets(*index);
  check_frames(*index);
  Prefetch movie = mp4::prefetch_movie(*index->source);
  Demuxer demuxer(*index->source, stop);
  describe_stream(*index, demuxer);
  return index;
}

}  // namespace lvb
