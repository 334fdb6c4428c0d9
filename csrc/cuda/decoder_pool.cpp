#include "cuda/decoder_pool.h"

#include <algorithm>

#include "base/error.h"
#include "cuda/background.h"

namespace lvb {
namespace {

// More are created only if work is still waiting when these are ready.
constexpr int kMostCreatedAtOnce = 4;
// A decoder that only adds speed must not take the last of the memory from a model.
constexpr size_t kSparedBytes = size_t{1} << 30;
constexpr auto kWantedCheckInterval = std::chrono::milliseconds(2);

}  // namespace

DecoderLease DecoderPool::take_idle(const DecoderShape& shape) {
  std::lock_guard lock(mutex_);
  return lease_idle(shape);
}

DecoderLease DecoderPool::obtain(const DecoderShape& shape, bool essential,
                                 const std::function<bool()>& still_wanted) {
  bool memory_is_short = !essential && gpu_.memory().free < shape.bytes() + kSparedBytes;
  std::unique_lock lock(mutex_);
  Demand& demand = demands_[shape];
  int earlier_failures = demand.failures;
  DecoderLease lease;
  ++demand.waiting;
  while (!(lease = lease_idle(shape)) && demand.failures == earlier_failures) {
    if (demand.being_created < std::min(demand.waiting, kMostCreatedAtOnce)) {
      bool has_room = !memory_is_short && make_room(shape.bytes());
      if (!has_room && !essential) break;
      total_bytes_ += shape.bytes();
      ++demand.being_created;
      if (!run_in_background([this, shape, &demand] { create(shape, demand); })) {
        lock.unlock();
        create(shape, demand);
        lock.lock();
      }
    }
    // A decoder that comes too late for this request is there for the next.
    if (!still_wanted()) break;
    changed_.wait_for(lock, kWantedCheckInterval);
  }
  --demand.waiting;
  if (!lease && demand.failures != earlier_failures) throw CudaError(demand.last_failure);
  return lease;
}

void DecoderPool::wait_for_creations() {
  auto is_creating = [](const auto& entry) { return entry.second.being_created > 0; };
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return std::none_of(demands_.begin(), demands_.end(), is_creating); });
}

void DecoderPool::drop_idle() {
  std::lock_guard lock(mutex_);
  while (!idle_.empty()) drop_oldest();
}

DecoderLease DecoderPool::lease_idle(const DecoderShape& shape) {
  auto found = std::find_if(idle_.begin(), idle_.end(),
                            [&](const auto& idle) { return idle->capacity().holds(shape); });
  if (found == idle_.end()) return nullptr;
  HardwareDecoder* decoder = found->release();
  idle_.erase(found);
  return {decoder,
          [this](HardwareDecoder* leased) { give_back(std::unique_ptr<HardwareDecoder>(leased)); }};
}

void DecoderPool::give_back(std::unique_ptr<HardwareDecoder> decoder) {
  std::lock_guard lock(mutex_);
  if (decoder->faulty) {
    total_bytes_ -= decoder->capacity().bytes();
    return;
  }
  idle_.push_front(std::move(decoder));
  while (total_bytes_ > budget_bytes_ && idle_.size() > 1) drop_oldest();
  changed_.notify_all();
}

bool DecoderPool::make_room(size_t bytes) {
  size_t in_use = total_bytes_;
  for (const auto& idle : idle_) in_use -= idle->capacity().bytes();
  if (in_use + bytes > budget_bytes_) return false;
  while (total_bytes_ + bytes > budget_bytes_) drop_oldest();
  return true;
}

void DecoderPool::drop_oldest() {
  total_bytes_ -= idle_.back()->capacity().bytes();
  idle_.pop_back();
}

void DecoderPool::create(const DecoderShape& shape, Demand& demand) {
  std::unique_ptr<HardwareDecoder> decoder;
  std::string failure;
  try {
    decoder = create_(shape);
  } catch (const std::exception& error) {
    failure = error.what();
  }
  std::lock_guard lock(mutex_);
  --demand.being_created;
  if (decoder) {
    idle_.push_front(std::move(decoder));
  } else {
    total_bytes_ -= shape.bytes();
    ++demand.failures;
    demand.last_failure = failure;
  }
  changed_.notify_all();
}

}  // namespace lvb
