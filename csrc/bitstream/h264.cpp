// H.264 marks references by commands relative to the previous state, so dropping one changes the
// meaning of later headers. Each picture therefore needs the last reference picture before it.
#include <algorithm>
#include <numeric>

#include "bitstream/codecs.h"
#include "bitstream/h264_syntax.h"
#include "bitstream/nal.h"

namespace lvb {
namespace {

using namespace h264;

constexpr int kFirstPpsKey = 32, kEncoderNameKey = kFirstPpsKey + 256;

// PicOrderCnt, by section 8.2.1.
class OrderCounter {
 public:
  int64_t next(const Slice& slice) {
    const Sps& sps = *slice.sps;
    if (slice.is_idr) *this = {};
    if (slice.frame_num < prev_frame_num_) frame_num_offset_ += 1 << sps.log2_max_frame_num;
    prev_frame_num_ = slice.frame_num;
    int64_t abs_frame_num = frame_num_offset_ + slice.frame_num;

    int64_t top = 0, to_bottom = 0;
    if (sps.pic_order_cnt_type == 0) {
      top = unwrap_count(slice.pic_order_cnt_lsb, sps.log2_max_pic_order_cnt_lsb,
                         prev_pic_order_cnt_);
      to_bottom = slice.delta_pic_order_cnt_bottom;
      if (slice.is_reference) prev_pic_order_cnt_ = top;
    } else if (sps.pic_order_cnt_type == 1) {
      top = expected_pic_order_cnt(sps, abs_frame_num, slice.is_reference) +
            slice.delta_pic_order_cnt[0];
      to_bottom = sps.offset_for_top_to_bottom_field + slice.delta_pic_order_cnt[1];
    } else {
      top = 2 * abs_frame_num - (slice.is_reference ? 0 : 1);
    }
    int64_t count = slice.bottom_field_flag ? top + to_bottom : top;
    if (!slice.field_pic_flag) count = std::min(top, top + to_bottom);
    if (!slice.has_mmco5) return count;
    *this = {};
    prev_pic_order_cnt_ = slice.bottom_field_flag ? 0 : top - count;
    return 0;
  }

  // The count at which the header's own part of it wraps. Type 1 has no simple one.
  static int modulus(const Sps& sps) {
    if (sps.pic_order_cnt_type == 0) return 1 << sps.log2_max_pic_order_cnt_lsb;
    return sps.pic_order_cnt_type == 2 ? 2 << sps.log2_max_frame_num : 0;
  }

 private:
  static int64_t expected_pic_order_cnt(const Sps& sps, int64_t abs_frame_num, bool is_reference) {
    const auto& offsets = sps.offset_for_ref_frame;
    int64_t steps = offsets.empty() ? 0 : std::max<int64_t>(abs_frame_num - !is_reference, 0);
    int64_t count = is_reference ? 0 : sps.offset_for_non_ref_pic;
    if (steps == 0) return count;
    int64_t cycles = steps / offsets.size();
    int64_t per_cycle = std::accumulate(offsets.begin(), offsets.end(), int64_t{0});
    require(cycles <= INT32_MAX && std::abs(per_cycle) <= INT32_MAX,
            "the picture order count is out of range");
    return std::accumulate(offsets.begin(), offsets.begin() + steps % offsets.size(),
                           count + cycles * per_cycle);
  }

  int64_t prev_pic_order_cnt_ = 0, frame_num_offset_ = 0;
  int prev_frame_num_ = 0;
};

bool is_slice(int type) {
  return type == kNonIdrSlice || type == kSliceDataPartitionA || type == kIdrSlice;
}

// Whether a unit is plainly something other than a slice, and not one whose type was damaged.
bool is_surely_not_a_slice(std::string_view unit) {
  NalHeader header(unit);
  int type = header.nal_unit_type;
  if (type == kSei) return header.nal_ref_idc == 0;
  if (type >= kAccessUnitDelimiter && type <= kEndOfStream) {
    return unit.find_first_not_of('\0', 2) == unit.npos;
  }
  return (type >= kSps && type <= kSubsetSps) || type == kSliceExtension;
}

class H264Parser : public Parser {
  std::string_view setup_bytes() override {
    return std::string_view(*headers()).substr(0, headers()->size() - name_bytes_);
  }

  // An AVCDecoderConfigurationRecord (ISO/IEC 14496-15), or units behind start codes.
  void read_extradata(std::string_view record) override {
    framing_ = NalFraming("h264", record);
    auto store = [&](std::string_view unit, bool = true) { read_parameter_set(unit); };
    if (!framing_.has_lengths()) {
      framing_.for_each(record, store);
      return;
    }
    size_t position = 5;
    int num_of_sequence_parameter_sets = byte_at(record, position++) & 31;
    for_each_stored_unit(record, position, num_of_sequence_parameter_sets, store);
    int num_of_picture_parameter_sets = byte_at(record, position++);
    for_each_stored_unit(record, position, num_of_picture_parameter_sets, store);
  }

  void read_packet(std::string_view bytes) override {
    Picture& picture = add_picture();
    std::optional<Slice> first;
    OtherUnits others;
    bool holed = false, exact_recovery = false;
    bool complete = framing_.for_each(bytes, [&](std::string_view unit, bool whole) {
      NalHeader header(unit);
      if (!is_slice(header.nal_unit_type)) {
        (is_surely_not_a_slice(unit) ? others.known : others.unknown) = true;
        if (whole && header.nal_unit_type == kSei) exact_recovery |= read_sei_unit(unit);
        if (whole) picture.changes_headers |= read_parameter_set(unit);
        return;
      }
      holed |= has_hole(unit);
      Slice slice = read_slice(payload(unit), header, sets_);
      if (!slice.sps || slice.redundant_pic_cnt > 0) {
        others.unusable_slices = true;
      } else if (!first) {
        first = slice;
        start_picture(picture, slice, exact_recovery);
      } else if (slice.bottom_field_flag != first->bottom_field_flag) {
        open_field_.reset();
        note_picture(slice);
      } else if (slice.first_mb_in_slice == 0) {
        irregular_ = true;  // Two frames in one packet.
      } else if (!slice.is_intra) {
        picture.entry = EntryKind::none;
      }
    });
    if (!complete || holed) return mark_damaged(holed ? kHole : kCutShort);
    if (first) return;
    // A broadcast joined midway starts with slices that no decoder can use.
    require(!(others.unusable_slices && last_reference_), "its parameter sets are missing");
    require(others.explain(bytes), "it holds no slice");
    mark_empty();
  }

  void start_picture(Picture& picture, const Slice& slice, bool exact_recovery) {
    picture.second_field = slice.field_pic_flag && open_field_ &&
                           open_field_->frame_num == slice.frame_num &&
                           open_field_->bottom_field_flag != slice.bottom_field_flag;
    picture.shown = !picture.second_field;
    open_field_ = slice.field_pic_flag && picture.shown ? std::optional(slice) : std::nullopt;
    if (picture.second_field) picture.needs.push_back(current_number() - 1);

    if (slice.is_idr) {
      picture.entry = EntryKind::closed;
    } else {
      if (exact_recovery && slice.is_intra && slice.is_reference && picture.shown) {
        picture.entry = EntryKind::open;
      }
      if (last_reference_) picture.needs.push_back(*last_reference_);
      if (last_fault_) picture.needs.push_back(*last_fault_);
      if (last_reference_ && breaks_frame_numbers(slice, picture)) {
        picture.needs.push_back(kMissingPicture);
        picture.follows_splice = true;
      }
    }
    if (slice.is_reference) last_fault_.reset();
    if (picture.entry != EntryKind::none) {
      // FFmpeg may crop less on the left than the header says, to keep rows aligned.
      format_ =
          slice.sps->frame_crop_left_offset > 0 ? std::nullopt : std::optional(slice.sps->format);
    }
    set_order(picture, note_picture(slice), slice.is_idr || slice.has_mmco5);
    picture.order_modulus = OrderCounter::modulus(*slice.sps);
    claim_order(picture, true);
    // Only a B slice finds its references by their order.
    if (picture.repeats_order && slice.is_bipredictive) mark_break(picture);
  }

  // A gap means that a reference picture was lost. After a repeat, FFmpeg has two under one number,
  // and what it predicts from them depends on what else it has decoded.
  bool breaks_frame_numbers(const Slice& slice, const Picture& picture) const {
    int max_frame_num = 1 << slice.sps->log2_max_frame_num;
    int step = (slice.frame_num - prev_ref_frame_num_) & (max_frame_num - 1);
    if (step == 0) return slice.is_reference && !picture.second_field && frame_num_has_advanced_;
    return step > 1 && !slice.sps->gaps_in_frame_num_value_allowed_flag;
  }

  int64_t note_picture(const Slice& slice) {
    if (slice.is_reference) {
      bool restarts = slice.is_idr || slice.has_mmco5;
      bool advances = last_reference_ && slice.frame_num != prev_ref_frame_num_;
      frame_num_has_advanced_ = !restarts && (frame_num_has_advanced_ || advances);
      last_reference_ = current_number();
      prev_ref_frame_num_ = slice.has_mmco5 ? 0 : slice.frame_num;
    }
    return order_.next(slice);
  }

  bool read_parameter_set(std::string_view unit) {
    try {
      int type = NalHeader(unit).nal_unit_type;
      if (type == kSps) {
        Sps sps = read_sps(payload(unit));
        sets_.sequences[sps.seq_parameter_set_id] = sps;
        return store_header(sps.seq_parameter_set_id, framing_.frame(unit));
      }
      if (type == kPps) {
        Pps pps = read_pps(payload(unit));
        sets_.pictures[pps.pic_parameter_set_id] = pps;
        return store_header(kFirstPpsKey + pps.pic_parameter_set_id, framing_.frame(unit));
      }
    } catch (const Malformed&) {
      // FFmpeg, too, ignores a bad parameter set until a slice asks for it.
    }
    return false;
  }

  // Returns whether it announces an exact recovery point.
  bool read_sei_unit(std::string_view unit) {
    try {
      Sei sei = read_sei(payload(unit));
      // FFmpeg mimics the bugs of old x264 builds, whose number only the first packet gives.
      if (sei.names_x264 && !sei.exact_recovery) {
        std::string framed = framing_.frame(unit);
        name_bytes_ = framed.size();
        store_header(kEncoderNameKey, std::move(framed));
      }
      return sei.exact_recovery;
    } catch (const Malformed&) {
      return false;  // Cameras write all manner of SEI, and no pixel depends on it.
    }
  }

  static BitReader payload(std::string_view unit) {
    return BitReader(unit.substr(1), BitReader::Escapes::nal);
  }

  NalFraming framing_;
  ParameterSets sets_;
  OrderCounter order_;
  std::optional<int> last_reference_;
  int prev_ref_frame_num_ = 0;
  bool frame_num_has_advanced_ = false;  // Some encoders never count, and FFmpeg obliges.
  std::optional<Slice> open_field_;
  size_t name_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Parser> new_h264_parser() { return std::make_unique<H264Parser>(); }

}  // namespace lvb
