#pragma once

#include <string>
#include <vector>

#include "engine/ge/nodes.h"

namespace dvpp::adapter {

// A set of GE nodes and their constants, converted to the engine's graph format.
struct Subgraph {
  struct Output {
    ge::TensorDesc desc;
    std::vector<Port> consumers;  // The consumers outside the subgraph.
  };

  std::string graph;          // A serialized dvpp.proto.Graph.
  std::vector<Input> inputs;  // The inputs, in the order of `graph`.
  std::vector<Output> outputs;
};

// `nodes` must be in topological order. Their graph is not modified.
Subgraph ExtractSubgraph(const std::vector<ge::GNode>& nodes);

}  // namespace dvpp::adapter
