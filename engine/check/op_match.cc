#include "engine/check/op_match.h"

#include <algorithm>

#include "engine/check/rewrites.h"

namespace dvpp {
namespace {

OpMatch MatchSingleNode(const Node& node, int32_t node_index, const LoweredGraph& lowered_graph) {
  OpMatch match{.node_indices = {node_index}, .node = node};
  const auto describe_ports = [&](const std::vector<EdgeId>& edges, OpMatch::PortDescs& descs) {
    for (const EdgeId edge : edges)
      descs.push_back(edge == kNoEdge ? std::nullopt
                                      : std::optional(lowered_graph.GetValue(edge).desc));
  };
  describe_ports(node.inputs, match.inputs);
  describe_ports(node.outputs, match.outputs);
  // If the layout is undeclared, the lowering of Resize infers it from the resized axes.
  if (node.op == "Resize" && !match.inputs.empty() && match.inputs[0] &&
      match.inputs[0]->layout == Layout::kUndeclared) {
    const Layout output_layout = lowered_graph.GetValue(node.outputs[0]).desc.layout;
    if (IsImageLayout(output_layout)) match.node.layout = output_layout;
  }
  return match;
}

// Returns for each edge the index of the only node that reads its elements, or a negative number.
std::vector<int32_t> FindSoleConsumers(const Graph& graph) {
  constexpr int32_t kNoConsumer = -2;
  constexpr int32_t kMultipleConsumers = -1;
  std::vector<int32_t> consumers(graph.edges.size(), kNoConsumer);
  for (int32_t node_index = 0; node_index < std::ssize(graph.nodes); ++node_index) {
    const Node& node = graph.nodes[node_index];
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == kNoEdge || node.ReadsOnlyShape(i)) continue;
      int32_t& consumer = consumers[node.inputs[i]];
      consumer = consumer == kNoConsumer ? node_index : kMultipleConsumers;
    }
  }
  for (const EdgeId edge : graph.outputs) consumers[edge] = kMultipleConsumers;
  return consumers;
}

}  // namespace

std::vector<OpMatch> MatchOps(const Graph& graph, const LoweredGraph& lowered_graph) {
  std::vector<OpMatch> matches;
  matches.reserve(graph.nodes.size());
  for (int32_t i = 0; i < std::ssize(graph.nodes); ++i)
    matches.push_back(MatchSingleNode(graph.nodes[i], i, lowered_graph));
  for (const Instruction& instruction : lowered_graph.program().instructions) {
    if (instruction.node >= 0) matches[instruction.node].instructions.push_back(&instruction);
  }

  const std::vector<int32_t> consumers = FindSoleConsumers(graph);
  for (int32_t first_index = 0; first_index < std::ssize(matches); ++first_index) {
    std::vector<const OpMatch*> chain;
    for (int32_t i = first_index; i >= 0 && chain.size() < kMaxRewriteLength;
         i = consumers[graph.nodes[i].outputs[0]]) {
      if (matches[i].instructions.empty() || matches[i].is_rewritten) break;
      chain.push_back(&matches[i]);
    }
    std::optional<OpMatch> rewritten_match =
        chain.empty() ? std::nullopt : TryRewrite(lowered_graph.program(), chain);
    if (!rewritten_match) continue;
    for (const int32_t node_index : rewritten_match->node_indices) matches[node_index] = {};
    matches[rewritten_match->node_indices.back()] = std::move(*rewritten_match);
  }
  std::erase_if(matches, [](const OpMatch& match) { return match.node_indices.empty(); });
  return matches;
}

}  // namespace dvpp
