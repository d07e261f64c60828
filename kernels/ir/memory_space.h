#pragma once

// The memory of a device backend, and transfers to and from it.

#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "kernels/ir/program.h"

namespace dvpp {

// One run's use of a device. It tracks which values are resident there, so that a tensor is
// transferred at most once, and only when it is read in the other memory space. A backend
// implements the virtual functions, and its destructor releases everything after a failed run.
class DeviceRun {
 public:
  DeviceRun() = default;
  virtual ~DeviceRun() = default;
  DeviceRun(const DeviceRun&) = delete;
  DeviceRun& operator=(const DeviceRun&) = delete;

  // Returns the device address of value `id`, uploading it from `host_tensor` unless it is
  // resident.
  std::byte* EnsureOnDevice(ValueId id, const TensorView& host_tensor);
  // Downloads value `id` to the dense `host_tensor` if it is resident only on the device.
  void EnsureOnHost(ValueId id, const TensorView& host_tensor);
  // Records that value `id` is, or will be, at `address` and not on the host.
  void MarkDeviceResident(ValueId id, std::byte* address);
  // Copies value `id`, whose host location is `host_tensor`, to the caller's dense device memory.
  void CopyToOutput(ValueId id, const TensorView& host_tensor, std::byte* output);

  // Returns device memory, valid until the run ends, for a tensor with the type and shape of
  // `tensor`.
  virtual std::byte* Allocate(const TensorView& tensor) = 0;
  // Returns whether Allocate stores `tensor` without padding, as in the caller's device memory.
  virtual bool IsDense(const TensorView& /*tensor*/) const { return true; }
  // These transfer between a dense host tensor and device memory with the layout that Allocate
  // uses. A download first waits for the queued work.
  virtual void Upload(const TensorView& host_tensor, std::byte* device_address) = 0;
  virtual void Download(const std::byte* device_address, const TensorView& host_tensor) = 0;
  // Waits for the queued work, and then copies.
  virtual void CopyOnDevice(const std::byte* source, std::byte* destination, int64_t size) = 0;
  // Ends a successful run: waits for the queued work and releases its resources.
  virtual void Finish() = 0;

 private:
  struct ResidentValue {
    std::byte* address;
    bool is_on_host;
  };

  std::unordered_map<ValueId, ResidentValue> resident_values_;
};

// Device resources that outlive a run, such as a stream and a buffer pool. One run uses it at a
// time.
class DeviceQueue {
 public:
  virtual ~DeviceQueue() = default;
  // `native_stream` is the caller's stream to queue the work on, or null.
  virtual std::unique_ptr<DeviceRun> BeginRun(void* native_stream) = 0;
};

class MemorySpace {
 public:
  virtual ~MemorySpace() = default;
  // Returns a reason if this process cannot use the device, for example because no device exists.
  virtual std::optional<std::string_view> GetUnavailableReason() const { return std::nullopt; }
  virtual std::unique_ptr<DeviceQueue> CreateQueue() const = 0;
};

// Returns a rank-1 uint8 view of the dense `tensor`, which no device pads.
inline TensorView ViewAsBytes(const TensorView& tensor) {
  return TensorView::Dense(DType::kUint8, {tensor.bytes()}, tensor.data);
}

}  // namespace dvpp
