#pragma once

#include <unistd.h>

#include <optional>
#include <string>

#include "kernels/ascend/acl.h"

namespace dvpp::ascend {

// One Ascend device. The host program may own ACL, so this never calls aclInit, aclFinalize or
// aclrtResetDevice, and it restores the calling thread's context.
class Device {
 public:
  // `index` defaults to the calling thread's device, or else 0. Throws ErrorCode::kDevice if the
  // device exists but fails, and another code if it does not exist.
  explicit Device(std::optional<int32_t> index);

  const acl::Api& api() const { return api_; }
  int32_t index() const { return index_; }
  const std::string& soc() const { return soc_name_; }
  // CANN does not work in a forked child process.
  bool IsInForkedChild() const { return process_id_ != getpid(); }

  // Returns the calling thread's context. A thread without one gets the device's default context,
  // which outlives the engine's context and so is safe to restore.
  void* GetOrCreateThreadContext() const;

 private:
  // Returns null if the calling thread has no context.
  void* GetCurrentContext() const;

  acl::Api api_;
  int32_t index_ = 0;
  std::string soc_name_;
  pid_t process_id_ = getpid();
};

}  // namespace dvpp::ascend
