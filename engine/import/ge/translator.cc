#include "engine/import/ge/translator.h"

#include <algorithm>
#include <array>

#include "engine/cann/names.h"
#include "engine/import/onnx/translator.h"
#include "engine/ops/op_table.h"
#include "kernels/base/text.h"
#include "proto/value_info.h"

namespace dvpp {
namespace {

// Any other GE op with the name of an ONNX op has different inputs or semantics.
constexpr auto kOnnxCompatibleOps = std::to_array<std::string_view>(
    {"Add",     "Cast",     "Ceil",  "Concat", "Div", "Equal",      "Floor",
     "Greater", "Identity", "Less",  "Mul",    "Neg", "Reciprocal", "Reshape",
     "Resize",  "Round",    "Shape", "Sqrt",   "Sub", "Transpose"});

using OpAlias = std::pair<std::string_view, std::string_view>;
constexpr std::array<OpAlias, 4> kOpAliases = {
    {{"RealDiv", "Div"}, {"Maximum", "Max"}, {"Minimum", "Min"}, {"TransposeD", "Transpose"}}};

DType DTypeFromGeNumber(int64_t number) {
  using enum DType;
  constexpr std::array kDTypesByGeNumber = {kFloat32, kFloat16, kInt8,   kInt32,  kUint8,
                                            kUnknown, kInt16,   kUint16, kUint32, kInt64,
                                            kUint64,  kFloat64, kBool};
  return number >= 0 && number < std::ssize(kDTypesByGeNumber) ? kDTypesByGeNumber[number]
                                                               : kUnknown;
}

// GE's Transpose takes the permutation as an input, and the engine's takes it as an attribute.
bool MovePermutation(const proto::Graph& graph, proto::Node& node) {
  const auto& constants = graph.constants();
  const auto perm_constant = std::find_if(
      constants.rbegin(), constants.rend(),
      [&](const proto::Tensor& constant) { return constant.name() == node.inputs(1); });
  if (perm_constant == constants.rend() || !perm_constant->has_data()) return false;
  const Tensor permutation = ReadTensor(*perm_constant);
  proto::Attribute& perm = *node.add_attributes();
  perm.set_name("perm");
  for (int64_t i = 0; i < permutation.view().size(); ++i)
    perm.mutable_ints()->add_values(permutation.view().At<int64_t>(i));
  node.mutable_inputs()->RemoveLast();
  return true;
}

// Returns the reason for declining the node, or an empty string.
std::string AdaptOp(const proto::Graph& graph, const std::vector<GeTensor>& inputs,
                    proto::Node& node) {
  const std::string type = node.op();
  const auto* alias = std::ranges::find(kOpAliases, type, &OpAlias::first);
  const bool is_float_yuv = type == "YUVToRGB" && !inputs.empty() && IsFloat(inputs[0].desc.dtype);
  if (!IsGeOp(type) || is_float_yuv) return StrFormat("the engine does not have GE's op {}", type);
  if (alias != kOpAliases.end()) node.set_op(alias->second);
  if (type == "Transpose" && node.inputs_size() == 2 && !MovePermutation(graph, node))
    return "its perm is not a constant";
  for (proto::Attribute& attribute : *node.mutable_attributes()) {
    if (type == "Cast" && attribute.name() == "dst_type") attribute.set_name("to");
    const bool is_partial = (attribute.name() == "axis" && attribute.int_value() != 0) ||
                            (attribute.name() == "num_axes" && attribute.int_value() != -1);
    if (type == "Reshape" && is_partial) return "it reshapes only some axes";
  }
  if (type != "Reshape") return "";
  node.clear_attributes();
  return node.inputs_size() == 2 ? "" : "its shape is not an input";
}

// GE copies the op prototype's defaults into every node, so a default value that contradicts the
// tensors was not set explicitly.
bool IsContradictedDefault(const AttrDef& def, const proto::Attribute& attribute,
                           const std::vector<GeTensor>& inputs, bool has_output_type) {
  if (def.name == "dtype") return has_output_type && attribute.dtype_value() == proto::FLOAT32;
  if (def.name != "data_format" || attribute.string_value() != ToString(def.value)) return false;
  if (inputs.empty() || inputs[0].desc.rank() < 3) return false;
  constexpr int64_t kMaxImageChannels = 4;
  const Dims& dims = inputs[0].desc.dims;
  return dims[dims.size() - (attribute.string_value() == "HWC" ? 1 : 3)].min > kMaxImageChannels;
}

void AdaptAttributes(const OpDef& def, const std::vector<GeTensor>& inputs,
                     const std::vector<GeTensor>& outputs, bool is_strict, proto::Node& node) {
  const auto find_attribute_def = [&](std::string_view name) {
    return std::ranges::find(def.attributes, name, &AttrDef::name);
  };
  // Before GE has inferred shapes, every tensor is a float32 scalar.
  const bool has_output_type =
      !outputs.empty() && (!outputs[0].desc.has_rank || outputs[0].desc.rank() > 0);
  bool has_dtype_attribute = false;
  for (proto::Attribute& attribute : std::exchange(*node.mutable_attributes(), {})) {
    const auto attribute_def = find_attribute_def(attribute.name());
    if (attribute_def == def.attributes.end() && (!is_strict || attribute.name().starts_with('_')))
      continue;
    if (attribute_def != def.attributes.end() &&
        std::holds_alternative<DType>(attribute_def->value) && attribute.has_int_value()) {
      attribute.set_dtype_value(
          static_cast<proto::DataType>(DTypeFromGeNumber(attribute.int_value())));
    }
    if (attribute.has_dtype_value() && attribute.dtype_value() == proto::DATA_TYPE_UNKNOWN) {
      node.set_declined(
          StrFormat("{} is a type that the engine does not support", attribute.name()));
    }
    if (!is_strict && IsContradictedDefault(*attribute_def, attribute, inputs, has_output_type))
      continue;
    has_dtype_attribute |= attribute.name() == "dtype";
    *node.add_attributes() = std::move(attribute);
  }
  // GE uses the dtype of the output, so graphs often omit the attribute.
  if (!has_dtype_attribute && find_attribute_def("dtype") != def.attributes.end() &&
      has_output_type) {
    proto::Attribute& dtype = *node.add_attributes();
    dtype.set_name("dtype");
    dtype.set_dtype_value(static_cast<proto::DataType>(outputs[0].desc.dtype));
  }
}

}  // namespace

bool IsGeOp(std::string_view type) {
  return std::ranges::contains(kOpAliases, type, &OpAlias::first) ||
         (FindOp(type) != nullptr && (!std::ranges::contains(ListOnnxOps(), type) ||
                                      std::ranges::contains(kOnnxCompatibleOps, type)));
}

GeTensor::GeTensor(std::string_view type, std::string_view format,
                   const std::vector<int64_t>& sizes,
                   const std::vector<std::vector<int64_t>>& ranges) {
  const auto [dtype, type_name] = cann::ParseDataType(type);
  const auto [layout, format_name] = cann::ParseFormat(format);
  if (type_name == "string") {
    desc = {.dtype = DType::kUint8, .dims = {Dim::Any()}};
    return;
  }
  desc = {.dtype = dtype,
          .layout = layout.value_or(Layout::kUndeclared),
          .has_rank = sizes != std::vector<int64_t>{-2}};
  if (dtype == DType::kUnknown) unsupported_property = "the type " + type_name;
  if (!layout) unsupported_property = "the format " + format_name;
  const auto unknown_count = static_cast<size_t>(std::ranges::count(sizes, -1));
  if (!ranges.empty() && ranges.size() != unknown_count) {
    ThrowError("shape_range has {} ranges, but the shape [{}] has {} unknown sizes", ranges.size(),
               Join(sizes), unknown_count);
  }
  auto range = ranges.begin();
  for (const int64_t size : desc.has_rank ? sizes : std::vector<int64_t>()) {
    if (size < -1) ThrowError("the shape contains {}, needs sizes or -1", size);
    desc.dims.push_back(size >= 0 ? Dim(size) : Dim::Any());
    if (size >= 0 || ranges.empty()) continue;
    const std::vector<int64_t>& bounds = *range++;
    if (bounds.size() != 2 || bounds[0] < -1 ||
        (bounds[1] != -1 && bounds[1] < std::max<int64_t>(bounds[0], 0))) {
      ThrowError("shape_range contains [{}], needs [min, max]", Join(bounds));
    }
    desc.dims.back() = {std::max<int64_t>(bounds[0], 0),
                        bounds[1] == -1 ? Dim::kUnbounded : bounds[1]};
  }
}

void TranslateGeNode(proto::Node node, const std::vector<GeTensor>& inputs,
                     const std::vector<GeTensor>& outputs, bool is_strict, proto::Graph& graph) {
  std::string decline_reason = AdaptOp(graph, inputs, node);
  for (const auto* tensors : {&inputs, &outputs}) {
    const auto unsupported_tensor = std::ranges::find_if(
        *tensors, [](const GeTensor& tensor) { return !tensor.unsupported_property.empty(); });
    if (decline_reason.empty() && unsupported_tensor != tensors->end()) {
      decline_reason =
          StrFormat("{} {} has {}, which the engine does not support",
                    tensors == &inputs ? "input" : "output", unsupported_tensor - tensors->begin(),
                    unsupported_tensor->unsupported_property);
    }
  }
  const OpDef* def = decline_reason.empty() ? FindOp(node.op()) : nullptr;
  if (def != nullptr) AdaptAttributes(*def, inputs, outputs, is_strict, node);
  if (def == nullptr) node.set_declined(decline_reason);
  if (node.has_declined()) node.clear_attributes();

  for (int i = 0; i < std::min<int64_t>(node.outputs_size(), std::ssize(outputs)); ++i) {
    // Before GE has inferred shapes, every tensor is a float32 scalar.
    const TensorDesc& desc = outputs[i].desc;
    if (desc.has_rank && desc.rank() == 0) continue;
    const bool is_required =
        !node.has_declined() && (is_strict || def->outputs[0].kind == Port::Kind::kImage);
    WriteValueInfo(node.outputs(i), desc,
                   is_required ? *graph.add_required() : *graph.add_declared());
  }
  *graph.add_nodes() = std::move(node);
}

}  // namespace dvpp
