#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/lowering/lowered_graph.h"

namespace dvpp {

// One or more graph nodes, as the single op that the op-info check sees.
struct OpMatch {
  using PortDescs = std::vector<std::optional<TensorDesc>>;  // An omitted input is nullopt.

  std::vector<int32_t> node_indices;
  bool is_rewritten = false;
  Node node;  // Supplies the name, op, attributes and layout. Its edges are unused.
  PortDescs inputs;
  PortDescs outputs;
  std::string dependency_reason;  // The reason why an attribute depends on the input, if one does.
  std::vector<const Instruction*> instructions;
};

// Groups every node of `graph` into a match, in the order of each match's last node.
//
// A backend sees only Steps, and ONNX's Slice lowers to the same Steps as DVPP's Crop. A rewrite
// therefore changes nothing that runs: it only gives the nodes the op name, ports and attributes
// of an op-info entry. It never removes a value that has a second consumer.
std::vector<OpMatch> MatchOps(const Graph& graph, const LoweredGraph& lowered_graph);

}  // namespace dvpp
