// MPEG-1, MPEG-2 and MPEG-4 part 2. A P picture needs the last anchor (I or P), and a B picture
// the last two. B pictures are shown at once, and an anchor when the next one arrives.
#include <utility>

#include "bitstream/codecs.h"
#include "bitstream/nal.h"

namespace lvb {
namespace {

enum class PictureType { intra, predicted, bidirectional };

// Calls visit(code, unit) for each start code; `unit` includes the code's four bytes.
template <class Visit>
void for_each_unit(std::string_view bytes, Visit visit) {
  NalFraming().for_each(bytes, [&](std::string_view unit, bool) {
    size_t start = unit.data() - bytes.data();
    size_t next = after_start_code(bytes, start);
    size_t end = next == bytes.npos ? bytes.size() : next - 3;
    visit(byte_at(unit, 0), bytes.substr(start - 3, end - start + 3));
  });
}

class AnchoredParser : public Parser {
 protected:
  void place(Picture& picture, PictureType type, bool may_enter) {
    if (last_fault_) picture.needs.push_back(*last_fault_);
    if (type != PictureType::intra) picture.needs.push_back(last_anchor_);
    if (type == PictureType::bidirectional) {
      // A closed group's first B pictures look only forwards; FFmpeg hides those of an open one.
      if (earlier_anchor_ != kMissingPicture) picture.needs.push_back(earlier_anchor_);
      return set_order(picture, 2 * anchors_ - 1, false);
    }
    if (type == PictureType::intra && may_enter) picture.entry = EntryKind::open;
    last_fault_.reset();
    earlier_anchor_ = std::exchange(last_anchor_, current_number());
    set_order(picture, 2 * ++anchors_, false);
  }

 private:
  int last_anchor_ = kMissingPicture, earlier_anchor_ = kMissingPicture;
  int64_t anchors_ = 0;
};

// What follows a unit's start code.
BitReader payload(std::string_view unit) { return BitReader(unit.substr(4)); }

// ISO/IEC 13818-2, 6.2.
class Mpeg2Parser : public AnchoredParser {
  enum StartCode {
    kPictureStartCode = 0,
    kSequenceHeaderCode = 0xb3,
    kExtensionStartCode = 0xb5,
    kGroupStartCode = 0xb8,
  };

  void read_packet(std::string_view bytes) override {
    Picture& picture = add_picture();
    std::string sequence;
    bool starts_group = false, started = false;
    for_each_unit(bytes, [&](int code, std::string_view unit) {
      if (started) return;
      if (code == kSequenceHeaderCode || (code == kExtensionStartCode && !sequence.empty())) {
        sequence += unit;
      }
      starts_group |= code == kSequenceHeaderCode || code == kGroupStartCode;
      if (code != kPictureStartCode) return;
      BitReader bits = payload(unit);
      bits.skip(10);  // temporal_reference
      int picture_coding_type = bits.bits(3);
      require(picture_coding_type >= 1 && picture_coding_type <= 3,
              "its picture_coding_type is not I, P or B");
      started = true;
      place(picture, static_cast<PictureType>(picture_coding_type - 1), starts_group);
    });
    if (!sequence.empty()) picture.changes_headers = store_header(0, std::move(sequence));
    if (!started) mark_empty();
  }
};

// The times of MPEG-4's pictures (ISO/IEC 14496-2, 6.3.5). Readers start after the start code.
class VopClock {
 public:
  void read_video_object_layer(BitReader bits) {
    constexpr uint32_t kExtendedPar = 15, kGrayscale = 3, kVbvParameterBits = 79;
    bits.skip(1 + 8);  // random_accessible_vol, video_object_type_indication
    uint32_t video_object_layer_verid = 1;
    if (bits.flag()) {  // is_object_layer_identifier
      video_object_layer_verid = bits.bits(4);
      bits.skip(3);  // video_object_layer_priority
    }
    if (bits.bits(4) == kExtendedPar) bits.skip(8 + 8);  // aspect_ratio_info, par_width, par_height
    if (bits.flag()) {                                   // vol_control_parameters
      bits.skip(2 + 1);                                  // chroma_format, low_delay
      if (bits.flag()) bits.skip(kVbvParameterBits);     // vbv_parameters
    }
    if (bits.bits(2) == kGrayscale && video_object_layer_verid != 1) {  // video_object_layer_shape
      bits.skip(4);  // video_object_layer_shape_extension
    }
    bits.skip(1);  // marker_bit
    vop_time_increment_resolution_ = bits.bits(16);
  }

  void read_group_of_vop(BitReader bits) {
    int time_code_hours = bits.bits(5), time_code_minutes = bits.bits(6);
    bits.skip(1);  // marker_bit
    int time_code_seconds = bits.bits(6);
    second_ = (time_code_hours * 60 + time_code_minutes) * 60 + time_code_seconds;
  }

  // Reads on from vop_coding_type. False for a B picture that does not lie between its anchors.
  bool read_vop(BitReader& bits, PictureType type) {
    int64_t modulo_time_base = 0;
    while (bits.flag()) ++modulo_time_base;
    bits.skip(1);  // marker_bit
    int vop_time_increment = bits.bits(std::max(ceil_log2(vop_time_increment_resolution_), 1));
    if (type == PictureType::bidirectional) {
      int64_t time = time_of(earlier_second_ + modulo_time_base, vop_time_increment);
      return !earlier_anchor_ || (*earlier_anchor_ < time && time < *last_anchor_);
    }
    earlier_second_ = std::exchange(second_, second_ + modulo_time_base);
    earlier_anchor_ = std::exchange(last_anchor_, time_of(second_, vop_time_increment));
    return true;
  }

  void forget_anchors() { last_anchor_ = earlier_anchor_ = std::nullopt; }

 private:
  int64_t time_of(int64_t second, int increment) const {
    return second * vop_time_increment_resolution_ + increment;
  }

  uint32_t vop_time_increment_resolution_ = 0;
  int64_t second_ = 0, earlier_second_ = 0;
  std::optional<int64_t> last_anchor_, earlier_anchor_;
};

// ISO/IEC 14496-2, 6.2.
class Mpeg4Parser : public AnchoredParser {
  enum StartCode {
    kFirstVideoObjectLayerStartCode = 0x20,
    kLastVideoObjectLayerStartCode = 0x2f,
    kUserDataStartCode = 0xb2,
    kGroupOfVopStartCode = 0xb3,
    kVopStartCode = 0xb6,
  };

  static bool starts_layer(int code) {
    return code >= kFirstVideoObjectLayerStartCode && code <= kLastVideoObjectLayerStartCode;
  }

  void read_extradata(std::string_view headers) override {
    for_each_unit(headers, [&](int code, std::string_view unit) {
      if (starts_layer(code)) clock_.read_video_object_layer(payload(unit));
    });
  }

  void read_packet(std::string_view bytes) override {
    // A VOP this small may have a vop_coded of 0, for which FFmpeg shows nothing.
    constexpr size_t kLargestUncodedVop = 8;
    // I, P, B and S.
    constexpr PictureType kByVopCodingType[] = {PictureType::intra, PictureType::predicted,
                                                PictureType::bidirectional, PictureType::predicted};
    Picture& picture = add_picture();
    int vops = 0;
    // User data names the encoder, and FFmpeg picks its transform and workarounds by that.
    std::string user_data;
    for_each_unit(bytes, [&](int code, std::string_view unit) {
      if (starts_layer(code)) {
        picture.changes_headers |= store_header(0, std::string(unit));
        clock_.read_video_object_layer(payload(unit));
      }
      if (code == kGroupOfVopStartCode) clock_.read_group_of_vop(payload(unit));
      if (code == kUserDataStartCode) user_data += unit;
      if (code != kVopStartCode) return;
      irregular_ |= unit.size() <= kLargestUncodedVop;
      if (vops++ > 0) return;
      BitReader bits = payload(unit);
      PictureType type = kByVopCodingType[bits.bits(2)];
      if (last_fault_) clock_.forget_anchors();  // Damage has rules of its own.
      place(picture, type, true);
      // After a join, FFmpeg drops the B pictures whose times make no sense.
      irregular_ |= !clock_.read_vop(bits, type);
    });
    if (!user_data.empty()) picture.changes_headers |= store_header(1, std::move(user_data));
    require(vops > 0 || !starts_with_zeros(bytes), kHole);
    irregular_ |= vops != 1;  // DivX packs a B picture in with the anchor before it.
  }

  VopClock clock_;
};

}  // namespace

std::unique_ptr<Parser> new_mpeg2_parser() { return std::make_unique<Mpeg2Parser>(); }
std::unique_ptr<Parser> new_mpeg4_parser() { return std::make_unique<Mpeg4Parser>(); }

}  // namespace lvb
