// The parts of HEVC's headers (ITU-T H.265, 7.3) that planning needs. Readers start after the
// unit's two header bytes, and throw Malformed.
#pragma once

#include <map>
#include <vector>

#include "bitstream/bits.h"
#include "bitstream/parser.h"

namespace lvb::hevc {

enum UnitType {
  kRadl = 6,
  kRasl = 8,
  kLastRasl = 9,
  kBla = 16,
  kIdr = 19,
  kIdrWithoutLeading = 20,
  kCra = 21,
  kVps = 32,
  kSps = 33,
  kPps = 34,
  kEndOfSequence = 36,
  kEndOfBitstream = 37,
};

// Relative to the current picture: earlier ones first, and the nearest first on each side.
struct ShortTermReference {
  int delta;
  bool used;
};
using ShortTermSet = std::vector<ShortTermReference>;

struct Sps {
  int id = 0;
  PictureFormat format;
  bool crops_left = false, has_chroma = true, separate_planes = false;
  int order_bits = 0, address_bits = 0;
  bool has_sample_offsets = false, has_long_term = false, has_temporal_motion = false;
  std::vector<ShortTermSet> short_term_sets;
};

struct Pps {
  int id = 0, sps_id = 0, extra_header_bits = 0;
  bool has_dependent_slices = false, has_output_flag = false, may_modify_lists = false;
  int default_references[2] = {};
};

struct ParameterSets {
  std::map<int, Sps> sequences;
  std::map<int, Pps> pictures;
};

struct Slice {
  const Sps* sps = nullptr;  // Null if its parameter sets have not arrived.
  bool first = false, discards_prior_pictures = false, shown = true;
  int order_low = 0;
  ShortTermSet kept;
  // The deltas of the pictures in its reference lists. Not filled if `sps->has_long_term`.
  std::vector<int> listed;
};

Sps read_sps(BitReader bits);
Pps read_pps(BitReader bits);
Slice read_slice(BitReader bits, int unit_type, const ParameterSets& sets);

}  // namespace lvb::hevc
