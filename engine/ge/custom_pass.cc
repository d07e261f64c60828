// The custom pass, which replaces the image ops before a network with one DvppPlanOp node.

#include <graph/operator_factory.h>
#include <register/register_custom_pass.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "engine/ge/plugin.h"
#include "engine/ge/subgraph.h"

namespace dvpp::adapter {
namespace {

// String tensors have a GE-specific layout in device memory, so codec nodes are not claimed.
bool HasString(const ge::GNode& node) {
  const auto is_string = [](const ge::TensorDesc& desc) {
    return desc.GetDataType() == ge::DT_STRING;
  };
  return std::ranges::any_of(GetInputs(node), is_string, &Input::desc) ||
         std::ranges::any_of(GetOutputDescs(node), is_string);
}

CheckResult TryCheckNode(const client::Engine& engine, const ge::GNode& node) {
  try {
    return CheckNode(engine, ExtractSubgraph({node}).graph);
  } catch (const std::runtime_error&) {
    return {};  // An attribute or its value is unsupported.
  }
}

// The prefix has the nodes that the engine can run together with all their ancestors. This claims
// the prefix nodes that the chip supports, and their descendants in it, which is a convex set.
std::vector<ge::GNode> ClaimNodes(const client::Engine& engine, const ge::Graph& graph) {
  std::set<std::string> prefix_nodes;
  std::set<std::string> claimed_names;
  const auto is_from_prefix = [&](const Input& input) {
    return input.producer != nullptr && input.producer->GetInControlNodes().empty() &&
           (IsConstant(*input.producer) || GetNodeType(*input.producer) == "Data" ||
            prefix_nodes.contains(GetNodeName(*input.producer)));
  };
  const auto is_from_claimed_node = [&](const Input& input) {
    return claimed_names.contains(GetNodeName(*input.producer));
  };
  std::vector<ge::GNode> nodes;
  for (const ge::GNode& node : graph.GetDirectNode()) {
    const std::vector<Input> inputs = GetInputs(node);
    if (inputs.empty() || !node.GetInControlNodes().empty() ||
        !std::ranges::all_of(inputs, is_from_prefix)) {
      continue;
    }
    const CheckResult result = TryCheckNode(engine, node);
    const bool has_claimed_input = std::ranges::any_of(inputs, is_from_claimed_node);
    if (!result.is_runnable || (has_claimed_input && HasString(node))) continue;
    prefix_nodes.insert(GetNodeName(node));
    if ((!has_claimed_input && !result.is_supported_by_chip) || HasString(node)) continue;
    claimed_names.insert(GetNodeName(node));
    nodes.push_back(node);
  }
  return nodes;
}

ge::Operator CreatePlanOp(const std::string& name, const Subgraph& subgraph) {
  ge::Operator op = ge::OperatorFactory::CreateOperator(name.c_str(), "DvppPlanOp");
  if (op.IsEmpty())
    throw std::runtime_error("GE has not loaded libdvpp_ge_op.so; see ASCEND_CUSTOM_OPP_PATH");
  std::vector<int64_t> types;
  std::vector<std::vector<int64_t>> shapes;
  for (const Subgraph::Output& output : subgraph.outputs) {
    types.push_back(output.desc.GetDataType());
    shapes.push_back(output.desc.GetShape().GetDims());
  }
  op.SetAttr("types", types).SetAttr("shapes", shapes);
  const std::string& graph = subgraph.graph;
  const ge::TensorDesc bytes(ge::Shape({std::ssize(graph)}), ge::FORMAT_ND, ge::DT_UINT8);
  op.SetAttr("graph",
             ge::Tensor(bytes, reinterpret_cast<const uint8_t*>(graph.data()), graph.size()));
  // In a static graph GE would call the op once, at load time, and replay its launches.
  op.SetAttr("_force_unknown_shape", true);
  return op;
}

void ReplaceNodes(ge::Graph& graph, std::vector<ge::GNode> nodes, const Subgraph& subgraph,
                  const ge::Operator& op) {
  std::vector<ge::TensorDesc> outputs(subgraph.outputs.size());
  std::ranges::transform(subgraph.outputs, outputs.begin(), &Subgraph::Output::desc);
  ge::GNode plan_node = AddNode(graph, op, subgraph.inputs, outputs);
  for (const Input& input : subgraph.inputs)
    AddDataEdge(graph, {*input.producer, input.producer_output_index}, {plan_node, input.index});
  std::set<std::string> control_successors;
  for (ge::GNode& node : nodes) {
    for (const ge::GNodePtr& successor : node.GetOutControlNodes()) {
      if (control_successors.insert(GetNodeName(*successor)).second)
        CheckStatus(graph.AddControlEdge(plan_node, *successor), "add a control edge");
    }
    CheckStatus(graph.RemoveNode(node), "remove a node");
  }
  for (int32_t i = 0; i < std::ssize(outputs); ++i) {
    for (const Port& consumer : subgraph.outputs[i].consumers)
      AddDataEdge(graph, {plan_node, i}, consumer);
  }
}

ge::Status RunPass(ge::GraphPtr& graph, ge::CustomPassContext& context) {
  bool is_modified = false;
  try {
    ge::AscendString soc;
    CheckStatus(context.GetOptionValue("ge.socVersion", soc), "get the option ge.socVersion");
    const client::Engine engine = CreateCheckingEngine(soc.GetString());
    const std::vector<ge::GNode> nodes = ClaimNodes(engine, *graph);
    if (nodes.empty()) return ge::SUCCESS;
    const Subgraph subgraph = ExtractSubgraph(nodes);
    if (subgraph.inputs.empty()) return ge::SUCCESS;  // GE folds constants.
    engine.CompileGraph(subgraph.graph);              // If this throws, no node is replaced.
    const ge::Operator op = CreatePlanOp(GetNodeName(nodes.back()) + "/dvpp", subgraph);
    is_modified = true;
    ReplaceNodes(*graph, nodes, subgraph, op);
  } catch (const std::exception& error) {
    if (!is_modified) {
      LogError("the pass leaves the graph unchanged", error);
      return ge::SUCCESS;
    }
    context.SetErrorMessage(error.what());
    return ge::FAILED;
  }
  return ge::SUCCESS;
}

REGISTER_CUSTOM_PASS("DvppPass").CustomPassFn(RunPass).Stage(ge::CustomPassStage::kAfterInferShape);

}  // namespace
}  // namespace dvpp::adapter
