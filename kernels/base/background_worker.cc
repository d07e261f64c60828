#include "kernels/base/background_worker.h"

#include <memory>
#include <utility>

namespace dvpp {

void BackgroundWorker::Run(Executor& executor, const std::function<void(BackgroundWorker&)>& body) {
  BackgroundWorker worker;
  const auto close_worker = [](BackgroundWorker* target_worker) {
    const std::scoped_lock lock(target_worker->mutex_);
    target_worker->is_closed_ = true;
    target_worker->state_changed_.notify_all();
  };
  // Index 0 starts first, so RunTaskLoop never waits for a thread that has not started.
  ParallelFor(executor, 2, [&](int64_t index, int /*thread_index*/) {
    if (index == 1) return worker.RunTaskLoop();
    const std::unique_ptr<BackgroundWorker, decltype(close_worker)> close_on_exit(&worker,
                                                                                  close_worker);
    body(worker);
  });
}

void BackgroundWorker::Submit(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  pending_task_ = std::move(task);
  state_changed_.notify_all();
}

void BackgroundWorker::Join() {
  std::unique_lock lock(mutex_);
  pending_task_ = nullptr;
  state_changed_.wait(lock, [&] { return !is_running_task_; });
}

void BackgroundWorker::RunTaskLoop() {
  std::unique_lock lock(mutex_);
  while (true) {
    state_changed_.wait(lock, [&] { return is_closed_ || pending_task_; });
    if (is_closed_) return;
    const std::function<void()> task = std::exchange(pending_task_, nullptr);
    is_running_task_ = true;
    lock.unlock();
    task();
    lock.lock();
    is_running_task_ = false;
    state_changed_.notify_all();
  }
}

}  // namespace dvpp
