#pragma once

#include "engine/graph/graph.h"

namespace dvpp {

namespace proto {
class Graph;
}  // namespace proto

// Converts the message that every importer produces, and validates its names, ports and attributes.
Graph ReadGraph(const proto::Graph& message);

}  // namespace dvpp
