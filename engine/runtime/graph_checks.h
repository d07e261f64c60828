#pragma once

// The requirements for running a graph, beyond those for explaining it.

#include "engine/lowering/lowered_graph.h"

namespace dvpp {

// Throws for an unsupported node, and for an input or a constant of an unsupported type.
void CheckRunnable(const Graph& graph);

void CheckOutputsAreTensors(const Graph& graph, const LoweredGraph& lowered_graph);

}  // namespace dvpp
