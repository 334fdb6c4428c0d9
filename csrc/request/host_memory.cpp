#include "request/host_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <mutex>
#include <optional>

#include "base/error.h"

namespace lvb {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kSmallestKept = 64 << 10, kLargestKept = 1 << 30;
// The block that was dropped last is kept even if it alone is more than this.
constexpr size_t kKeptBytes = 64 << 20;
// The system may take back the pages of a kept block this large, whenever it wants them.
constexpr size_t kLargeBlock = 16 << 20;

struct Block {
  uint8_t* start;
  size_t bytes;
};

// Nobody waits for its lock, which a fork may have left held for good.
class SpareBlocks {
 public:
  std::optional<Block> take(size_t bytes) {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return std::nullopt;
    auto fit = std::find_if(blocks_.begin(), blocks_.end(), [&](const Block& block) {
      return block.bytes >= bytes && block.bytes - bytes <= bytes / 4;
    });
    if (fit == blocks_.end()) {
      // What is kept must not add to the peak of a large request.
      while (bytes >= kLargeBlock && !blocks_.empty()) free_oldest();
      return std::nullopt;
    }
    Block block = *fit;
    blocks_.erase(fit);
    bytes_ -= block.bytes;
    return block;
  }

  void keep(Block block) {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || block.bytes < kSmallestKept || block.bytes > kLargestKept) {
      return std::free(block.start);
    }
    if (block.bytes >= kLargeBlock) {
      madvise(block.start, block.bytes / kHugePage * kHugePage, MADV_FREE);
    }
    blocks_.push_front(block);
    bytes_ += block.bytes;
    while (bytes_ > kKeptBytes && blocks_.size() > 1) free_oldest();
  }

 private:
  void free_oldest() {
    std::free(blocks_.back().start);
    bytes_ -= blocks_.back().bytes;
    blocks_.pop_back();
  }

  std::mutex mutex_;
  std::list<Block> blocks_;  // The newest, which may still be in the cache, is first.
  size_t bytes_ = 0;
};

// Never destroyed, since frames can outlive the statics.
SpareBlocks& spare_blocks = *new SpareBlocks;

Block fresh_block(size_t bytes) {
  bool huge = bytes >= kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePage : kCacheLine, std::max<size_t>(bytes, 1)) != 0) {
    throw OutOfMemory(message("the system refused ", mebibytes(bytes), " for the frames"));
  }
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
  return {.start = static_cast<uint8_t*>(memory), .bytes = bytes};
}

}  // namespace

// Once glibc has been given back a large block, it keeps the pages of smaller ones, as it would
// after any large array. This block is never touched, and so costs nothing.
void keep_freed_pages() {
  constexpr size_t kLargestMallocKeeps = 30 << 20;
  void* volatile block = std::malloc(kLargestMallocKeeps);
  std::free(block);
}

HostMemory allocate_on_host(size_t bytes) {
  std::optional<Block> spare = spare_blocks.take(bytes);
  Block block = spare ? *spare : fresh_block(bytes);
  return {.start = {block.start, [block](uint8_t*) { spare_blocks.keep(block); }}, .fresh = !spare};
}

}  // namespace lvb
