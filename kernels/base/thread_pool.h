#pragma once

#include <atomic>
#include <memory>

#include "kernels/base/executor.h"

namespace dvpp {

// Starts its threads lazily, and again in a forked child. While the pool is busy with one caller,
// a concurrent or nested caller runs its work on its own thread.
class ThreadPool final : public Executor {
 public:
  // A `thread_count` of zero selects CountAvailableCpus().
  explicit ThreadPool(int thread_count);
  ~ThreadPool() override;

  int thread_count() const override { return thread_count_; }
  void ParallelRun(int max_threads, const std::function<void(int thread_index)>& work) override;

 private:
  class WorkerGroup;
  void ReleaseInheritedWorkers();

  int thread_count_;
  std::atomic_flag is_busy_;
  std::unique_ptr<WorkerGroup> workers_;
};

}  // namespace dvpp
