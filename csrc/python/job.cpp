#include <unistd.h>

#include <algorithm>

#include "python/bindings.h"

namespace lvb::python {
namespace {

using namespace py::literals;

// Starts the job on a thread of its own, so that a request gives up the GIL only once.
class PythonJob {
 public:
  PythonJob(const Video& video, std::vector<Output> outputs, const Workers& workers,
            std::optional<size_t> ahead)
      : index_(video.index),
        state_(new std::shared_future<std::shared_ptr<Job>>(std::async(
            std::launch::async, [index = index_, outputs = std::move(outputs), workers, ahead] {
              return std::make_shared<Job>(index, outputs, workers, ahead);
            }))) {}
  PythonJob(const PythonJob&) = delete;

  ~PythonJob() {
    // A forked child has the job's memory but none of its threads, so it must not wait for them.
    if (process_ != getpid()) return;
    std::optional<WithoutGil> released;
    if (!all_taken_) released.emplace();
    delete state_;
  }

  Buffer next() {
    if (process_ != getpid()) {
      throw std::runtime_error(
          "frames that were being decoded before a fork cannot be read after it");
    }
    std::optional<Buffer> buffer;
    try {
      wait_until([&](auto patience) {
        if (state_->wait_for(patience) != std::future_status::ready) return false;
        buffer = state_->get()->next(patience);
        return buffer.has_value();
      });
    } catch (const py::error_already_set&) {
      // A traceback can keep this object alive for long, and the workers must not run on.
      WithoutGil released;
      *state_ = {};
      throw;
    }
    all_taken_ = state_->get()->all_taken();
    return *buffer;
  }

  py::dict stats() const {
    const Tally& tally = state_->get()->tally();
    auto by_kind = [&](auto count) {
      return py::dict("cpu"_a = (tally.cpu.*count).load(), "nvdec"_a = (tally.nvdec.*count).load());
    };
    return py::dict(
        "bytes_read"_a = tally.bytes_read.load(), "decoded"_a = by_kind(&WorkCounts::decoded),
        "skipped"_a = by_kind(&WorkCounts::skipped),
        "delivered"_a = by_kind(&WorkCounts::delivered), "fallback"_a = tally.fallback());
  }

 private:
  // Held here so that its last owner, which may free a Python object, is never a worker.
  std::shared_ptr<const Index> index_;
  std::shared_future<std::shared_ptr<Job>>* state_;
  pid_t process_ = getpid();
  bool all_taken_ = false;
};

Output make_output(FrameList frames, std::optional<std::pair<int64_t, int64_t>> size,
                   const std::string& interpolation, const std::optional<std::string>& float_dtype,
                   std::array<float, 3> mean, std::array<float, 3> deviation) {
  PixelFormat format = {{},
                        parse_interpolation(interpolation),
                        float_dtype ? parse_float_dtype(*float_dtype) : Dtype::uint8,
                        mean,
                        deviation};
  if (size) {
    auto [height, width] = *size;
    if (std::min(height, width) < 1 || std::max(height, width) > kMaxSide) {
      throw std::invalid_argument(message("size is (", height, ", ", width,
                                          "); height and width must each be 1 to ", kMaxSide));
    }
    format.size = {static_cast<int>(height), static_cast<int>(width)};
  }
  return {std::move(frames), format};
}

}  // namespace

void bind_job(py::module_& module) {
  py::class_<Workers>(module, "Workers")
      .def(py::init<std::optional<int>, std::optional<int64_t>, const std::string&>());
  py::class_<Output>(module, "Output")
      .def(py::init(&make_output), py::kw_only(), "indices"_a, "size"_a, "interpolation"_a,
           "float_dtype"_a, "mean"_a, "std"_a)
      .def_readonly("indices", &Output::frames);
  py::class_<PythonJob>(module, "Job")
      .def(py::init<const Video&, std::vector<Output>, const Workers&, std::optional<size_t>>(),
           "video"_a, "outputs"_a, "workers"_a, py::kw_only(), "ahead"_a)
      .def("next", &PythonJob::next)
      .def("stats", &PythonJob::stats);
}

}  // namespace lvb::python
