#include "pixels/recipe.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"

namespace lvb {
namespace {

constexpr const char* kDtypeNames[] = {"uint8", "float16", "bfloat16", "float32"};

int pillow_version = 0;

// Keys' cubic with a = -0.5, or the triangle.
double kernel_at(Interpolation interpolation, double x) {
  x = std::abs(x);
  if (interpolation == Interpolation::bilinear) return std::max(1 - x, 0.0);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

// The kernel is stretched when shrinking, cut off at the edges, and scaled to sum to one. The
// order of these floating-point operations decides the last bit of a weight, so it is Pillow's.
Filter make_filter(int from, int to, Interpolation interpolation) {
  if (from == to) return {};
  double scale = static_cast<double>(from) / to, stretch = std::max(scale, 1.0);
  double radius = stretch * (interpolation == Interpolation::bicubic ? 2 : 1),
         squeeze = 1 / stretch;
  Filter filter;
  filter.stride = 2 + 2 * static_cast<int>(std::ceil(radius)) + 1;
  filter.records.resize(static_cast<size_t>(to) * filter.stride);
  std::vector<double> weights;
  for (int position = 0; position < to; ++position) {
    double centre = (position + 0.5) * scale, total = 0;
    int first = std::max(static_cast<int>(centre - radius + 0.5), 0);
    int end = std::min(static_cast<int>(centre + radius + 0.5), from);
    weights.clear();
    for (int i = first; i < end; ++i) {
      total += weights.emplace_back(kernel_at(interpolation, (i - centre + 0.5) * squeeze));
    }
    int32_t* record = &filter.records[static_cast<size_t>(position) * filter.stride];
    *record++ = first;
    *record++ = end - first;
    for (double weight : weights) {
      double scaled = weight / total * (1 << kWeightBits);
      *record++ = static_cast<int32_t>(scaled + std::copysign(0.5, scaled));
    }
  }
  return filter;
}

// Rounds to nearest, ties to even.
uint32_t float_bits(float value, Dtype dtype) {
  uint32_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  if (dtype == Dtype::float32) return bits;
  if (dtype == Dtype::bfloat16) return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  uint32_t sign = bits >> 16 & 0x8000;
  if (value == 0) return sign;
  int exponent = std::clamp(std::ilogb(value), -14, 16);
  double steps = std::min(std::nearbyint(std::ldexp(std::abs(value), 10 - exponent)), 2048.f);
  return sign | std::min(((exponent + 14) << 10) + static_cast<int>(steps), 0x7c00);
}

}  // namespace

void follow_pillow(int major_version) { pillow_version = major_version; }

Interpolation parse_interpolation(const std::string& name) {
  if (name == "bicubic") return Interpolation::bicubic;
  if (name == "bilinear") return Interpolation::bilinear;
  throw std::invalid_argument(
      message("interpolation is '", name, "'; it must be 'bicubic' or 'bilinear'"));
}

Dtype parse_float_dtype(const std::string& name) {
  auto found = std::find(std::begin(kDtypeNames) + 1, std::end(kDtypeNames), name);
  if (found != std::end(kDtypeNames)) return static_cast<Dtype>(found - std::begin(kDtypeNames));
  throw std::invalid_argument(
      message("dtype is '", name, "'; it must be 'float16', 'bfloat16' or 'float32'"));
}

const char* name_of(Dtype dtype) { return kDtypeNames[static_cast<int>(dtype)]; }

bool PixelFormat::operator==(const PixelFormat& other) const {
  return size == other.size && interpolation == other.interpolation && dtype == other.dtype &&
         mean == other.mean && deviation == other.deviation;
}

Recipe::Recipe(Size stored, Orientation orientation, const PixelFormat& format)
    : orientation(orientation),
      upright(orientation.transposed ? Size{stored.width, stored.height} : stored),
      size(format.size.value_or(upright)),
      dtype(format.dtype),
      across(make_filter(upright.width, size.width, format.interpolation)),
      down(make_filter(upright.height, size.height, format.interpolation)) {
  int rows_shed = upright.height - size.height, columns_shed = upright.width - size.width;
  down_first =
      pillow_version >= 13 && columns_shed != 0 && rows_shed > std::max(0, 2 * columns_shed);
  if (dtype == Dtype::uint8) return;
  for (int channel = 0; channel < 3; ++channel) {
    float mean = format.mean[channel], deviation = format.deviation[channel];
    if (!std::isfinite(mean) || !std::isnormal(deviation)) {
      throw std::invalid_argument(message("mean is ", mean, " and std is ", deviation,
                                          "; both must be finite, and std cannot be 0"));
    }
    for (int level = 0; level < 256; ++level) {
      levels.push_back(float_bits((level / 255.f - mean) / deviation, dtype));
    }
  }
}

}  // namespace lvb
