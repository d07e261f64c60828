#pragma once

// The first phase of partitioning: device backends claim whole nodes.

#include <string>
#include <vector>

#include "engine/check/checker.h"
#include "engine/partition/backend_list.h"

namespace dvpp {

struct Placement {
  OpMatch match;
  CheckResult check_result;
  BackendIndex device_index = kNoBackend;  // The device backend, or kNoBackend for the host.
  std::string reason;                      // The reason why the node may not run on a device.
};

// Assigns each node to the first available device backend that admits and claims it. With
// `assume_chip_present`, an enabled backend that `chip` describes counts as available. It sets the
// device annotations of the instructions in `lowered_graph`.
std::vector<Placement> PlaceNodes(const Graph& graph, LoweredGraph& lowered_graph, const Chip& chip,
                                  const BackendList& backends, bool assume_chip_present);

// Returns why no node can run on a device, or nullopt if one can.
std::optional<std::string_view> GetNoDeviceReason(const BackendList& backends,
                                                  bool assume_chip_present = false);

}  // namespace dvpp
