#include "engine/ort/reader.h"

#include <unordered_set>

#include "engine/import/onnx/translator.h"
#include "proto/value_info.h"

namespace dvpp::ort {
namespace {

template <typename T>
T GetScalarAttribute(Ort::ConstOpAttr attribute) {
  T value{};
  Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

template <typename T, typename List>
void CopyListAttribute(Ort::ConstOpAttr attribute, List& list) {
  std::vector<T> values;
  Ort::ThrowOnError(attribute.GetValueArray(values));
  list.mutable_values()->Add(values.begin(), values.end());
}

void ReadAttribute(Ort::ConstOpAttr attribute, proto::Attribute& message) {
  message.set_name(attribute.GetName());
  switch (attribute.GetType()) {
    case ORT_OP_ATTR_INT: return message.set_int_value(GetScalarAttribute<int64_t>(attribute));
    case ORT_OP_ATTR_FLOAT: return message.set_float_value(GetScalarAttribute<float>(attribute));
    case ORT_OP_ATTR_STRING:
      return message.set_string_value(GetScalarAttribute<std::string>(attribute));
    case ORT_OP_ATTR_INTS: return CopyListAttribute<int64_t>(attribute, *message.mutable_ints());
    case ORT_OP_ATTR_FLOATS: return CopyListAttribute<float>(attribute, *message.mutable_floats());
    case ORT_OP_ATTR_TENSOR: {
      Ort::Value tensor;
      Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(tensor));
      return WriteTensor("", AsTensorView(tensor.GetConst()), *message.mutable_tensor());
    }
    default: return;
  }
}

void AddConstant(Ort::ConstValueInfo value, proto::Graph& graph) {
  Ort::ConstValue tensor;
  Ort::ThrowOnError(value.GetInitializer(tensor));
  WriteTensor(value.GetName(), AsTensorView(tensor), *graph.add_constants());
}

// ONNX Runtime enforces only the shapes of a model's inputs. Other declared shapes may be stale.
void AddInput(Ort::ConstValueInfo value, bool is_model_input, proto::Graph& graph) {
  TensorDesc desc = DescribeValue(value);
  if (!is_model_input) std::ranges::fill(desc.dims, Dim::Any());
  proto::ValueInfo& input = *graph.add_inputs();
  WriteValueInfo(value.GetName(), desc, input);
  input.set_sequence(IsSequence(value));
}

// Translates nodes into one graph, and each body into another.
// NOLINTBEGIN(misc-no-recursion): the subgraph nesting depth bounds the recursion.
class NodeTranslator {
 public:
  explicit NodeTranslator(ConstantMode constant_mode) : constant_mode_(constant_mode) {}

  proto::Graph Translate(std::span<const Ort::ConstNode> nodes,
                         std::span<const Ort::ConstValueInfo> outputs) && {
    for (const Ort::ConstNode& node : nodes) AddNode(node);
    for (const Ort::ConstValueInfo& output : outputs) graph_.add_outputs(output.GetName());
    return std::move(graph_);
  }

 private:
  proto::Graph TranslateBody(Ort::ConstGraph body) const {
    NodeTranslator body_translator(ConstantMode::kCopied);
    body_translator.is_body_ = true;
    for (const Ort::ConstValueInfo& input : body.GetInputs())
      body_translator.graph_.add_inputs()->set_name(input.GetName());
    for (const Ort::ConstValueInfo& value : body.GetInitializers()) {
      if (DescribeValue(value).dtype != DType::kUnknown) AddConstant(value, body_translator.graph_);
    }
    return std::move(body_translator).Translate(body.GetNodes(), body.GetOutputs());
  }

  void DeclareInput(const Ort::ConstNode& node, Ort::ConstValueInfo input) {
    if (is_body_ || !defined_names_.insert(GetValueName(input)).second) return;
    if (constant_mode_ == ConstantMode::kCopied && input.IsConstantInitializer())
      return AddConstant(input, graph_);
    AddInput(input, input.IsRequiredGraphInput() && node.GetGraph().GetParentNode() == nullptr,
             graph_);
  }

  void AddNode(const Ort::ConstNode& node) {
    proto::Node message;
    message.set_name(node.GetName());
    message.set_op(node.GetOperatorType());
    const std::vector<Ort::ConstValueInfo> inputs = node.GetInputs();
    for (const Ort::ConstValueInfo& input : inputs) {
      message.add_inputs(GetValueName(input));
      DeclareInput(node, input);
    }
    for (const Ort::ConstValueInfo& input : node.GetImplicitInputs()) DeclareInput(node, input);
    for (const Ort::ConstValueInfo& output : node.GetOutputs())
      message.add_outputs(*defined_names_.insert(GetValueName(output)).first);
    for (const Ort::ConstOpAttr& entry : node.GetAttributes())
      ReadAttribute(entry, *message.add_attributes());
    for (const Ort::AttrNameSubgraph& entry : node.GetSubgraphs()) {
      if (entry.attr_name == "body") *message.mutable_body() = TranslateBody(entry.sub_graph);
    }
    const auto get_shape = [&](const std::string& name) -> std::optional<Dims> {
      const auto matching_input = std::ranges::find(inputs, name, GetValueName);
      return name.empty() || matching_input == inputs.end() ? Dims()
                                                            : DescribeValue(*matching_input).dims;
    };
    TranslateOnnxNode(std::move(message), node.GetDomain(), node.GetSinceVersion(), get_shape,
                      graph_);
  }

  ConstantMode constant_mode_;
  bool is_body_ = false;  // A body captures undefined values from the outer scope.
  proto::Graph graph_;
  std::unordered_set<std::string> defined_names_ = {""};
};
// NOLINTEND(misc-no-recursion)

}  // namespace

bool IsSequence(Ort::ConstValueInfo value) {
  return value != nullptr && value.TypeInfo() != nullptr &&
         value.TypeInfo().GetONNXType() == ONNX_TYPE_SEQUENCE;
}

TensorDesc DescribeValue(Ort::ConstValueInfo value) {
  TensorDesc desc{.has_rank = false};
  const Ort::TypeInfo item = IsSequence(value)
                                 ? value.TypeInfo().GetSequenceTypeInfo().GetSequenceElementType()
                                 : Ort::TypeInfo(nullptr);
  const Ort::ConstTypeInfo type = item != nullptr ? item.GetConst() : value.TypeInfo();
  if (type == nullptr || type.GetONNXType() != ONNX_TYPE_TENSOR) return desc;
  const Ort::ConstTensorTypeAndShapeInfo info = type.GetTensorTypeAndShapeInfo();
  if (info.GetDimensionsCount() > kMaxRank) return desc;
  desc.dtype = DTypeFromNumber(info.GetElementType());
  desc.has_rank = info.HasShape();
  for (const int64_t size : info.GetShape()) desc.dims.push_back(size < 0 ? Dim::Any() : size);
  return desc;
}

proto::Graph TranslateNodes(std::span<const Ort::ConstNode> nodes,
                            std::span<const Ort::ConstValueInfo> outputs,
                            ConstantMode constant_mode) {
  return NodeTranslator(constant_mode).Translate(nodes, outputs);
}

}  // namespace dvpp::ort
