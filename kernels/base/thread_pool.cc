#include "kernels/base/thread_pool.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <tuple>
#include <vector>

#include "kernels/base/cpu_count.h"

namespace dvpp {
namespace {

// Waking a thread takes as long as processing a small image, so spin briefly before blocking.
void WaitForChange(const std::atomic<int>& value, int old_value) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (value == old_value && std::chrono::steady_clock::now() < deadline)
    std::this_thread::yield();
  value.wait(old_value);
}

}  // namespace

class ThreadPool::WorkerGroup {
 public:
  WorkerGroup() = default;
  ~WorkerGroup() {
    free_slot_count_ = kShutdown;
    free_slot_count_.notify_all();
  }

  bool is_inherited() const { return process_id_ != getpid(); }

  void Run(int worker_count, const std::function<void(int)>& work) {
    while (std::ssize(threads_) < worker_count) threads_.emplace_back([this] { RunWorkerLoop(); });
    work_ = &work;
    finished_count_ = 0;
    free_slot_count_ = worker_count;
    free_slot_count_.notify_all();
    work(0);
    const int started_count = worker_count - free_slot_count_.exchange(0);
    for (int observed_count = finished_count_; observed_count < started_count;
         observed_count = finished_count_)
      WaitForChange(finished_count_, observed_count);
  }

 private:
  static constexpr int kShutdown = -1;

  void RunWorkerLoop() {
    for (int slot = free_slot_count_; slot != kShutdown; slot = free_slot_count_) {
      if (slot == 0) {
        WaitForChange(free_slot_count_, 0);
      } else if (free_slot_count_.compare_exchange_strong(slot, slot - 1)) {
        (*work_)(slot);
        ++finished_count_;
        finished_count_.notify_one();
      }
    }
  }

  pid_t process_id_ = getpid();
  const std::function<void(int)>* work_ = nullptr;
  std::atomic<int> free_slot_count_ = 0;  // Thread indices 1 to `free_slot_count_` are unclaimed.
  std::atomic<int> finished_count_ = 0;
  std::vector<std::jthread> threads_;  // This member is last, so it is destroyed first.
};

ThreadPool::ThreadPool(int thread_count)
    : thread_count_(thread_count > 0 ? thread_count : CountAvailableCpus()) {}

ThreadPool::~ThreadPool() { ReleaseInheritedWorkers(); }

// A forked child has the parent's WorkerGroup but not its threads, so joining them would deadlock.
void ThreadPool::ReleaseInheritedWorkers() {
  if (workers_ && workers_->is_inherited()) std::ignore = workers_.release();
}

void ThreadPool::ParallelRun(int max_threads, const std::function<void(int)>& work) {
  const int worker_count = std::min(max_threads, thread_count_) - 1;
  if (worker_count <= 0 || is_busy_.test_and_set()) {
    work(0);
    return;
  }
  const std::unique_ptr<std::atomic_flag, void (*)(std::atomic_flag*)> busy_guard(
      &is_busy_, [](std::atomic_flag* flag) { flag->clear(); });
  ReleaseInheritedWorkers();
  if (!workers_) workers_ = std::make_unique<WorkerGroup>();
  workers_->Run(worker_count, work);
}

}  // namespace dvpp
