// The parts of HEVC's headers (ITU-T H.265, 7.3) that planning needs, under the standard's names.
// Readers start after the NAL unit's header, and throw Malformed.
#pragma once

#include <map>
#include <vector>

#include "bitstream/bits.h"
#include "bitstream/parser.h"

namespace lvb::hevc {

// Table 7-1.
enum NalUnitType {
  kRadlN = 6,
  kRaslN = 8,
  kRaslR = 9,
  kBlaWLp = 16,
  kIdrWRadl = 19,
  kIdrNLp = 20,
  kCraNut = 21,
  kVpsNut = 32,
  kSpsNut = 33,
  kPpsNut = 34,
  kEosNut = 36,
  kEobNut = 37,
  kSuffixSeiNut = 40,
  kUnspec62 = 62,
};

struct NalHeader {
  explicit NalHeader(std::string_view unit)
      : nal_unit_type(byte_at(unit, 0) >> 1 & 63),
        nuh_layer_id(big_endian(unit, 0, 2) >> 3 & 63),
        temporal_id((byte_at(unit, 1) & 7) - 1) {}

  bool is_irap() const { return nal_unit_type >= kBlaWLp && nal_unit_type <= kCraNut; }
  bool is_idr() const { return nal_unit_type == kIdrWRadl || nal_unit_type == kIdrNLp; }
  bool is_rasl() const { return nal_unit_type == kRaslN || nal_unit_type == kRaslR; }
  bool is_leading() const { return nal_unit_type >= kRadlN && nal_unit_type <= kRaslR; }
  bool is_slice() const { return nal_unit_type <= kRaslR || is_irap(); }

  int nal_unit_type, nuh_layer_id, temporal_id;
};

struct ShortTermReference {
  int delta_poc;
  bool used_by_curr_pic;
};
// An st_ref_pic_set: earlier pictures first, and the nearest first on each side.
using ShortTermSet = std::vector<ShortTermReference>;

struct Sps {
  int sps_seq_parameter_set_id = 0;
  PictureFormat format;
  bool separate_colour_plane_flag = false;
  int chroma_array_type = 1;
  int conf_win_left_offset = 0;
  int log2_max_pic_order_cnt_lsb = 0;
  int pic_size_in_ctbs = 0;
  bool sample_adaptive_offset_enabled_flag = false;
  std::vector<ShortTermSet> st_ref_pic_sets;
  bool long_term_ref_pics_present_flag = false, sps_temporal_mvp_enabled_flag = false;
};

struct Pps {
  int pps_pic_parameter_set_id = 0, pps_seq_parameter_set_id = 0;
  bool dependent_slice_segments_enabled_flag = false, output_flag_present_flag = false;
  int num_extra_slice_header_bits = 0;
  int num_ref_idx_default_active[2] = {};  // For lists 0 and 1.
  bool lists_modification_present_flag = false;
};

struct ParameterSets {
  std::map<int, Sps> sequences;
  std::map<int, Pps> pictures;
};

struct Slice {
  const Sps* sps = nullptr;  // Null if its parameter sets have not arrived.
  bool first_slice_segment_in_pic_flag = false, pic_output_flag = true;
  int slice_pic_order_cnt_lsb = 0;
  ShortTermSet st_ref_pic_set;
  // The delta_poc of each picture in RefPicList0 and RefPicList1. It is left empty if the SPS
  // allows long-term references.
  std::vector<int> listed;
};

Sps read_sps(BitReader bits);
Pps read_pps(BitReader bits);
Slice read_slice(BitReader bits, NalHeader header, const ParameterSets& sets);

}  // namespace lvb::hevc
