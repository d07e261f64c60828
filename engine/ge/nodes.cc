#include "engine/ge/nodes.h"

#include <stdexcept>

namespace dvpp::adapter {

void CheckStatus(ge::graphStatus status, std::string_view action) {
  if (status != ge::GRAPH_SUCCESS)
    throw std::runtime_error("GE cannot " + std::string(action) + ": the status is " +
                             std::to_string(status));
}

std::string GetNodeName(const ge::GNode& node) {
  ge::AscendString name;
  CheckStatus(node.GetName(name), "get a node's name");
  return name.GetString();
}

std::string GetNodeType(const ge::GNode& node) {
  ge::AscendString type;
  CheckStatus(node.GetType(type), "get a node's type");
  return type.GetString();
}

bool IsConstant(const ge::GNode& node) {
  const std::string type = GetNodeType(node);
  return type == "Const" || type == "Constant";
}

std::vector<Input> GetInputs(const ge::GNode& node) {
  // GE counts only the connected inputs, and does not expose the indices of the omitted ones.
  constexpr size_t kMaxOmittedInputs = 64;
  const size_t count = node.GetInputsSize();
  std::vector<Input> inputs;
  for (int32_t i = 0; inputs.size() < count && i - inputs.size() < kMaxOmittedInputs; ++i) {
    ge::TensorDesc desc;
    if (node.GetInputDesc(i, desc) != ge::GRAPH_SUCCESS) continue;
    const auto [producer, producer_output_index] = node.GetInDataNodesAndPortIndexs(i);
    inputs.push_back({.index = i,
                      .desc = desc,
                      .producer = producer,
                      .producer_output_index = producer_output_index});
  }
  return inputs;
}

std::vector<ge::TensorDesc> GetOutputDescs(const ge::GNode& node) {
  std::vector<ge::TensorDesc> outputs(node.GetOutputsSize());
  for (int32_t i = 0; i < std::ssize(outputs); ++i)
    CheckStatus(node.GetOutputDesc(i, outputs[i]), "describe an output");
  return outputs;
}

ge::GNode AddNode(ge::Graph& graph, ge::Operator op, const std::vector<Input>& inputs,
                  const std::vector<ge::TensorDesc>& outputs) {
  op.DynamicInputRegister("x", inputs.empty() ? 0 : inputs.back().index + 1);
  op.DynamicOutputRegister("y", outputs.size());
  for (const Input& input : inputs)
    CheckStatus(op.UpdateInputDesc(input.index, input.desc),
                "set an input at index " + std::to_string(input.index));
  for (uint32_t i = 0; i < outputs.size(); ++i)
    CheckStatus(op.UpdateOutputDesc(i, outputs[i]), "set an output at index " + std::to_string(i));
  return graph.AddNodeByOp(op);
}

void AddDataEdge(ge::Graph& graph, Port from, Port to) {
  CheckStatus(graph.AddDataEdge(from.node, from.index, to.node, to.index), "add an edge");
}

}  // namespace dvpp::adapter
