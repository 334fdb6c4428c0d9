#include "index/mp4_boxes.h"

#include <algorithm>
#include <string>
#include <utility>

#include "bitstream/bits.h"

namespace lvb::mp4 {
namespace {

constexpr int64_t kMaxTableBytes = 512 << 20;

struct Box {
  std::string type;
  int64_t start, body, end;
};

// Reads the fields of a box that starts with a version and flags.
class Fields {
 public:
  Fields(const Source& source, const Box& box, int64_t at_most = kMaxTableBytes)
      : bytes_(source.read(box.body, std::min(box.end - box.body, at_most))),
        version(byte_at(bytes_, 0)),
        flags(static_cast<uint32_t>(big_endian(bytes_, 1, 3))) {}

  uint32_t word() { return static_cast<uint32_t>(take(4)); }
  uint32_t word_if(uint32_t flag, uint32_t otherwise) { return flags & flag ? word() : otherwise; }
  int64_t offset() { return checked(take(8)); }
  // Times are 64 bits wide in version 1.
  uint64_t time() { return take(version == 1 ? 8 : 4); }

  static int64_t checked(uint64_t value) {
    require(value < uint64_t{1} << 62);
    return static_cast<int64_t>(value);
  }

 private:
  uint64_t take(int count) {
    position_ += count;
    return big_endian(bytes_, position_ - count, count);
  }

  std::string bytes_;
  size_t position_ = 4;

 public:
  const uint8_t version;
  const uint32_t flags;
};

class Reader {
 public:
  Reader(const Source& source, uint32_t track_id, size_t max_samples)
      : source_(source), track_id_(track_id), max_samples_(max_samples) {}

  Track read() {
    Box file = {"", 0, 0, source_.size()};
    Box movie = child(file, "moov");
    bool found = false, fragmented = false;
    for_each_child(movie, [&](const Box& box) {
      if (box.type == "trak" && id_of(box) == track_id_) {
        require(!found);
        found = true;
        read_sample_table(box);
      }
      if (box.type == "mvex") fragmented = true, read_fragment_defaults(box);
      return true;
    });
    require(found);
    if (fragmented) {
      require(track_.sample_count == 0);
      for_each_child(file, [&](const Box& box) {
        if (box.type == "moof" && box.end <= source_.size()) read_fragment(box);
        return true;
      });
    }
    return std::move(track_);
  }

 private:
  struct Defaults {
    uint32_t duration = 0, size = 0, flags = 0;
  };

  // Stops when `visit` returns false.
  template <class Visit>
  void for_each_child(const Box& parent, Visit visit) const {
    for (int64_t start = parent.body; start + 8 <= std::min(parent.end, source_.size());) {
      std::string header = source_.read(start, 16);
      int64_t size = big_endian(header, 0, 4), header_size = size == 1 ? 16 : 8;
      if (size == 1) size = Fields::checked(big_endian(header, 8, 8));
      if (size == 0) size = parent.end - start;
      require(size >= header_size);
      if (!visit(Box{header.substr(4, 4), start, start + header_size, start + size})) return;
      start += size;
    }
  }

  std::optional<Box> find(const Box& parent, std::string_view type) const {
    std::optional<Box> found;
    for_each_child(parent, [&](const Box& box) {
      if (box.type == type) found = box;
      return !found;
    });
    return found;
  }

  Box child(const Box& parent, std::string_view type) const {
    std::optional<Box> box = find(parent, type);
    require(box.has_value());
    return *box;
  }

  uint32_t id_of(const Box& track) const {
    Fields header(source_, child(track, "tkhd"));
    header.time(), header.time();
    return header.word();
  }

  void require_simple_edits(const Box& track) const {
    std::optional<Box> edits = find(track, "edts");
    if (!edits) return;
    Fields list(source_, child(*edits, "elst"));
    // Pauses may lead up to the one edit that shows something.
    for (uint32_t left = list.word(); left > 1; --left) {
      list.time();
      require(static_cast<int32_t>(list.time()) == -1);
      list.word();
    }
  }

  void read_sample_table(const Box& track) {
    require_simple_edits(track);
    Box table = child(child(child(track, "mdia"), "minf"), "stbl");
    require(Fields(source_, child(table, "stsd"), 8).word() == 1);
    Fields sizes(source_, child(table, "stsz"), 12);
    sizes.word();
    track_.sample_count = sizes.word();
    if (std::optional<Box> box = find(table, "ctts")) {
      Fields offsets(source_, *box);
      uint32_t runs = offsets.word();
      track_.offset_runs.reserve(std::min<int64_t>(runs, (source_.size() - box->body) / 8));
      while (runs-- > 0) {
        uint32_t count = offsets.word();
        track_.offset_runs.emplace_back(count, static_cast<int32_t>(offsets.word()));
      }
    }
  }

  void read_fragment_defaults(const Box& extends) {
    for_each_child(extends, [&](const Box& box) {
      if (box.type != "trex") return true;
      Fields fields(source_, box);
      if (fields.word() != track_id_) return true;
      fields.word();
      defaults_ = {fields.word(), fields.word(), fields.word()};
      return false;
    });
  }

  void read_fragment(const Box& fragment) {
    constexpr uint32_t kHasBase = 1, kBaseIsFragment = 0x20000;
    bool first = true;
    for_each_child(fragment, [&](const Box& part) {
      if (part.type != "traf") return true;
      Fields header(source_, child(part, "tfhd"));
      bool has_known_base =
          std::exchange(first, false) || header.flags & (kHasBase | kBaseIsFragment);
      if (header.word() != track_id_) return true;
      require(has_known_base);
      int64_t base = header.flags & kHasBase ? header.offset() : fragment.start, position = base;
      header.word_if(2, 0);
      Defaults defaults = {header.word_if(8, defaults_.duration),
                           header.word_if(0x10, defaults_.size),
                           header.word_if(0x20, defaults_.flags)};
      for_each_child(part, [&](const Box& box) {
        if (box.type == "tfdt") {
          next_dts_ = Fields::checked(Fields(source_, box).time());
          require(next_dts_ > last_dts_);  // FFmpeg hides the overlap of two fragments.
        }
        if (box.type == "trun") read_run(Fields(source_, box), defaults, base, position);
        return true;
      });
      return true;
    });
  }

  void read_run(Fields run, const Defaults& defaults, int64_t base, int64_t& position) {
    constexpr uint32_t kNotSync = 0x10000;
    uint32_t count = run.word();
    require(count <= max_samples_ - track_.fragment_samples.size());
    if (run.flags & 1) position = base + static_cast<int32_t>(run.word());
    uint32_t first_flags = run.word_if(4, defaults.flags);
    for (uint32_t i = 0; i < count; ++i) {
      uint32_t duration = run.word_if(0x100, defaults.duration);
      uint32_t size = run.word_if(0x200, defaults.size);
      uint32_t flags = run.word_if(0x400, i == 0 ? first_flags : defaults.flags);
      int64_t pts = next_dts_ + static_cast<int32_t>(run.word_if(0x800, 0));
      require(size > 0);
      track_.fragment_samples.push_back({position, pts, size, !(flags & kNotSync)});
      position += size;
      last_dts_ = std::exchange(next_dts_, next_dts_ + duration);
    }
  }

  const Source& source_;
  uint32_t track_id_;
  size_t max_samples_;
  Track track_;
  Defaults defaults_;
  int64_t next_dts_ = 0, last_dts_ = -1;
};

}  // namespace

std::optional<Track> read_track(const Source& source, uint32_t track_id, size_t max_samples) {
  try {
    return Reader(source, track_id, max_samples).read();
  } catch (const Malformed&) {
    return std::nullopt;
  }
}

}  // namespace lvb::mp4
