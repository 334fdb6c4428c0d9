// Memory for frames on the host. Faulting in fresh pages costs as much as decoding into them, so a
// little of what callers drop is kept for the next request.
#pragma once

#include <cstdint>
#include <memory>

namespace lvb {

constexpr size_t kHugePage = 2 << 20;

struct HostMemory {
  std::shared_ptr<uint8_t> start;
  bool fresh;  // Its pages have never been written.
};

HostMemory allocate_on_host(size_t bytes);

// Lets the next video's index and decoders reuse the pages of the last one's.
void keep_freed_pages();

}  // namespace lvb
