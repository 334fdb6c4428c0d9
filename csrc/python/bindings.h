#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <future>

#include "request/job.h"
#include "select/rules.h"

namespace lvb::python {

namespace py = pybind11;

// What Python's `_core.Video` is.
struct Video {
  std::shared_ptr<const Index> index;
  // The last shot scan, which serves every frame count. Guarded by the GIL.
  std::pair<int64_t, int64_t> scanned_span = {0, 0};
  FrameList ranked_shots;
};

void bind_video(py::module_& module);
void bind_job(py::module_& module);
void bind_buffer(py::module_& module);

// File names need not be UTF-8.
inline py::str text(const std::string& bytes) {
  return py::bytes(bytes).attr("decode")("utf-8", "backslashreplace");
}

// Calls `ready(patience)` without the GIL until it is true, and raises if a signal handler does.
// Only this waiting thread ever takes the GIL, so a busy interpreter cannot slow the work.
template <class Ready>
void wait_until(Ready ready) {
  for (;;) {
    {
      py::gil_scoped_release released;
      if (ready(std::chrono::milliseconds(100))) return;
    }
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
}

// Runs `task(stop)` on another thread, and stops it on Ctrl-C.
template <class Task>
auto run_interruptibly(Task task) {
  StopFlag stop;
  auto result = std::async(std::launch::async, [&] { return task(stop); });
  try {
    wait_until(
        [&](auto patience) { return result.wait_for(patience) == std::future_status::ready; });
  } catch (...) {
    stop.set();
    py::gil_scoped_release released;
    result.wait();
    throw;
  }
  return result.get();
}

}  // namespace lvb::python
