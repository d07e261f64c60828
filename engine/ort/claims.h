#pragma once

#include <vector>

#include "engine/ort/api.h"

namespace dvpp::ort {

using NodeGroup = std::vector<Ort::ConstNode>;

// Returns the groups to fuse, each convex and in topological order. If every op in `graph` is
// supported, the graph is one group. Otherwise, each group is a subgraph of image ops that starts
// at a graph input or a decoder.
std::vector<NodeGroup> SelectGroups(Ort::ConstGraph graph);

// Returns the nodes to claim without fusing them.
NodeGroup SelectUnfusedNodes(Ort::ConstGraph graph);

// Returns the values of `group` that are graph outputs or have a consumer outside it.
std::vector<Ort::ConstValueInfo> FindGroupOutputs(const NodeGroup& group);

}  // namespace dvpp::ort
