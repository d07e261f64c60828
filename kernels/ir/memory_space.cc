#include "kernels/ir/memory_space.h"

#include <utility>

#include "kernels/base/strided.h"

namespace dvpp {

std::byte* DeviceRun::EnsureOnDevice(ValueId id, const TensorView& host_tensor) {
  if (const auto resident_entry = resident_values_.find(id);
      resident_entry != resident_values_.end())
    return resident_entry->second.address;
  std::byte* address = Allocate(host_tensor);
  if (host_tensor.dense()) {
    Upload(host_tensor, address);
  } else {
    const Tensor dense_copy(host_tensor.dtype, host_tensor.shape);
    Copy(host_tensor, dense_copy.view());
    Upload(dense_copy.view(), address);
  }
  resident_values_.emplace(id, ResidentValue{.address = address, .is_on_host = true});
  return address;
}

void DeviceRun::EnsureOnHost(ValueId id, const TensorView& host_tensor) {
  const auto resident_entry = resident_values_.find(id);
  if (resident_entry != resident_values_.end() &&
      !std::exchange(resident_entry->second.is_on_host, true))
    Download(resident_entry->second.address, host_tensor);
}

void DeviceRun::MarkDeviceResident(ValueId id, std::byte* address) {
  resident_values_.emplace(id, ResidentValue{.address = address, .is_on_host = false});
}

void DeviceRun::CopyToOutput(ValueId id, const TensorView& host_tensor, std::byte* output) {
  if (const auto resident_entry = resident_values_.find(id);
      resident_entry != resident_values_.end() && IsDense(host_tensor)) {
    return CopyOnDevice(resident_entry->second.address, output, host_tensor.bytes());
  }
  EnsureOnHost(id, host_tensor);
  Upload(ViewAsBytes(host_tensor), output);
}

}  // namespace dvpp
