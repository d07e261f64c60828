#include <graph/operator_factory.h>
#include <graph/utils/graph_utils.h>
#include <graph/utils/op_desc_utils.h>
#include <graph/utils/tensor_utils.h>
#include <graph/utils/type_utils.h>

#include "tests/ge/host.h"

namespace ge_host {
namespace {

using Ints = std::vector<int64_t>;
using ge::AttrUtils;
using ge::TypeUtils;

ge::GeTensorDesc ReadDesc(const Json& json) {
  const ge::Format primary_format =
      TypeUtils::SerialStringToFormat(json.at("format").get<std::string>());
  const auto format =
      static_cast<ge::Format>(ge::GetFormatFromSub(primary_format, json.value("sub_format", 0)));
  const ge::DataType type = TypeUtils::SerialStringToDataType(json.at("type").get<std::string>());
  ge::GeTensorDesc desc(ge::GeShape(json.at("shape").get<Ints>()), format, type);
  desc.SetOriginShape(desc.GetShape());
  desc.SetOriginFormat(format);
  desc.SetOriginDataType(type);
  if (json.contains("range")) desc.SetShapeRange(json.at("range"));
  return desc;
}

bool SetAttribute(const ge::OpDescPtr& op, const std::string& name, const Json& value) {
  if (value.is_boolean()) return AttrUtils::SetBool(op, name, value);
  if (value.is_number_float()) return AttrUtils::SetFloat(op, name, value);
  if (value.is_number()) return AttrUtils::SetInt(op, name, value);
  if (value.is_string() && name == "dtype")
    return AttrUtils::SetDataType(op, name,
                                  TypeUtils::SerialStringToDataType(value.get<std::string>()));
  if (value.is_string()) return AttrUtils::SetStr(op, name, value);
  if (value.is_object()) {
    const std::vector<uint8_t> bytes = value.at("bytes");
    return AttrUtils::SetTensor(op, name, ge::GeTensor(ReadDesc(value), bytes));
  }
  if (!value.empty() && value[0].is_array()) return AttrUtils::SetListListInt(op, name, value);
  if (!value.empty() && value[0].is_number_float()) return AttrUtils::SetListFloat(op, name, value);
  return AttrUtils::SetListInt(op, name, value.get<Ints>());
}

ge::OpDescPtr MakeOp(const Json& json) {
  const std::string name = json.at("name");
  const std::string type = json.at("op");
  if (type == "NetOutput") {
    const auto op = std::make_shared<ge::OpDesc>(name, type);
    op->AddDynamicInputDesc("x", json.at("inputs").size());
    return op;
  }
  const ge::Operator prototype = ge::OperatorFactory::CreateOperator(name.c_str(), type.c_str());
  CheckCondition(!prototype.IsEmpty(), "find the prototype of " + type);
  const ge::OpDescPtr op = ge::OpDescUtils::GetOpDescFromOperator(prototype);
  if (json.contains("output")) op->UpdateOutputDesc(0, ReadDesc(json.at("output")));
  for (const auto& [key, value] : json.at("attrs").items()) {
    op->DelAttr(key);  // Allows a value of another type, or no value.
    CheckCondition(value.is_null() || SetAttribute(op, key, value), "set the attribute " + key);
  }
  return op;
}

}  // namespace

ge::ComputeGraphPtr BuildGraph(const Json& nodes) {
  auto graph = std::make_shared<ge::ComputeGraph>("test");
  for (const Json& json : nodes) {
    const ge::NodePtr node = graph->AddNode(MakeOp(json));
    for (int i = 0; i < std::ssize(json.at("inputs")); ++i) {
      if (json.at("inputs")[i].is_null()) continue;
      const ge::NodePtr producer = graph->FindNode(json.at("inputs")[i]);
      node->GetOpDesc()->UpdateInputDesc(i, producer->GetOpDesc()->GetOutputDesc(0));
      CheckStatus(ge::GraphUtils::AddEdge(producer->GetOutDataAnchor(0), node->GetInDataAnchor(i)),
                  "connect " + node->GetName());
    }
    for (const Json& predecessor : json.at("after"))
      graph->FindNode(predecessor)->GetOutControlAnchor()->LinkTo(node->GetInControlAnchor());
  }
  return graph;
}

Json DescribeGraph(const ge::ComputeGraph& graph) {
  Json nodes = Json::object();
  for (const ge::NodePtr& node : graph.GetDirectNode()) {
    const ge::OpDescPtr op = node->GetOpDesc();
    Json& json = nodes[node->GetName()] = {{"op", node->GetType()}};
    for (const char* list : {"inputs", "after", "outputs"}) json[list] = Json::array();
    for (const auto& [producer, anchor] : node->GetInDataNodesAndAnchors())
      json["inputs"].push_back(producer->GetName() + ":" + std::to_string(anchor->GetIdx()));
    for (const ge::NodePtr& predecessor : node->GetInControlNodes())
      json["after"].push_back(predecessor->GetName());
    for (const ge::GeTensorDesc& desc : op->GetAllOutputsDesc()) {
      int64_t size = 0;
      ge::TensorUtils::GetSize(desc, size);
      json["outputs"].push_back({{"type", TypeUtils::DataTypeToSerialString(desc.GetDataType())},
                                 {"shape", desc.GetShape().GetDims()},
                                 {"format", TypeUtils::FormatToSerialString(desc.GetFormat())}});
      json["sizes"].push_back(size);
    }
    for (const char* name : {"_specified_engine_name", "_specified_kernel_lib_name"}) {
      if (std::string text; AttrUtils::GetStr(op, name, text)) json[name] = text;
    }
    for (const char* name : {"output_memsize_vector", "output_alignment_vector"}) {
      if (Ints values; AttrUtils::GetListInt(op, name, values)) json[name] = values;
    }
    if (bool is_forced = false; AttrUtils::GetBool(op, "_force_unknown_shape", is_forced))
      json["_force_unknown_shape"] = is_forced;
  }
  return nodes;
}

}  // namespace ge_host
