// Runs overlapping requests on both devices, and abandons some. Built with TSan.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <numeric>

#include "cuda/kernel_image.h"
#include "program.h"

using namespace lvb;

namespace {

std::atomic<int> frames_compared{0};

void make_requests(const std::shared_ptr<const Index>& index, const Buffer& expected, int seed,
                   int rounds) {
  std::mt19937 random(seed);
  size_t frame_bytes = expected.bytes() / index->length();
  while (rounds-- > 0) {
    std::vector<Output> outputs = {{random_frames(*index, random), {}},
                                   {random_frames(*index, random), {}}};
    std::optional<size_t> ahead;
    if (random() % 2) {
      ahead = 1 + random() % 2;
      outputs.clear();
      for (int64_t frame = random() % 5; frame + 2 < index->length(); frame += 3 + random() % 5) {
        outputs.push_back({{frame + 2, frame}, {}});
      }
    }
    auto device = kernel_image() && random() % 2 ? std::optional(0) : std::nullopt;
    Job job(index, outputs, Workers(device, 1 + random() % 4, "all"), ahead);
    for (const Output& output : outputs) {
      if (random() % 16 == 0) break;
      if (random() % 3 == 0) {
        job.skip(1);
        continue;
      }
      Buffer buffer = wait_for_next(job);
      for (size_t slot = 0; slot < output.frames.size(); ++slot, ++frames_compared) {
        if (std::memcmp(buffer.memory.get() + slot * frame_bytes,
                        expected.memory.get() + output.frames[slot] * frame_bytes, frame_bytes)) {
          throw std::logic_error(message("frame ", output.frames[slot], " differs"));
        }
      }
    }
  }
}

}  // namespace

int main(int count, char** arguments) {
  av::bind(arguments[1]);
  for (int clip = 3; clip < count; ++clip) {
    std::shared_ptr<const Index> index = build_index(open_file(arguments[clip]), StopFlag());
    std::vector<int64_t> all(index->length());
    std::iota(all.begin(), all.end(), 0);
    Job sequential(index, {{all, {}}}, Workers({}, 1, "all"), {});
    Buffer expected = wait_for_next(sequential);
    std::vector<std::thread> callers;
    for (int seed = 0; seed < 3; ++seed) {
      callers.emplace_back(make_requests, index, expected, 3 * clip + seed,
                           std::stoi(arguments[2]));
    }
    for (std::thread& caller : callers) caller.join();
  }
  std::printf("compared %d\n", frames_compared.load());
}
