#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>

namespace lvb {

// Keeps idle objects that are slow to create, up to a total of their `bytes()`. The ones idle the
// longest go first. Objects are destroyed outside the lock, since that is slow too.
template <class Object>
class Pool {
 public:
  explicit Pool(size_t budget_bytes) : budget_bytes_(budget_bytes) {}

  // Null if no idle object fits.
  template <class Fits>
  std::unique_ptr<Object> take(Fits fits) {
    std::lock_guard lock(mutex_);
    auto found = std::find_if(idle_.begin(), idle_.end(), [&](auto& idle) { return fits(*idle); });
    if (found == idle_.end()) return nullptr;
    std::unique_ptr<Object> object = std::move(*found);
    idle_.erase(found);
    held_bytes_ -= object->bytes();
    return object;
  }

  void give(std::unique_ptr<Object> object) {
    List evicted;
    std::lock_guard lock(mutex_);
    held_bytes_ += object->bytes();
    idle_.push_front(std::move(object));
    while (held_bytes_ > budget_bytes_) {
      held_bytes_ -= idle_.back()->bytes();
      evicted.splice(evicted.end(), idle_, std::prev(idle_.end()));
    }
  }

  void clear() {
    List evicted;
    std::lock_guard lock(mutex_);
    evicted.swap(idle_);
    held_bytes_ = 0;
  }

 private:
  using List = std::list<std::unique_ptr<Object>>;

  std::mutex mutex_;
  List idle_;
  size_t budget_bytes_, held_bytes_ = 0;
};

}  // namespace lvb
