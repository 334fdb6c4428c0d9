#include "request/staffing.h"

#include <algorithm>

namespace lvb {
namespace {

// A second session keeps an engine busy while the first parses, maps or starts its next run.
constexpr int kSessionsPerEngine = 2;
constexpr size_t kLookaheadBytesPerEngine = size_t{1} << 30;

int at_most(size_t count, int limit) { return static_cast<int>(std::min<size_t>(count, limit)); }

}  // namespace

Staffing staff(const Workload& work, const Hardware& hardware) {
  // Planning may split a stretch, but never into more runs than it has targets.
  size_t runs = work.frames;
  int least_codec_threads = 1;
  bool streams = work.open_outputs && *work.open_outputs < work.outputs;
  if (streams) {
    // Only the runs that reach into the open outputs can move, so those need the cores.
    size_t moving = std::max<size_t>(1, work.stretches * *work.open_outputs / work.outputs);
    least_codec_threads = std::max<int>(1, hardware.cores / moving);
    // One more keeps them all busy while their worker paints.
    if (least_codec_threads > 1) ++least_codec_threads;
    runs = std::min(runs, moving + 1);
  }
  int sessions = at_most(runs, kSessionsPerEngine * hardware.engines);
  // CPU workers start beside the sessions, which may have to wait for their decoders. In a stream,
  // more of them would only claim runs that cannot move yet.
  size_t cpu_runs = streams ? std::max<size_t>(1, runs - sessions) : runs;
  return {.sessions = sessions,
          .cpu_workers = hardware.cores_decode ? at_most(cpu_runs, hardware.cores) : 0,
          .least_codec_threads = least_codec_threads};
}

size_t outputs_to_open(const Workload& work, int engines, size_t output_bytes, size_t free_bytes) {
  size_t sessions = kSessionsPerEngine * engines;
  size_t wanted = (sessions * work.outputs + work.stretches - 1) / work.stretches;
  size_t affordable = std::min(engines * kLookaheadBytesPerEngine, free_bytes / 4) / output_bytes;
  return std::max(*work.open_outputs, std::min({wanted, affordable, work.outputs}));
}

}  // namespace lvb
