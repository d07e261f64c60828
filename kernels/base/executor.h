#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <mutex>

namespace dvpp {

// The threads that a run may use: the thread pool of the engine or of the host application.
class Executor {
 public:
  virtual ~Executor() = default;
  virtual int thread_count() const = 0;
  // Calls `work(thread_index)` concurrently on at most `max_threads` threads, including the
  // caller's, and returns when all calls have returned. Only one call is guaranteed, so `work` must
  // take its tasks from a shared queue. `work` must not throw. Prefer ParallelFor.
  virtual void ParallelRun(int max_threads, const std::function<void(int thread_index)>& work) = 0;
};

// Calls `body(index, thread_index)` for each index in [0, count), starting them in ascending order.
// Concurrent calls have distinct thread indices, which are below both `max_threads` and
// executor.thread_count(). If `body` throws, no more indices are started, and the exception of the
// lowest index is rethrown once the running calls have returned.
template <typename Body>
void ParallelFor(Executor& executor, int64_t count, const Body& body,
                 int max_threads = std::numeric_limits<int>::max()) {
  if (count <= 0) return;
  std::atomic<int64_t> next_index = 0;
  std::mutex error_mutex;
  std::exception_ptr error;
  int64_t error_index = count;
  const auto run_tasks = [&](int thread_index) {
    for (int64_t index = next_index++; index < count; index = next_index++) {
      try {
        body(index, thread_index);
      } catch (...) {
        next_index = count;
        const std::scoped_lock lock(error_mutex);
        if (index > error_index) return;
        error_index = index;
        error = std::current_exception();
      }
    }
  };
  const auto thread_count = std::min<int64_t>({count, max_threads, executor.thread_count()});
  // std::cref avoids a heap allocation.
  executor.ParallelRun(static_cast<int>(thread_count), std::cref(run_tasks));
  if (error) std::rethrow_exception(error);
}

}  // namespace dvpp
