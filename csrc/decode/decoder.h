// What the two kinds of worker have in common.
#pragma once

#include <atomic>
#include <functional>

#include "pixels/arithmetic.h"

namespace lvb {

// Receives a run's targets in display order. The image is valid only during the call.
using Deliver = std::function<void(int64_t frame, const Image& image)>;

// Shared by all workers of one kind.
struct WorkCounts {
  std::atomic<int64_t> decoded{0}, skipped{0}, delivered{0};
};

}  // namespace lvb
