#include "request/buffer.h"

#include <sys/mman.h>

#include <cstdlib>

#include "cuda/card.h"

namespace lvb {
namespace {

constexpr size_t kHugePage = 2 << 20, kCacheLine = 64;

// Faulting in small pages would cost more than converting the pixels that fill them.
std::shared_ptr<uint8_t> allocate_on_host(size_t bytes) {
  bool huge = bytes >= kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePage : kCacheLine, std::max<size_t>(bytes, 1)) != 0) {
    throw OutOfMemory(message("the system refused ", mebibytes(bytes), " for the frames"));
  }
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<uint8_t*>(memory), std::free};
}

}  // namespace

Buffer Buffer::allocate(const std::array<int64_t, 4>& shape, Dtype dtype,
                        std::optional<int> cuda_ordinal) {
  Buffer buffer = {nullptr, shape, dtype, cuda_ordinal};
  if (cuda_ordinal) {
    Card& card = Card::get(*cuda_ordinal);
    Gpu::Scope scope(card.gpu());
    buffer.memory = card.allocate(buffer.bytes());
  } else {
    buffer.memory = allocate_on_host(buffer.bytes());
  }
  return buffer;
}

Buffer Buffer::on_host() const {
  if (!cuda_ordinal) return *this;
  Buffer copy = allocate(shape, dtype, std::nullopt);
  Card& card = Card::get(*cuda_ordinal);
  Gpu::Scope scope(card.gpu());
  // The user's own kernels may have written to these frames since.
  check_cuda(nv::cuCtxSynchronize(), "waiting for the GPU");
  card.borrow_painter()->download(memory.get(), copy.memory.get(), bytes());
  return copy;
}

}  // namespace lvb
