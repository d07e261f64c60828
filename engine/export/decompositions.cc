#include "engine/export/decompositions.h"

#include <algorithm>
#include <cmath>

#include "engine/export/nearest_functions.h"
#include "engine/recipe/image_math.h"
#include "kernels/ir/gaussian.h"
#include "kernels/ir/image_steps.h"

namespace dvpp::recipe {
namespace {

const Attribute* FindAttribute(const EngineNode& node, std::string_view name) {
  const auto entry = std::ranges::find(node.attributes, name, &Attributes::value_type::first);
  return entry != node.attributes.end() ? &entry->second : nullptr;
}

// The recipe step that added `node` must have set the attribute.
template <typename T>
T GetAttribute(const EngineNode& node, std::string_view name) {
  return std::get<T>(*FindAttribute(node, name));
}

GraphBuilder& GetBuilder(const EngineNode& node) { return *node.inputs[0].builder; }
ValueRef GetFloatImage(const EngineNode& node) { return node.inputs[0].CastTo(DType::kFloat32); }

ValueRef CastToImageType(const EngineNode& node, const ValueRef& floats) {
  return node.inputs[0].dtype == DType::kUint8 ? RoundToUint8(floats) : floats;
}

// Returns float32 [N, H, W, 1] with integer values.
ValueRef ComputeLuma(const EngineNode& node) {
  if (node.channel_count == 1) return GetFloatImage(node);
  GraphBuilder& builder = GetBuilder(node);
  const ValueRef weights =
      builder.AddConstant(DType::kFloat32, {kGrayWeights.begin(), kGrayWeights.end()});
  return Round((GetFloatImage(node) * weights).ApplyOp("ReduceSum", {builder.AddInts({3})}));
}

// Multiplies each pixel's distance from `center` by the node's factor.
ValueRef ScaleAround(const EngineNode& node, const ValueRef& center) {
  return RoundToUint8((GetFloatImage(node) - center) * node.inputs[1] + center);
}

ValueRef DecomposeGrayscale(const EngineNode& node) {
  const ValueRef luma = ComputeLuma(node).CastTo(DType::kUint8);
  return GetAttribute<int64_t>(node, "output_channels") == 1 ? luma : luma.Gather({0, 0, 0}, 3);
}

ValueRef DecomposeBrightness(const EngineNode& node) {
  return RoundToUint8(GetFloatImage(node) * node.inputs[1]);
}

ValueRef DecomposeContrast(const EngineNode& node) {
  const ValueRef axes = GetBuilder(node).AddInts({1, 2});
  const ValueRef mean = ComputeLuma(node).CastTo(DType::kFloat64).ApplyOp("ReduceMean", {axes});
  return ScaleAround(node, mean.CastTo(DType::kFloat32));
}

ValueRef DecomposeSaturation(const EngineNode& node) {
  return ScaleAround(node, ComputeLuma(node));
}

ValueRef DecomposeInvert(const EngineNode& node) {
  return (255 - GetFloatImage(node)).CastTo(DType::kUint8);
}

ValueRef DecomposePosterize(const EngineNode& node) {
  const double bin_width = 256 >> GetAttribute<int64_t>(node, "bits");
  return (Floor(GetFloatImage(node) / bin_width) * bin_width).CastTo(DType::kUint8);
}

ValueRef DecomposeSolarize(const EngineNode& node) {
  const double threshold = GetAttribute<Reals>(node, "threshold")[0];
  const ValueRef pixels = GetFloatImage(node);
  return SelectIfPositive(threshold - pixels, pixels, 255 - pixels).CastTo(DType::kUint8);
}

ValueRef DecomposeYuvToRgb(const EngineNode& node) {
  GraphBuilder& builder = GetBuilder(node);
  const YuvToRgb step{.v_first = GetAttribute<std::string>(node, "format") == "NV21",
                      .bt709 = GetAttribute<std::string>(node, "matrix") == "BT709",
                      .full_range = GetAttribute<std::string>(node, "range") == "full"};
  const YuvToRgb::Weights weights = step.weights();
  const auto add_weights = [&](const std::array<int32_t, 3>& fixed_point_weights) {
    Reals values;
    for (const int32_t weight : fixed_point_weights)
      values.push_back(std::ldexp(weight, -YuvToRgb::Weights::kShift));
    return builder.AddConstant(DType::kFloat32, values);
  };
  const ValueRef frame = GetFloatImage(node);
  const ValueRef one = builder.AddInts({1});
  const ValueRef row_count = frame.ApplyOp("Shape").Gather({1});
  const ValueRef chroma_height = row_count / 3.0;
  const ValueRef height = chroma_height * 2.0;
  const ValueRef luma = frame.ApplyOp("Slice", {builder.AddInts({0}), height, one})
                            .ApplyOp("Unsqueeze", {builder.AddInts({3})});
  const ValueRef chroma =
      (frame.ApplyOp("Slice", {height, row_count, one}) - 128.0)
          .ApplyOp("Reshape", {Concat({one, chroma_height, builder.AddInts({-1, 2})})})
          .ApplyOp("Resize", {{}, builder.AddConstant(DType::kFloat32, {1, 2, 2, 1})});
  const ValueRef y = Max(luma - static_cast<double>(weights.black), 0.0);
  const ValueRef u = chroma.Gather({step.v_first ? 1 : 0}, 3);
  const ValueRef v = chroma.Gather({step.v_first ? 0 : 1}, 3);
  return RoundToUint8(y * add_weights({weights.luma, weights.luma, weights.luma}) +
                      u * add_weights({0, weights.green_u, weights.blue_u}) +
                      v * add_weights({weights.red_v, weights.green_v, 0}));
}

ValueRef DecomposeResize(const EngineNode& node) {
  const ValueRef& image = node.inputs[0];
  const ValueRef& shape = node.inputs[3];
  if (FindAttribute(node, "nearest_mode") != nullptr)
    return CallNearestFunction(GetAttribute<std::string>(node, "nearest_mode"), image, shape);
  const auto mode = GetAttribute<std::string>(node, "mode");
  if (mode != "linear" && mode != "cubic")
    ThrowError(ErrorCode::kUnsupported, "the filter {} has no form in ONNX", mode);
  if (FindAttribute(node, "antialias") != nullptr)
    return image.ApplyOp("Resize", {{}, {}, shape}, node.attributes);
  // Without antialiasing, ONNX Runtime truncates uint8 results, and supports cubic only for NCHW.
  // The no-op Reshape keeps its optimizer from canceling the two Transposes.
  const ValueRef planes = ToNchw(image).Reshape({0, 0, 0, -1}).CastTo(DType::kFloat32);
  return CastToImageType(node, ToNhwc(planes.ApplyOp("Resize", {{}, {}, shape.Gather({0, 3, 1, 2})},
                                                     node.attributes)));
}

struct WarpParameters {
  ValueRef inverse;      // The 3x3 float64 matrix from output [x, y, 1] to the input.
  ValueRef output_size;  // The output's [H, W], as doubles.
  bool is_nearest = false;
  bool replicates_border = false;
  double fill = 0;
};

ValueRef DecomposeWarp(const EngineNode& node, const WarpParameters& warp) {
  GraphBuilder& builder = GetBuilder(node);
  const ValueRef& inverse_matrix = warp.inverse;
  const ValueRef x = AddIndexRange(warp.output_size.Gather({1})).Reshape({1, 1, -1, 1});
  const ValueRef y = AddIndexRange(warp.output_size.Gather({0})).Reshape({1, -1, 1, 1});
  ValueRef positions = (x * inverse_matrix.Gather({0, 3}) + y * inverse_matrix.Gather({1, 4}) +
                        inverse_matrix.Gather({2, 5})) /
                       (x * inverse_matrix.Gather({6}) + y * inverse_matrix.Gather({7}) +
                        inverse_matrix.Gather({8}));
  // Rounds in doubles, because the grid is float32 and GridSample rounds ties to even.
  if (warp.is_nearest) positions = Floor(positions + 0.5);
  const ValueRef input_extent = GetImageSize(node.inputs[0]).Gather({1, 0});
  const ValueRef batch_shape =
      Concat({node.inputs[0].ApplyOp("Shape").Gather({0}), builder.AddInts({1, 1, 1})});
  const ValueRef grid = ((positions * 2.0 + 1.0) / input_extent - 1.0)
                            .CastTo(DType::kFloat32)
                            .ApplyOp("Expand", {batch_shape});
  Attributes attributes = {{"padding_mode", warp.replicates_border ? "border" : "zeros"}};
  // Opset 20 renamed the default mode from bilinear to linear, so the default mode is omitted.
  if (warp.is_nearest) attributes.emplace_back("mode", "nearest");
  const ValueRef planes = ToNchw(GetFloatImage(node));
  ValueRef result = planes.ApplyOp("GridSample", {grid}, attributes);
  if (warp.fill != 0) {
    const ValueRef coverage = builder.AddScalar(DType::kFloat32, 1)
                                  .ApplyOp("Expand", {planes.ApplyOp("Shape")})
                                  .ApplyOp("GridSample", {grid}, attributes);
    result = result + (1 - coverage) * warp.fill;
  }
  return CastToImageType(node, ToNhwc(result));
}

ValueRef DecomposeWarpAffine(const EngineNode& node) {
  return DecomposeWarp(
      node, {.inverse = InvertMatrix(ToHomogeneous(node.inputs[1].CastTo(DType::kFloat64))),
             .output_size = node.inputs[2].CastTo(DType::kFloat64),
             .is_nearest = GetAttribute<std::string>(node, "interpolation") == "nearest",
             .replicates_border = GetAttribute<std::string>(node, "border_type") == "replicate",
             .fill = GetAttribute<double>(node, "border_value")});
}

ValueRef DecomposeWarpPerspective(const EngineNode& node) {
  const ValueRef output_size = GetBuilder(node).AddInts(
      {GetAttribute<int64_t>(node, "out_height"), GetAttribute<int64_t>(node, "out_width")});
  return DecomposeWarp(
      node, {.inverse = node.inputs[1],
             .output_size = output_size.CastTo(DType::kFloat64),
             .is_nearest = GetAttribute<std::string>(node, "interpolation_mode") == "nearest",
             .fill = GetAttribute<double>(node, "constant")});
}

ValueRef DecomposeGaussianBlur(const EngineNode& node) {
  GraphBuilder& builder = GetBuilder(node);
  const int64_t size = GetAttribute<Ints>(node, "kernel_size")[0];
  const int64_t radius = size / 2;
  const int64_t channel_count = node.channel_count;
  const Reals half_kernel = ComputeGaussianHalfKernel(size, GetAttribute<Reals>(node, "sigma")[0]);
  Reals weights(channel_count * size);
  for (int64_t i = 0; i < std::ssize(weights); ++i)
    weights[i] = half_kernel[std::abs(i % size - radius)];
  const ValueRef pads = builder.AddInts({0, 0, radius, radius, 0, 0, radius, radius});
  ValueRef planes = ToNchw(GetFloatImage(node)).ApplyOp("Pad", {pads}, {{"mode", "reflect"}});
  for (const Shape& shape : {Shape{channel_count, 1, 1, size}, Shape{channel_count, 1, size, 1}}) {
    planes = planes.ApplyOp("Conv", {builder.AddConstant(DType::kFloat32, weights, shape)},
                            {{"group", channel_count}});
  }
  return CastToImageType(node, ToNhwc(planes));
}

// A decomposition covers the attribute values that the recipe steps use.
struct Decomposition {
  std::string_view op;
  ValueRef (*decompose)(const EngineNode& node);
};

constexpr auto kDecompositions = std::to_array<Decomposition>({
    {"AdjustBrightnessV2", DecomposeBrightness},
    {"AdjustContrast", DecomposeContrast},
    {"AdjustSaturationV2", DecomposeSaturation},
    {"GaussianBlur", DecomposeGaussianBlur},
    {"Invert", DecomposeInvert},
    {"Posterize", DecomposePosterize},
    {"Resize", DecomposeResize},
    {"RgbToGrayscale", DecomposeGrayscale},
    {"Solarize", DecomposeSolarize},
    {"WarpAffineV2", DecomposeWarpAffine},
    {"WarpPerspective", DecomposeWarpPerspective},
    {"YUVToRGB", DecomposeYuvToRgb},
});

}  // namespace

ValueRef OnnxGraphBuilder::AddRgbaInput(const Port& rgb_input) {
  Port rgba_input = rgb_input;
  rgba_input.desc.dims.back() = 4;
  const ValueRef rgba = AddInput(rgba_input).CastTo(DType::kFloat32);
  const ValueRef alpha = rgba.Gather({3}, 2);
  return RoundToUint8(rgba.Gather({0, 1, 2}, 2) * alpha / 255.0 + (255 - alpha));
}

ValueRef OnnxGraphBuilder::AddEngineNode(const EngineNode& node) {
  const auto* entry = std::ranges::find(kDecompositions, node.op, &Decomposition::op);
  if (entry == kDecompositions.end())
    ThrowError(ErrorCode::kUnsupported, "the op {} has no form in ONNX", node.op);
  return entry->decompose(node);
}

}  // namespace dvpp::recipe
