#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "kernels/base/executor.h"

namespace dvpp {

// A second thread of an Executor, which may start late or never. A task may therefore only speed up
// work that the first thread would otherwise do itself.
class BackgroundWorker {
 public:
  // Calls `body` on one thread of `executor`, and runs the submitted tasks on another.
  static void Run(Executor& executor, const std::function<void(BackgroundWorker&)>& body);

  // `task` must not throw. Join must be called between two calls to Submit.
  void Submit(std::function<void()> task);
  // Cancels the task if it has not started, and otherwise waits until it returns.
  void Join();

 private:
  void RunTaskLoop();

  std::mutex mutex_;
  std::condition_variable state_changed_;
  std::function<void()> pending_task_;
  bool is_running_task_ = false;
  bool is_closed_ = false;
};

}  // namespace dvpp
