#include "engine/lowering/graph_scope.h"

#include <algorithm>

namespace dvpp {
namespace {

// Counts the nodes that read the elements of each edge.
std::vector<int> CountReaders(const Graph& graph) {
  std::vector<int> counts(graph.edges.size());
  for (const Node& node : graph.nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == kNoEdge || node.ReadsOnlyShape(i)) continue;
      counts[node.inputs[i]] += node.body ? 2 : 1;  // A loop body reads the edge repeatedly.
    }
  }
  return counts;
}

// The result points into `edge`.
Value MakeConstantValue(const Edge& edge) {
  Value value{.desc = edge.declared, .is_constant = true};
  if (edge.constant) {
    value.desc = edge.constant->view().desc();
    value.desc.layout = edge.declared.layout;
    value.data = edge.constant->view().data;
  }
  return value;
}

}  // namespace

GraphScope::GraphScope(ProgramBuilder& builder, const Graph& graph)
    : builder_(builder), graph_(graph), value_ids_(graph.edges.size(), kAbsent) {
  if (builder.hoisting() == SliceHoisting::kAcrossNodes) reader_counts_ = CountReaders(graph);
}

void GraphScope::BindEdge(EdgeId edge, ValueId id) {
  value_ids_[edge] = id;
  if (reader_counts_.empty() || reader_counts_[edge] < 2 || id == kAbsent) return;
  if (!builder_.program()[id].is_constant) builder_.MarkShared(id);
}

ValueId GraphScope::ResolveEdge(EdgeId edge) {
  if (edge == kNoEdge) return kAbsent;
  if (value_ids_[edge] == kAbsent)
    value_ids_[edge] = builder_.AddValue(MakeConstantValue(graph_.edges[edge]));
  return value_ids_[edge];
}

std::vector<ValueId> GraphScope::LowerNodes(const NodeLowering& lower_node) {
  const auto resolve_edges = [&](const std::vector<EdgeId>& edges, std::vector<ValueId>& ids) {
    ids.resize(edges.size());
    std::ranges::transform(edges, ids.begin(), [&](EdgeId edge) { return ResolveEdge(edge); });
  };
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  for (int32_t index = 0; index < std::ssize(graph_.nodes); ++index) {
    const Node& node = graph_.nodes[index];
    WithErrorContext([&] { return node.GetLabel(); },
                     [&] {
                       resolve_edges(node.inputs, inputs);
                       // The Plan has already constant-folded such a node for every input.
                       if (!node.outputs.empty() && graph_.edges[node.outputs[0]].constant)
                         return resolve_edges(node.outputs, outputs);
                       outputs.resize(node.outputs.size());
                       lower_node(index, inputs, outputs);
                       for (size_t i = 0; i < outputs.size(); ++i)
                         BindEdge(node.outputs[i], outputs[i]);
                     });
  }
  resolve_edges(graph_.outputs, outputs);
  return outputs;
}

}  // namespace dvpp
