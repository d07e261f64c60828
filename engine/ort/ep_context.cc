#include "engine/ort/ep_context.h"

#include <algorithm>
#include <ranges>

#include "engine/import/nesting.h"

namespace dvpp::ort {
namespace {

constexpr const char* kContextOp = "EPContext";
constexpr const char* kContextDomain = "com.microsoft";
constexpr const char* kGraphAttribute = "ep_cache_context";
constexpr const char* kSourceAttribute = "source";

// Returns "" if the node has no such string attribute.
std::string GetStringAttribute(Ort::ConstNode node, std::string_view name) {
  std::string value;
  for (const Ort::ConstOpAttr& attribute : node.GetAttributes()) {
    if (attribute.GetName() == name && attribute.GetType() == ORT_OP_ATTR_STRING)
      Ort::ThrowOnError(attribute.GetValue(value));
  }
  return value;
}

std::vector<std::string> GetValueNames(const std::vector<Ort::ConstValueInfo>& values) {
  return values | std::views::transform(GetValueName) | std::ranges::to<std::vector>();
}

}  // namespace

void ValidateContextGroup(Ort::ConstGraph graph, const NodeGroup& group,
                          const proto::Graph& message) {
  if (graph.GetParentNode() != nullptr)
    ThrowError("with ep.context_enable, ONNX Runtime cannot save a fused node in a subgraph");
  if (std::ranges::any_of(message.inputs(), &proto::ValueInfo::sequence))
    ThrowError("with ep.context_enable, an EPContext node cannot have a sequence input");
  // ONNX Runtime omits such an initializer from the model that it writes, and fails the session.
  for (const Ort::ConstNode& node : graph.GetNodes()) {
    if (std::ranges::any_of(node.GetImplicitInputs(),
                            &Ort::ConstValueInfo::IsConstantInitializer) &&
        !std::ranges::contains(group, node.GetId(), &Ort::ConstNode::GetId)) {
      ThrowError(
          "with ep.context_enable, ONNX Runtime cannot save a model whose {} node captures an "
          "outer-scope initializer",
          node.GetOperatorType());
    }
  }
}

Ort::Node CreateContextNode(Ort::ConstNode fused_node, const proto::Graph& graph) {
  std::vector<Ort::OpAttr> attributes;
  const auto add_string = [&](const char* name, std::string_view value) {
    attributes.emplace_back(name, value.data(), static_cast<int>(value.size()), ORT_OP_ATTR_STRING);
  };
  add_string(kGraphAttribute, graph.SerializeAsString());
  add_string(kSourceAttribute, kProviderName);
  add_string("ep_sdk_version", DVPP_VERSION);
  const int64_t embed_mode = 1;
  attributes.emplace_back("embed_mode", &embed_mode, 1, ORT_OP_ATTR_INT);
  return {kContextOp,
          kContextDomain,
          fused_node.GetName(),
          GetValueNames(fused_node.GetInputs()),
          GetValueNames(fused_node.GetOutputs()),
          attributes};
}

bool IsContextNode(Ort::ConstNode node) {
  return node.GetOperatorType() == kContextOp && node.GetDomain() == kContextDomain &&
         GetStringAttribute(node, kSourceAttribute) == kProviderName;
}

proto::Graph ReadContextNode(Ort::ConstNode node) {
  proto::Graph graph;
  if (!ParseNested(GetStringAttribute(node, kGraphAttribute), graph)) {
    ThrowError("EPContext node '{}': {} is not a dvpp.proto.Graph message", node.GetName(),
               kGraphAttribute);
  }
  return graph;
}

}  // namespace dvpp::ort
