#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/lowering/program_builder.h"

namespace dvpp {

// Maps the edges of a graph, or of one iteration of a loop body, to values, and lowers its nodes.
class GraphScope {
 public:
  // The value of an omitted optional input.
  static constexpr ValueId kAbsent = -1;

  // Lowers the node at `node_index`, and writes a value for each of its outputs.
  using NodeLowering = std::function<void(int32_t node_index, std::span<const ValueId> inputs,
                                          std::span<ValueId> outputs)>;

  GraphScope(ProgramBuilder& builder, const Graph& graph);

  void BindEdge(EdgeId edge, ValueId id);
  // Returns the value of `edge`. A constant is added to the Program at its first use.
  ValueId ResolveEdge(EdgeId edge);
  // Requires that `edge` was bound or resolved.
  ValueId GetValueId(EdgeId edge) const { return value_ids_[edge]; }

  // Lowers every node in order, once the inputs are bound, and returns the graph's outputs.
  // An error names its node.
  std::vector<ValueId> LowerNodes(const NodeLowering& lower_node);

 private:
  ProgramBuilder& builder_;
  const Graph& graph_;
  std::vector<ValueId> value_ids_;
  std::vector<int> reader_counts_;  // The vector is empty unless hoisting is kAcrossNodes.
};

}  // namespace dvpp
