#pragma once

#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "kernels/ir/program.h"

namespace dvpp {

// Warns where a valid graph is probably not what its author intended. `program` is the graph
// lowered over its declared size ranges.
std::vector<std::string> FindExportWarnings(const Graph& graph, const Program& program);

}  // namespace dvpp
