#include "engine/import/onnx/translator.h"

#include <algorithm>
#include <array>
#include <optional>

#include "kernels/base/text.h"
#include "proto/value_info.h"

namespace dvpp {
namespace {

// The state of translating one ONNX node, at any opset, to an engine node.
struct Translation {
  // Removes and returns the attribute, if it is present.
  std::optional<proto::Attribute> ExtractAttribute(std::string_view name) {
    auto& attributes = *node.mutable_attributes();
    const auto matching_attribute = std::ranges::find(attributes, name, &proto::Attribute::name);
    if (matching_attribute == attributes.end()) return std::nullopt;
    proto::Attribute attribute = std::move(*matching_attribute);
    attributes.erase(matching_attribute);
    return attribute;
  }

  proto::Attribute& AddAttribute(std::string_view name) {
    proto::Attribute& attribute = *node.add_attributes();
    attribute.set_name(name);
    return attribute;
  }

  [[noreturn]] void ThrowWrongType(const proto::Attribute& attribute,
                                   std::string_view expected) const {
    ThrowError("node '{}' ({}): attribute {} needs {}", node.name(), node.op(), attribute.name(),
               expected);
  }

  std::optional<int64_t> ExtractInt(std::string_view name) {
    const std::optional<proto::Attribute> attribute = ExtractAttribute(name);
    if (!attribute) return std::nullopt;
    if (!attribute->has_int_value()) ThrowWrongType(*attribute, "an integer");
    return attribute->int_value();
  }

  // Returns the name for a value that the translation adds.
  std::string MakeValueName(std::string_view role) const {
    return StrFormat("{}/dvpp:{}", node.outputs(0), role);
  }

  void AddConstant(const std::string& name, const proto::Attribute& value) const {
    proto::Tensor& constant = *graph.add_constants();
    const auto write_constant = [&](DType dtype, const Shape& shape, const auto& values) {
      WriteTensor(name, Tensor::FromValues(dtype, shape, values).view(), constant);
    };
    const auto& ints = value.ints().values();
    const auto& floats = value.floats().values();
    switch (value.value_case()) {
      case proto::Attribute::kTensor: constant = value.tensor(); break;
      case proto::Attribute::kInts: write_constant(DType::kInt64, {ints.size()}, ints); break;
      case proto::Attribute::kFloats:
        write_constant(DType::kFloat32, {floats.size()}, floats);
        break;
      case proto::Attribute::kIntValue:
        write_constant(DType::kInt64, {}, std::array{value.int_value()});
        break;
      case proto::Attribute::kFloatValue:
        write_constant(DType::kFloat32, {}, std::array{value.float_value()});
        break;
      default: break;  // A string or a sparse tensor gets no dtype.
    }
    constant.set_name(name);
  }

  void SetInput(int index, const proto::Attribute& value) {
    while (node.inputs_size() <= index) node.add_inputs("");
    node.set_inputs(index, MakeValueName(value.name()));
    AddConstant(node.inputs(index), value);
  }

  // Converts an attribute of an older opset to the input that replaced it.
  void MoveToInput(std::string_view attribute, int index) {
    if (const std::optional<proto::Attribute> value = ExtractAttribute(attribute))
      SetInput(index, *value);
  }

  const proto::Attribute& GetAttribute(std::string_view name) const {
    const auto matching_attribute =
        std::ranges::find(node.attributes(), name, &proto::Attribute::name);
    return matching_attribute != node.attributes().end() ? *matching_attribute
                                                         : proto::Attribute::default_instance();
  }

  // Returns no dimensions if the model declares no shape.
  Dims GetInputShape(int index) const {
    return index < node.inputs_size() ? find_shape(node.inputs(index)).value_or(Dims()) : Dims();
  }

  proto::Node node;
  int64_t opset;
  const ShapeLookup& find_shape;
  proto::Graph& graph;
};

void AdaptAxes(Translation& translation) { translation.MoveToInput("axes", 1); }
void AdaptSplit(Translation& translation) { translation.MoveToInput("split", 1); }

void AdaptCast(Translation& translation) {
  // These attributes apply only to 8-bit floats.
  translation.ExtractAttribute("saturate");
  translation.ExtractAttribute("round_mode");
  const std::optional<int64_t> to = translation.ExtractInt("to");
  if (!to) return;
  const DType dtype = DTypeFromNumber(*to);
  if (dtype == DType::kUnknown)
    translation.node.set_declined(StrFormat("it casts to ONNX type {}", *to));
  translation.AddAttribute("to").set_dtype_value(static_cast<proto::DataType>(dtype));
}

void AdaptConcat(Translation& translation) {
  if (const std::optional<int64_t> axis = translation.ExtractInt("axis"))
    translation.AddAttribute("concat_dim").set_int_value(*axis);
  translation.AddAttribute("N").set_int_value(translation.node.inputs_size());
  translation.node.set_op(translation.node.inputs_size() == 1 ? "Identity" : "ConcatD");
  if (translation.node.inputs_size() == 1) translation.node.clear_attributes();
}

// A Shape with `start` or `end` becomes a Shape followed by a StridedSliceV2.
void AdaptShape(Translation& translation) {
  const std::optional<int64_t> start = translation.ExtractInt("start");
  const std::optional<int64_t> end = translation.ExtractInt("end");
  translation.AddAttribute("dtype").set_dtype_value(proto::INT64);
  if (!start && !end) return;
  proto::Node& shape_node = *translation.graph.add_nodes() = translation.node;
  shape_node.set_outputs(0, translation.MakeValueName("shape"));
  translation.node.set_op("StridedSliceV2");
  if (!translation.node.name().empty())
    translation.node.set_name(translation.node.name() + "/slice");
  translation.node.clear_attributes();
  translation.node.clear_inputs();
  translation.node.add_inputs(shape_node.outputs(0));
  for (const auto& [name, value] :
       {std::pair("begin", start.value_or(0)), std::pair("end", end.value_or(Dim::kUnbounded)),
        std::pair("axes", int64_t{0}), std::pair("strides", int64_t{1})}) {
    translation.AddAttribute(name).mutable_ints()->add_values(value);
    translation.MoveToInput(name, translation.node.inputs_size());
  }
}

// Huawei's custom op has the inputs of Correlation in reverse order.
void AdaptCorr(Translation& translation) {
  translation.node.set_op("Correlation");
  if (translation.node.inputs_size() == 2) translation.node.mutable_inputs()->SwapElements(0, 1);
}

// This op of onnxruntime-extensions defaults to BGR.
void AdaptDecodeImage(Translation& translation) {
  translation.node.set_op("ImageDecoder");
  const std::optional<proto::Attribute> color_space = translation.ExtractAttribute("color_space");
  translation.AddAttribute("pixel_format")
      .set_string_value(color_space ? color_space->string_value() : "BGR");
}

// A Conv with more channels than an image is a network layer, which other engines run faster.
void AdaptConv(Translation& translation) {
  const Dims weights = translation.GetInputShape(1);
  const auto is_all_ones = [&](std::string_view name) {
    const std::optional<proto::Attribute> values = translation.ExtractAttribute(name);
    return !values ||
           std::ranges::all_of(values->ints().values(), [](int64_t step) { return step == 1; });
  };
  translation.ExtractAttribute("kernel_shape");
  const int64_t groups = std::max<int64_t>(translation.GetAttribute("group").int_value(), 1);
  const bool is_supported = weights.size() == 4 &&
                            std::max(weights[0].max, weights[1].max) <= kMaxChannels &&
                            ((weights[0].Is(groups) && weights[1].Is(1)) ||
                             (groups == 1 && weights[2].Is(1) && weights[3].Is(1)));
  if (!is_supported || !is_all_ones("strides") || !is_all_ones("dilations")) {
    translation.node.set_declined(
        StrFormat("the engine takes a Conv only as a blur or a color matrix: of up to {} channels, "
                  "depthwise or 1x1, with no stride or dilation",
                  kMaxChannels));
  }
}

void AdaptMatMul(Translation& translation) {
  const Dims a = translation.GetInputShape(0);
  const Dims b = translation.GetInputShape(1);
  const Dim inner_size = Min(a.empty() ? Dim::Any() : a.back(),
                             b.empty() ? Dim::Any() : b[std::max<size_t>(b.size(), 2) - 2]);
  if (inner_size.max > kMaxChannels)
    translation.node.set_declined(StrFormat(
        "the engine takes a MatMul only of colors or coordinates, with an inner size of up to {}",
        kMaxChannels));
}

void AdaptGridSample(Translation& translation) {
  if (std::max(translation.GetInputShape(0).size(), translation.GetInputShape(1).size()) > 4)
    translation.node.set_declined("it samples a volume");
  // Before opset 20 the modes are bilinear and bicubic.
  if (const std::optional<proto::Attribute> mode = translation.ExtractAttribute("mode"))
    translation.AddAttribute("mode").set_string_value(
        mode->string_value().substr(mode->string_value().starts_with("bi") ? 2 : 0));
}

void AdaptAffineGrid(Translation& translation) {
  const Dims theta = translation.GetInputShape(0);
  if (!theta.empty() && theta.back().Is(4))
    translation.node.set_declined("it is the grid of a volume");
}

void AdaptRoiAlign(Translation& translation) {
  if (const std::optional<proto::Attribute> mode = translation.ExtractAttribute("mode");
      mode && ToLowerCase(mode->string_value()) != "avg")
    translation.node.set_declined("the engine takes RoiAlign only in the mode avg");
  if (translation.opset < 16)
    translation.AddAttribute("coordinate_transformation_mode")
        .set_string_value("output_half_pixel");
}

void AdaptGatherND(Translation& translation) {
  const Dims indices = translation.GetInputShape(1);
  if (translation.ExtractInt("batch_dims").value_or(0) != 0 || indices.empty() ||
      !indices.back().Is(1))
    translation.node.set_declined("the engine takes GatherND only along the first axis");
}

void AdaptBody(Translation& translation) {
  translation.ExtractAttribute("body");
  for (const proto::Node& node : translation.node.body().nodes()) {
    if (node.has_declined())
      return translation.node.set_declined(StrFormat("in its body, {}", node.declined()));
  }
}

void AdaptSequenceEmpty(Translation& translation) {
  const DType dtype = DTypeFromNumber(translation.ExtractInt("dtype").value_or(1));
  if (dtype == DType::kUnknown)
    translation.node.set_declined("the engine does not support its dtype");
  translation.AddAttribute("dtype").set_dtype_value(static_cast<proto::DataType>(dtype));
}

void AdaptSequenceInsert(Translation& translation) {
  if (translation.node.inputs_size() == 3 && translation.node.inputs(2).empty())
    translation.node.mutable_inputs()->RemoveLast();
  if (translation.node.inputs_size() == 3)
    translation.node.set_declined("the engine inserts only at the end of a sequence");
}

// The function's inputs are the image and the output shape.
void AdaptNearestFunction(Translation& translation) {
  proto::Node& node = translation.node;
  translation.AddAttribute("nearest_mode")
      .set_string_value(node.op().substr(kNearestFunctionPrefix.size()));
  node.set_op("Resize");
  if (node.inputs_size() != 2) return;
  node.add_inputs("");
  node.add_inputs("");
  node.mutable_inputs()->SwapElements(1, 3);
}

struct TranslationRule {
  std::string_view op;
  int64_t min_opset;  // In earlier opsets the op has different semantics.
  void (*adapt)(Translation&) = nullptr;
};

constexpr auto kTranslationRules = std::to_array<TranslationRule>({
    {"Add", 7},
    {"AffineGrid", 20, AdaptAffineGrid},
    {"ArgMax", 1},
    {"ArgMin", 1},
    {"Cast", 6, AdaptCast},
    {"Ceil", 6},
    {"CenterCropPad", 18},
    {"Clip", 11},
    {"Concat", 4, AdaptConcat},
    {"ConcatFromSequence", 11},
    {"ConstantOfShape", 9},
    {"Conv", 1, AdaptConv},
    {"Corr", 8, AdaptCorr},
    {"Div", 7},
    {"Equal", 7},
    {"Expand", 8},
    {"Flatten", 1},
    {"Floor", 6},
    {"Gather", 1},
    {"GatherND", 11, AdaptGatherND},
    {"Greater", 7},
    {"GreaterOrEqual", 12},
    {"GridSample", 16, AdaptGridSample},
    {"Identity", 1},
    {"ImageDecoder", 20},
    {"Less", 7},
    {"LessOrEqual", 12},
    {"Loop", 1, AdaptBody},
    {"MatMul", 1, AdaptMatMul},
    {"Max", 8},
    {"Min", 8},
    {"Mul", 7},
    {"Neg", 6},
    {"Pad", 11},
    {"Reciprocal", 6},
    {"ReduceMax", 1, AdaptAxes},
    {"ReduceMin", 1, AdaptAxes},
    {"ReduceSum", 1, AdaptAxes},
    {"Reshape", 5},
    {"Resize", 11},
    {"RoiAlign", 10, AdaptRoiAlign},
    {"Round", 11},
    {"SequenceAt", 11},
    {"SequenceEmpty", 11, AdaptSequenceEmpty},
    {"SequenceInsert", 11, AdaptSequenceInsert},
    {"SequenceLength", 11},
    {"SequenceMap", 17, AdaptBody},
    {"Shape", 1, AdaptShape},
    {"Size", 1},
    {"Slice", 10},
    {"Split", 2, AdaptSplit},
    {"Sqrt", 6},
    {"Squeeze", 1, AdaptAxes},
    {"Sub", 7},
    {"Transpose", 1},
    {"Unsqueeze", 1, AdaptAxes},
    {"Where", 9},
    {"ai.onnx.contrib.DecodeImage", 1, AdaptDecodeImage},
    {"com.microsoft.extensions.DecodeImage", 1, AdaptDecodeImage},
    {"dvpp_engine.ResizeNearest_opencv", 1, AdaptNearestFunction},
    {"dvpp_engine.ResizeNearest_pillow", 1, AdaptNearestFunction},
    {"dvpp_engine.ResizeNearest_torch", 1, AdaptNearestFunction},
});

}  // namespace

std::vector<std::string_view> ListOnnxOps() {
  std::vector<std::string_view> ops(kTranslationRules.size());
  std::ranges::transform(kTranslationRules, ops.begin(), &TranslationRule::op);
  return ops;
}

void TranslateOnnxNode(proto::Node node, std::string_view domain, int64_t opset,
                       const ShapeLookup& find_shape, proto::Graph& graph) {
  Translation translation{
      .node = std::move(node), .opset = opset, .find_shape = find_shape, .graph = graph};
  const std::string op =
      domain.empty() ? translation.node.op() : StrFormat("{}.{}", domain, translation.node.op());
  if (translation.node.outputs().empty())
    ThrowError("node '{}' ({}) has no output", translation.node.name(), op);
  if (op == "Constant" && translation.node.attributes_size() == 1) {
    return translation.AddConstant(translation.node.outputs(0), translation.node.attributes(0));
  }
  const auto* rule = std::ranges::find(kTranslationRules, op, &TranslationRule::op);
  if (rule == kTranslationRules.end()) {
    translation.node.set_declined(StrFormat("the engine has no op {}", op));
  } else if (opset < rule->min_opset) {
    translation.node.set_declined(
        StrFormat("the model has opset {}, and {} needs {}", opset, op, rule->min_opset));
  } else if (rule->adapt != nullptr) {
    rule->adapt(translation);
  }
  if (translation.node.has_declined()) {
    translation.node.clear_attributes();
    translation.node.clear_body();
  }
  *graph.add_nodes() = std::move(translation.node);
}

}  // namespace dvpp
