#include "engine/import/onnx/reader.h"

#include <unordered_map>
#include <unordered_set>

#include "engine/import/nesting.h"
#include "engine/import/onnx/functions.h"
#include "engine/import/onnx/translator.h"
#include "kernels/base/tensor.h"
#include "kernels/base/text.h"
#include "proto/onnx_model.pb.h"
#include "proto/value_info.h"

namespace dvpp {
namespace {

proto::DataType ReadType(int32_t number) {
  return static_cast<proto::DataType>(DTypeFromNumber(number));
}

void ReadValueInfo(const onnx::ValueInfo& info, proto::ValueInfo& message) {
  message.set_name(info.name());
  if (info.type().has_sequence()) message.set_sequence(true);
  const onnx::ValueInfo::TensorType& type =
      (message.sequence() ? info.type().sequence().item() : info.type()).tensor();
  message.set_dtype(ReadType(type.element_type()));
  if (!type.has_shape()) return;
  proto::Shape& shape = *message.mutable_shape();
  for (const onnx::ValueInfo::Dim& dim : type.shape().dims()) {
    proto::Dim& range = *shape.add_dims();
    // Some exporters write -1 for an unknown dimension.
    if (!dim.has_value() || dim.value() < 0) continue;
    range.set_min(dim.value());
    range.set_max(dim.value());
  }
}

std::string ReadExternalData(const onnx::Tensor& tensor, const ExternalDataReader& external_data,
                             int64_t length) {
  std::string location;
  int64_t offset = 0;
  for (const onnx::Tensor::Entry& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = ParseInt(entry.value()).value_or(-1);
    if (offset < 0)
      ThrowError("external data offset is '{}', needs a non-negative integer", entry.value());
  }
  return external_data.Read(location, offset, length);
}

std::string ReadTensorData(const onnx::Tensor& tensor, const ExternalDataReader& external_data) {
  const DType dtype = DTypeFromNumber(tensor.data_type());
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  if (tensor.data_location() == 1)
    return ReadExternalData(tensor, external_data, ComputeByteSize(dtype, shape));
  if (tensor.has_raw_data()) return tensor.raw_data();
  const auto pack_values = [&](DType storage_dtype, const auto& values) {
    return std::string(AsBytes(Tensor::FromValues(storage_dtype, shape, values).view()));
  };
  switch (dtype) {
    case DType::kFloat32: return pack_values(dtype, tensor.float_data());
    case DType::kFloat64: return pack_values(dtype, tensor.double_data());
    case DType::kInt64: return pack_values(dtype, tensor.int64_data());
    case DType::kUint32:
    case DType::kUint64: return pack_values(dtype, tensor.uint64_data());
    case DType::kFloat16: return pack_values(DType::kUint16, tensor.int32_data());
    default: return pack_values(dtype, tensor.int32_data());
  }
}

void ReadTensor(const onnx::Tensor& tensor, const ExternalDataReader& external_data,
                bool should_read_data, proto::Tensor& message) {
  message.set_name(tensor.name());
  message.set_dtype(ReadType(tensor.data_type()));
  *message.mutable_shape() = tensor.dims();
  if (!should_read_data || message.dtype() == proto::DATA_TYPE_UNKNOWN) return;
  message.set_data(WithErrorContext([&] { return StrFormat("tensor '{}'", tensor.name()); },
                                    [&] { return ReadTensorData(tensor, external_data); }));
}

proto::Node ReadNode(const onnx::Node& node, const ExternalDataReader& external_data) {
  proto::Node message;
  message.set_name(node.name());
  message.set_op(node.op_type());
  *message.mutable_inputs() = node.inputs();
  *message.mutable_outputs() = node.outputs();
  for (const onnx::Attribute& attribute : node.attributes()) {
    proto::Attribute& attribute_message = *message.add_attributes();
    attribute_message.set_name(attribute.name());
    switch (attribute.type()) {
      case onnx::Attribute::FLOAT: attribute_message.set_float_value(attribute.f()); break;
      case onnx::Attribute::INT: attribute_message.set_int_value(attribute.i()); break;
      case onnx::Attribute::STRING: attribute_message.set_string_value(attribute.s()); break;
      case onnx::Attribute::TENSOR:
        ReadTensor(attribute.t(), external_data, true, *attribute_message.mutable_tensor());
        break;
      case onnx::Attribute::FLOATS:
        attribute_message.mutable_floats()->mutable_values()->Add(attribute.floats().begin(),
                                                                  attribute.floats().end());
        break;
      case onnx::Attribute::INTS:
        *attribute_message.mutable_ints()->mutable_values() = attribute.ints();
        break;
      case onnx::Attribute::GRAPH:
      case onnx::Attribute::OTHER: break;
    }
  }
  return message;
}

std::string_view NormalizeDomain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

using Opsets = std::unordered_map<std::string_view, int64_t>;  // Maps a domain to its version.

// NOLINTBEGIN(misc-no-recursion): the parser limits the nesting depth.

// Initializers that no supported node reads, such as a network's weights, are not copied.
void CollectUsedValues(const proto::Graph& graph,
                       std::unordered_set<std::string_view>& used_values) {
  used_values.insert(graph.outputs().begin(), graph.outputs().end());
  for (const proto::Node& node : graph.nodes()) {
    if (!node.has_declined()) used_values.insert(node.inputs().begin(), node.inputs().end());
    if (node.has_body()) CollectUsedValues(node.body(), used_values);
  }
}

proto::Graph TranslateGraph(Opsets& opsets, const onnx::Graph& source,
                            const ExternalDataReader& external_data,
                            const ShapeLookup& find_outer_shape) {
  proto::Graph graph;
  std::unordered_map<std::string_view, proto::ValueInfo> value_infos;
  for (const auto* infos : {&source.outputs(), &source.value_infos()}) {
    for (const onnx::ValueInfo& info : *infos) {
      ReadValueInfo(info, *graph.add_declared());
      value_infos[info.name()] = *graph.declared().rbegin();
    }
  }
  std::unordered_map<std::string_view, const onnx::Tensor*> constants;
  for (const onnx::Tensor& tensor : source.initializers()) constants[tensor.name()] = &tensor;
  for (const onnx::ValueInfo& input : source.inputs()) {
    if (constants.contains(input.name())) continue;
    ReadValueInfo(input, *graph.add_inputs());
    value_infos[input.name()] = *graph.inputs().rbegin();
  }
  const ShapeLookup find_shape = [&](const std::string& name) -> std::optional<Dims> {
    if (const auto matching_entry = constants.find(name); matching_entry != constants.end())
      return Dims(matching_entry->second->dims().begin(), matching_entry->second->dims().end());
    const auto matching_entry = value_infos.find(name);
    return matching_entry != value_infos.end() && matching_entry->second.has_shape()
               ? ReadDesc(matching_entry->second).dims
               : find_outer_shape(name);
  };

  for (const onnx::Node& node : source.nodes()) {
    proto::Node node_message = ReadNode(node, external_data);
    for (const onnx::Attribute& attribute : node.attributes()) {
      if (attribute.name() == "body")
        *node_message.mutable_body() =
            TranslateGraph(opsets, attribute.g(), external_data, find_shape);
      if (node.op_type() == "Constant" && attribute.has_t() && node.outputs_size() == 1)
        constants[node.outputs(0)] = &attribute.t();
    }
    const std::string_view domain = NormalizeDomain(node.domain());
    TranslateOnnxNode(std::move(node_message), domain, opsets[domain], find_shape, graph);
  }
  for (const onnx::ValueInfo& output : source.outputs()) graph.add_outputs(output.name());
  std::unordered_set<std::string_view> used_values;
  CollectUsedValues(graph, used_values);
  for (const onnx::Tensor& tensor : source.initializers())
    ReadTensor(tensor, external_data, used_values.contains(tensor.name()), *graph.add_constants());
  return graph;
}

// NOLINTEND(misc-no-recursion)

}  // namespace

std::optional<proto::Graph> ReadOnnx(std::string_view bytes,
                                     const ExternalDataReader& external_data) {
  onnx::Model model;
  if (!ParseNested(bytes, model) || !model.has_graph() || model.opsets().empty()) return {};
  const int nesting = InlineFunctions(model);
  Opsets opsets;
  for (const onnx::Opset& opset : model.opsets())
    opsets.emplace(NormalizeDomain(opset.domain()), opset.version());
  proto::Graph graph = TranslateGraph(opsets, model.graph(), external_data,
                                      [](const std::string&) { return std::nullopt; });
  if (nesting > 0) graph.set_nesting(nesting);
  return graph;
}

}  // namespace dvpp
