// libdvpp_simulator.so: the shared state, and the counters and faults that tests control.

#include "tests/simulator/state.h"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <stdexcept>

#include "tests/simulator/control.h"

namespace dvpp_sim {
namespace {

constexpr size_t kAlignment = 128;
constexpr size_t kMaxReportedViolations = 100;

// The counter names, each with a space before and after it.
constexpr std::string_view kCounters =
    " calls uploads downloads software_decodes violations aclInit aclFinalize aclGetRecentErrMsg"
    " aclrtGetSocName aclrtGetVersion aclrtGetRunMode aclrtGetDeviceCount aclrtSetDevice"
    " aclrtResetDevice aclrtGetDevice aclrtCreateContext aclrtDestroyContext"
    " aclrtSetCurrentContext aclrtGetCurrentContext aclrtCreateStream aclrtDestroyStream"
    " aclrtSynchronizeStream aclrtSynchronizeStreamWithTimeout aclrtMalloc aclrtMallocHost"
    " aclrtFree aclrtFreeHost aclrtMemcpy aclrtMemcpyAsync aclrtMemset aclCreateTensor"
    " aclCreateIntArray aclCreateFloatArray aclDestroyTensor aclDestroyIntArray"
    " aclDestroyFloatArray aclGetViewShape aclSetAclOpExecutorRepeatable aclDestroyAclOpExecutor"
    " acldvppInit acldvppFinalize ";
constexpr const char* kOps[] = {
    "Resize",           "Crop",         "CropAndResize",    "Pad",
    "HorizontalFlip",   "VerticalFlip", "Rotate",           "WarpAffine",
    "WarpPerspective",  "GaussianBlur", "AdjustBrightness", "AdjustContrast",
    "AdjustSaturation", "AdjustHue",    "RgbToGrayscale",   "Normalize",
    "ImgToTensor",      "HWC2CHW",      "CHW2HWC",          "DecodeJpeg",
    "EncodeJpeg",       "ConvertColor", "AdjustSharpness",  "AutoContrast",
    "Equalize",         "Erase",        "Invert",           "Posterize",
    "Solarize"};

struct Error : std::runtime_error {
  Error(int32_t error_code, std::string_view message)
      : std::runtime_error(std::string(message)), code(error_code) {}
  int32_t code;
};

struct Control {
  std::mutex mutex;
  State state;
  bool is_tracing = false;
  bool is_forked_child = false;
  const char* function = "";  // The call in progress.
  std::map<std::string, int64_t> counts;
  std::vector<std::string> violations;

  int64_t calls_until_fault = 0;
  int32_t fault_code = 0;
  const char* failed_call = nullptr;
  std::map<std::string, int32_t> fault_codes_by_function;
};

std::string GetEnvironmentVariable(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value && *value ? value : fallback;
}

// The instance is never destroyed, because clients clean up in their own static destructors.
Control& GetControl() {
  static Control* const instance = [] {
    auto* control = new Control;
    control->state.soc = GetEnvironmentVariable("DVPP_SIMULATOR_SOC", "Ascend910B4");
    control->state.device_count = std::stoi(GetEnvironmentVariable("DVPP_SIMULATOR_DEVICES", "1"));
    control->is_tracing = GetEnvironmentVariable("DVPP_SIMULATOR_TRACE", "0") == "1";
    // A forked child can use the device only if its parent had not initialized it.
    pthread_atfork([] { GetControl().mutex.lock(); }, [] { GetControl().mutex.unlock(); },
                   [] {
                     GetControl().is_forked_child = GetState().is_started;
                     GetControl().mutex.unlock();
                   });
    return control;
  }();
  return *instance;
}

void RecordViolation(std::string_view message) {
  IncrementCounter("violations");
  if (GetControl().violations.size() < kMaxReportedViolations) {
    GetControl().violations.push_back(fmt::format("{}: {}", GetControl().function, message));
  }
}

Code GetDefaultFaultCode(std::string_view function) {
  if (function.starts_with("aclrtMalloc")) return kRtOutOfMemory;
  if (function.starts_with("aclrt")) return kRtDriver;
  if (function.ends_with("GetWorkspaceSize")) return kDvppCreateExecutor;
  if (function.starts_with("acldvpp")) return kDvppRuntime;
  return function == "aclInit" || function == "aclFinalize" ? kInternal : kNnInternal;
}

// Returns the error code injected for this call, or 0.
int32_t ConsumeFault(const char* function) {
  Control& control = GetControl();
  const bool should_fail = control.calls_until_fault == 1;
  if (control.calls_until_fault > 0) --control.calls_until_fault;
  if (should_fail) {
    control.failed_call = function;
    return control.fault_code != 0 ? control.fault_code : GetDefaultFaultCode(function);
  }
  const auto named_fault = control.fault_codes_by_function.find(function);
  return named_fault == control.fault_codes_by_function.end() ? 0 : named_fault->second;
}

int32_t SetErrorMessage(int32_t code, const char* message) {
  std::snprintf(GetThreadState().error, sizeof GetThreadState().error, "%s: %s",
                GetControl().function, message);
  return code;
}

int32_t RunBody(const CallBody& body) {
  try {
    RequireSafe(!GetControl().is_forked_child, kRtInternal,
                "the device was initialized before a fork");
    if (body) body();
    return 0;
  } catch (const Error& error) {
    return SetErrorMessage(error.code, error.what());
  } catch (const std::bad_alloc&) {
    return SetErrorMessage(kRtOutOfMemory, "out of memory");
  } catch (const std::exception& error) {
    return SetErrorMessage(kRtInternal, error.what());
  }
}

std::map<std::string, size_t> CountLiveObjects() {
  const State& state = GetState();
  return {{"live_buffers", state.buffers.size()},
          {"live_host_buffers", state.host_buffers.size()},
          {"live_tensors", state.tensors.size()},
          {"live_arrays", state.int_arrays.size() + state.float_arrays.size()},
          {"live_executors", state.executors.size()},
          {"live_streams", state.streams.size()},
          {"live_contexts", state.contexts.size() - state.devices.size()}};
}

bool IsCounter(const std::string& name) {
  return kCounters.contains(" " + name + " ") ||
         std::ranges::any_of(kOps, [&](const std::string& op) {
           return name == "acldvpp" + op || name == "acldvpp" + op + "GetWorkspaceSize";
         });
}

// Runs after the client's exit handlers, so what they release is not reported.
[[gnu::destructor]] void PrintExitReport() {
  const std::lock_guard lock(GetControl().mutex);
  for (const std::string& violation : GetControl().violations) {
    std::fprintf(stderr, "[simulator] violation: %s\n", violation.c_str());
  }
  if (GetControl().is_forked_child) return;  // The live objects are the parent's.
  for (const auto& [name, count] : CountLiveObjects()) {
    if (count > 0) std::fprintf(stderr, "[simulator] leak: %s = %zu\n", name.c_str(), count);
  }
}

}  // namespace

State& GetState() { return GetControl().state; }

ThreadState& GetThreadState() {
  thread_local ThreadState state;
  return state;
}

void* CreateHandle() {
  static uintptr_t last_handle = 0xD5'0000'0000'0000;  // Dereferencing it crashes.
  return reinterpret_cast<void*>(last_handle += 16);
}

int32_t RunApiCall(const char* function, const CallBody& body, const CallBody& on_fault) noexcept {
  const std::lock_guard lock(GetControl().mutex);
  GetControl().function = function;
  IncrementCounter(function);
  IncrementCounter("calls");
  const int32_t fault = ConsumeFault(function);
  if (fault == 0) return RunBody(body);
  RunBody(on_fault);
  return SetErrorMessage(fault, "injected fault");
}

void CountInfallibleCall(const char* function) noexcept {
  const std::lock_guard lock(GetControl().mutex);
  IncrementCounter(function);
}

void Require(bool ok, Code code, std::string_view message) {
  if (!ok) throw Error(code, message);
}

void RequireSafe(bool ok, Code code, std::string_view message) {
  if (!ok) RecordViolation(message);
  Require(ok, code, message);
}

void RequireStarted() {
  Require(!GetState().is_finalized, kUninitialized, "called after aclFinalize");
  Require(GetState().is_started, kUninitialized, "call aclInit or acldvppInit first");
}

void IncrementCounter(const char* counter) { ++GetControl().counts[counter]; }

void WriteTrace(std::string_view line) {
  if (GetControl().is_tracing) fmt::print(stderr, "[simulator] {}\n", line);
}

Handle GetCurrentContext() {
  RequireStarted();
  Require(GetState().contexts.contains(GetThreadState().context), kRtNoContext,
          "this thread has no current context");
  return GetThreadState().context;
}

int32_t GetCurrentDevice() { return GetState().contexts.at(GetCurrentContext()); }

Handle ResolveStream(aclrtStream stream) {
  const Handle context = GetCurrentContext();
  if (!stream) return context;
  RequireSafe(GetState().streams.contains(stream), kRtInvalid, "not a live stream: {}", stream);
  Require(GetState().streams.at(stream) == context, kRtStreamContext,
          "the stream belongs to another context, {}, expected the current context {}",
          GetState().streams.at(stream), context);
  return stream;
}

bool IsDeviceAddress(uintptr_t address) {
  return GetState().arena != 0 && address - GetState().arena < kArenaSize;
}

uint8_t* ResolveDeviceRange(const MemoryRange& range, Code code) {
  RequireSafe(IsDeviceAddress(range.address), code, "not a device address: {:#x}", range.address);
  const auto next_buffer = GetState().buffers.upper_bound(range.address);
  RequireSafe(next_buffer != GetState().buffers.begin(), code,
              "address {:#x} is not in a live device buffer", range.address);
  auto& [start, buffer] = *std::prev(next_buffer);
  const size_t offset = range.address - start;
  RequireSafe(offset < buffer.bytes.size(), code, "address {:#x} is not in a live device buffer",
              range.address);
  RequireSafe(range.size <= buffer.bytes.size() - offset, code,
              "{} bytes at offset {} overrun a device buffer of {} bytes", range.size, offset,
              buffer.bytes.size());
  RequireSafe(offset % kAlignment == 0, code,
              "a device address must be 128-byte aligned, got buffer offset {}", offset);
  RequireSafe(buffer.device == GetCurrentDevice(), code,
              "the buffer is on another device, {}, expected the current device {}", buffer.device,
              GetCurrentDevice());
  return buffer.bytes.data() + offset;
}

bool HasDataRace(const MemoryRange& range, Handle stream) {
  return std::ranges::any_of(GetState().queue, [&](const Task& task) {
    return task.stream != stream && std::ranges::any_of(task.ranges, [&](const MemoryRange& other) {
             return (range.is_written || other.is_written) && range.Overlaps(other);
           });
  });
}

void RecordDataRaces(const Task& task) {
  if (std::ranges::any_of(
          task.ranges, [&](const MemoryRange& range) { return HasDataRace(range, task.stream); })) {
    RecordViolation("data race with queued work that has not been synchronized");
  }
}

extern "C" {

int64_t DvppSimCount(const char* name) {
  if (!name) return -1;
  const std::lock_guard lock(GetControl().mutex);
  if (const auto live_counts = CountLiveObjects(); live_counts.contains(name))
    return live_counts.at(name);
  return IsCounter(name) ? GetControl().counts[name] : -1;
}

void DvppSimResetCounts() {
  const std::lock_guard lock(GetControl().mutex);
  GetControl().counts.clear();
}

void DvppSimFailCall(int64_t call_index, int32_t code) {
  const std::lock_guard lock(GetControl().mutex);
  GetControl().calls_until_fault = call_index;
  GetControl().fault_code = code;
  if (call_index > 0) GetControl().failed_call = nullptr;
}

const char* DvppSimFailedCall() {
  const std::lock_guard lock(GetControl().mutex);
  return GetControl().failed_call;
}

void DvppSimFailNamed(const char* function, int32_t code) {
  const std::lock_guard lock(GetControl().mutex);
  if (function) GetControl().fault_codes_by_function[function] = code;
}

}  // extern "C"
}  // namespace dvpp_sim
