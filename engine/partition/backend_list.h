#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "kernels/ir/backend.h"
#include "kernels/ir/memory_space.h"

namespace dvpp {

struct BackendEntry {
  bool is_device() const { return backend->memory_space() != nullptr; }
  // Returns a reason if the backend cannot run graph nodes in this process.
  std::optional<std::string_view> GetUnavailableReason() const {
    if (!is_enabled) return "the option backends excludes it";
    return is_device() ? backend->memory_space()->GetUnavailableReason() : std::nullopt;
  }

  std::shared_ptr<const Backend> backend;
  // A device backend with this flag is offered only the nodes that the op-info check admits.
  bool requires_op_info_check = false;
  bool is_enabled = true;
};

// All of an engine's backends, in order of preference. Names, counters and reports derive from it.
using BackendList = std::vector<BackendEntry>;

// An index into a BackendList.
using BackendIndex = int32_t;
inline constexpr BackendIndex kNoBackend = -1;

}  // namespace dvpp
