#include "engine/runtime/run_state.h"

namespace dvpp {
namespace {

// Reallocating a workspace costs page faults, so it is retained for kMaxUnderusedRunCount runs.
bool ShouldFree(const Workspace& workspace) {
  constexpr int64_t kAlwaysRetainedSize = int64_t{8} << 20;
  constexpr int64_t kMaxRetainedSize = int64_t{256} << 20;
  constexpr int kMaxUnderusedRunCount = 128;
  return workspace.capacity > kMaxRetainedSize ||
         (workspace.capacity > kAlwaysRetainedSize &&
          workspace.underused_run_count > kMaxUnderusedRunCount);
}

}  // namespace

std::byte* Workspace::Reserve(int64_t size) {
  if (size > capacity) {
    memory.reset();  // Frees the old block first, so that both are never allocated at once.
    memory = AllocateBytes(size);
    capacity = size;
  }
  if (size >= capacity / 4) underused_run_count = 0;
  return memory.get();
}

std::unique_ptr<RunState> RunStatePool::Acquire() {
  const std::scoped_lock lock(mutex_);
  if (idle_states_.empty()) return std::make_unique<RunState>();
  std::unique_ptr<RunState> state = std::move(idle_states_.back());
  idle_states_.pop_back();
  return state;
}

void RunStatePool::Release(std::unique_ptr<RunState> state) {
  state->copies.clear();
  const std::scoped_lock lock(mutex_);
  idle_states_.push_back(std::move(state));
  // Every idle state's count is incremented, because the bottom of the stack may never be reused.
  for (const std::unique_ptr<RunState>& idle_state : idle_states_) {
    Workspace& workspace = idle_state->workspace;
    ++workspace.underused_run_count;
    if (ShouldFree(workspace)) workspace = {};
  }
}

DeviceRun& DeviceRuns::GetOrBegin(BackendIndex index, void* native_stream) {
  for (const auto& [backend_index, run] : runs_) {
    if (backend_index == index) return *run;
  }
  state_.device_queues.resize(backends_.size());
  std::unique_ptr<DeviceQueue>& queue = state_.device_queues[index];
  if (queue == nullptr) queue = backends_[index].backend->memory_space()->CreateQueue();
  return *runs_.emplace_back(index, queue->BeginRun(native_stream)).second;
}

void DeviceRuns::EnsureOnHost(const Program& program, ValueId id, std::byte* host,
                              BackendIndex excluded_backend) const {
  for (const auto& [backend_index, run] : runs_) {
    if (backend_index != excluded_backend) run->EnsureOnHost(id, program[id].View(host));
  }
}

void DeviceRuns::Finish() const {
  for (const auto& [backend_index, run] : runs_) run->Finish();
}

}  // namespace dvpp
