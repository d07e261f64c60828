// ONNX's ops that sample an image on a grid, or in boxes.

#include <algorithm>
#include <cmath>

#include "engine/ops/boxes.h"
#include "engine/ops/image.h"
#include "engine/ops/op_table.h"

namespace dvpp {
namespace {

void LowerGridSample(LoweringContext& op) {
  using enum PadMode;
  const bool align_corners = op.GetAttribute<int64_t>("align_corners") != 0;
  const Remap step{
      .filter = op.MapChoice("mode", {Filter::kLinear, Filter::kNearest, Filter::kCubic}),
      .border =
          op.MapChoice("padding_mode", {kConstant, kEdge, align_corners ? kReflect : kSymmetric}),
      .align_corners = align_corners};
  const ValueId y = op.Emit(step, {ConvertTo(op, op.x(), DType::kFloat32),
                                   ConvertTo(op, op.GetInput("grid"), DType::kFloat32)});
  op.SetOutput(ConvertTo(op, y, op.GetDType(op.x())));
}

// Adds a rank-4 constant that has `values` along `axis` and length 1 on the other axes.
ValueId AddAxisConstant(LoweringContext& op, DType dtype, size_t axis, const Reals& values) {
  Shape shape(4, 1);
  shape[axis] = std::ssize(values);
  return op.AddConstant(Tensor::FromValues(dtype, shape, values).view());
}

void LowerAffineGrid(LoweringContext& op) {
  const TensorDesc theta = op.GetDesc(op.x());
  if (!IsFloat(theta.dtype) || theta.rank() != 3 || !theta.dims[1].Contains(2) ||
      !theta.dims[2].Contains(3))
    ThrowError("theta is {}, needs floats of [N, 2, 3]", ToString(theta));
  const ParameterValues size = op.ReadParameter("size").ExpectSize(4);
  const bool align_corners = op.GetAttribute<int64_t>("align_corners") != 0;
  const auto emit_column = [&](int64_t i) {
    return op.Emit(Reshape{{theta.dims[0], 1, 1, 2}},
                   {EmitSlice(op, op.x(), {{.axis = 2, .start = i, .count = 1}})});
  };
  const auto emit_term = [&](int64_t i, size_t axis) {
    constexpr int64_t kMaxLength = int64_t{1} << 24;
    const int64_t length = size.GetInt(static_cast<int64_t>(axis) + 1);
    if (length < 1 || length > kMaxLength)
      ThrowError("size holds {}, needs 1..{}", length, kMaxLength);
    Reals positions(length);
    for (int64_t k = 0; k < length; ++k) {
      positions[k] =
          align_corners
              ? static_cast<double>(2 * k) / static_cast<double>(std::max<int64_t>(length - 1, 1)) -
                    1
              : static_cast<double>(2 * k + 1) / static_cast<double>(length) - 1;
    }
    return op.Emit(Elementwise{Arithmetic::kMul},
                   {emit_column(i), AddAxisConstant(op, theta.dtype, axis, positions)});
  };
  const ValueId rows = op.Emit(Elementwise{Arithmetic::kAdd}, {emit_term(1, 1), emit_column(2)});
  op.SetOutput(op.Emit(Elementwise{Arithmetic::kAdd}, {emit_term(0, 2), rows}));
}

// Computes in float32, since rounding decides the sample count when a bin's size is an integer.
void ComputeBins(LoweringContext& op, double start_corner, double end_corner, ResampledAxis& axis) {
  constexpr int64_t kMaxSampleCount = 1024;
  constexpr float kMaxCoordinate = 1e12F;
  const bool is_half_pixel = op.MapChoice("coordinate_transformation_mode", {true, false});
  const int64_t ratio = op.GetAttribute<int64_t>("sampling_ratio");
  if (ratio < 0 || ratio > kMaxSampleCount)
    ThrowError("sampling_ratio is {}, needs 0..{}", ratio, kMaxSampleCount);
  const auto to_pixels = [&](double corner) {
    const float pixels =
        static_cast<float>(corner) * static_cast<float>(op.GetAttribute<double>("spatial_scale"));
    if (!(std::abs(pixels) <= kMaxCoordinate))
      ThrowError("a box has a corner at {}, needs one within {} pixels", pixels, kMaxCoordinate);
    return pixels - (is_half_pixel ? 0.5F : 0);
  };
  const float start = to_pixels(start_corner);
  const float length =
      is_half_pixel ? to_pixels(end_corner) - start : std::max(to_pixels(end_corner) - start, 1.0F);
  axis.samples = ratio > 0
                     ? ratio
                     : static_cast<int64_t>(std::ceil(length / static_cast<float>(axis.size.min)));
  axis.box_start = start;
  axis.box_end = double{start} + length;
}

// A sample outside the image counts as zero.
ValueId EmitBins(LoweringContext& op, Resample step, ValueId x) {
  x = CropToBox(op, step, x);
  const Dims dims = op.GetDims(x);
  if (std::min(step.axes[0].samples, step.axes[1].samples) < 1) {
    return op.Emit(Broadcast{{1, dims[1], step.axes[0].size, step.axes[1].size}},
                   {op.AddScalar(op.GetDType(x), 0)});
  }
  ValueId y = op.Emit(step, {x});
  for (const ResampledAxis& axis : step.axes) {
    const AxisSampler sampler(step, axis, dims[axis.axis].min);
    const int64_t size = axis.size.min;
    if (!dims[axis.axis].is_static() ||
        std::min(sampler.ComputeCoverage(0), sampler.ComputeCoverage(size - 1)) == 1)
      continue;
    Reals coverages(size);
    for (int64_t o = 0; o < size; ++o) coverages[o] = sampler.ComputeCoverage(o);
    y = op.Emit(Elementwise{Arithmetic::kMul},
                {y, AddAxisConstant(op, op.GetDType(x), axis.axis, coverages)});
  }
  return y;
}

void LowerRoiAlign(LoweringContext& op) {
  constexpr int64_t kMaxSize = int64_t{1} << 20;
  const TensorDesc x = op.GetDesc(op.x());
  if (x.rank() != 4 || !IsFloat(x.dtype))
    ThrowError("x is {}, needs floats of [N, C, H, W]", ToString(x));
  const int64_t height = op.GetAttribute<int64_t>("output_height");
  const int64_t width = op.GetAttribute<int64_t>("output_width");
  if (std::min(height, width) < 1 || std::max(height, width) > kMaxSize)
    ThrowError("output_height and output_width are {} and {}, need 1..{}", height, width, kMaxSize);
  Resample step{.axes = {{.axis = 2, .size = height}, {.axis = 3, .size = width}},
                .filter = Filter::kBins,
                .antialias = true};
  const ValueId y = ForEachBox(op, op.x(), x.dtype, {0, x.dims[1], height, width},
                               [&](ValueId image, const ParameterValues& boxes, int64_t box) {
                                 for (int64_t i = 0; i < 2; ++i)
                                   ComputeBins(op, boxes.GetRealOr(4 * box + 1 - i, 0.5),
                                               boxes.GetRealOr(4 * box + 3 - i, 1), step.axes[i]);
                                 return EmitBins(op, step, image);
                               });
  op.SetLayout(y, Layout::kNchw);
  op.SetOutput(y);
}

}  // namespace

std::vector<OpDef> ListSampleOps() {
  const AttrDef align_corners{"align_corners", int64_t{0}};
  return {
      {.name = "AffineGrid",
       .doc = "ONNX's AffineGrid, for images.",
       .inputs = {Data("theta"), Parameter("size")},
       .outputs = {Data("grid")},
       .attributes = {align_corners},
       .lower = LowerAffineGrid},
      {.name = "GridSample",
       .doc = "ONNX's GridSample, for images. It computes in float32.",
       .inputs = {Data("x"), Data("grid")},
       .outputs = {Data("y")},
       .attributes = {Choice("mode", {"linear", "nearest", "cubic"}),
                      Choice("padding_mode", {"zeros", "border", "reflection"}), align_corners},
       .lower = LowerGridSample},
      {.name = "RoiAlign",
       .doc = "ONNX's RoiAlign, in the mode avg. A box is [x1, y1, x2, y2].",
       .inputs = {Data("x"), Parameter("boxes"), Parameter("box_index")},
       .outputs = {Data("y")},
       .attributes = {Choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}),
                      {"output_height", int64_t{1}},
                      {"output_width", int64_t{1}},
                      {"sampling_ratio", int64_t{0}},
                      {"spatial_scale", 1.0}},
       .lower = LowerRoiAlign},
  };
}

}  // namespace dvpp
