#include "pixels/rows.h"

#include <cstring>

// The loader's resolvers run before a sanitizer has started, so those builds have one version.
#if !defined(__x86_64__) || defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define LVB_VECTORISED
#elif __GNUC__ >= 12
#define LVB_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define LVB_VECTORISED __attribute__((target_clones("avx2", "default")))
#endif

namespace lvb {
namespace {

template <class Sample>
LVB_HOST_DEVICE void convert_samples(const Sample* __restrict luma, const Sample* __restrict u,
                                     const Sample* __restrict v, int pairs, int bits,
                                     ColourMatrix matrix, uint16_t* __restrict rgb) {
  // Two pixels are three 16-bit words, which keeps the whole loop in 16-bit lanes.
  for (ptrdiff_t x = 0; x < pairs; ++x) {
    int16_t blue = to_working(u[x], bits), red = to_working(v[x], bits);
    Rgb left = to_rgb(to_working(luma[2 * x], bits), blue, red, matrix);
    Rgb right = to_rgb(to_working(luma[2 * x + 1], bits), blue, red, matrix);
    rgb[3 * x] = left.r | left.g << 8;
    rgb[3 * x + 1] = left.b | right.r << 8;
    rgb[3 * x + 2] = right.g | right.b << 8;
  }
}

template <class Sample>
LVB_HOST_DEVICE void convert_planes(const Image& image, int y, uint8_t* rgb) {
  auto row = [](const uint8_t* plane, ptrdiff_t offset) {
    return reinterpret_cast<const Sample*>(plane + offset);
  };
  ptrdiff_t chroma = y / 2 * image.chroma_pitch;
  convert_samples(row(image.luma, y * image.luma_pitch), row(image.u, chroma), row(image.v, chroma),
                  image.width / 2, image.bits, image.matrix, reinterpret_cast<uint16_t*>(rgb));
}

template <class Element>
LVB_HOST_DEVICE void look_up_levels(const uint8_t* __restrict rgb, int width,
                                    const uint32_t* __restrict levels, Element* __restrict red,
                                    size_t plane_size) {
  for (int channel = 0; channel < 3; ++channel, red += plane_size, levels += 256) {
    for (ptrdiff_t x = 0; x < width; ++x)
      red[x] = static_cast<Element>(levels[rgb[3 * x + channel]]);
  }
}

}  // namespace

LVB_VECTORISED void convert_row(const Image& image, int y, uint8_t* rgb) {
  if (image.layout == Layout::yuv8) return convert_planes<uint8_t>(image, y, rgb);
  if (image.layout == Layout::yuv16) return convert_planes<uint16_t>(image, y, rgb);
  std::memcpy(rgb, image.luma + y * image.luma_pitch, 3 * image.width);
}

LVB_VECTORISED void transpose(const uint8_t* from, ptrdiff_t from_pitch, int rows, int columns,
                              uint8_t* to, ptrdiff_t to_pitch) {
  using Line = uint8_t __attribute__((vector_size(kTileSide)));
#ifdef __clang__
#define LVB_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define LVB_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, Line{__VA_ARGS__})
#endif
  for (int row = 0; row < rows; row += kTileSide) {
    for (int column = 0; column < columns; column += kTileSide) {
      Line tile[2][kTileSide];
#pragma GCC unroll 16
      for (int i = 0; i < kTileSide; ++i) {
        std::memcpy(&tile[0][i], from + (row + i) * from_pitch + column, kTileSide);
      }
      // Interleaving the two halves four times over transposes a tile of 16 by 16.
#pragma GCC unroll 32
      for (int step = 0; step < 32; ++step) {
        int side = step / 8 % 2, i = step % 8;
        Line a = tile[side][i], b = tile[side][i + 8];
        Line* pair = &tile[!side][2 * i];
        pair[0] = LVB_SHUFFLE(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        pair[1] = LVB_SHUFFLE(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
      }
#pragma GCC unroll 16
      for (int i = 0; i < kTileSide; ++i) {
        std::memcpy(to + (column + i) * to_pitch + row, &tile[0][i], kTileSide);
      }
    }
  }
#undef LVB_SHUFFLE
}

LVB_VECTORISED void blend_lines(const uint8_t* lines, ptrdiff_t pitch, int bytes, Taps taps,
                                int position, uint8_t* __restrict blended) {
  // Taking the four bytes of each word apart with shifts needs no shuffles.
  constexpr int kWords = kBlockBytes / 4;
  const int32_t* weights = taps.weights(position);
  int count = taps.count(position);
  lines += taps.first(position) * pitch;
  for (int block = 0; block < bytes; block += kBlockBytes) {
    int32_t sums[4][kWords];
    for (auto& lane : sums) {
      for (int32_t& sum : lane) sum = kBlendStart;
    }
    for (int tap = 0; tap < count; ++tap) {
      const uint8_t* line = lines + tap * pitch + block;
#pragma GCC unroll 1
      for (int i = 0; i < kWords; ++i) {
        uint32_t word;
        std::memcpy(&word, line + 4 * i, 4);
        for (int lane = 0; lane < 4; ++lane) {
          sums[lane][i] += static_cast<int32_t>(word >> 8 * lane & 255) * weights[tap];
        }
      }
    }
#pragma GCC unroll 1
    for (int i = 0; i < kWords; ++i) {
      uint32_t word = 0;
      for (int lane = 0; lane < 4; ++lane) word |= finish_blend(sums[lane][i]) << 8 * lane;
      std::memcpy(blended + block + 4 * i, &word, 4);
    }
  }
}

LVB_VECTORISED void normalise_row(const uint8_t* rgb, int width, const uint32_t* levels,
                                  uint16_t* red, size_t plane_size) {
  look_up_levels(rgb, width, levels, red, plane_size);
}

LVB_VECTORISED void normalise_row(const uint8_t* rgb, int width, const uint32_t* levels,
                                  uint32_t* red, size_t plane_size) {
  look_up_levels(rgb, width, levels, red, plane_size);
}

LVB_VECTORISED void measure_distances(const uint8_t* images, int count, int bytes,
                                      uint16_t* distances) {
  for (ptrdiff_t a = 0; a < count; ++a) {
    for (ptrdiff_t b = 0; b <= a; ++b) {
      distances[a * count + b] = distances[b * count + a] =
          distance(images + a * bytes, images + b * bytes, bytes);
    }
  }
}

}  // namespace lvb
