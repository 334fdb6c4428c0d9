// The parts of H.264's headers (ITU-T H.264, 7.3) that planning needs. Readers start after the
// unit's first byte, and throw Malformed.
#pragma once

#include <map>
#include <vector>

#include "bitstream/bits.h"
#include "bitstream/parser.h"

namespace lvb::h264 {

struct Sps {
  int id = 0;
  PictureFormat format;
  bool crops_left = false;
  bool has_chroma = true, separate_planes = false;
  int frame_num_bits = 0;
  int order_type = 0, order_bits = 0;
  bool order_deltas_are_zero = false;
  int64_t non_reference_offset = 0, bottom_field_offset = 0;
  std::vector<int64_t> reference_offsets;
  bool gaps_allowed = false, frames_only = true;
};

struct Pps {
  int id = 0, sps_id = 0;
  bool has_bottom_order = false, has_redundant_count = false;
  int default_references[2] = {};
  bool weighted_p = false, weighted_b = false;
};

struct ParameterSets {
  std::map<int, Sps> sequences;
  std::map<int, Pps> pictures;
};

struct Slice {
  const Sps* sps = nullptr;  // Null if its parameter sets have not arrived.
  bool idr = false, reference = false, intra = false;
  int first_macroblock = 0, frame_num = 0;
  bool field = false, bottom_field = false, redundant = false;
  int order_low = 0;
  int64_t order_deltas[2] = {};
  bool resets_memory = false;  // Memory management operation 5.
};

Sps read_sps(BitReader bits);
Pps read_pps(BitReader bits);
Slice read_slice(BitReader bits, uint8_t unit_header, const ParameterSets& sets);

struct Sei {
  bool exact_recovery = false;  // Decoding from here is exact at once.
  bool names_x264 = false;
};
Sei read_sei(BitReader bits);

}  // namespace lvb::h264
