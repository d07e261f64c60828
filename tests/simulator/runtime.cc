// libascendcl.so: initialization, devices, contexts, streams and memory.

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/simulator/state.h"

namespace dvpp_sim {
namespace {

constexpr size_t kMaxBufferSize = size_t{4} << 30;

template <typename T>
T& CheckOutputPointer(T* pointer) {
  Require(pointer, kInvalidParam, "the output pointer is null, expected a valid address");
  return *pointer;
}

void RequireDevice(int32_t device) {
  RequireStarted();
  Require(GetState().device_count > 0, kRtNoDevice, "there is no device: the device count is {}",
          GetState().device_count);
  Require(device >= 0 && device < GetState().device_count, kRtInvalidDevice,
          fmt::format("device {} is outside 0..{}", device, GetState().device_count - 1));
}

void* CreateContext(int32_t device) {
  void* context = CreateHandle();
  GetState().contexts[context] = device;
  return context;
}

void RequireIdle(Handle stream) {
  RequireSafe(!std::ranges::contains(GetState().queue, stream, &Task::stream), kRtInvalid,
              "the stream has work that has not been synchronized: stream {}", stream);
}

void EraseContext(Handle context) {
  RequireIdle(context);
  for (const auto& [stream, owner] : GetState().streams) {
    RequireSafe(owner != context, kRtInvalid,
                "the context still has a stream: context {}, stream {}", context, stream);
  }
  GetState().contexts.erase(context);
}

std::vector<Task> DequeueTasks(aclrtStream stream) {
  const Handle resolved_stream = ResolveStream(stream);
  std::vector<Task> tasks;
  for (Task& task : GetState().queue) {
    if (task.stream == resolved_stream) tasks.push_back(std::move(task));
  }
  GetState().queue.remove_if([&](const Task& task) { return task.stream == resolved_stream; });
  return tasks;
}

int SynchronizeStream(const char* function, aclrtStream stream) {
  const auto run_tasks = [&] {
    const std::vector<Task> tasks = DequeueTasks(stream);
    for (const Task& task : tasks) task.run();
    WriteTrace(fmt::format("synchronize, {} tasks done", tasks.size()));
  };
  return RunApiCall(function, run_tasks, [&] { DequeueTasks(stream); });
}

// Leaves a gap after each buffer, so that an overrun never reaches the next buffer.
size_t GetReservedSize(size_t size) { return (size / 512 + 2) * 512; }

// Allocates next-fit with wraparound, so a freed address stays invalid for as long as possible.
uintptr_t FindAddress(size_t size) {
  State& state = GetState();
  if (state.arena == 0) {
    void* arena =
        mmap(nullptr, kArenaSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    Require(arena != MAP_FAILED, kRtOutOfMemory,
            "cannot reserve device addresses: mmap of {} bytes failed", kArenaSize);
    state.arena = reinterpret_cast<uintptr_t>(arena);
  }
  static uintptr_t cursor = state.arena;
  for (bool has_wrapped = false;;) {
    const uintptr_t end = cursor + GetReservedSize(size);
    const auto next_buffer = state.buffers.lower_bound(cursor);
    if (!IsDeviceAddress(end)) {
      Require(!std::exchange(has_wrapped, true), kRtOutOfMemory,
              "out of device memory for {} bytes", size);
      cursor = state.arena;
    } else if (next_buffer != state.buffers.end() && next_buffer->first < end) {
      cursor = next_buffer->first + GetReservedSize(next_buffer->second.bytes.size());
    } else {
      return std::exchange(cursor, end);
    }
  }
}

std::vector<uint8_t> AllocateBytes(size_t size) {
  GetCurrentContext();
  Require(size > 0, kInvalidParam, "the allocation size is 0, expected at least 1");
  Require(size <= kMaxBufferSize, kRtOutOfMemory, "out of memory: size is {}, expected at most {}",
          size, kMaxBufferSize);
  return std::vector<uint8_t>(size, kUninitializedByte);
}

uintptr_t ToAddress(const void* data) {
  Require(data, kInvalidParam, "the data pointer is null, expected a buffer address");
  return reinterpret_cast<uintptr_t>(data);
}

void RequireUnusedBuffer(uintptr_t address, size_t size) {
  RequireSafe(!HasDataRace({address, size, true}), kRtInvalid,
              "queued work still uses the buffer of {} bytes at {:#x}", size, address);
}

// Accepts a device or host range. Host bounds are known only for memory from aclrtMallocHost.
uint8_t* ResolveRange(const MemoryRange& range) {
  if (IsDeviceAddress(range.address)) return ResolveDeviceRange(range);
  if (auto next_buffer = GetState().host_buffers.upper_bound(range.address);
      next_buffer != GetState().host_buffers.begin()) {
    const auto& [start, bytes] = *std::prev(next_buffer);
    const size_t offset = range.address - start;
    RequireSafe(offset >= bytes.size() || range.size <= bytes.size() - offset, kRtInvalid,
                "{} bytes at offset {} overrun a host buffer of {} bytes", range.size, offset,
                bytes.size());
  }
  return reinterpret_cast<uint8_t*>(range.address);
}

Task PlanCopy(void* dst, size_t capacity, const void* src, size_t count, aclrtMemcpyKind kind) {
  GetCurrentContext();
  const MemoryRange source_range{ToAddress(src), count, false},
      destination_range{ToAddress(dst), count, true};
  Require(count <= capacity, kInvalidParam,
          fmt::format("count {} exceeds the destination capacity {}", count, capacity));
  Require(kind >= 0 && kind <= ACL_MEMCPY_DEFAULT, kInvalidParam,
          "unknown copy kind {}, expected 0 to {}", int{kind}, int{ACL_MEMCPY_DEFAULT});
  const int actual_kind =
      2 * IsDeviceAddress(source_range.address) + IsDeviceAddress(destination_range.address);
  RequireSafe(
      kind == actual_kind || kind == ACL_MEMCPY_DEFAULT, kRtInvalid,
      "the copy kind does not match the memory spaces of the pointers: kind is {}, expected {}",
      int{kind}, actual_kind);
  // These pointers stay valid, because a buffer cannot be freed while work on it is queued.
  const uint8_t* source = ResolveRange(source_range);
  uint8_t* destination = ResolveRange(destination_range);
  RequireSafe(!source_range.Overlaps(destination_range), kRtInvalid,
              "the source and destination overlap: src is {}, dst is {}, count is {}", src, dst,
              count);
  return {{source_range, destination_range}, [=] {
            std::memcpy(destination, source, count);
            if (actual_kind == ACL_MEMCPY_HOST_TO_DEVICE) {
              IncrementCounter("uploads");
              WriteTrace(fmt::format("upload {} bytes", count));
            } else if (actual_kind == ACL_MEMCPY_DEVICE_TO_HOST) {
              IncrementCounter("downloads");
              WriteTrace(fmt::format("download {} bytes", count));
            }
          }};
}

}  // namespace

extern "C" {

int aclInit(const char* /*config_path*/) {
  return RunApiCall(__func__, [] {
    State& state = GetState();
    Require(!state.is_acl_initialized && !state.is_finalized, kRepeatInitialize,
            "aclInit can be called only once per process");
    state.is_started = state.is_acl_initialized = state.is_dvpp_initialized = true;
  });
}

int aclFinalize() {
  return RunApiCall(__func__, [] {
    Require(!GetState().is_finalized, kRepeatFinalize,
            "aclFinalize can be called only once per process");
    RequireStarted();
    GetState().is_finalized = true;
    GetState().is_dvpp_initialized = false;
  });
}

// Reading the message clears it, and an empty message gives null.
const char* aclGetRecentErrMsg() {
  CountInfallibleCall(__func__);
  thread_local char message[sizeof ThreadState::error];
  std::strcpy(message, GetThreadState().error);
  GetThreadState().error[0] = '\0';
  return *message ? message : nullptr;
}

const char* aclrtGetSocName() {
  const char* name = nullptr;
  RunApiCall(__func__, [&] {
    RequireStarted();
    Require(!GetState().contexts.empty(), kRtNoContext, "no device has been selected");
    name = GetState().soc.c_str();
  });
  return name;
}

int aclrtGetVersion(int32_t* major, int32_t* minor, int32_t* patch) {
  return RunApiCall(__func__, [&] {
    CheckOutputPointer(major) = 1;  // The interface version of CANN 8.1.RC1.
    CheckOutputPointer(minor) = 13;
    CheckOutputPointer(patch) = 0;
  });
}

int aclrtGetRunMode(aclrtRunMode* mode) {
  return RunApiCall(__func__, [&] {
    RequireStarted();
    CheckOutputPointer(mode) = ACL_HOST;
  });
}

int aclrtGetDeviceCount(uint32_t* count) {
  return RunApiCall(__func__, [&] {
    RequireDevice(0);
    CheckOutputPointer(count) = GetState().device_count;
  });
}

int aclrtSetDevice(int32_t device) {
  return RunApiCall(__func__, [&] {
    RequireDevice(device);
    Device& device_state = GetState().devices[device];
    if (device_state.reference_count++ == 0) device_state.default_context = CreateContext(device);
    GetThreadState().context = device_state.default_context;
  });
}

int aclrtResetDevice(int32_t device) {
  return RunApiCall(__func__, [&] {
    RequireDevice(device);
    Require(GetState().devices.contains(device), kRtNoContext,
            "device {} is not selected, expected aclrtSetDevice first", device);
    Device& device_state = GetState().devices.at(device);
    if (device_state.reference_count > 1) {
      --device_state.reference_count;
      return;
    }
    for (const auto& [context, owner] : GetState().contexts) {
      RequireSafe(owner != device || context == device_state.default_context, kRtInvalid,
                  "device {} still has context {}", device, context);
    }
    EraseContext(device_state.default_context);
    GetState().devices.erase(device);
  });
}

int aclrtGetDevice(int32_t* device) {
  return RunApiCall(__func__, [&] { CheckOutputPointer(device) = GetCurrentDevice(); });
}

int aclrtCreateContext(aclrtContext* context, int32_t device) {
  return RunApiCall(__func__, [&] {
    RequireDevice(device);
    aclrtContext& result = CheckOutputPointer(context);
    GetThreadState().context = result = CreateContext(device);
  });
}

int aclrtDestroyContext(aclrtContext context) {
  return RunReleaseCall(__func__, [&] {
    RequireStarted();
    Require(context, kInvalidParam, "context is null, expected a live context");
    RequireSafe(GetState().contexts.contains(context), kRtNoContext, "not a live context: {}",
                context);
    for (const auto& [id, device] : GetState().devices) {
      Require(context != device.default_context, kRtInvalid,
              "context {} is the default context of device {} and cannot be destroyed", context,
              id);
    }
    EraseContext(context);
  });
}

int aclrtSetCurrentContext(aclrtContext context) {
  return RunApiCall(__func__, [&] {
    RequireStarted();
    Require(context, kInvalidParam, "context is null, expected a live context");
    RequireSafe(GetState().contexts.contains(context), kRtNoContext, "not a live context: {}",
                context);
    GetThreadState().context = context;
  });
}

int aclrtGetCurrentContext(aclrtContext* context) {
  return RunApiCall(__func__,
                    [&] { CheckOutputPointer(context) = const_cast<void*>(GetCurrentContext()); });
}

int aclrtCreateStream(aclrtStream* stream) {
  return RunApiCall(__func__, [&] {
    const Handle context = GetCurrentContext();
    CheckOutputPointer(stream) = CreateHandle();
    GetState().streams[*stream] = context;
  });
}

int aclrtDestroyStream(aclrtStream stream) {
  return RunReleaseCall(__func__, [&] {
    Require(stream, kInvalidParam, "stream is null, expected a live stream");
    RequireIdle(ResolveStream(stream));
    GetState().streams.erase(stream);
  });
}

int aclrtSynchronizeStream(aclrtStream stream) { return SynchronizeStream(__func__, stream); }

int aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t /*timeout*/) {
  return SynchronizeStream(__func__, stream);
}

int aclrtMalloc(void** data, size_t size, aclrtMemMallocPolicy /*policy*/) {
  return RunApiCall(__func__, [&] {
    void*& result = CheckOutputPointer(data);
    Buffer buffer{GetCurrentDevice(), AllocateBytes(size)};
    const uintptr_t address = FindAddress(size);
    GetState().buffers.emplace(address, std::move(buffer));
    result = reinterpret_cast<void*>(address);
  });
}

int aclrtMallocHost(void** data, size_t size) {
  return RunApiCall(__func__, [&] {
    std::vector<uint8_t> bytes = AllocateBytes(size);
    CheckOutputPointer(data) = bytes.data();
    GetState().host_buffers.emplace(ToAddress(*data), std::move(bytes));
  });
}

int aclrtFree(void* data) {
  return RunReleaseCall(__func__, [&] {
    GetCurrentContext();
    const auto buffer = GetState().buffers.find(ToAddress(data));
    RequireSafe(buffer != GetState().buffers.end(), kRtInvalid,
                "not a live result of aclrtMalloc: {}", data);
    RequireUnusedBuffer(buffer->first, buffer->second.bytes.size());
    GetState().buffers.erase(buffer);
  });
}

int aclrtFreeHost(void* data) {
  return RunReleaseCall(__func__, [&] {
    GetCurrentContext();
    const auto buffer = GetState().host_buffers.find(ToAddress(data));
    RequireSafe(buffer != GetState().host_buffers.end(), kRtInvalid,
                "not a live result of aclrtMallocHost: {}", data);
    RequireUnusedBuffer(buffer->first, buffer->second.size());
    GetState().host_buffers.erase(buffer);
  });
}

int aclrtMemcpy(void* dst, size_t capacity, const void* src, size_t count, aclrtMemcpyKind kind) {
  return RunApiCall(__func__, [&] {
    const Task copy = PlanCopy(dst, capacity, src, count, kind);
    RecordDataRaces(copy);
    copy.run();
  });
}

int aclrtMemcpyAsync(void* dst, size_t capacity, const void* src, size_t count,
                     aclrtMemcpyKind kind, aclrtStream stream) {
  return RunApiCall(__func__, [&] {
    Task copy = PlanCopy(dst, capacity, src, count, kind);
    copy.stream = ResolveStream(stream);
    RecordDataRaces(copy);
    GetState().queue.push_back(std::move(copy));
  });
}

int aclrtMemset(void* data, size_t capacity, int32_t value, size_t count) {
  return RunApiCall(__func__, [&] {
    GetCurrentContext();
    Require(count <= capacity, kInvalidParam,
            fmt::format("count {} exceeds the destination capacity {}", count, capacity));
    const MemoryRange range{ToAddress(data), count, true};
    std::memset(ResolveRange(range), value, count);
    RecordDataRaces({{range}, nullptr});
  });
}

}  // extern "C"
}  // namespace dvpp_sim
