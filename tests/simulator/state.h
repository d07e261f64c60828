// The state that the three simulated libraries share, and the wrapper of every API call.
// Callers must hold the lock that RunApiCall acquires.

#ifndef TESTS_SIMULATOR_STATE_H_
#define TESTS_SIMULATOR_STATE_H_

#include <fmt/ranges.h>

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/simulator/acl.h"

namespace dvpp_sim {

enum Code : int32_t {
  kInvalidParam = 100000,
  kUninitialized = 100001,
  kRepeatInitialize = 100002,
  kRepeatFinalize = 100037,
  kDvppNull = 106001,
  kDvppInvalid = 106002,
  kDvppUninitialized = 106101,
  kRtInvalid = 107000,
  kRtInvalidDevice = 107001,
  kRtNoContext = 107002,
  kRtStreamContext = 107003,
  kNnNull = 161001,
  kNnInvalid = 161002,
  kDvppUnsupported = 206001,
  kRtOutOfMemory = 207001,
  kRtNoDevice = 207004,
  kDvppRuntime = 306001,
  kInternal = 500000,
  kDvppCreateExecutor = 506101,
  kRtInternal = 507000,
  kRtDriver = 507899,
  kNnInternal = 561000,
};

// The fill value of newly allocated device memory.
inline constexpr uint8_t kUninitializedByte = 0xCD;
// Device addresses come from one inaccessible mapping of this size.
inline constexpr size_t kArenaSize = size_t{64} << 30;

// Handles are numbers that are never reused, so a stale one is always recognized.
using Handle = const void*;

// The memory that a task reads or writes, at the API caller's address.
struct MemoryRange {
  uintptr_t address = 0;
  size_t size = 0;
  bool is_written = false;

  bool Overlaps(const MemoryRange& other) const {
    return size > 0 && other.size > 0 && address < other.address + other.size &&
           other.address < address + size;
  }
};

struct Task {
  std::vector<MemoryRange> ranges;
  std::function<void()> run;
  Handle stream = nullptr;
};

struct Buffer {
  int32_t device;
  std::vector<uint8_t> bytes;
};

struct Device {
  int reference_count = 0;  // The number of aclrtSetDevice calls without a matching reset.
  void* default_context = nullptr;
};

struct Tensor {
  std::vector<int64_t> dims;
  aclDataType type;
  aclFormat format;
  uintptr_t data;
  int64_t offset;
  bool is_contiguous;
};

struct Executor {
  std::string op;
  std::vector<Handle> descriptors;
  uint64_t workspace_size = 0;
  Task task;
};

struct State {
  std::string soc;
  int32_t device_count = 1;

  bool is_started = false;  // aclInit and acldvppInit set this flag.
  bool is_acl_initialized = false;
  bool is_dvpp_initialized = false;
  bool is_finalized = false;

  uintptr_t arena = 0;
  std::map<uintptr_t, Buffer> buffers;
  std::map<uintptr_t, std::vector<uint8_t>> host_buffers;
  std::map<int32_t, Device> devices;
  std::map<Handle, int32_t> contexts;  // Maps a context to its device.
  std::map<Handle, Handle> streams;    // Maps a stream to its context.
  std::map<Handle, Tensor> tensors;
  std::map<Handle, std::vector<int64_t>> int_arrays;
  std::map<Handle, std::vector<float>> float_arrays;
  std::map<Handle, Executor> executors;
  std::list<Task> queue;  // The pending tasks of all streams, oldest first.
};

struct ThreadState {
  void* context = nullptr;
  char error[512] = "";  // An array has no destructor, so exit handlers can still use it.
};

State& GetState();
ThreadState& GetThreadState();
void* CreateHandle();

using CallBody = std::function<void()>;

// Runs the body of an API function under the lock and converts exceptions to error codes.
// An injected fault runs `on_fault` instead. `function` must outlive the process, like __func__.
int32_t RunApiCall(const char* function, const CallBody& body,
                   const CallBody& on_fault = {}) noexcept;
// Runs the body of a function that releases its object even when it fails.
inline int32_t RunReleaseCall(const char* function, const CallBody& body) noexcept {
  return RunApiCall(function, body, body);
}
// Counts a function that cannot fail. Takes the lock itself.
void CountInfallibleCall(const char* function) noexcept;

// Ends the current call with `code` unless `ok`.
void Require(bool ok, Code code, std::string_view message);
// Enforces a rule that a real device does not check. A failure also counts as a violation.
void RequireSafe(bool ok, Code code, std::string_view message);

// These overloads format the message only if the check fails.
template <typename... Values>
  requires(sizeof...(Values) > 0)
void Require(bool ok, Code code, fmt::format_string<const Values&...> format,
             const Values&... values) {
  if (!ok) Require(false, code, fmt::format(format, values...));
}
template <typename... Values>
  requires(sizeof...(Values) > 0)
void RequireSafe(bool ok, Code code, fmt::format_string<const Values&...> format,
                 const Values&... values) {
  if (!ok) RequireSafe(false, code, fmt::format(format, values...));
}

void RequireStarted();

void IncrementCounter(const char* counter);
void WriteTrace(std::string_view line);

Handle GetCurrentContext();
int32_t GetCurrentDevice();
// Checks that the current context owns `stream`. Null is that context's default stream.
Handle ResolveStream(aclrtStream stream);

bool IsDeviceAddress(uintptr_t address);
// Returns the host storage of `range`, which must be aligned and inside one live device buffer.
uint8_t* ResolveDeviceRange(const MemoryRange& range, Code code = kRtInvalid);

// Returns whether queued work outside `stream` writes `range` or reads what `range` writes.
bool HasDataRace(const MemoryRange& range, Handle stream = nullptr);
// Counts a data race as a violation without failing the call, so tests can observe stale data.
void RecordDataRaces(const Task& task);

}  // namespace dvpp_sim

#endif  // TESTS_SIMULATOR_STATE_H_
