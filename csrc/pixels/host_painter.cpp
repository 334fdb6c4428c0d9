#include "pixels/host_painter.h"

#include <algorithm>
#include <cstring>

#include "pixels/rows.h"

namespace lvb {
namespace {

constexpr int kStripRows = kBlockBytes;

int round_up(int value, int multiple) { return (value + multiple - 1) / multiple * multiple; }

// An odd number of blocks, so that a column's lines do not all land in one cache set.
int padded(int bytes) { return round_up(bytes, kBlockBytes) | kBlockBytes; }

// Scratch that starts on a cache line, and only ever grows.
uint8_t* room(std::vector<uint8_t>& buffer, size_t bytes) {
  if (buffer.size() < bytes + kBlockBytes) buffer.resize(bytes + kBlockBytes);
  return buffer.data() + (-reinterpret_cast<uintptr_t>(buffer.data()) & (kBlockBytes - 1));
}

// `size` is the plane's, once upright.
template <int kBytes>
void turn_plane(const uint8_t* from, ptrdiff_t pitch, Orientation orientation, Size size,
                uint8_t* to) {
  auto [rows, columns] = orientation.transposed ? Size{size.width, size.height} : size;
  ptrdiff_t x_step = kBytes, y_step = pitch;
  if (orientation.mirrored_x) from += (columns - 1) * x_step, x_step = -x_step;
  if (orientation.mirrored_y) from += (rows - 1) * y_step, y_step = -y_step;
  if (orientation.transposed) std::swap(x_step, y_step);
  for (int left = 0; left < size.width; left += kBlockBytes) {
    int right = std::min(left + kBlockBytes, size.width);
    for (ptrdiff_t y = 0; y < size.height; ++y) {
      for (ptrdiff_t x = left; x < right; ++x) {
        std::memcpy(to + (y * size.width + x) * kBytes, from + y * y_step + x * x_step, kBytes);
      }
    }
  }
}

}  // namespace

void HostPainter::paint(const Image& stored, const std::shared_ptr<const Recipe>& shared_recipe,
                        uint8_t* frame) {
  const Recipe& recipe = *shared_recipe;
  Image image = recipe.orientation.is_upright() ? stored : turn_upright(stored, recipe);
  auto [height, width] = recipe.size;
  bool resized = !(recipe.size == recipe.upright);
  ptrdiff_t pitch = padded(3 * width);
  if (resized) resample_across(image, recipe, pitch);
  const uint8_t* narrowed = room(narrowed_, 0);
  uint8_t* scratch = room(row_, pitch);
  size_t plane_size = static_cast<size_t>(height) * width;
  for (ptrdiff_t y = 0; y < height; ++y) {
    const uint8_t* row = scratch;
    uint8_t* packed = frame + 3 * y * width;
    if (!resized) {
      convert_row(image, y, recipe.dtype == Dtype::uint8 ? packed : scratch);
    } else if (recipe.down.stride == 0) {
      row = narrowed + y * pitch;
    } else {
      blend_lines(narrowed, pitch, 3 * width, recipe.down.taps(), y, scratch);
    }
    if (recipe.dtype == Dtype::uint8) {
      if (resized) std::memcpy(packed, row, 3 * width);
    } else if (recipe.dtype == Dtype::float32) {
      normalise_row(row, width, recipe.levels.data(),
                    reinterpret_cast<uint32_t*>(frame) + y * width, plane_size);
    } else {
      normalise_row(row, width, recipe.levels.data(),
                    reinterpret_cast<uint16_t*>(frame) + y * width, plane_size);
    }
  }
}

void HostPainter::copy(const uint8_t* frame, uint8_t* destination, size_t bytes) {
  std::memcpy(destination, frame, bytes);
}

// At even sizes, turning the planes before the colour conversion gives the same pixels.
Image HostPainter::turn_upright(const Image& stored, const Recipe& recipe) {
  auto [height, width] = recipe.upright;
  bool rgb = stored.layout == Layout::rgb;
  int bytes = rgb ? 3 : stored.layout == Layout::yuv16 ? 2 : 1;
  auto turn = rgb ? turn_plane<3> : bytes == 2 ? turn_plane<2> : turn_plane<1>;
  size_t luma_bytes = static_cast<size_t>(height) * width * bytes;
  uint8_t* luma = room(upright_, rgb ? luma_bytes : luma_bytes * 3 / 2);
  turn(stored.luma, stored.luma_pitch, recipe.orientation, recipe.upright, luma);
  Image image = stored;
  image.height = height;
  image.width = width;
  image.luma = luma;
  image.luma_pitch = width * bytes;
  if (rgb) return image;
  uint8_t *u = luma + luma_bytes, *v = u + luma_bytes / 4;
  turn(stored.u, stored.chroma_pitch, recipe.orientation, {height / 2, width / 2}, u);
  turn(stored.v, stored.chroma_pitch, recipe.orientation, {height / 2, width / 2}, v);
  image.u = u;
  image.v = v;
  image.chroma_pitch = image.luma_pitch / 2;
  return image;
}

// Fills `narrowed_` with RGB at the output's width and the input's height. A strip of rows is
// transposed, so that blending columns becomes blending lines, which vectorises.
void HostPainter::resample_across(const Image& image, const Recipe& recipe, ptrdiff_t pitch) {
  uint8_t* narrowed = room(narrowed_, pitch * round_up(image.height, kStripRows));
  if (recipe.across.stride == 0) {
    for (int y = 0; y < image.height; ++y) convert_row(image, y, narrowed + y * pitch);
    return;
  }
  constexpr int kColumnBytes = 3 * kStripRows;
  int strip_pitch = padded(3 * image.width);
  uint8_t* strip = room(strip_, strip_pitch * kStripRows);
  uint8_t* columns = room(columns_, strip_pitch * kStripRows);
  uint8_t* blended = room(blended_, pitch * kStripRows);
  for (int top = 0; top < image.height; top += kStripRows) {
    int rows = std::min(kStripRows, image.height - top);
    for (int y = 0; y < rows; ++y) convert_row(image, top + y, strip + y * strip_pitch);
    rows = round_up(rows, kTileSide);
    transpose(strip, strip_pitch, rows, round_up(3 * image.width, kTileSide), columns, kStripRows);
    for (int x = 0; x < recipe.size.width; ++x) {
      blend_lines(columns, kColumnBytes, kColumnBytes, recipe.across.taps(), x,
                  blended + x * kColumnBytes);
    }
    transpose(blended, kStripRows, round_up(3 * recipe.size.width, kTileSide), rows,
              narrowed + top * pitch, pitch);
  }
}

}  // namespace lvb
