// What one GPU thread does. Being plain functions, these also run on the host, in tests.
#pragma once

#include "base/orientation.h"
#include "pixels/arithmetic.h"

namespace lvb {

// One pass over an image: read upright RGB, resample at most one axis, and store.
struct PaintPass {
  Image image;
  Orientation orientation;
  Taps taps;  // No records means no resampling.
  bool taps_go_down;
  int width, height;  // Of the result.
  uint8_t* result;
  int element_bytes;       // 1 for packed RGB; 2 or 4 for planes of `levels`.
  const uint32_t* levels;  // 3 x 256
};

struct DistancePass {
  const uint8_t* images;
  int count, bytes;
  uint16_t* distances;
};

LVB_HOST_DEVICE Rgb read_yuv8(const Image& image, int x, int y) {
  ptrdiff_t chroma = y / 2 * image.chroma_pitch + x / 2 * image.chroma_step;
  return to_rgb(to_working(image.luma[y * image.luma_pitch + x]), to_working(image.u[chroma]),
                to_working(image.v[chroma]), image.matrix);
}

LVB_HOST_DEVICE Rgb read_yuv16(const Image& image, int x, int y) {
  int column = x / 2 * image.chroma_step, other_y = other_chroma_row(y, image.height);
  int next_column =
      column + (image.matrix.chroma_lies_left && x + 2 < image.width ? image.chroma_step : 0);
  auto chroma = [&](const uint8_t* plane) {
    return smooth_chroma(deep_row(plane, image.chroma_pitch, y / 2),
                         deep_row(plane, image.chroma_pitch, other_y), column, next_column,
                         image.bits);
  };
  return to_rgb(to_working(deep_row(image.luma, image.luma_pitch, y)[x], image.bits),
                chroma(image.u), chroma(image.v), image.matrix);
}

LVB_HOST_DEVICE Rgb read_upright(const Image& image, Orientation orientation, int across,
                                 int down) {
  int x = orientation.transposed ? down : across, y = orientation.transposed ? across : down;
  if (orientation.mirrored_x) x = image.width - 1 - x;
  if (orientation.mirrored_y) y = image.height - 1 - y;
  if (image.layout == Layout::yuv8) return read_yuv8(image, x, y);
  if (image.layout == Layout::yuv16) return read_yuv16(image, x, y);
  const uint8_t* pixel = image.luma + y * image.luma_pitch + 3 * x;
  return {pixel[0], pixel[1], pixel[2]};
}

LVB_HOST_DEVICE Rgb resample(const PaintPass& pass, int x, int y) {
  if (!pass.taps.records) return read_upright(pass.image, pass.orientation, x, y);
  int position = pass.taps_go_down ? y : x, first = pass.taps.first(position);
  const int32_t* weights = pass.taps.weights(position);
  int32_t r = kBlendStart, g = kBlendStart, b = kBlendStart;
  for (int tap = 0, count = pass.taps.count(position); tap < count; ++tap) {
    Rgb pixel = read_upright(pass.image, pass.orientation, pass.taps_go_down ? x : first + tap,
                             pass.taps_go_down ? first + tap : y);
    r += pixel.r * weights[tap];
    g += pixel.g * weights[tap];
    b += pixel.b * weights[tap];
  }
  return {static_cast<uint8_t>(finish_blend(r)), static_cast<uint8_t>(finish_blend(g)),
          static_cast<uint8_t>(finish_blend(b))};
}

LVB_HOST_DEVICE void run_thread(const PaintPass& pass, int x, int y) {
  if (x >= pass.width || y >= pass.height) return;
  Rgb pixel = resample(pass, x, y);
  const uint8_t channels[3] = {pixel.r, pixel.g, pixel.b};
  size_t place = static_cast<size_t>(y) * pass.width + x;
  size_t plane_size = static_cast<size_t>(pass.height) * pass.width;
  for (int c = 0; c < 3; ++c) {
    if (pass.element_bytes == 1) {
      pass.result[3 * place + c] = channels[c];
      continue;
    }
    uint32_t level = pass.levels[256 * c + channels[c]];
    if (pass.element_bytes == 2) {
      reinterpret_cast<uint16_t*>(pass.result)[c * plane_size + place] =
          static_cast<uint16_t>(level);
    } else {
      reinterpret_cast<uint32_t*>(pass.result)[c * plane_size + place] = level;
    }
  }
}

LVB_HOST_DEVICE void run_thread(const DistancePass& pass, int x, int y) {
  if (x >= pass.count || y >= pass.count) return;
  pass.distances[y * pass.count + x] =
      distance(pass.images + x * pass.bytes, pass.images + y * pass.bytes, pass.bytes);
}

}  // namespace lvb
