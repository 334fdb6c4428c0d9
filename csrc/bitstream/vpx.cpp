// VP8 (RFC 6386, section 19) and VP9 (its Bitstream Specification, 6.2 and annex B). Frames inherit
// probabilities, motion vectors and segments from the frame before, whatever their references are.
// Only VP9's error-resilient frames cut that tie.
#include <utility>

#include "bitstream/bits.h"
#include "bitstream/codecs.h"
#include "bitstream/slots.h"

namespace lvb {
namespace {

class Vp8Parser : public Parser {
  void read_packet(std::string_view bytes) override {
    constexpr uint64_t kStartCode = 0x9d012a;
    Picture& picture = add_picture();
    // Its bits count from the lowest.
    uint8_t frame_tag = byte_at(bytes, 0);
    bool key_frame = (frame_tag & 1) == 0;
    bool show_frame = frame_tag >> 4 & 1;
    if (key_frame) {
      require(big_endian(bytes, 3, 3) == kStartCode, "its start_code is wrong");
      picture.entry = EntryKind::closed;
    } else {
      picture.needs = {current_number() - 1};
    }
    picture.shown = show_frame;
  }
};

// The frame_sizes in a closing superframe_index; none if the packet is a single frame.
std::vector<size_t> superframe_sizes(std::string_view bytes) {
  constexpr uint32_t kSuperframeMarker = 0b110;
  require(!bytes.empty(), kCutShort);
  BitReader header(bytes.substr(bytes.size() - 1));
  if (header.bits(3) != kSuperframeMarker) return {};
  size_t bytes_per_framesize = header.bits(2) + 1;
  size_t frames_in_superframe = header.bits(3) + 1;
  // The header stands at both ends of the index.
  size_t index_size = 2 + frames_in_superframe * bytes_per_framesize;
  if (index_size > bytes.size() || bytes[bytes.size() - index_size] != bytes.back()) return {};
  size_t position = bytes.size() - index_size + 1;
  std::vector<size_t> frame_sizes(frames_in_superframe);
  for (size_t& size : frame_sizes) {
    for (size_t i = 0; i < bytes_per_framesize; ++i) {
      size |= size_t{byte_at(bytes, position++)} << 8 * i;
    }
  }
  return frame_sizes;
}

void read_frame_sync_code(BitReader& bits) {
  require(bits.bits(24) == 0x498342, "its frame_sync_code is wrong");
}

PictureFormat read_color_config(BitReader& bits, int profile) {
  constexpr uint32_t kCsRgb = 7;
  PictureFormat format = {.is_420 = profile % 2 == 0};
  if (profile >= 2) format.bit_depth = bits.flag() ? 12 : 10;  // ten_or_twelve_bit
  uint32_t color_space = bits.bits(3);
  if (color_space != kCsRgb) {
    bits.skip(1);                      // color_range
    if (!format.is_420) bits.skip(2);  // subsampling_x, subsampling_y
  }
  if (!format.is_420) bits.skip(1);  // reserved_zero
  return format;
}

class Vp9Parser : public Parser {
  std::string_view setup_bytes() override { return key_header_; }

  void read_packet(std::string_view bytes) override {
    std::vector<size_t> sizes = superframe_sizes(bytes);
    if (sizes.empty()) sizes = {bytes.size()};
    size_t offset = 0, shown = 0;
    for (size_t size : sizes) {
      require(offset < bytes.size(), kCutShort);
      Picture& picture = add_picture(offset);
      read_uncompressed_header(picture, bytes.substr(offset, size));
      require(size <= picture.size, kCutShort);
      picture.size = static_cast<uint32_t>(size);
      offset += size;
      shown += picture.shown;
    }
    irregular_ |= shown > 1;
    // A superframe that has lost its index looks like a lone hidden frame.
    require(shown > 0 || !ends_with_zeros(bytes), kHole);
  }

  void read_uncompressed_header(Picture& picture, std::string_view bytes) {
    BitReader bits(bytes);
    require(bits.bits(2) == 2, "its frame_marker is wrong");
    int profile_low_bit = bits.flag();
    int profile_high_bit = bits.flag();
    int profile = 2 * profile_high_bit + profile_low_bit;
    if (profile == 3) bits.skip(1);  // reserved_zero
    if (last_fault_) picture.needs.push_back(*last_fault_);
    if (bits.flag()) {                         // show_existing_frame
      picture.repeats = slots_[bits.bits(3)];  // frame_to_show_map_idx
      picture.needs.push_back(*picture.repeats);
      picture.is_reference = false;
      return;
    }
    bool is_key_frame = !bits.flag();  // frame_type
    picture.shown = bits.flag();       // show_frame
    bool error_resilient_mode = bits.flag();
    int previous = std::exchange(last_coded_, current_number());
    if (is_key_frame) {
      read_frame_sync_code(bits);
      PictureFormat format = read_color_config(bits, profile);
      format.width = bits.bits(16) + 1;   // frame_width_minus_1
      format.height = bits.bits(16) + 1;  // frame_height_minus_1
      format_ = format;
      key_header_ = bytes.substr(0, 8);
      picture.entry = EntryKind::closed;
      picture.needs.clear();
      last_fault_.reset();
      return slots_.refresh(ReferenceSlots::kAll, current_number());
    }
    bool intra_only = !picture.shown && bits.flag();
    if (!error_resilient_mode) bits.skip(2);  // reset_frame_context
    if (!error_resilient_mode || intra_only) picture.needs.push_back(previous);
    if (intra_only) {
      read_frame_sync_code(bits);
      if (profile > 0) read_color_config(bits, profile);
    }
    uint32_t refresh_frame_flags = bits.bits(8);
    for (int reference = 0; reference < 3 && !intra_only; ++reference) {
      picture.needs.push_back(slots_[bits.bits(3)]);  // ref_frame_idx
      bits.skip(1);                                   // ref_frame_sign_bias
    }
    picture.is_reference = refresh_frame_flags != 0;
    slots_.refresh(refresh_frame_flags, current_number());
  }

  ReferenceSlots slots_;
  int last_coded_ = kMissingPicture;
  std::string key_header_;
};

}  // namespace

std::unique_ptr<Parser> new_vp8_parser() { return std::make_unique<Vp8Parser>(); }
std::unique_ptr<Parser> new_vp9_parser() { return std::make_unique<Vp9Parser>(); }

}  // namespace lvb
