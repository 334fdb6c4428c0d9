#pragma once

namespace lvb {

// To find the stored pixel behind an upright one: swap x and y if transposed, then mirror.
struct Orientation {
  bool transposed = false, mirrored_x = false, mirrored_y = false;

  bool is_upright() const { return !transposed && !mirrored_x && !mirrored_y; }
};

}  // namespace lvb
