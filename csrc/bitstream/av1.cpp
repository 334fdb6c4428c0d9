// All that an AV1 frame inherits (pixels, probabilities, motion, segments, grain) is loaded from
// the seven slots that it names (AV1 specification, 7.20 and 7.21), so it needs only those.
#include "bitstream/av1_syntax.h"
#include "bitstream/codecs.h"
#include "bitstream/slots.h"

namespace lvb {
namespace {

using namespace av1;

bool may_stand_alone(int obu_type) {
  return obu_type == kObuSequenceHeader || obu_type == kObuTemporalDelimiter ||
         obu_type == kObuMetadata || obu_type == kObuPadding;
}

class Av1Parser : public Parser {
  // OBUs, which in an AV1CodecConfigurationRecord follow four bytes that start with a marker bit.
  void read_extradata(std::string_view record) override {
    bool marker = BitReader(record).flag();
    for (size_t offset = marker ? 4 : 0; offset < record.size();) {
      Obu obu = read_obu(record, offset);
      if (obu.obu_type == kObuSequenceHeader) store_sequence(record, obu);
      offset = obu.end;
    }
  }

  void read_packet(std::string_view bytes) override {
    int frames = 0, shown = 0;
    bool all_stand_alone = !bytes.empty();
    for (size_t offset = 0; offset < bytes.size();) {
      Obu obu = read_obu(bytes, offset);
      all_stand_alone &= may_stand_alone(obu.obu_type);
      if (obu.obu_type == kObuSequenceHeader) store_sequence(bytes, obu);
      if (obu.obu_type == kObuFrameHeader || obu.obu_type == kObuFrame) {
        Picture& picture = add_picture(frames++ ? offset : 0);
        require(sequence_.has_value(), "its sequence header is missing");
        read_frame(picture, read_frame_header(BitReader(obu.payload), *sequence_));
        shown += picture.shown;
      }
      if (obu.end > bytes.size()) return mark_damaged(kCutShort);
      offset = obu.end;
    }
    irregular_ |= shown > 1;
    if (frames > 0) return;
    require(all_stand_alone, "it holds no frame");
    mark_empty();
  }

  void store_sequence(std::string_view bytes, const Obu& obu) {
    require(obu.end <= bytes.size(), kCutShort);
    sequence_ = read_sequence_header(BitReader(obu.payload));
    store_header(0, std::string(bytes.substr(obu.offset, obu.end - obu.offset)));
  }

  void read_frame(Picture& picture, const FrameHeader& frame) {
    if (last_fault_) picture.needs.push_back(*last_fault_);
    if (frame.show_existing_frame) return show_existing(picture, frame.frame_to_show_map_idx);
    picture.shown = frame.show_frame;
    if (frame.is_shown_key_frame()) {
      picture.entry = EntryKind::closed;
      picture.needs.clear();
      last_fault_.reset();
      format_.reset();
      if (frame.read_in_full && !frame.frame_size_override_flag) format_ = sequence_->format;
    } else if (!frame.read_in_full) {
      slots_.need_all(picture);
    } else if (frame.refers_by_order_hint) {
      slots_.need_all(picture);  // The hints hold only if all slots are current.
      if (!frame.is_intra() && picture.needs.empty()) picture.needs = {kMissingPicture};
    }
    for (int slot : frame.ref_frame_idx) picture.needs.push_back(slots_[slot]);
    refresh(picture, frame.refresh_frame_flags, frame.frame_type == kKeyFrame);
  }

  // Showing a key frame resets the decoder, and loads the frame into every slot.
  void show_existing(Picture& picture, int slot) {
    picture.repeats = slots_[slot];
    picture.needs.push_back(slots_[slot]);
    refresh(picture, key_slots_ >> slot & 1 ? kAllFrames : 0, true);
  }

  void refresh(Picture& picture, uint32_t refresh_frame_flags, bool is_key) {
    picture.is_reference = refresh_frame_flags != 0;
    slots_.refresh(refresh_frame_flags, current_number());
    key_slots_ = is_key ? key_slots_ | refresh_frame_flags : key_slots_ & ~refresh_frame_flags;
  }

  std::optional<SequenceHeader> sequence_;
  ReferenceSlots slots_;
  uint32_t key_slots_ = 0;
};

}  // namespace

std::unique_ptr<Parser> new_av1_parser() { return std::make_unique<Av1Parser>(); }

}  // namespace lvb
