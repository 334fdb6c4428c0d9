#include "bitstream/h264_syntax.h"

#include <algorithm>
#include <string>

namespace lvb::h264 {
namespace {

enum SliceType { kP, kB, kI, kSp, kSi };
enum ChromaFormatIdc { kMonochrome, k420, k422, k444 };

bool has_chroma_format_idc(int profile_idc) {
  constexpr int kProfiles[] = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 144, 244};
  return std::binary_search(std::begin(kProfiles), std::end(kProfiles), profile_idc);
}

void skip_scaling_lists(BitReader& bits, int count) {
  for (int list = 0; list < count; ++list) {
    if (!bits.flag()) continue;  // seq_scaling_list_present_flag
    int64_t next_scale = 8;
    for (int i = 0; i < (list < 6 ? 16 : 64) && next_scale != 0; ++i) {
      next_scale = (next_scale + bits.signed_golomb()) & 255;  // delta_scale
    }
  }
}

void read_pic_order_cnt_fields(BitReader& bits, Sps& sps) {
  sps.pic_order_cnt_type = bits.golomb_up_to(2);
  if (sps.pic_order_cnt_type == 0) sps.log2_max_pic_order_cnt_lsb = bits.golomb_up_to(12) + 4;
  if (sps.pic_order_cnt_type != 1) return;
  sps.delta_pic_order_always_zero_flag = bits.flag();
  sps.offset_for_non_ref_pic = bits.signed_golomb();
  sps.offset_for_top_to_bottom_field = bits.signed_golomb();
  int num_ref_frames_in_pic_order_cnt_cycle = bits.golomb_up_to(255);
  sps.offset_for_ref_frame.resize(num_ref_frames_in_pic_order_cnt_cycle);
  for (int64_t& offset : sps.offset_for_ref_frame) offset = bits.signed_golomb();
}

void read_frame_size(BitReader& bits, int chroma_format_idc, Sps& sps) {
  int pic_width_in_mbs = bits.golomb_up_to(4095) + 1;
  int pic_height_in_map_units = bits.golomb_up_to(4095) + 1;
  sps.frame_mbs_only_flag = bits.flag();
  if (!sps.frame_mbs_only_flag) bits.skip(1);  // mb_adaptive_frame_field_flag
  bits.skip(1);                                // direct_8x8_inference_flag
  int fields = sps.frame_mbs_only_flag ? 1 : 2;
  sps.format.width = 16 * pic_width_in_mbs;
  sps.format.height = 16 * pic_height_in_map_units * fields;
  if (!bits.flag()) return;  // frame_cropping_flag
  sps.frame_crop_left_offset = bits.golomb_up_to(65535);
  int frame_crop_right_offset = bits.golomb_up_to(65535);
  int frame_crop_top_offset = bits.golomb_up_to(65535);
  int frame_crop_bottom_offset = bits.golomb_up_to(65535);
  int crop_unit_x = chroma_format_idc == k420 || chroma_format_idc == k422 ? 2 : 1;
  int crop_unit_y = (chroma_format_idc == k420 ? 2 : 1) * fields;
  sps.format.width -= (sps.frame_crop_left_offset + frame_crop_right_offset) * crop_unit_x;
  sps.format.height -= (frame_crop_top_offset + frame_crop_bottom_offset) * crop_unit_y;
  sps.format.crop_top = frame_crop_top_offset * crop_unit_y;
}

// For one list.
void skip_ref_pic_list_modification(BitReader& bits) {
  constexpr int kEndOfList = 3;
  if (!bits.flag()) return;                     // ref_pic_list_modification_flag_lX
  while (bits.golomb_up_to(3) != kEndOfList) {  // modification_of_pic_nums_idc
    bits.golomb();                              // abs_diff_pic_num_minus1 or long_term_pic_num
  }
}

void skip_pred_weight_table(BitReader& bits, bool has_chroma, int references) {
  bits.golomb();                  // luma_log2_weight_denom
  if (has_chroma) bits.golomb();  // chroma_log2_weight_denom
  while (references-- > 0) {
    if (bits.flag()) {       // luma_weight_lX_flag
      bits.skip_golombs(2);  // luma_weight_lX, luma_offset_lX
    }
    if (has_chroma && bits.flag()) {  // chroma_weight_lX_flag
      bits.skip_golombs(4);           // chroma_weight_lX and chroma_offset_lX, for Cb and Cr
    }
  }
}

// Reads the dec_ref_pic_marking of a picture that is not IDR.
bool marking_has_mmco5(BitReader& bits) {
  if (!bits.flag()) return false;  // adaptive_ref_pic_marking_mode_flag
  bool has_mmco5 = false;
  while (int operation = bits.golomb_up_to(6)) {          // memory_management_control_operation
    if (operation == 1 || operation == 3) bits.golomb();  // difference_of_pic_nums_minus1
    if (operation == 2) bits.golomb();                    // long_term_pic_num
    if (operation == 3 || operation == 6) bits.golomb();  // long_term_frame_idx
    if (operation == 4) bits.golomb();                    // max_long_term_frame_idx_plus1
    has_mmco5 |= operation == 5;
  }
  return has_mmco5;
}

// Passes from redundant_pic_cnt to dec_ref_pic_marking.
void skip_prediction_fields(BitReader& bits, int slice_type, const Sps& sps, const Pps& pps) {
  if (slice_type == kB) bits.skip(1);  // direct_spatial_mv_pred_flag
  bool num_ref_idx_active_override_flag = bits.flag();
  int lists = slice_type == kB ? 2 : 1, references = 0;
  for (int list = 0; list < lists; ++list) {
    references += num_ref_idx_active_override_flag
                      ? bits.golomb_up_to(31) + 1  // num_ref_idx_lX_active_minus1
                      : pps.num_ref_idx_default_active[list];
  }
  for (int list = 0; list < lists; ++list) skip_ref_pic_list_modification(bits);
  if (slice_type == kB ? pps.weighted_bipred_idc == 1 : pps.weighted_pred_flag) {
    skip_pred_weight_table(bits, sps.chroma_array_type != 0, references);
  }
}

// A run of ff_byte, and then a last byte, all added up.
size_t read_sei_number(BitReader& bits) {
  size_t number = 0;
  for (;;) {
    uint32_t byte = bits.bits(8);
    number += byte;
    if (byte != 0xff) return number;
  }
}

}  // namespace

Sps read_sps(BitReader bits) {
  Sps sps;
  int profile_idc = bits.bits(8);
  bits.skip(8);  // constraint_set0_flag to constraint_set5_flag, reserved_zero_2bits
  bits.skip(8);  // level_idc
  sps.seq_parameter_set_id = bits.golomb_up_to(31);
  int chroma_format_idc = k420;
  if (has_chroma_format_idc(profile_idc)) {
    chroma_format_idc = bits.golomb_up_to(3);
    sps.separate_colour_plane_flag = chroma_format_idc == k444 && bits.flag();
    sps.format.bit_depth = bits.golomb_up_to(6) + 8;  // bit_depth_luma_minus8
    bits.golomb();                                    // bit_depth_chroma_minus8
    bits.skip(1);                                     // qpprime_y_zero_transform_bypass_flag
    if (bits.flag()) {                                // seq_scaling_matrix_present_flag
      skip_scaling_lists(bits, chroma_format_idc == k444 ? 12 : 8);
    }
  }
  sps.format.is_420 = chroma_format_idc == k420;
  sps.chroma_array_type = sps.separate_colour_plane_flag ? 0 : chroma_format_idc;
  sps.log2_max_frame_num = bits.golomb_up_to(12) + 4;
  read_pic_order_cnt_fields(bits, sps);
  bits.golomb();  // max_num_ref_frames
  sps.gaps_in_frame_num_value_allowed_flag = bits.flag();
  read_frame_size(bits, chroma_format_idc, sps);
  return sps;
}

Pps read_pps(BitReader bits) {
  Pps pps;
  pps.pic_parameter_set_id = bits.golomb_up_to(255);
  pps.seq_parameter_set_id = bits.golomb_up_to(31);
  bits.skip(1);  // entropy_coding_mode_flag
  pps.bottom_field_pic_order_in_frame_present_flag = bits.flag();
  uint32_t num_slice_groups_minus1 = bits.golomb();
  require(num_slice_groups_minus1 == 0, "FFmpeg does not decode slice groups");
  for (int& count : pps.num_ref_idx_default_active) count = bits.golomb_up_to(31) + 1;
  pps.weighted_pred_flag = bits.flag();
  pps.weighted_bipred_idc = bits.bits(2);
  bits.golomb();  // pic_init_qp_minus26
  bits.golomb();  // pic_init_qs_minus26
  bits.golomb();  // chroma_qp_index_offset
  bits.skip(1);   // deblocking_filter_control_present_flag
  bits.skip(1);   // constrained_intra_pred_flag
  pps.redundant_pic_cnt_present_flag = bits.flag();
  return pps;
}

Slice read_slice(BitReader bits, NalHeader header, const ParameterSets& sets) {
  Slice slice;
  slice.is_idr = header.nal_unit_type == kIdrSlice;
  slice.is_reference = header.nal_ref_idc != 0;
  slice.first_mb_in_slice = bits.golomb_up_to(1 << 24);
  int slice_type = bits.golomb_up_to(9) % 5;
  slice.is_intra = slice_type == kI || slice_type == kSi;
  slice.is_bipredictive = slice_type == kB;
  int pic_parameter_set_id = bits.golomb_up_to(255);
  auto found = sets.pictures.find(pic_parameter_set_id);
  if (found == sets.pictures.end()) return slice;
  const Pps& pps = found->second;
  if (!sets.sequences.count(pps.seq_parameter_set_id)) return slice;
  const Sps& sps = sets.sequences.at(pps.seq_parameter_set_id);
  slice.sps = &sps;

  if (sps.separate_colour_plane_flag) bits.skip(2);  // colour_plane_id
  slice.frame_num = bits.bits(sps.log2_max_frame_num);
  slice.field_pic_flag = !sps.frame_mbs_only_flag && bits.flag();
  slice.bottom_field_flag = slice.field_pic_flag && bits.flag();
  if (slice.is_idr) bits.golomb();  // idr_pic_id
  bool has_bottom = pps.bottom_field_pic_order_in_frame_present_flag && !slice.field_pic_flag;
  if (sps.pic_order_cnt_type == 0) {
    slice.pic_order_cnt_lsb = bits.bits(sps.log2_max_pic_order_cnt_lsb);
    if (has_bottom) slice.delta_pic_order_cnt_bottom = bits.signed_golomb();
  } else if (sps.pic_order_cnt_type == 1 && !sps.delta_pic_order_always_zero_flag) {
    slice.delta_pic_order_cnt[0] = bits.signed_golomb();
    if (has_bottom) slice.delta_pic_order_cnt[1] = bits.signed_golomb();
  }
  if (pps.redundant_pic_cnt_present_flag) slice.redundant_pic_cnt = bits.golomb();
  if (slice.is_idr || !slice.is_reference) return slice;

  if (!slice.is_intra) skip_prediction_fields(bits, slice_type, sps, pps);
  slice.has_mmco5 = marking_has_mmco5(bits);
  return slice;
}

Sei read_sei(BitReader bits) {
  constexpr size_t kUserDataUnregistered = 5, kRecoveryPoint = 6, kUuidBytes = 16;
  Sei sei;
  while (bits.bytes_left() > 2) {
    size_t payload_type = read_sei_number(bits);
    size_t payload_size = read_sei_number(bits);
    BitReader payload = bits;
    bits.skip(8 * payload_size);
    if (payload_type == kRecoveryPoint) {
      uint32_t recovery_frame_cnt = payload.golomb();
      bool exact_match_flag = payload.flag();
      sei.exact_recovery = recovery_frame_cnt == 0 && exact_match_flag;
    }
    if (payload_type == kUserDataUnregistered && payload_size >= kUuidBytes + 4) {
      payload.skip(8 * kUuidBytes);  // uuid_iso_iec_11578
      sei.names_x264 |= payload.bits(32) == big_endian("x264", 0, 4);
    }
  }
  return sei;
}

}  // namespace lvb::h264
