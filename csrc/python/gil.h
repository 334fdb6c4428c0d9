// Running native work without the GIL, and ending it on Ctrl-C.
#pragma once

#include <pybind11/pybind11.h>
#include <unistd.h>

#include <chrono>
#include <future>

#include "base/error.h"

namespace lvb::python {

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() { retake(state_); }

 private:
  // At exit, Python kills a daemon thread that asks for the GIL by unwinding its stack, which
  // would abort the process. The thread sleeps through the exit instead.
  __attribute__((noinline)) static void retake(PyThreadState* state) {
    struct SleepIfKilled {
      bool killed = true;
      ~SleepIfKilled() {
        while (killed) pause();
      }
    } guard;
    PyEval_RestoreThread(state);
    guard.killed = false;
  }

  PyThreadState* state_;
};

// Calls `ready(patience)` without the GIL until it is true, and raises if a signal handler does.
// Only this waiting thread ever takes the GIL, so a busy interpreter cannot slow the work.
template <class Ready>
void wait_until(Ready ready) {
  for (;;) {
    {
      WithoutGil released;
      if (ready(std::chrono::milliseconds(100))) return;
    }
    if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
  }
}

// Runs `task(stop)` on another thread.
template <class Task>
auto run_interruptibly(Task task) {
  StopFlag stop;
  auto result = std::async(std::launch::async, [&] { return task(stop); });
  try {
    wait_until(
        [&](auto patience) { return result.wait_for(patience) == std::future_status::ready; });
  } catch (...) {
    stop.set();
    WithoutGil released;
    result.wait();
    throw;
  }
  return result.get();
}

}  // namespace lvb::python
