#include "kernels/ascend/device.h"

#include "kernels/base/error.h"

namespace dvpp::ascend {

Device::Device(std::optional<int32_t> index) : api_(acl::LoadApi()) {
  uint32_t device_count = 0;
  try {
    // Unlike aclInit, this may be called any number of times.
    api_.CheckStatus("acldvppInit", api_.acldvppInit(nullptr));
    api_.CheckStatus("aclrtGetDeviceCount", api_.aclrtGetDeviceCount(&device_count));
  } catch (const Error& error) {
    ThrowError("CANN finds no Ascend device: {}", error.what());  // The driver may be missing.
  }
  void* const context = GetCurrentContext();
  if (context != nullptr) api_.CheckStatus("aclrtGetDevice", api_.aclrtGetDevice(&index_));
  index_ = index.value_or(index_);
  if (device_count == 0) ThrowError("CANN finds no Ascend device: aclrtGetDeviceCount reports 0");
  if (static_cast<uint32_t>(index_) >= device_count)
    ThrowError("there is no device {}; CANN finds {}", index_, device_count);
  api_.CheckStatus("aclrtSetDevice", api_.aclrtSetDevice(index_));
  const char* soc_name = api_.aclrtGetSocName();
  if (context != nullptr)
    api_.CheckStatus("aclrtSetCurrentContext", api_.aclrtSetCurrentContext(context));
  if (soc_name == nullptr)
    ThrowError("CANN gives no name for device {}: aclrtGetSocName returned null", index_);
  soc_name_ = soc_name;
}

void* Device::GetCurrentContext() const {
  void* context = nullptr;
  const int status = api_.aclrtGetCurrentContext(&context);
  if (status == acl::kACL_ERROR_RT_CONTEXT_NULL) {
    api_.aclGetRecentErrMsg();  // Clears the message, which would prefix the next error.
    return nullptr;
  }
  api_.CheckStatus("aclrtGetCurrentContext", status);
  return context;
}

void* Device::GetOrCreateThreadContext() const {
  if (void* context = GetCurrentContext()) return context;
  api_.CheckStatus("aclrtSetDevice", api_.aclrtSetDevice(index_));
  return GetCurrentContext();
}

}  // namespace dvpp::ascend
