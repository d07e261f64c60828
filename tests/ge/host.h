#pragma once

#include <graph/compute_graph.h>

#include <cstdint>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

namespace ge_host {

using Json = nlohmann::json;

inline void CheckCondition(bool is_ok, const std::string& action) {
  if (!is_ok) throw std::runtime_error("cannot " + action);
}

// GE and ACL both return status 0 on success.
inline void CheckStatus(int64_t status, const std::string& action) {
  CheckCondition(status == 0,
                 action + ": the status is " + std::to_string(status) + ", expected 0");
}

// Creates each node from GE's prototype. `nodes` has the format of tests/ge/support.py.
ge::ComputeGraphPtr BuildGraph(const Json& nodes);
// Returns each node's op, edges, outputs and marker attributes, keyed by node name.
Json DescribeGraph(const ge::ComputeGraph& graph);

// Executes a custom op once on the simulated device. `feeds` has a tensor for each producer.
Json RunNode(const ge::Node& node, const Json& feeds);

}  // namespace ge_host
