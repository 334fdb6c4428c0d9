// Where decoded frames go. Workers fill the outputs in any order; the caller takes them in order.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "index/index.h"
#include "request/buffer.h"

namespace lvb {

struct Output {
  std::vector<int64_t> frames;
  PixelFormat format;
};

// Throws OutOfMemory unless the host has `bytes` to spare, for `count` frames of about `size`.
void check_host_memory(const Index& index, size_t count, Size size, double bytes);

class Outputs {
 public:
  // With `ahead`, only that many untaken outputs exist at once, and their frames must ascend from
  // one output to the next. Refuses bad frame numbers, and totals too large.
  Outputs(const Index& index, const std::vector<Output>& outputs, std::optional<int> cuda_ordinal,
          std::optional<size_t> ahead);

  // Ascending and distinct.
  std::vector<int64_t> wanted_frames() const;

  size_t largest_bytes() const;
  // Raises `ahead`, before any frame is filled.
  void open_up_to(size_t ahead) { ahead_ = ahead; }

  // Paints the frame into each of its places, once there is room for them.
  void fill(int64_t frame, const Image& image, Painter& painter, const StopFlag& stop);
  // Fails the outputs that hold the frame, and no others.
  void fail(int64_t frame, const std::exception_ptr& error);
  void fail_all(const std::exception_ptr& error);
  void wake_all();

  // The next output, or its error; nothing if it is not ready in time.
  std::optional<Buffer> take(std::chrono::milliseconds patience);
  // Gives up the next outputs, whose frames need then not be filled.
  void skip(size_t count);
  // In a stream, no output that can still be taken has a frame before this one.
  const std::atomic<int64_t>& first_wanted() const { return first_wanted_; }
  bool all_taken() const;

 private:
  struct Place {
    int64_t frame;
    uint32_t output, slot;
  };
  struct State {
    std::shared_ptr<const Recipe> recipe;
    size_t count, missing;
    int64_t first_frame = INT64_MAX;
    std::optional<Buffer> buffer;
    std::exception_ptr error;
  };

  std::pair<const Place*, const Place*> places_of(int64_t frame) const;
  void check_memory(const Index& index) const;
  Buffer buffer_of(State& state);
  void drop_buffer(State& state);
  bool wait_for_room(size_t output, const StopFlag& stop);
  // To the next output, with the mutex held.
  void move_on();

  std::optional<int> cuda_ordinal_;
  bool streams_;
  size_t ahead_;
  std::vector<Place> places_;  // By frame.
  mutable std::mutex mutex_;
  std::condition_variable room_, ready_;
  std::vector<State> states_;
  size_t taken_ = 0;
  size_t first_awaited_ = SIZE_MAX;  // The first output for which a worker awaits room.
  std::atomic<int64_t> first_wanted_{0};
  // Guards the making of buffers, which on a GPU is slow.
  std::mutex allocating_;
};

}  // namespace lvb
