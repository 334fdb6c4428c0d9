#include "request/outputs.h"

#include <algorithm>

#include "base/machine.h"

namespace lvb {
namespace {

// Smaller requests skip the look-up of memory limits.
constexpr double kSurelyAvailableBytes = 64 << 20;

}  // namespace

// The system would grant too much on paper, and kill the process when the pages are filled.
void check_host_memory(const Index& index, size_t count, Size size, double bytes) {
  if (bytes < kSurelyAvailableBytes || bytes <= available_memory()) return;
  throw OutOfMemory(
      message(count, " frames of ", size.width, "x", size.height, " from ", index.source->name(),
              " need ", mebibytes(bytes), ", and ", mebibytes(available_memory()),
              " are free; ask for a smaller size, or take them in batches with iter_frames"));
}

Outputs::Outputs(const Index& index, const std::vector<Output>& outputs,
                 std::optional<int> cuda_ordinal, std::optional<size_t> ahead)
    : cuda_ordinal_(cuda_ordinal),
      streams_(ahead.has_value()),
      ahead_(ahead.value_or(outputs.size())) {
  for (uint32_t number = 0; number < outputs.size(); ++number) {
    const auto& [frames, format] = outputs[number];
    bool as_before = number > 0 && format == outputs[number - 1].format;
    auto recipe =
        as_before ? states_.back().recipe
                  : std::make_shared<const Recipe>(Size{index.stored_height, index.stored_width},
                                                   index.orientation, format);
    State& state = states_.emplace_back(
        State{.recipe = std::move(recipe), .count = frames.size(), .missing = frames.size()});
    for (uint32_t slot = 0; slot < frames.size(); ++slot) {
      index.check_frame(frames[slot]);
      state.first_frame = std::min(state.first_frame, frames[slot]);
      places_.push_back({frames[slot], number, slot});
    }
  }
  std::stable_sort(places_.begin(), places_.end(),
                   [](const Place& a, const Place& b) { return a.frame < b.frame; });
  if (!cuda_ordinal) check_memory(index);
  // A stream on the host allocates late, and so reuses the memory that its caller has just dropped.
  if (ahead && !cuda_ordinal) return;
  for (size_t i = 0; i < std::min(ahead_, states_.size()); ++i) buffer_of(states_[i]);
}

void Outputs::check_memory(const Index& index) const {
  double bytes = 0;
  size_t count = 0;
  for (size_t i = 0; i < std::min(ahead_, states_.size()); ++i) {
    bytes += static_cast<double>(states_[i].count) * states_[i].recipe->frame_bytes();
    count += states_[i].count;
  }
  if (count > 0) check_host_memory(index, count, states_[0].recipe->size, bytes);
}

std::vector<int64_t> Outputs::wanted_frames() const {
  std::vector<int64_t> frames;
  for (const Place& place : places_) {
    if (frames.empty() || frames.back() != place.frame) frames.push_back(place.frame);
  }
  return frames;
}

size_t Outputs::largest_bytes() const {
  size_t largest = 0;
  for (const State& state : states_) {
    largest = std::max(largest, state.count * state.recipe->frame_bytes());
  }
  return largest;
}

std::pair<const Outputs::Place*, const Outputs::Place*> Outputs::places_of(int64_t frame) const {
  return std::equal_range(places_.data(), places_.data() + places_.size(), Place{frame, 0, 0},
                          [](const Place& a, const Place& b) { return a.frame < b.frame; });
}

Buffer Outputs::buffer_of(State& state) {
  std::lock_guard lock(allocating_);
  if (!state.buffer) {
    state.buffer =
        Buffer::for_frames(state.count, state.recipe->size, state.recipe->dtype, cuda_ordinal_);
  }
  return *state.buffer;
}

void Outputs::drop_buffer(State& state) {
  std::lock_guard lock(allocating_);
  state.buffer.reset();
}

// Returns false if the output has been skipped.
bool Outputs::wait_for_room(size_t output, const StopFlag& stop) {
  std::unique_lock lock(mutex_);
  while (output >= taken_ + ahead_ && !stop.is_set()) {
    first_awaited_ = std::min(first_awaited_, output);
    room_.wait(lock);
  }
  stop.check();
  return output >= taken_;
}

void Outputs::fill(int64_t frame, const Image& image, Painter& painter, const StopFlag& stop) {
  auto [first, end] = places_of(frame);
  const Recipe* painted_recipe = nullptr;
  const uint8_t* painted = nullptr;
  std::vector<Buffer> in_use;  // An output may be skipped while it is being painted.
  for (const Place* place = first; place != end; ++place) {
    if (!wait_for_room(place->output, stop)) continue;
    State& state = states_[place->output];
    size_t bytes = state.recipe->frame_bytes();
    const Buffer& buffer = in_use.emplace_back(buffer_of(state));
    uint8_t* destination = buffer.memory.get() + place->slot * bytes;
    buffer.prepare(destination, bytes);
    if (state.recipe.get() == painted_recipe) {
      painter.copy(painted, destination, bytes);
    } else {
      painter.paint(image, state.recipe, destination);
      painted_recipe = state.recipe.get();
      painted = destination;
    }
  }
  painter.finish();
  in_use.clear();
  bool completes_next = false;
  std::unique_lock lock(mutex_);
  for (const Place* place = first; place != end; ++place) {
    State& state = states_[place->output];
    if (place->output < taken_) drop_buffer(state);
    completes_next |= --state.missing == 0 && place->output == taken_;
  }
  lock.unlock();
  if (completes_next) ready_.notify_all();
}

void Outputs::fail(int64_t frame, const std::exception_ptr& error) {
  std::lock_guard lock(mutex_);
  for (auto [place, end] = places_of(frame); place != end; ++place) {
    if (!states_[place->output].error) states_[place->output].error = error;
  }
  ready_.notify_all();
}

void Outputs::fail_all(const std::exception_ptr& error) {
  std::lock_guard lock(mutex_);
  for (State& state : states_) {
    if (!state.error && state.missing > 0) state.error = error;
  }
  ready_.notify_all();
}

void Outputs::wake_all() {
  std::lock_guard lock(mutex_);
  room_.notify_all();
}

std::optional<Buffer> Outputs::take(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  State& state = states_.at(taken_);
  if (!ready_.wait_for(lock, patience, [&] { return state.missing == 0 || state.error; })) {
    return std::nullopt;
  }
  if (state.error) std::rethrow_exception(state.error);
  Buffer buffer = buffer_of(state);
  move_on();
  return buffer;
}

void Outputs::skip(size_t count) {
  std::lock_guard lock(mutex_);
  for (; count > 0; --count) move_on();
}

void Outputs::move_on() {
  drop_buffer(states_.at(taken_++));
  if (streams_ && taken_ < states_.size() && states_[taken_].count > 0) {
    first_wanted_ = states_[taken_].first_frame;
  }
  // In a loop over single frames, waking every worker each time would cost as much as a picture.
  if (first_awaited_ < taken_ + ahead_) {
    first_awaited_ = SIZE_MAX;
    room_.notify_all();
  }
}

bool Outputs::all_taken() const {
  std::lock_guard lock(mutex_);
  return taken_ == states_.size();
}

}  // namespace lvb
