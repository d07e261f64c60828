#include "engine/ort/claims.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "engine/import/message.h"
#include "engine/ort/reader.h"

namespace dvpp::ort {
namespace {

enum class NodeKind : uint8_t {
  kUnsupported,
  kGeneric,  // An op that networks use too, so it is claimed only next to an image op.
  kImageOp,  // A resampling op, or a Cast of 8-bit pixels.
  // A decoder, which ONNX Runtime lacks, or a loop whose body has an image op.
  kAlwaysClaimed,
  kFusedLoop,  // A Loop whose body is fused. It joins no group, but its neighbors are claimed.
};

// NOLINTNEXTLINE(misc-no-recursion): the subgraph nesting depth bounds the recursion.
NodeKind ClassifyNode(const Graph& graph, const Node& node) {
  if (node.def == nullptr) return NodeKind::kUnsupported;
  if (node.body) {
    for (const Node& body_node : node.body->nodes) {
      if (ClassifyNode(*node.body, body_node) != NodeKind::kGeneric)
        return NodeKind::kAlwaysClaimed;
    }
    return NodeKind::kGeneric;
  }
  if (node.op == "ImageDecoder") return NodeKind::kAlwaysClaimed;
  if (node.op == "Resize" || node.op == "GridSample" || node.op == "RoiAlign")
    return NodeKind::kImageOp;
  if (node.op != "Cast") return NodeKind::kGeneric;
  const TensorDesc& x = graph.edges[node.inputs[0]].declared;
  return x.dtype == DType::kUint8 && x.rank() >= 3 ? NodeKind::kImageOp : NodeKind::kGeneric;
}

bool HasSupportedType(Ort::ConstValueInfo value) {
  return value == nullptr || DescribeValue(value).dtype != DType::kUnknown;
}

bool IsFusedLoop(const Ort::ConstNode& node) {
  if (node.GetOperatorType() != "Loop" || !node.GetDomain().empty()) return false;
  const NodeGroup body = node.GetSubgraphs().at(0).sub_graph.GetNodes();
  return !body.empty() && std::ranges::all_of(node.GetOutputs(), HasSupportedType) &&
         std::ranges::all_of(body, [](const Ort::ConstNode& body_node) {
           return body_node.GetEpName() == kProviderName;
         });
}

NodeKind ClassifyNode(const Ort::ConstNode& node) {
  if (IsFusedLoop(node)) return NodeKind::kFusedLoop;
  // ONNX Runtime does not pass a fused node the outer-scope values that its body captures.
  if (!node.GetEpName().empty() || !std::ranges::all_of(node.GetInputs(), HasSupportedType) ||
      !std::ranges::all_of(node.GetOutputs(), HasSupportedType) ||
      !std::ranges::all_of(node.GetImplicitInputs(), &Ort::ConstValueInfo::IsConstantInitializer)) {
    return NodeKind::kUnsupported;
  }
  try {
    const Graph node_graph = ReadGraph(TranslateNodes({&node, 1}, {}, ConstantMode::kAsInputs));
    return ClassifyNode(node_graph, node_graph.nodes.at(0));
  } catch (const Error&) {
    return NodeKind::kUnsupported;  // An attribute or its value is unsupported.
  }
}

struct NodeInfo {
  NodeKind kind = NodeKind::kUnsupported;
  bool is_claimed = false;
  // The maximum number of unclaimed nodes on a path to this node. A group of equal depth is convex.
  int depth = 0;
  size_t parent = 0;  // The parent index in the union-find forest of groups.
};

size_t FindRoot(std::vector<NodeInfo>& infos, size_t i) {
  while (infos[i].parent != i) i = infos[i].parent = infos[infos[i].parent].parent;
  return i;
}

std::vector<NodeInfo> ClassifyNodes(const NodeGroup& nodes) {
  std::vector<NodeInfo> infos;
  std::unordered_map<std::string, size_t> producers;
  for (const Ort::ConstNode& node : nodes) {
    std::vector<size_t> predecessors;
    for (const auto& values : {node.GetInputs(), node.GetImplicitInputs()}) {
      for (const Ort::ConstValueInfo& value : values) {
        const auto producer = value != nullptr ? producers.find(value.GetName()) : producers.end();
        if (producer != producers.end()) predecessors.push_back(producer->second);
      }
    }
    const size_t index = infos.size();
    NodeInfo& info = infos.emplace_back(NodeInfo{.kind = ClassifyNode(node), .parent = index});
    info.is_claimed = info.kind != NodeKind::kUnsupported && info.kind != NodeKind::kFusedLoop;
    for (const size_t predecessor : predecessors) {
      info.is_claimed &= infos[predecessor].is_claimed ||
                         infos[predecessor].kind == NodeKind::kFusedLoop ||
                         info.kind == NodeKind::kAlwaysClaimed;
      info.depth =
          std::max(info.depth, infos[predecessor].depth + (infos[predecessor].is_claimed ? 0 : 1));
    }
    for (const size_t predecessor : predecessors) {
      if (info.is_claimed && infos[predecessor].is_claimed &&
          infos[predecessor].depth == info.depth)
        infos[FindRoot(infos, predecessor)].parent = index;
    }
    for (const Ort::ConstValueInfo& value : node.GetOutputs()) {
      if (value != nullptr) producers[value.GetName()] = index;
    }
  }
  return infos;
}

bool IsSequenceMapBody(Ort::ConstGraph graph) {
  const Ort::ConstNode parent = graph.GetParentNode();
  return parent != nullptr && parent.GetOperatorType() == "SequenceMap";
}

}  // namespace

NodeGroup SelectUnfusedNodes(Ort::ConstGraph graph) {
  NodeGroup nodes = graph.GetNodes();
  const bool is_sequence_map_body = IsSequenceMapBody(graph);
  // ONNX Runtime would inline an unclaimed CenterCropPad in a SequenceMap into an invalid model.
  std::erase_if(nodes, [&](const Ort::ConstNode& node) {
    return !node.GetEpName().empty() ||
           !(is_sequence_map_body ? node.GetOperatorType() == "CenterCropPad" : IsFusedLoop(node));
  });
  return nodes;
}

std::vector<Ort::ConstValueInfo> FindGroupOutputs(const NodeGroup& group) {
  std::unordered_set<size_t> member_ids;
  for (const Ort::ConstNode& node : group) member_ids.insert(node.GetId());
  const auto is_external = [&](const Ort::ValueInfoConsumerProducerInfo& use) {
    return !member_ids.contains(use.node.GetId());
  };
  std::vector<Ort::ConstValueInfo> outputs;
  for (const Ort::ConstNode& node : group) {
    for (const Ort::ConstValueInfo& value : node.GetOutputs()) {
      if (value != nullptr &&
          (value.IsGraphOutput() || std::ranges::any_of(value.GetConsumers(), is_external)))
        outputs.push_back(value);
    }
  }
  return outputs;
}

std::vector<NodeGroup> SelectGroups(Ort::ConstGraph graph) {
  const NodeGroup nodes = graph.GetNodes();
  const Ort::ConstNode parent = graph.GetParentNode();
  // Fusing inside a SequenceMap makes the model invalid. Unless the whole node is claimed, ONNX
  // Runtime inlines it as a Loop and partitions that.
  if (nodes.empty() || IsSequenceMapBody(graph)) return {};

  // A body is partitioned before its Loop. Leaving it unfused lets the whole Loop be claimed.
  if (parent != nullptr && std::ranges::none_of(parent.GetOutputs(), IsSequence) &&
      ClassifyNode(parent) == NodeKind::kAlwaysClaimed)
    return {};
  std::vector<NodeInfo> infos = ClassifyNodes(nodes);
  const bool has_image_ops = std::ranges::any_of(
      infos, [](const NodeInfo& info) { return info.kind != NodeKind::kGeneric; });
  if ((parent == nullptr || has_image_ops) && std::ranges::all_of(infos, &NodeInfo::is_claimed))
    return {nodes};

  // Only a group that contains an image op gets an entry.
  const bool has_fused_loop = std::ranges::contains(infos, NodeKind::kFusedLoop, &NodeInfo::kind);
  std::map<size_t, NodeGroup> groups_by_root;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (infos[i].is_claimed && (has_fused_loop || infos[i].kind != NodeKind::kGeneric))
      groups_by_root.try_emplace(FindRoot(infos, i));
  }
  for (size_t i = 0; i < nodes.size(); ++i) {
    const auto group = groups_by_root.find(FindRoot(infos, i));
    if (group != groups_by_root.end()) group->second.push_back(nodes[i]);
  }
  std::vector<NodeGroup> groups;
  groups.reserve(groups_by_root.size());
  for (auto& [root, group] : groups_by_root) groups.push_back(std::move(group));
  return groups;
}

}  // namespace dvpp::ort
