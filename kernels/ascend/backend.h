#pragma once

#include <memory>
#include <string>

#include "kernels/ascend/device.h"
#include "kernels/ir/backend.h"

namespace dvpp::ascend {

inline constexpr std::string_view kBackendName = "dvpp";

// Runs Steps as acldvpp calls on `device`.
std::unique_ptr<Backend> CreateBackend(std::unique_ptr<Device> device);

// Claims the same Steps, so that a plan can be explained on any machine, but cannot run them.
std::unique_ptr<Backend> CreateUnavailableBackend(std::string reason);

}  // namespace dvpp::ascend
