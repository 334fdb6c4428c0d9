#include "bitstream/hevc_syntax.h"

#include <algorithm>

namespace lvb::hevc {
namespace {

enum SliceType { kB, kP, kI };
constexpr int kMostReferences = 16, kLargestDelta = 32767;

void skip_profile(BitReader& bits, int sub_layers) {
  bits.skip(96);
  int extra_bits = sub_layers > 0 ? 2 * (8 - sub_layers) : 0;
  for (int layer = 0; layer < sub_layers; ++layer) {
    extra_bits += bits.flag() ? 88 : 0;
    extra_bits += bits.flag() ? 8 : 0;
  }
  bits.skip(extra_bits);
}

void skip_scaling_lists(BitReader& bits) {
  for (int size = 0; size < 4; ++size) {
    for (int matrix = 0; matrix < (size == 3 ? 2 : 6); ++matrix) {
      bits.skip_golombs(!bits.flag() ? 1 : size == 0 ? 16 : size == 1 ? 64 : 65);
    }
  }
}

ShortTermSet read_predicted_set(BitReader& bits, ShortTermSet base) {
  int sign = bits.flag() ? -1 : 1, shift = sign * (bits.golomb_up_to(kLargestDelta) + 1);
  base.push_back({0, true});
  ShortTermSet set;
  for (const ShortTermReference& reference : base) {
    bool used = bits.flag();
    int delta = reference.delta + shift;
    if ((used || bits.flag()) && delta != 0) set.push_back({delta, used});
  }
  require(set.size() <= kMostReferences);
  std::sort(set.begin(), set.end(), [](const auto& a, const auto& b) {
    return std::pair(a.delta > 0, std::abs(a.delta)) < std::pair(b.delta > 0, std::abs(b.delta));
  });
  return set;
}

ShortTermSet read_short_term_set(BitReader& bits, const std::vector<ShortTermSet>& earlier,
                                 bool in_slice) {
  if (!earlier.empty() && bits.flag()) {
    int back = in_slice ? bits.golomb_up_to(static_cast<int>(earlier.size()) - 1) : 0;
    return read_predicted_set(bits, earlier[earlier.size() - 1 - back]);
  }
  int before = bits.golomb_up_to(kMostReferences), after = bits.golomb_up_to(kMostReferences);
  ShortTermSet set;
  for (auto [count, sign] : {std::pair(before, -1), std::pair(after, 1)}) {
    for (int i = 0, delta = 0; i < count; ++i) {
      delta += sign * (bits.golomb_up_to(kLargestDelta) + 1);
      set.push_back({delta, bits.flag()});
    }
  }
  return set;
}

// Section 8.3.4: list 0 cycles through earlier then later pictures, and list 1 the other way.
void read_lists(BitReader& bits, const Pps& pps, int lists, Slice& slice) {
  std::vector<int> candidates;
  for (const ShortTermReference& reference : slice.kept) {
    if (reference.used) candidates.push_back(reference.delta);
  }
  require(!candidates.empty());
  int lengths[2] = {pps.default_references[0], pps.default_references[1]};
  if (bits.flag()) {
    for (int list = 0; list < lists; ++list) lengths[list] = bits.golomb_up_to(14) + 1;
  }
  for (int list = 0; list < lists; ++list) {
    if (list == 1) {
      std::stable_partition(candidates.begin(), candidates.end(), [](int d) { return d > 0; });
    }
    bool modified = pps.may_modify_lists && candidates.size() > 1 && bits.flag();
    for (int i = 0; i < lengths[list]; ++i) {
      size_t choice = modified ? bits.bits(ceil_log2(candidates.size())) : i;
      slice.listed.push_back(candidates[choice % candidates.size()]);
    }
  }
}

}  // namespace

Sps read_sps(BitReader bits) {
  Sps sps;
  bits.skip(4);
  int sub_layers = bits.bits(3);
  bits.skip(1);
  skip_profile(bits, sub_layers);
  sps.id = bits.golomb_up_to(15);
  int chroma = bits.golomb_up_to(3);
  sps.separate_planes = chroma == 3 && bits.flag();
  sps.has_chroma = chroma != 0 && !sps.separate_planes;
  int width = bits.golomb_up_to(65535), height = bits.golomb_up_to(65535);
  sps.format = {width, height, 8, chroma == 1};
  if (bits.flag()) {
    int crop[4];
    for (int& edge : crop) edge = bits.golomb_up_to(65535);
    sps.format.width -= (crop[0] + crop[1]) * (chroma == 1 || chroma == 2 ? 2 : 1);
    sps.format.height -= (crop[2] + crop[3]) * (chroma == 1 ? 2 : 1);
    sps.crops_left = crop[0] > 0;
  }
  sps.format.bit_depth = bits.golomb_up_to(8) + 8;
  bits.golomb();
  sps.order_bits = bits.golomb_up_to(12) + 4;
  bits.skip_golombs(3 * (bits.flag() ? sub_layers + 1 : 1));
  int block_bits = bits.golomb_up_to(3) + 3;
  block_bits += bits.golomb_up_to(3);
  auto blocks = [&](int pixels) { return (pixels + (1 << block_bits) - 1) >> block_bits; };
  sps.address_bits = ceil_log2(blocks(width) * blocks(height));
  bits.skip_golombs(4);
  if (bits.flag() && bits.flag()) skip_scaling_lists(bits);
  bits.skip(1);
  sps.has_sample_offsets = bits.flag();
  if (bits.flag()) {  // PCM
    bits.skip(8);
    bits.skip_golombs(2);
    bits.skip(1);
  }
  for (int count = bits.golomb_up_to(64); count > 0; --count) {
    sps.short_term_sets.push_back(read_short_term_set(bits, sps.short_term_sets, false));
  }
  sps.has_long_term = bits.flag();
  if (!sps.has_long_term) sps.has_temporal_motion = bits.flag();
  return sps;
}

Pps read_pps(BitReader bits) {
  Pps pps;
  pps.id = bits.golomb_up_to(63);
  pps.sps_id = bits.golomb_up_to(15);
  pps.has_dependent_slices = bits.flag();
  pps.has_output_flag = bits.flag();
  pps.extra_header_bits = bits.bits(3);
  bits.skip(2);
  for (int& count : pps.default_references) count = bits.golomb_up_to(14) + 1;
  bits.golomb();
  bits.skip(2);
  if (bits.flag()) bits.golomb();
  bits.skip_golombs(2);
  bits.skip(4);
  bool tiles = bits.flag();
  bits.skip(1);
  if (tiles) {
    int boundaries = bits.golomb_up_to(1024);
    boundaries += bits.golomb_up_to(1024);
    if (!bits.flag()) bits.skip_golombs(boundaries);
    bits.skip(1);
  }
  bits.skip(1);
  if (bits.flag()) {  // Deblocking control
    bits.skip(1);
    if (!bits.flag()) bits.skip_golombs(2);
  }
  if (bits.flag()) skip_scaling_lists(bits);
  pps.may_modify_lists = bits.flag();
  return pps;
}

Slice read_slice(BitReader bits, int unit_type, const ParameterSets& sets) {
  Slice slice;
  slice.first = bits.flag();
  slice.discards_prior_pictures = unit_type >= kBla && bits.flag();
  auto found = sets.pictures.find(bits.golomb_up_to(63));
  if (found == sets.pictures.end() || !sets.sequences.count(found->second.sps_id)) return slice;
  const Pps& pps = found->second;
  const Sps& sps = *(slice.sps = &sets.sequences.at(pps.sps_id));
  if (!slice.first) {
    if (pps.has_dependent_slices && bits.flag()) return slice;
    bits.skip(sps.address_bits);
  }
  bits.skip(pps.extra_header_bits);
  int type = bits.golomb_up_to(2);
  if (pps.has_output_flag) slice.shown = bits.flag();
  if (sps.separate_planes) bits.skip(2);
  if (unit_type == kIdr || unit_type == kIdrWithoutLeading) return slice;

  slice.order_low = bits.bits(sps.order_bits);
  if (bits.flag()) {
    size_t choice = bits.bits(ceil_log2(sps.short_term_sets.size()));
    require(choice < sps.short_term_sets.size());
    slice.kept = sps.short_term_sets[choice];
  } else {
    slice.kept = read_short_term_set(bits, sps.short_term_sets, true);
  }
  if (type == kI || sps.has_long_term) return slice;
  if (sps.has_temporal_motion) bits.skip(1);
  if (sps.has_sample_offsets) bits.skip(sps.has_chroma ? 2 : 1);
  read_lists(bits, pps, type == kB ? 2 : 1, slice);
  return slice;
}

}  // namespace lvb::hevc
