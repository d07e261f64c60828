// The Vision SDK's tensor ops: validation of their entries, and the graphs that implement them.

#include <array>
#include <functional>
#include <numeric>

#include "engine/preload/variant.h"
#include "kernels/base/text.h"
#include "proto/value_info.h"

namespace dvpp::preload {
namespace {

using Variants = std::vector<Variant>;
using Ints = std::vector<int64_t>;

constexpr size_t kAnyCount = 0;

struct SdkOp {
  enum class Types : uint8_t { kSame, kUint8Only, kMixed, kAll };

  std::string_view name;
  Variants (*build)(const SdkOp& op, const Entry& entry);
  std::string_view function;  // Calculate's attribute, for an op that uses Calculate.
  size_t inputs = 1;
  std::array<size_t, 2> ranks = {1, 4};
  Types types = Types::kSame;
  std::string_view attribute_names;
  std::string_view attribute_types;
};

std::string GetOutputName(const proto::Node& node) { return node.outputs(0); }

std::string AddInts(Variant& variant, const Ints& values) {
  return variant.AddConstant(Tensor::FromValues(DType::kInt32, {std::ssize(values)}, values));
}

std::string AddSizes(Variant& variant, const Shape& sizes) {
  return variant.AddConstant(Tensor::FromValues(DType::kInt64, {std::ssize(sizes)}, sizes));
}

std::string AddReal(Variant& variant, double value) {
  return variant.AddConstant(Tensor::FromValues(DType::kFloat64, {}, std::array{value}));
}

// The input is HW, HWC or NHWC.
size_t GetHeightAxis(const Entry& entry) { return entry.inputs[0].rank() == 4 ? 1 : 0; }

void ExpectEqualShapes(const Entry& entry) {
  if (entry.inputs.front().shape != entry.inputs.back().shape)
    ThrowError("the inputs are {}, need equal shapes", ToString(entry.inputs));
}

void ExpectCompleteAttributes(const Entry& entry) {
  if (!entry.missing_key.empty()) ThrowError("needs the key {}", entry.missing_key);
}

void ExpectChannels(const TensorView& tensor, int64_t min_count, int64_t max_count) {
  if (tensor.shape.back() < min_count || tensor.shape.back() > max_count)
    ThrowError("{} needs a last size of {}..{}", ToString(tensor.desc()), min_count, max_count);
}

// `inputs` are Calculate's inputs after `a`.
Variants BuildCalculate(Variant variant, std::string_view function,
                        std::vector<std::string> inputs) {
  inputs.insert(inputs.begin(), variant.GetInputName(0));
  AddAttribute(variant.AddNode("Calculate", inputs), "function").set_string_value(function);
  return {variant};
}

// The op's attributes are alpha, beta and gamma, in that order.
Variants BuildArithmetic(const SdkOp& op, const Entry& entry) {
  ExpectEqualShapes(entry);
  Variant variant(entry);
  std::vector<std::string> inputs = {op.inputs == 2 ? variant.GetInputName(1) : ""};
  for (const std::string_view name : Split(op.attribute_names, ';')) {
    ScalarInput scalar{.name = std::string(name)};
    if (!entry.attributes.empty()) {
      const std::string& value = entry.attributes[variant.scalars.size()].value;
      scalar.value =
          WithErrorContext([&] { return name; }, [&] { return ToReal(StripCLiteral(value)); });
    }
    inputs.push_back(variant.AddScalarInput(scalar));
  }
  return BuildCalculate(variant, op.function, inputs);
}

Variants BuildMultiply(const SdkOp& op, const Entry& entry) {
  ExpectCompleteAttributes(entry);
  Variants variants = BuildArithmetic(op, entry);
  if (!entry.attributes.empty()) return variants;
  if (entry.inputs[0].dtype != entry.inputs[1].dtype)
    ThrowError("the inputs are {}, need equal types unless there is a scale",
               ToString(entry.inputs));
  variants[0].scalars[0].value = 1;
  return variants;
}

Variants BuildSquare(const SdkOp& op, const Entry& entry) {
  const Variant variant(entry);
  return BuildCalculate(variant, op.function, {variant.GetInputName(0)});
}

Variants BuildCompare(const SdkOp& /*op*/, const Entry& entry) {
  constexpr std::array<std::string_view, 6> kOperations = {"eq", "ne", "lt", "le", "gt", "ge"};
  ExpectEqualShapes(entry);
  ExpectCompleteAttributes(entry);
  if (entry.attributes.empty()) ThrowError("needs the attribute operation");
  const std::string operation = ToLowerCase(entry.attributes[0].value);
  if (!std::ranges::contains(kOperations, operation))
    ThrowError("operation is '{}', needs one of {}", entry.attributes[0].value, Join(kOperations));
  Variant variant(entry);
  variant.choices["operation"] = operation;
  return BuildCalculate(variant, operation, {variant.GetInputName(1)});
}

// The SDK's loader requires equal shapes, but its kernel reads one alpha plane. Both are accepted.
Variants BuildPremultiply(const SdkOp& op, const Entry& entry) {
  Variant variant(entry);
  std::string alpha = variant.GetInputName(1);
  const Shape& shape = entry.inputs[0].shape;
  if (entry.inputs[1].shape == Shape{shape[0], shape[1], 1}) {
    alpha = GetOutputName(variant.AddNode("Expand", {alpha, AddSizes(variant, shape)}));
  } else {
    ExpectEqualShapes(entry);
  }
  const std::string scale = AddReal(variant, 1.0 / 255);
  return BuildCalculate(variant, op.function, {alpha, scale});
}

std::string AddCast(Variant& variant, const std::string& x, DType to) {
  proto::Node& node = variant.AddNode("Cast", {x});
  AddAttribute(node, "to").set_dtype_value(static_cast<proto::DataType>(to));
  return GetOutputName(node);
}

// Applies `op` to all graph inputs. float16 is computed in float32, which is much faster.
Variants BuildVariadic(Variant variant, std::string_view op, DType dtype) {
  const bool is_float16 = dtype == DType::kFloat16;
  std::vector<std::string> inputs = GetNames(variant.graph.inputs());
  for (std::string& input : inputs)
    input = is_float16 ? AddCast(variant, input, DType::kFloat32) : input;
  const std::string y = GetOutputName(variant.AddNode(op, inputs));
  if (is_float16) AddCast(variant, y, dtype);
  return {variant};
}

Variants BuildMinMax(const SdkOp& op, const Entry& entry) {
  ExpectEqualShapes(entry);
  return BuildVariadic(Variant(entry), op.name, entry.inputs[0].dtype);
}

Variants BuildClip(const SdkOp& op, const Entry& entry) {
  Variant variant(entry);
  const DType dtype = entry.inputs[0].dtype;
  variant.AddScalarInput({.name = "min", .value = -INFINITY, .dtype = dtype});
  variant.AddScalarInput({.name = "max", .value = INFINITY, .dtype = dtype});
  return BuildVariadic(variant, op.name, dtype);
}

Variants BuildConvert(const SdkOp& /*op*/, const Entry& entry) {
  const DType target_dtype = entry.outputs[0].dtype;
  if (target_dtype == entry.inputs[0].dtype)
    ThrowError("both types are {}, and must differ", GetName(target_dtype));
  Variant variant(entry);
  AddCast(variant, variant.GetInputName(0), target_dtype);
  return {variant};
}

// An entry without attributes has a variant for each axis and direction.
Variants BuildSort(const SdkOp& op, const Entry& entry) {
  const auto build_variant = [&](int64_t axis, bool is_descending) {
    if (axis != 0 && axis != 1) ThrowError("axis is {}, needs 0 or 1", axis);
    Variant variant(entry);
    variant.choices.insert(
        {{"axis", StrFormat("{}", axis)}, {"descending", StrFormat("{}", is_descending)}});
    proto::Node& node = variant.AddNode("SortAlong", {variant.GetInputName(0)});
    AddAttribute(node, "axis").set_int_value(axis);
    AddAttribute(node, "descending").set_bool_value(is_descending);
    AddAttribute(node, "positions").set_bool_value(op.name == "SortIdx");
    return variant;
  };
  if (entry.attributes.empty())
    return {build_variant(0, false), build_variant(0, true), build_variant(1, false),
            build_variant(1, true)};
  return {build_variant(
      WithErrorContext([] { return "axis"; }, [&] { return ToInt(entry.attributes[0].value); }),
      WithErrorContext([] { return "descending"; },
                       [&] { return ToBool(entry.attributes[1].value); }))};
}

Variants BuildSplit(const SdkOp& /*op*/, const Entry& entry) {
  ExpectChannels(entry.inputs[0], 3, 4);
  Variant variant(entry);
  AddAttribute(variant.AddNode("Split", {variant.GetInputName(0)}, entry.inputs[0].shape.back()),
               "axis")
      .set_int_value(-1);
  return {variant};
}

Variants BuildStack(const SdkOp& op, const Entry& entry) {
  auto axis = static_cast<int64_t>(GetHeightAxis(entry)) + (op.name == "Hstack" ? 1 : 0);
  if (op.name == "Merge") {
    ExpectChannels(entry.outputs[0], 3, 4);
    axis = -1;
  }
  Variant variant(entry);
  const std::vector<std::string> inputs = GetNames(variant.graph.inputs());
  if (inputs.size() == 1) {
    variant.AddNode("Identity", inputs);
  } else {
    AddAttribute(variant.AddNode("ConcatD", inputs), "concat_dim").set_int_value(axis);
  }
  return {variant};
}

// Inserts a new axis before each axis, and broadcasts along the new ones.
Variants BuildTile(const SdkOp& /*op*/, const Entry& entry) {
  const Shape& input_shape = entry.inputs[0].shape;
  const Shape& output_shape = entry.outputs[0].shape;
  if (!std::ranges::equal(input_shape, output_shape, [](int64_t tile_size, int64_t total_size) {
        return total_size % tile_size == 0;
      }))
    ThrowError("the output's sizes {} are not multiples of {}", dvpp::ToString(output_shape),
               dvpp::ToString(input_shape));
  Shape source_shape;
  Shape expanded_shape;
  for (size_t i = 0; i < input_shape.size(); ++i) {
    for (const int64_t size : {int64_t{1}, input_shape[i]}) source_shape.push_back(size);
    for (const int64_t size : {output_shape[i] / input_shape[i], input_shape[i]})
      expanded_shape.push_back(size);
  }
  Variant variant(entry);
  std::string y = GetOutputName(
      variant.AddNode("Reshape", {variant.GetInputName(0), AddSizes(variant, source_shape)}));
  y = GetOutputName(variant.AddNode("Expand", {y, AddSizes(variant, expanded_shape)}));
  variant.AddNode("Reshape", {y, AddSizes(variant, output_shape)});
  return {variant};
}

Ints MakeIdentityOrder(size_t rank) {
  Ints order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

bool MatchesOutputShape(const Entry& entry, const Ints& order) {
  return std::ranges::equal(entry.outputs[0].shape, order, {}, {},
                            [&](int64_t axis) { return entry.inputs[0].shape[axis]; });
}

std::string AddTranspose(Variant& variant, const Ints& order) {
  proto::Node& node = variant.AddNode("Transpose", {variant.GetInputName(0)});
  AddAttribute(node, "perm").mutable_ints()->mutable_values()->Add(order.begin(), order.end());
  return GetOutputName(node);
}

// Throws if `variants` is empty, which means that none produces the entry's output shape.
Variants ExpectVariants(Variants variants, const Entry& entry, std::string_view transformation) {
  if (!variants.empty()) return variants;
  ThrowError("the output {} is not the input {} {}", dvpp::ToString(entry.outputs[0].shape),
             dvpp::ToString(entry.inputs[0].shape), transformation);
}

Variants BuildTranspose(const SdkOp& /*op*/, const Entry& entry) {
  Variants variants;
  Ints order = MakeIdentityOrder(entry.inputs[0].rank());
  for (bool has_next = true; has_next; has_next = std::ranges::next_permutation(order).found) {
    if (!MatchesOutputShape(entry, order)) continue;
    Variant& variant = variants.emplace_back(entry);
    variant.choices["axes"] = Join(order);
    AddTranspose(variant, order);
  }
  return ExpectVariants(variants, entry, "in another order");
}

// The angles are clockwise.
Variants BuildRotate(const SdkOp& /*op*/, const Entry& entry) {
  Variants variants;
  for (const auto& [angle, flip_axes] : {std::pair(90, Ints{1}), {180, {0, 1}}, {270, {0}}}) {
    Ints order = MakeIdentityOrder(entry.inputs[0].rank());
    if (angle != 180) std::swap(order[0], order[1]);
    if (!MatchesOutputShape(entry, order)) continue;
    Variant& variant = variants.emplace_back(entry);
    variant.choices["angle"] = StrFormat("{}", angle);
    variant.AddNode("ReverseV2",
                    {angle != 180 ? AddTranspose(variant, order) : variant.GetInputName(0),
                     AddInts(variant, flip_axes)});
  }
  return ExpectVariants(variants, entry, "with its height and width kept or swapped");
}

Variants BuildReduce(const SdkOp& /*op*/, const Entry& entry) {
  const TensorView& x = entry.inputs[0];
  if (x.rank() > 2) ExpectChannels(x, 1, 4);
  Variants variants;
  for (const std::string_view dim : {"height", "width"}) {
    const auto axis = static_cast<int64_t>(GetHeightAxis(entry)) + (dim == "width" ? 1 : 0);
    Ints kept_axes = MakeIdentityOrder(x.rank());
    std::erase(kept_axes, axis);
    if (!MatchesOutputShape(entry, kept_axes)) continue;
    for (const std::string kind : {"sum", "mean", "max", "min"}) {
      Variant& variant = variants.emplace_back(entry);
      variant.choices.insert({{"dim", std::string(dim)}, {"kind", kind}});
      if (kind == "max" || kind == "min") {
        proto::Node& node = variant.AddNode(kind == "max" ? "ReduceMax" : "ReduceMin",
                                            {variant.GetInputName(0), AddInts(variant, {axis})});
        AddAttribute(node, "keepdims").set_int_value(0);
      } else {
        proto::Node& node = variant.AddNode("SumAlong", {variant.GetInputName(0)});
        AddAttribute(node, "axis").set_int_value(axis);
        AddAttribute(node, "mean").set_bool_value(kind == "mean");
      }
    }
  }
  return ExpectVariants(variants, entry, "without its height or width");
}

using enum SdkOp::Types;

constexpr auto kSdkOps = std::to_array<SdkOp>({
    {"Abs", BuildArithmetic, "abs"},
    {"AbsDiff", BuildArithmetic, "absdiff", 2},
    {"Add", BuildArithmetic, "add", 2},
    {"AddWeighted",
     BuildArithmetic,
     "weigh",
     2,
     {1, 4},
     kSame,
     "alpha;beta;gamma",
     "float;float;float"},
    {"BitwiseAnd", BuildArithmetic, "and", 2, {1, 4}, kUint8Only},
    {"BitwiseOr", BuildArithmetic, "or", 2, {1, 4}, kUint8Only},
    {"BitwiseXor", BuildArithmetic, "xor", 2, {1, 4}, kUint8Only},
    {"Clip", BuildClip},
    {"Compare", BuildCompare, "", 2, {1, 4}, kSame, "operation", "string"},
    {"ConvertTo", BuildConvert, "", 1, {1, 4}, kAll},
    {"Divide", BuildArithmetic, "divide", 2, {1, 4}, kMixed},
    {"Exp", BuildArithmetic, "exp"},
    {"Hstack", BuildStack, "", kAnyCount, {2, 4}},
    {"Log", BuildArithmetic, "log"},
    {"Max", BuildMinMax, "", 2},
    {"Merge", BuildStack, "", kAnyCount, {3, 4}},
    {"Min", BuildMinMax, "", 2},
    {"MRGBA", BuildPremultiply, "multiply", 2, {3, 3}, kUint8Only},
    {"Multiply", BuildMultiply, "multiply", 2, {1, 4}, kMixed, "scale", "double"},
    {"Pow", BuildArithmetic, "pow", 2},
    {"Reduce", BuildReduce, "", 1, {2, 4}},
    {"Rescale", BuildArithmetic, "rescale", 1, {1, 4}, kSame, "scale;bias", "float;float"},
    {"Rotate", BuildRotate, "", 1, {2, 3}},
    {"ScaleAdd", BuildArithmetic, "weigh", 2, {1, 4}, kSame, "scale", "float"},
    {"Sort", BuildSort, "", 1, {2, 2}, kSame, "axis;descending", "int;bool"},
    {"SortIdx", BuildSort, "", 1, {2, 2}, kSame, "axis;descending", "int;bool"},
    {"Split", BuildSplit, "", 1, {3, 4}},
    {"Sqr", BuildSquare, "multiply"},
    {"Sqrt", BuildArithmetic, "sqrt"},
    {"Subtract", BuildArithmetic, "subtract", 2},
    {"ThresholdBinary",
     BuildArithmetic,
     "threshold",
     1,
     {1, 4},
     kSame,
     "thresh;maxVal",
     "float;float"},
    {"Tile", BuildTile},
    {"Transpose", BuildTranspose},
    {"Vstack", BuildStack, "", kAnyCount, {2, 4}},
});

void CheckInputs(const SdkOp& op, const Entry& entry) {
  if (op.inputs != kAnyCount && entry.inputs.size() != op.inputs)
    ThrowError("has {} inputs, needs {}", entry.inputs.size(), op.inputs);
  for (size_t index = 0; index < entry.inputs.size(); ++index) {
    const TensorView& input = entry.inputs[index];
    if (input.rank() < op.ranks[0] || input.rank() > op.ranks[1])
      ThrowError("input {} has rank {}, needs {}..{}", index, input.rank(), op.ranks[0],
                 op.ranks[1]);
    if (op.types == kAll || input.dtype == DType::kUint8) continue;
    if (op.types == kUint8Only)
      ThrowError("input {} is {}, needs uint8", index, GetName(input.dtype));
    if (input.dtype != DType::kFloat16 && input.dtype != DType::kFloat32)
      ThrowError("input {} is {}, needs uint8, float16 or float32", index, GetName(input.dtype));
  }
  const auto has_different_dtype = [&](const TensorView& input) {
    return input.dtype != entry.inputs[0].dtype;
  };
  if (op.types == kSame && std::ranges::any_of(entry.inputs, has_different_dtype))
    ThrowError("the inputs are {}, need equal types", ToString(entry.inputs));
}

void CheckAttributes(const SdkOp& op, const Entry& entry) {
  const auto expect_list = [&](std::string_view key, auto member, std::string_view expected) {
    if (std::ranges::equal(entry.attributes, Split(ToLowerCase(expected), ';'), {},
                           [&](const Entry::Attribute& item) { return ToLowerCase(item.*member); }))
      return;
    ThrowError("{} lists {}, needs {}", key, Join(entry.attributes, std::mem_fn(member)),
               expected.empty() ? "none" : expected);
  };
  if (entry.attributes.empty()) return;
  expect_list("attr_name", &Entry::Attribute::name, op.attribute_names);
  expect_list("attr_type", &Entry::Attribute::type, op.attribute_types);
}

}  // namespace

std::vector<std::string_view> ListSdkOpNames() {
  std::vector<std::string_view> names(kSdkOps.size());
  std::ranges::transform(kSdkOps, names.begin(), &SdkOp::name);
  return names;
}

std::vector<Variant> BuildSdkVariants(size_t op_index, const Entry& entry) {
  CheckInputs(kSdkOps[op_index], entry);
  CheckAttributes(kSdkOps[op_index], entry);
  return kSdkOps[op_index].build(kSdkOps[op_index], entry);
}

}  // namespace dvpp::preload
