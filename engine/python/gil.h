#pragma once

// Runs the plugin without the GIL, safely with respect to fork, interpreter exit and signals.

#include <nanobind/nanobind.h>

#include <chrono>
#include <cstdint>

namespace dvpp::python {

// Makes fork and interpreter exit wait for every ScopedRun. Otherwise a child process would inherit
// locked mutexes, and exit would destroy objects that a run uses.
void InstallForkAndExitHandlers();

// Releases the GIL for its lifetime.
class ScopedRun {
 public:
  ScopedRun();
  ScopedRun(const ScopedRun&) = delete;
  ScopedRun& operator=(const ScopedRun&) = delete;
  ~ScopedRun();

  // A DvppIsCanceled whose context is a ScopedRun on Python's main thread. It runs pending signal
  // handlers at a limited rate, and returns 1 with the Python exception set if one raises.
  static int32_t PollSignals(void* context) noexcept;

 private:
  PyThreadState* thread_state_;
  std::chrono::steady_clock::time_point last_poll_time_ = std::chrono::steady_clock::now();
};

}  // namespace dvpp::python
