#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/partition/backend_list.h"
#include "engine/runtime/input.h"

namespace dvpp {

// The host memory of one run, which later runs reuse.
struct Workspace {
  // Returns at least `size` uninitialized bytes.
  std::byte* Reserve(int64_t size);

  std::vector<std::byte*> value_addresses;  // The index is a ValueId.
  std::vector<std::byte*> output_addresses;
  std::shared_ptr<std::byte> memory;
  int64_t capacity = 0;
  int64_t underused_run_count = 0;  // The count of consecutive runs that used under capacity / 4.
};

// The mutable state of one run. A failed run destroys its state, so no later run reuses it.
struct RunState {
  Workspace workspace;
  std::vector<Argument> arguments;
  std::vector<Tensor> copies;  // Storage that the arguments may point into.
  std::string cache_key;
  std::vector<std::unique_ptr<DeviceQueue>> device_queues;  // Lazily created queues, by backend.
};

// A thread-safe pool. It frees large workspaces that recent runs have not needed.
class RunStatePool {
 public:
  std::unique_ptr<RunState> Acquire();
  void Release(std::unique_ptr<RunState> state);

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<RunState>> idle_states_;
};

// The devices that one run has begun to use.
class DeviceRuns {
 public:
  DeviceRuns(const BackendList& backends, RunState& state) : backends_(backends), state_(state) {}

  // `native_stream` applies only to the first call for a device.
  DeviceRun& GetOrBegin(BackendIndex index, void* native_stream = nullptr);
  // Downloads value `id` if only a device other than `excluded_backend` has it.
  void EnsureOnHost(const Program& program, ValueId id, std::byte* host,
                    BackendIndex excluded_backend = kNoBackend) const;
  void Finish() const;

  bool empty() const { return runs_.empty(); }

 private:
  const BackendList& backends_;
  RunState& state_;
  std::vector<std::pair<BackendIndex, std::unique_ptr<DeviceRun>>> runs_;
};

}  // namespace dvpp
