#include "index/mp4_boxes.h"

namespace lvb::mp4 {
namespace {

constexpr int64_t kLargestUsualMovie = 32 << 20;

// Leaves room to add two of them.
int64_t checked(uint64_t value) {
  require(value < uint64_t{1} << 62, "a 64-bit field is out of range");
  return static_cast<int64_t>(value);
}

}  // namespace

Box Box::whole(const Source& source) {
  return {.source = &source, .type = "", .start = 0, .body = 0, .end = source.size()};
}

std::optional<Box> Box::child_at(int64_t position) const {
  constexpr int64_t kToTheEnd = 0, kHasLargesize = 1;
  int64_t room = std::min(end, source->size()) - position;
  if (room < 8) return std::nullopt;
  std::string header = source->read(position, std::min<int64_t>(room, 16));
  int64_t size = big_endian(header, 0, 4), header_size = size == kHasLargesize ? 16 : 8;
  if (room < header_size) return std::nullopt;
  if (size == kHasLargesize) {
    size = checked(big_endian(header, 8, 8));
  } else if (size == kToTheEnd) {
    size = end - position;
  }
  require(size >= header_size, "a box is smaller than its header");
  return Box{.source = source,
             .type = header.substr(4, 4),
             .start = position,
             .body = position + header_size,
             .end = position + size};
}

std::optional<Box> Box::find(std::string_view child_type) const {
  std::optional<Box> box = child_at(body);
  while (box && box->type != child_type) box = child_at(box->end);
  return box;
}

Box Box::child(std::string_view child_type) const {
  std::optional<Box> box = find(child_type);
  require(box.has_value(), "a required box is missing");
  return *box;
}

bool Box::has_printable_type() const {
  return std::all_of(type.begin(), type.end(), [](char c) { return c >= ' ' && c <= '~'; });
}

Fields::Fields(const Box& box, int64_t at_most)
    : bytes_(box.source->read(box.body, std::min(box.end - box.body, at_most))),
      version_(byte_at(bytes_, 0)),
      flags_(static_cast<uint32_t>(big_endian(bytes_, 1, 3))) {}

int64_t Fields::u64() { return checked(take(8)); }

Prefetch prefetch_movie(const Source& source) {
  if (!source.is_remote() || source.read(0, 8).find("ftyp") != 4) return {};
  Box whole = Box::whole(source);
  try {
    for (std::optional<Box> box = whole.child_at(0); box; box = whole.child_at(box->end)) {
      if (box->type == "moov") {
        return source.prefetch({{box->start, std::min(box->end, box->start + Fields::kMaxBytes)}});
      }
      // So short a rest is the moov box, and reading its header first would cost a round trip.
      if (box->type == "mdat" &&
          whole.end - box->end < std::min(whole.end / 8, kLargestUsualMovie)) {
        return source.prefetch({{box->end, whole.end}});
      }
    }
  } catch (const Malformed&) {
    // Opening it will say what is wrong.
  }
  return {};
}

}  // namespace lvb::mp4
