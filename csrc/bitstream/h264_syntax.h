// The parts of H.264's headers (ITU-T H.264, 7.3) that planning needs, under the standard's names.
// Readers start after the NAL unit's header, and throw Malformed.
#pragma once

#include <map>
#include <vector>

#include "bitstream/bits.h"
#include "bitstream/parser.h"

namespace lvb::h264 {

// Table 7-1.
enum NalUnitType {
  kNonIdrSlice = 1,
  kSliceDataPartitionA = 2,
  kIdrSlice = 5,
  kSei = 6,
  kSps = 7,
  kPps = 8,
  kAccessUnitDelimiter = 9,
  kEndOfStream = 11,
  kSubsetSps = 15,
  kSliceExtension = 20,
};

struct NalHeader {
  explicit NalHeader(std::string_view unit)
      : nal_ref_idc(byte_at(unit, 0) >> 5 & 3), nal_unit_type(byte_at(unit, 0) & 31) {}

  int nal_ref_idc, nal_unit_type;
};

struct Sps {
  int seq_parameter_set_id = 0;
  PictureFormat format;
  bool separate_colour_plane_flag = false;
  int chroma_array_type = 1;
  int log2_max_frame_num = 0;
  int pic_order_cnt_type = 0, log2_max_pic_order_cnt_lsb = 0;
  bool delta_pic_order_always_zero_flag = false;
  int64_t offset_for_non_ref_pic = 0, offset_for_top_to_bottom_field = 0;
  std::vector<int64_t> offset_for_ref_frame;
  bool gaps_in_frame_num_value_allowed_flag = false, frame_mbs_only_flag = true;
  int frame_crop_left_offset = 0;
};

struct Pps {
  int pic_parameter_set_id = 0, seq_parameter_set_id = 0;
  bool bottom_field_pic_order_in_frame_present_flag = false;
  int num_ref_idx_default_active[2] = {};  // For lists 0 and 1.
  bool weighted_pred_flag = false;
  int weighted_bipred_idc = 0;
  bool redundant_pic_cnt_present_flag = false;
};

struct ParameterSets {
  std::map<int, Sps> sequences;
  std::map<int, Pps> pictures;
};

struct Slice {
  const Sps* sps = nullptr;  // Null if its parameter sets have not arrived.
  bool is_idr = false, is_reference = false, is_intra = false, is_bipredictive = false;
  int first_mb_in_slice = 0, frame_num = 0;
  bool field_pic_flag = false, bottom_field_flag = false;
  int pic_order_cnt_lsb = 0;
  int64_t delta_pic_order_cnt_bottom = 0, delta_pic_order_cnt[2] = {};
  uint32_t redundant_pic_cnt = 0;
  bool has_mmco5 = false;  // That memory_management_control_operation unmarks all references.
};

Sps read_sps(BitReader bits);
Pps read_pps(BitReader bits);
Slice read_slice(BitReader bits, NalHeader header, const ParameterSets& sets);

struct Sei {
  bool exact_recovery = false;  // Decoding from here is exact at once.
  bool names_x264 = false;
};
Sei read_sei(BitReader bits);

}  // namespace lvb::h264
