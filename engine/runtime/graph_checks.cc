#include "engine/runtime/graph_checks.h"

#include <algorithm>

namespace dvpp {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): bounded by kMaxNestingDepth.
void CheckNodesRunnable(const Graph& graph) {
  std::vector<bool> is_defined(graph.edges.size());
  for (const EdgeId edge : graph.inputs) is_defined[edge] = true;
  const auto check_has_data = [&](EdgeId edge) {
    if (edge == kNoEdge || is_defined[edge] || graph.edges[edge].constant) return;
    ThrowError(ErrorCode::kUnsupported, "constant '{}' has no data of a supported type",
               graph.edges[edge].name);
  };
  for (const Node& node : graph.nodes) {
    if (node.def == nullptr) {
      ThrowError(
          ErrorCode::kUnsupported,
          "{}: {}. To run a whole ONNX network, load the plugin as a provider of ONNX Runtime",
          node.GetLabel(), node.declined);
    }
    std::ranges::for_each(node.inputs, check_has_data);
    if (node.body) CheckNodesRunnable(*node.body);
    for (const EdgeId edge : node.outputs) is_defined[edge] = true;
  }
  std::ranges::for_each(graph.outputs, check_has_data);
}

}  // namespace

void CheckRunnable(const Graph& graph) {
  for (const EdgeId edge : graph.inputs) {
    if (graph.edges[edge].declared.dtype != DType::kUnknown) continue;
    ThrowError(ErrorCode::kUnsupported, "input '{}' is not a tensor of a supported type",
               graph.edges[edge].name);
  }
  CheckNodesRunnable(graph);
}

void CheckOutputsAreTensors(const Graph& graph, const LoweredGraph& lowered_graph) {
  for (const EdgeId edge : graph.outputs) {
    if (lowered_graph.GetValue(edge).sequence == nullptr) continue;
    ThrowError(ErrorCode::kUnsupported,
               "output '{}' is a sequence; convert it to a tensor with ConcatFromSequence",
               graph.edges[edge].name);
  }
}

}  // namespace dvpp
