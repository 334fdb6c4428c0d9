// Each HEVC slice names its references outright, so a picture needs only those in its lists.
#include <algorithm>

#include "bitstream/codecs.h"
#include "bitstream/hevc_syntax.h"
#include "bitstream/nal.h"

namespace lvb {
namespace {

using namespace hevc;

constexpr int kFirstSpsKey = 16, kFirstPpsKey = 32;

// Dolby Vision uses the last two unspecified types.
bool is_known_beside_slices(int type) {
  return (type >= kVpsNut && type <= kSuffixSeiNut) || type >= kUnspec62;
}

class HevcParser : public Parser {
 public:
  HevcParser() { names_references_ = true; }

 private:
  // An HEVCDecoderConfigurationRecord (ISO/IEC 14496-15), or units behind start codes.
  void read_extradata(std::string_view record) override {
    framing_ = NalFraming("hevc", record);
    auto store = [&](std::string_view unit, bool = true) { read_parameter_set(unit); };
    if (!framing_.has_lengths()) {
      framing_.for_each(record, store);
      return;
    }
    size_t position = 22;
    int num_of_arrays = byte_at(record, position++);
    for (int i = 0; i < num_of_arrays; ++i) {
      position += 1;  // array_completeness, reserved, NAL_unit_type
      int num_nalus = static_cast<int>(big_endian(record, position, 2));
      position += 2;
      for_each_stored_unit(record, position, num_nalus, store);
    }
  }

  void read_packet(std::string_view bytes) override {
    Picture& picture = add_picture();
    OtherUnits others;
    bool started = false, holed = false;
    bool complete = framing_.for_each(bytes, [&](std::string_view unit, bool whole) {
      NalHeader header(unit);
      int type = header.nal_unit_type;
      if (header.nuh_layer_id > 0 || !header.is_slice()) {
        bool known = header.nuh_layer_id > 0 || is_known_beside_slices(type);
        (known ? others.known : others.unknown) = true;
        if (whole) picture.changes_headers |= read_parameter_set(unit);
        sequence_ended_ |= header.nuh_layer_id == 0 && (type == kEosNut || type == kEobNut);
        return;
      }
      holed |= has_hole(unit);
      Slice slice = read_slice(payload(unit), header, sets_);
      if (!slice.sps || (!started && !slice.first_slice_segment_in_pic_flag)) {
        others.unusable_slices = true;
        return;
      }
      irregular_ |= started && slice.first_slice_segment_in_pic_flag;  // Two frames in one packet.
      if (!started) start_picture(picture, slice, header);
      started = true;
      for (int delta_poc : slice.listed) {
        auto found = references_.find(pic_order_cnt_ + delta_poc);
        picture.needs.push_back(found == references_.end() ? kMissingPicture : found->second);
      }
    });
    if (!complete || holed) return mark_damaged(holed ? kHole : kCutShort);
    // A broadcast joined midway starts with slices that no decoder can use.
    require(!others.unusable_slices || references_.empty(),
            "its first slice or its parameter sets are missing");
    if (started) return;
    require(others.explain(bytes), "it holds no slice");
    mark_empty();
  }

  void start_picture(Picture& picture, const Slice& slice, NalHeader header) {
    const Sps& sps = *slice.sps;
    int type = header.nal_unit_type;
    bool restarts = header.is_irap() && (type != kCraNut || sequence_ended_ || !entered_);
    if (header.is_irap()) {
      picture.entry = header.is_idr() ? EntryKind::closed : EntryKind::open;
      format_ = sps.conf_win_left_offset > 0 ? std::nullopt : std::optional(sps.format);
      no_rasl_output_flag_ = restarts;
      entered_ = true;
      sequence_ended_ = false;
      last_fault_.reset();
    }
    if (last_fault_) picture.needs.push_back(*last_fault_);
    // Long-term references are rare, and not worth following: assume that all pictures matter.
    if (sps.long_term_ref_pics_present_flag && last_picture_ && !restarts) {
      picture.needs.push_back(*last_picture_);
    }
    last_picture_ = current_number();
    picture.shown = slice.pic_output_flag && !(header.is_rasl() && no_rasl_output_flag_);

    // Section 8.3.1.
    int lsb = slice.slice_pic_order_cnt_lsb, lsb_bits = sps.log2_max_pic_order_cnt_lsb;
    pic_order_cnt_ = restarts ? lsb : unwrap_count(lsb, lsb_bits, prev_tid0_pic_order_cnt_);
    bool is_sub_layer_reference = type < kRadlN && type % 2 == 1;
    picture.anchors_order = header.temporal_id == 0 && (header.is_irap() || is_sub_layer_reference);
    if (picture.anchors_order) prev_tid0_pic_order_cnt_ = pic_order_cnt_;
    set_order(picture, pic_order_cnt_, restarts);
    picture.order_modulus = 1 << lsb_bits;
    picture.order_reach = restarts ? 0 : picture.order_modulus / 2;
    claim_order(picture, header.is_leading());
    if (picture.repeats_order) mark_break(picture);

    // Section 8.3.2.
    if (header.is_irap()) entry_pic_order_cnt_ = pic_order_cnt_;
    std::map<int64_t, int> kept = {{pic_order_cnt_, current_number()}};
    for (const ShortTermReference& reference : slice.st_ref_pic_set) {
      int64_t count = pic_order_cnt_ + reference.delta_poc;
      auto found = references_.find(count);
      if (found != references_.end() && !restarts) {
        kept.insert(*found);
      } else if (reference.used_by_curr_pic && header.is_rasl()) {
        picture.needs.push_back(kMissingPicture);
      } else if (reference.used_by_curr_pic && !header.is_irap() && count > entry_pic_order_cnt_) {
        mark_break(picture);
      }
    }
    references_ = std::move(kept);
  }

  bool read_parameter_set(std::string_view unit) {
    try {
      NalHeader header(unit);
      if (header.nuh_layer_id > 0) return false;
      if (header.nal_unit_type == kVpsNut) {
        int vps_video_parameter_set_id = payload(unit).bits(4);
        return store_header(vps_video_parameter_set_id, framing_.frame(unit));
      }
      if (header.nal_unit_type == kSpsNut) return store_sps(read_sps(payload(unit)), unit);
      if (header.nal_unit_type != kPpsNut) return false;
      Pps pps = read_pps(payload(unit));
      sets_.pictures[pps.pps_pic_parameter_set_id] = pps;
      return store_header(kFirstPpsKey + pps.pps_pic_parameter_set_id, framing_.frame(unit));
    } catch (const Malformed&) {
      return false;  // FFmpeg, too, ignores a bad parameter set until a slice asks for it.
    }
  }

  bool store_sps(const Sps& sps, std::string_view unit) {
    int id = sps.sps_seq_parameter_set_id;
    if (!store_header(kFirstSpsKey + id, framing_.frame(unit))) return false;
    sets_.sequences[id] = sps;
    // A PPS is read in the light of its SPS, so it does not outlive it.
    for (auto pps = sets_.pictures.begin(); pps != sets_.pictures.end();) {
      bool stale = pps->second.pps_seq_parameter_set_id == id;
      if (stale) forget_header(kFirstPpsKey + pps->first);
      pps = stale ? sets_.pictures.erase(pps) : std::next(pps);
    }
    return true;
  }

  static BitReader payload(std::string_view unit) {
    return BitReader(unit.substr(2), BitReader::Escapes::nal);
  }

  NalFraming framing_;
  ParameterSets sets_;
  std::map<int64_t, int> references_;  // Picture numbers by order count.
  std::optional<int> last_picture_;
  int64_t pic_order_cnt_ = 0, prev_tid0_pic_order_cnt_ = 0, entry_pic_order_cnt_ = 0;
  bool entered_ = false, sequence_ended_ = false, no_rasl_output_flag_ = false;
};

}  // namespace

std::unique_ptr<Parser> new_hevc_parser() { return std::make_unique<HevcParser>(); }

}  // namespace lvb
