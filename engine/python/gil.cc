#include "engine/python/gil.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <thread>

namespace dvpp::python {
namespace {

namespace nb = nanobind;

// The count increases only under the GIL, so no run starts while the GIL's holder waits for zero.
std::atomic<int> active_run_count = 0;

// While the main thread polls for signals, its run is excluded from active_run_count: it needs the
// GIL, which a forking thread holds. Its workers are still running, though, so a poll and a fork
// by Python exclude each other through these two variables.
std::atomic<std::thread::id> polling_thread;
std::atomic<int> pending_fork_count = 0;

void WaitForActiveRuns() {
  for (int count = active_run_count; count > 0; count = active_run_count)
    active_run_count.wait(count);
}

void DecrementActiveRuns() {
  --active_run_count;
  active_run_count.notify_all();
}

// During finalization Python terminates a daemon thread that requests the GIL by unwinding its
// stack, which aborts in C++ frames. The thread blocks instead, as it does from Python 3.14 on.
void AcquireGil(PyThreadState* thread_state) {
  try {
    PyEval_RestoreThread(thread_state);
  } catch (...) {
    while (true) pause();
  }
}

void PrepareFork() {
  ++pending_fork_count;
  const std::thread::id polling_thread_id = polling_thread;
  if (polling_thread_id == std::thread::id() || polling_thread_id == std::this_thread::get_id())
    return;
  PyThreadState* thread_state = PyEval_SaveThread();
  polling_thread.wait(polling_thread_id);
  AcquireGil(thread_state);
}

}  // namespace

void InstallForkAndExitHandlers() {
  pthread_atfork(WaitForActiveRuns, nullptr, nullptr);
  Py_AtExit(WaitForActiveRuns);
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(PrepareFork),
      nb::arg("after_in_parent") = nb::cpp_function([] { --pending_fork_count; }),
      nb::arg("after_in_child") = nb::cpp_function([] {
        pending_fork_count = 0;
        polling_thread = std::thread::id();
      }));
}

ScopedRun::ScopedRun() {
  ++active_run_count;
  thread_state_ = PyEval_SaveThread();
}

ScopedRun::~ScopedRun() {
  DecrementActiveRuns();
  AcquireGil(thread_state_);
}

int32_t ScopedRun::PollSignals(void* context) noexcept {
  // Acquiring the GIL can take one switch interval, which is 5 ms by default.
  constexpr std::chrono::milliseconds kPollInterval(100);
  ScopedRun& run = *static_cast<ScopedRun*>(context);
  if (std::chrono::steady_clock::now() - run.last_poll_time_ < kPollInterval) return 0;
  bool has_raised = false;
  // A signal handler may run a batch of its own, which polls too.
  const std::thread::id outer_polling_thread_id =
      polling_thread.exchange(std::this_thread::get_id());
  if (pending_fork_count == 0) {
    DecrementActiveRuns();
    AcquireGil(run.thread_state_);
    has_raised = PyErr_CheckSignals() != 0;
    ++active_run_count;
    run.thread_state_ = PyEval_SaveThread();
  }
  polling_thread = outer_polling_thread_id;
  polling_thread.notify_all();
  run.last_poll_time_ = std::chrono::steady_clock::now();
  return has_raised ? 1 : 0;
}

}  // namespace dvpp::python
