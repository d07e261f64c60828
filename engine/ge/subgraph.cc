#include "engine/ge/subgraph.h"

#include <graph/attr_value.h>
#include <graph/graph_buffer.h>
#include <graph/operator_factory.h>

#include <map>
#include <stdexcept>

#include "engine/ge/plugin.h"

namespace dvpp::adapter {
namespace {

// The limit in bytes. A larger constant is a weight: it stays in GE's graph and becomes an input.
constexpr size_t kMaxConstantSize = 64 << 10;

// Copies only the attributes of the op's prototype, and not GE's internal annotations.
ge::Operator CopyOp(const ge::GNode& node) {
  const std::string name = GetNodeName(node);
  const std::string type = GetNodeType(node);
  const ge::Operator prototype = ge::OperatorFactory::CreateOperator(name.c_str(), type.c_str());
  if (prototype.IsEmpty()) throw std::runtime_error("GE has no prototype of " + type);
  std::map<ge::AscendString, ge::AscendString> attributes;
  CheckStatus(prototype.GetAllIrAttrNamesAndTypes(attributes), "list the attributes of " + type);
  ge::Operator op(name.c_str(), type.c_str());
  for (const auto& [attribute, kind] : attributes) {
    ge::AttrValue value;
    if (ge::GNode(node).HasAttr(attribute) && node.GetAttr(attribute, value) == ge::GRAPH_SUCCESS)
      op.SetAttr(attribute.GetString(), value);
  }
  return op;
}

// Copies the nodes into a separate GE graph, which GE serializes and the plugin imports.
class SubgraphExtractor {
 public:
  Subgraph ExtractSubgraph(const std::vector<ge::GNode>& nodes) && {
    for (const ge::GNode& node : nodes) CopyNode(node);
    std::vector<Input> results;
    for (const ge::GNode& node : nodes) FindOutputs(node, results);
    const ge::GNode net_output =
        AddNode(graph_, ge::Operator(":outputs", "NetOutput"), results, {});
    for (const Input& result : results)
      AddDataEdge(graph_, {*result.producer, result.producer_output_index},
                  {net_output, result.index});
    ge::GraphBuffer model;
    CheckStatus(graph_.SaveToMem(model), "serialize the nodes");
    subgraph_.graph =
        GetPlugin().ImportBytes({reinterpret_cast<const char*>(model.GetData()), model.GetSize()});
    return std::move(subgraph_);
  }

 private:
  void CopyNode(const ge::GNode& node) {
    const std::vector<Input> inputs = GetInputs(node);
    const ge::GNode node_copy = AddNode(graph_, CopyOp(node), inputs, GetOutputDescs(node));
    for (const Input& input : inputs)
      AddDataEdge(graph_, GetOrAddSource(input), {node_copy, input.index});
    node_copies_.emplace(GetNodeName(node), node_copy);
  }

  Port GetOrAddSource(const Input& input) {
    if (input.producer == nullptr)
      return {AddSource(":" + std::to_string(source_nodes_.size()), input)};
    const std::string producer = GetNodeName(*input.producer);
    if (node_copies_.contains(producer))
      return {node_copies_.at(producer), input.producer_output_index};
    const std::string name = producer + ":" + std::to_string(input.producer_output_index);
    return {source_nodes_.contains(name) ? source_nodes_.at(name) : AddSource(name, input)};
  }

  ge::GNode AddSource(const std::string& name, const Input& input) {
    ge::Tensor value;
    const bool is_constant = input.producer != nullptr && IsConstant(*input.producer) &&
                             input.producer->GetAttr("value", value) == ge::GRAPH_SUCCESS &&
                             value.GetSize() <= kMaxConstantSize;
    ge::Operator op(name.c_str(), is_constant ? "Const" : "Data");
    if (is_constant) {
      op.SetAttr("value", value);
    } else {
      const auto index = static_cast<int32_t>(subgraph_.inputs.size());
      op.SetAttr("index", index);
      subgraph_.inputs.emplace_back(input).index = index;
    }
    return source_nodes_[name] = AddNode(graph_, op, {}, {input.desc});
  }

  // Adds every output of `node` except those whose consumers are all in the subgraph.
  void FindOutputs(const ge::GNode& node, std::vector<Input>& results) {
    const std::vector<ge::TensorDesc> descs = GetOutputDescs(node);
    for (int32_t i = 0; i < std::ssize(descs); ++i) {
      const auto consumers = node.GetOutDataNodesAndPortIndexs(i);
      Subgraph::Output output{.desc = descs[i]};
      for (const auto& [consumer, index] : consumers) {
        if (!node_copies_.contains(GetNodeName(*consumer)))
          output.consumers.push_back({*consumer, index});
      }
      if (output.consumers.empty() && !consumers.empty()) continue;
      results.push_back(
          {.index = static_cast<int32_t>(results.size()),
           .desc = descs[i],
           .producer = std::make_shared<ge::GNode>(node_copies_.at(GetNodeName(node))),
           .producer_output_index = i});
      subgraph_.outputs.push_back(std::move(output));
    }
  }

  ge::Graph graph_{"subgraph"};
  std::map<std::string, ge::GNode> node_copies_;   // The key is the node name.
  std::map<std::string, ge::GNode> source_nodes_;  // The key is the edge name.
  Subgraph subgraph_;
};

}  // namespace

Subgraph ExtractSubgraph(const std::vector<ge::GNode>& nodes) {
  return SubgraphExtractor().ExtractSubgraph(nodes);
}

}  // namespace dvpp::adapter
