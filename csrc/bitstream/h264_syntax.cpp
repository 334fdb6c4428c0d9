#include "bitstream/h264_syntax.h"

#include <algorithm>
#include <string>

namespace lvb::h264 {
namespace {

enum SliceType { kP, kB, kI, kSp, kSi };

bool has_extended_sps(int profile) {
  constexpr int kProfiles[] = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 144, 244};
  return std::binary_search(std::begin(kProfiles), std::end(kProfiles), profile);
}

void skip_scaling_lists(BitReader& bits, int count) {
  for (int list = 0; list < count; ++list) {
    if (!bits.flag()) continue;
    int64_t scale = 8;
    for (int i = 0; i < (list < 6 ? 16 : 64) && scale != 0; ++i) {
      scale = (scale + bits.signed_golomb()) & 255;
    }
  }
}

void read_order_fields(BitReader& bits, Sps& sps) {
  sps.order_type = bits.golomb_up_to(2);
  if (sps.order_type == 0) sps.order_bits = bits.golomb_up_to(12) + 4;
  if (sps.order_type != 1) return;
  sps.order_deltas_are_zero = bits.flag();
  sps.non_reference_offset = bits.signed_golomb();
  sps.bottom_field_offset = bits.signed_golomb();
  sps.reference_offsets.resize(bits.golomb_up_to(255));
  for (int64_t& offset : sps.reference_offsets) offset = bits.signed_golomb();
}

void skip_list_modification(BitReader& bits) {
  if (!bits.flag()) return;
  while (bits.golomb_up_to(3) != 3) bits.golomb();
}

void skip_weights(BitReader& bits, bool has_chroma, int references) {
  bits.skip_golombs(has_chroma ? 2 : 1);
  while (references-- > 0) {
    if (bits.flag()) bits.skip_golombs(2);
    if (has_chroma && bits.flag()) bits.skip_golombs(4);
  }
}

bool marking_resets_memory(BitReader& bits) {
  constexpr int kOperands[] = {0, 1, 1, 2, 1, 0, 1};
  bool resets = false;
  if (bits.flag()) {
    while (int operation = bits.golomb_up_to(6)) {
      bits.skip_golombs(kOperands[operation]);
      resets |= operation == 5;
    }
  }
  return resets;
}

size_t read_sei_number(BitReader& bits) {
  size_t number = 0;
  for (uint32_t byte = 255; byte == 255; number += byte) byte = bits.bits(8);
  return number;
}

}  // namespace

Sps read_sps(BitReader bits) {
  Sps sps;
  int profile = bits.bits(8), chroma = 1;
  bits.skip(16);
  sps.id = bits.golomb_up_to(31);
  if (has_extended_sps(profile)) {
    chroma = bits.golomb_up_to(3);
    sps.separate_planes = chroma == 3 && bits.flag();
    sps.format.bit_depth = bits.golomb_up_to(6) + 8;
    bits.golomb();
    bits.skip(1);
    if (bits.flag()) skip_scaling_lists(bits, chroma == 3 ? 12 : 8);
  }
  sps.format.is_420 = chroma == 1;
  sps.has_chroma = chroma != 0 && !sps.separate_planes;
  sps.frame_num_bits = bits.golomb_up_to(12) + 4;
  read_order_fields(bits, sps);
  bits.golomb();
  sps.gaps_allowed = bits.flag();
  sps.format.width = (bits.golomb_up_to(4095) + 1) * 16;
  sps.format.height = (bits.golomb_up_to(4095) + 1) * 16;
  sps.frames_only = bits.flag();
  int fields = sps.frames_only ? 1 : 2;
  sps.format.height *= fields;
  bits.skip(fields);
  if (bits.flag()) {
    int left = bits.golomb_up_to(65535), right = bits.golomb_up_to(65535);
    int top = bits.golomb_up_to(65535), bottom = bits.golomb_up_to(65535);
    sps.format.width -= (left + right) * (chroma == 1 || chroma == 2 ? 2 : 1);
    sps.format.height -= (top + bottom) * (chroma == 1 ? 2 : 1) * fields;
    sps.crops_left = left > 0;
  }
  return sps;
}

Pps read_pps(BitReader bits) {
  Pps pps;
  pps.id = bits.golomb_up_to(255);
  pps.sps_id = bits.golomb_up_to(31);
  bits.skip(1);
  pps.has_bottom_order = bits.flag();
  bits.golomb_up_to(0);  // FFmpeg does not decode slice groups.
  for (int& count : pps.default_references) count = bits.golomb_up_to(31) + 1;
  pps.weighted_p = bits.flag();
  pps.weighted_b = bits.bits(2) == 1;
  bits.skip_golombs(3);
  bits.skip(2);
  pps.has_redundant_count = bits.flag();
  return pps;
}

Slice read_slice(BitReader bits, uint8_t unit_header, const ParameterSets& sets) {
  Slice slice;
  slice.idr = (unit_header & 31) == 5;
  slice.reference = unit_header & 0x60;
  slice.first_macroblock = bits.golomb_up_to(1 << 24);
  int type = bits.golomb_up_to(9) % 5;
  slice.intra = type == kI || type == kSi;
  auto found = sets.pictures.find(bits.golomb_up_to(255));
  if (found == sets.pictures.end() || !sets.sequences.count(found->second.sps_id)) return slice;
  const Pps& pps = found->second;
  const Sps& sps = *(slice.sps = &sets.sequences.at(pps.sps_id));

  if (sps.separate_planes) bits.skip(2);
  slice.frame_num = bits.bits(sps.frame_num_bits);
  slice.field = !sps.frames_only && bits.flag();
  slice.bottom_field = slice.field && bits.flag();
  if (slice.idr) bits.golomb();
  if (sps.order_type == 0) slice.order_low = bits.bits(sps.order_bits);
  bool has_deltas = sps.order_type == 1 && !sps.order_deltas_are_zero;
  if (has_deltas) slice.order_deltas[0] = bits.signed_golomb();
  if ((sps.order_type == 0 || has_deltas) && pps.has_bottom_order && !slice.field) {
    slice.order_deltas[1] = bits.signed_golomb();
  }
  slice.redundant = pps.has_redundant_count && bits.golomb() > 0;
  if (slice.idr || !slice.reference) return slice;

  if (type == kB) bits.skip(1);
  int lists = slice.intra ? 0 : type == kB ? 2 : 1, references = 0;
  bool overridden = lists > 0 && bits.flag();
  for (int list = 0; list < lists; ++list) {
    references += overridden ? bits.golomb_up_to(31) + 1 : pps.default_references[list];
  }
  for (int list = 0; list < lists; ++list) skip_list_modification(bits);
  if (lists == 1 ? pps.weighted_p : lists == 2 && pps.weighted_b) {
    skip_weights(bits, sps.has_chroma, references);
  }
  slice.resets_memory = marking_resets_memory(bits);
  return slice;
}

Sei read_sei(BitReader bits) {
  constexpr size_t kUserData = 5, kRecoveryPoint = 6, kUuidBytes = 16;
  Sei sei;
  while (bits.bytes_left() > 2) {
    size_t type = read_sei_number(bits), size = read_sei_number(bits);
    BitReader payload = bits;
    bits.skip(8 * size);
    if (type == kRecoveryPoint) sei.exact_recovery = payload.golomb() == 0 && payload.flag();
    if (type == kUserData && size >= kUuidBytes + 4) {
      payload.skip(8 * kUuidBytes);
      sei.names_x264 |= payload.bits(32) == big_endian("x264", 0, 4);
    }
  }
  return sei;
}

}  // namespace lvb::h264
