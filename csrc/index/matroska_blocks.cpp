#include "index/matroska_blocks.h"

#include <algorithm>
#include <utility>

#include "bitstream/bits.h"
#include "index/index.h"
#include "source/demuxer.h"

namespace lvb {
namespace {

constexpr size_t kWindowBytes = 256 << 10, kLongestHeader = 12;

constexpr uint64_t kSegment = 0x18538067, kCluster = 0x1f43b675, kBlockGroup = 0xa0;
constexpr uint64_t kClusterTime = 0xe7, kSimpleBlock = 0xa3, kBlock = 0xa1;
// The file's header, the segment's other children, padding, checksums, and the lesser children
// of clusters and block groups.
constexpr uint64_t kPassedOver[] = {
    0x1a45dfa3, 0x114d9b74, 0x1549a966, 0x1654ae6b, 0x1c53bb6b, 0x1941a469, 0x1043a770, 0x1254c367,
    0xec,       0xbf,       0xa7,       0xab,       0x9b,       0xfb,       0x75a1,     0x75a2};

// A number's first byte gives its length by a marker bit, which is part of an id but not of a size.
uint64_t take_number(std::string_view& bytes, bool keep_marker = false) {
  uint8_t first = byte_at(bytes, 0);
  require(first != 0);
  int length = __builtin_clz(first) - 23;
  uint64_t number = big_endian(bytes, 0, length);
  bytes.remove_prefix(length);
  return keep_marker ? number : number ^ uint64_t{1} << 7 * length;
}

}  // namespace

MatroskaBlocks::MatroskaBlocks(const Source& source, const av::Packet& first, const StopFlag& stop)
    : source_(source), stop_(stop), first_payload_(bytes_of(first.data, first.size)) {
  require(first.side_data_elems == 0);
  std::string header = source.read(first.pos, kLongestHeader);
  std::string_view rest = header;
  track_ = take_number(rest);
  packet_.dts = av::kNoTimestamp;
}

const av::Packet* MatroskaBlocks::next() {
  while (position_ < source_.size()) {
    std::string_view header = bytes_at(position_, kLongestHeader), rest = header;
    uint64_t id = take_number(rest, true), size = take_number(rest);
    int64_t body = position_ += header.size() - rest.size();
    // Their children follow, so their own size, which live streams leave unknown, is not needed.
    require(id != kSegment || body < 1024);
    if (id == kSegment || id == kCluster || id == kBlockGroup) continue;
    require(size <= static_cast<uint64_t>(source_.size() - body));
    position_ += size;
    if (id == kSimpleBlock || id == kBlock) {
      if (read_block(body, size, id == kSimpleBlock)) return &packet_;
    } else if (id == kClusterTime) {
      require(size < 8);
      cluster_time_ = big_endian(bytes_at(body, size), 0, static_cast<int>(size));
    } else {
      require(std::count(std::begin(kPassedOver), std::end(kPassedOver), id));
    }
  }
  require(first_payload_.empty());
  return nullptr;
}

bool MatroskaBlocks::read_block(int64_t position, uint64_t size, bool simple) {
  constexpr uint8_t kKey = 0x80, kLacing = 0x06;
  require(size <= kMaxPacketBytes);
  std::string_view block = bytes_at(position, size);
  if (take_number(block) != track_) return false;
  uint8_t flags = byte_at(block, 2);
  require(!(flags & kLacing) && block.size() > 3);
  packet_.pts = cluster_time_ + static_cast<int16_t>(big_endian(block, 0, 2));
  block.remove_prefix(3);
  require(first_payload_.empty() || std::exchange(first_payload_, {}) == block);
  packet_.flags = !simple || flags & kKey ? av::kPacketKey : 0;
  packet_.pos = position + size - block.size();
  packet_.data = reinterpret_cast<uint8_t*>(const_cast<char*>(block.data()));
  packet_.size = static_cast<int>(block.size());
  return true;
}

std::string_view MatroskaBlocks::bytes_at(int64_t position, size_t count) {
  if (position + static_cast<int64_t>(count) > window_end_ && window_end_ < source_.size()) {
    stop_.check();
    window_.resize(std::max({window_.size(), kWindowBytes, count}));
    window_start_ = position;
    window_end_ = position + source_.read(position, window_.data(), window_.size());
  }
  return std::string_view(window_.data(), window_end_ - window_start_)
      .substr(position - window_start_, count);
}

}  // namespace lvb
