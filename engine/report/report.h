#pragma once

#include <string>

#include "engine/runtime/plan.h"
#include "proto/dvpp.pb.h"

namespace dvpp {

// Reports each node's verdict, its backend, and why it is not on a device. If the option soc is
// set, it plans as if that chip were present.
proto::Plan ExplainGraph(const Engine& engine, const Graph& graph);

// Returns ExplainGraph's report for this machine, with each node's run counts so far.
proto::Plan ExplainPlan(const Plan& plan);

// Returns the engine's backends and ops, with the chip's limits for each op.
proto::OpList ListOps(const Engine& engine);

std::string ToText(const proto::Plan& plan);
std::string ToJson(const proto::Plan& plan);
// Returns a Graphviz graph, with the nodes colored by backend.
std::string ToDot(const proto::Plan& plan);

}  // namespace dvpp
