#include <algorithm>
#include <cmath>

#include "engine/ops/boxes.h"
#include "engine/ops/image.h"
#include "engine/ops/op_table.h"

namespace dvpp {
namespace {

using Axes = AxisVector<ResampledAxis>;

Axes DropIdentityAxes(const Axes& axes, const Dims& dims) {
  Axes changed_axes;
  for (const ResampledAxis& axis : axes) {
    const bool is_identity = axis.size.IsAlwaysEqual(dims[axis.axis]) &&
                             (axis.scale == 0 || axis.scale == 1) && axis.box_start == 0 &&
                             axis.box_end == 1;
    if (!is_identity) changed_axes.push_back(axis);
  }
  return changed_axes;
}

void ApplyScales(const ParameterValues& scales, const Dims& dims, Axes& axes) {
  for (int64_t i = 0; i < scales.size(); ++i) {
    ResampledAxis& axis = axes[i];
    axis.scale = scales.GetReal(i);
    if (axis.scale <= 0) ThrowError("scales holds {}, needs positive numbers", axis.scale);
    // The product is float32, as in ONNX Runtime: 10 * 0.7f is 7 there, but 6.99999 in float64.
    const auto scale_length = [&](int64_t size) {
      return CastValue<int64_t>(static_cast<float>(size) * static_cast<float>(axis.scale));
    };
    axis.size = axis.scale == 1 ? dims[axis.axis] : MapRange(dims[axis.axis], scale_length);
  }
}

// Scales all axes by the minimum, or with `uses_max_ratio` the maximum, of their size ratios.
void KeepAspectRatio(bool uses_max_ratio, const Dims& dims, Axes& axes) {
  double min_scale = uses_max_ratio ? 0 : INFINITY;
  double max_scale = min_scale;
  const auto update_scale = [&](double& scale, int64_t size, int64_t length) {
    const double ratio =
        static_cast<double>(size) / static_cast<double>(std::max<int64_t>(length, 1));
    scale = uses_max_ratio ? std::max(scale, ratio) : std::min(scale, ratio);
  };
  for (const ResampledAxis& axis : axes) {
    update_scale(min_scale, axis.size.min, dims[axis.axis].max);
    update_scale(max_scale, axis.size.max, dims[axis.axis].min);
  }
  for (ResampledAxis& axis : axes) {
    const Dim& dim = dims[axis.axis];
    const auto scale_length = [](double scale, int64_t length) {
      return CastValue<int64_t>(scale * static_cast<double>(length) + 0.5);
    };
    const Dim size(scale_length(min_scale, dim.min),
                   dim.max == Dim::kUnbounded ? dim.max : scale_length(max_scale, dim.max));
    axis.size = size.is_static()
                    ? size
                    : (uses_max_ratio ? Max(size, axis.size.min) : Min(size, axis.size.max));
    axis.scale = min_scale == max_scale ? min_scale : 0;
  }
}

void ApplySizes(LoweringContext& op, const ParameterValues& sizes, const Dims& dims, Axes& axes) {
  for (int64_t i = 0; i < sizes.size(); ++i) {
    const Dim size = sizes.GetRange(i);
    if (size.max < 0) ThrowError("sizes holds {}, needs sizes that are not negative", size.max);
    axes[i].size = IntersectRanges(size, Dim::Any());
  }
  const auto& policy = op.GetAttribute<std::string>("keep_aspect_ratio_policy");
  if (policy != "stretch") KeepAspectRatio(policy == "not_smaller", dims, axes);
}

void LowerResize(LoweringContext& op) {
  using enum CoordinateTransform;
  Resample step{
      .filter = op.MapChoice("mode", {Filter::kNearest, Filter::kLinear, Filter::kCubic,
                                      Filter::kLanczos, Filter::kBox, Filter::kHamming}),
      .coordinate_transform = op.MapChoice("coordinate_transformation_mode",
                                           {kHalfPixel, kHalfPixelSymmetric, kPytorchHalfPixel,
                                            kAlignCorners, kAsymmetric, kHalfPixelUnshifted, kBox}),
      .rounding =
          op.MapChoice("nearest_mode",
                       {Rounding::kHalfDown, Rounding::kHalfUp, Rounding::kFloor, Rounding::kCeil,
                        Rounding::kPillow, Rounding::kOpenCv, Rounding::kTorch}),
      .cubic_a = op.GetAttribute<double>("cubic_coeff_a"),
      .antialias = op.GetAttribute<int64_t>("antialias") != 0,
      .exclude_outside = op.GetAttribute<int64_t>("exclude_outside") != 0,
      .outside_value = op.GetAttribute<double>("extrapolation_value")};
  if (!std::isfinite(step.cubic_a))
    ThrowError("cubic_coeff_a is {}, needs a finite number", step.cubic_a);
  if (step.coordinate_transform == kBox &&
      (step.rounding == Rounding::kPillow || step.rounding == Rounding::kOpenCv ||
       step.rounding == Rounding::kTorch)) {
    ThrowError(
        "nearest_mode '{}' cannot be combined with coordinate_transformation_mode "
        "'tf_crop_and_resize'",
        op.GetAttribute<std::string>("nearest_mode"));
  }

  const Dims dims = op.GetDims(op.x());
  const auto& listed_axes = op.GetAttribute<Ints>("axes");
  Axes axes;
  for (const size_t axis :
       listed_axes.empty() ? ListLeadingAxes(dims.size()) : ResolveAxes(listed_axes, dims.size())) {
    axes.push_back({.axis = axis});
  }
  const auto count = static_cast<int64_t>(axes.size());
  // `sizes` takes precedence, because some exporters also write placeholder scales.
  if (const ParameterValues sizes = op.ReadParameter("sizes"); !sizes.empty()) {
    ApplySizes(op, sizes.ExpectSize(count), dims, axes);
  } else if (const ParameterValues scales = op.ReadParameter("scales"); !scales.empty()) {
    ApplyScales(scales.ExpectSize(count), dims, axes);
  } else {
    ThrowError("needs the input scales or sizes, but both are omitted or empty");
  }
  if (const ParameterValues roi = op.ReadParameter("roi");
      step.coordinate_transform == kBox && !roi.empty()) {
    for (int64_t i = 0; i < count; ++i) {
      axes[i].box_start = roi.ExpectSize(2 * count).GetRealOr(i, 0);
      axes[i].box_end = roi.GetRealOr(count + i, 1);
    }
  }

  SortByAxis(axes);
  step.axes = DropIdentityAxes(axes, dims);
  // Run-time sizes usually keep the batch and channel axes, so lowering is deferred.
  if (step.axes.size() > 2 && !IsStatic(step)) throw DeferLowering();
  op.SetOutput(op.Emit(step, {op.x()}));
}

Axes MakeSpatialAxes(const ImageInput& image, const std::array<Dim, 2>& size) {
  return {{.axis = image.axes.height, .size = size[0]},
          {.axis = image.axes.width, .size = size[1]}};
}

// If the dtype changes, interpolates in floating point, so that the result is rounded only once.
ValueId EmitResample(LoweringContext& op, Resample step, ValueId x, DType dtype) {
  step.axes = DropIdentityAxes(step.axes, op.GetDims(x));
  if (op.GetDType(x) != dtype && op.GetDType(x) != DType::kFloat64)
    x = ConvertTo(op, x, DType::kFloat32);
  return ConvertTo(op, op.Emit(step, {x}), dtype);
}

template <Filter kFilter>
void LowerTensorFlowResize(LoweringContext& op) {
  const ImageInput image(op);
  const bool align_corners = op.GetAttribute<bool>("align_corners");
  const bool half_pixel_centers = op.GetAttribute<bool>("half_pixel_centers");
  if (align_corners && half_pixel_centers)
    ThrowError("align_corners and half_pixel_centers cannot both be true");
  constexpr bool kNearest = kFilter == Filter::kNearest;
  constexpr CoordinateTransform kHalfPixelTransform =
      kNearest ? CoordinateTransform::kHalfPixelUnshifted : CoordinateTransform::kHalfPixel;
  const Resample step{.axes = MakeSpatialAxes(image, ReadSize(op, "size")),
                      .filter = kFilter,
                      .coordinate_transform =
                          align_corners ? CoordinateTransform::kAlignCorners
                                        : (half_pixel_centers ? kHalfPixelTransform
                                                              : CoordinateTransform::kAsymmetric),
                      .rounding = align_corners ? Rounding::kHalfUp : Rounding::kFloor,
                      .cubic_a = half_pixel_centers ? -0.5 : -0.75,
                      .exclude_outside = half_pixel_centers && kFilter == Filter::kCubic};
  image.SetOutput(op, EmitResample(op, step, image.id,
                                   kNearest ? image.dtype : op.GetAttribute<DType>("dtype")));
}

void LowerResizeV2(LoweringContext& op) {
  using enum Filter;
  const ImageInput image(op);
  const std::array size = ReadSize(op, "dst_size");
  const Filter filter = op.MapChoice("interpolation", {kNearest, kLinear, kCubic, kArea});
  const bool is_downscale = size[0].max <= image.height().min && size[1].max <= image.width().min;
  const Resample step{.axes = MakeSpatialAxes(image, size),
                      .filter = filter,
                      .rounding = Rounding::kOpenCv,
                      .antialias = filter == kArea && is_downscale};
  image.SetOutput(op, EmitResample(op, step, image.id, image.dtype));
}

void LowerCropAndResize(LoweringContext& op) {
  const ImageInput image(op);
  const std::array size = ReadSize(op, "crop_size");
  const DType dtype =
      op.node().Find("dtype") != nullptr ? op.GetAttribute<DType>("dtype") : DType::kFloat32;
  Resample step{.axes = MakeSpatialAxes(image, size),
                .filter = op.MapChoice("method", {Filter::kLinear, Filter::kNearest}),
                .coordinate_transform = CoordinateTransform::kBox,
                .rounding = Rounding::kHalfUp,
                .outside_value = op.GetAttribute<double>("extrapolation_value")};
  Dims result = image.dims;
  for (const ResampledAxis& axis : step.axes) result[axis.axis] = axis.size;
  image.SetOutput(op, ForEachBox(op, image.id, dtype, result,
                                 [&](ValueId x, const ParameterValues& boxes, int64_t box) {
                                   for (int64_t i = 0; i < 2; ++i) {
                                     step.axes[i].box_start = boxes.GetRealOr(4 * box + i, 0.25);
                                     step.axes[i].box_end = boxes.GetRealOr(4 * box + 2 + i, 0.75);
                                   }
                                   Resample box_step = step;
                                   const ValueId region = CropToBox(op, box_step, x);
                                   return EmitResample(op, box_step, region, dtype);
                                 }));
}

}  // namespace

std::vector<OpDef> ListResizeOps() {
  const AttrDef align_corners{"align_corners", false};
  const AttrDef half_pixel_centers{"half_pixel_centers", false};
  const AttrDef dtype{"dtype", DType::kFloat32};
  const std::vector box_inputs = {Image("x"), Parameter("boxes"), Parameter("box_index"),
                                  Parameter("crop_size")};
  const AttrDef extrapolation_value{"extrapolation_value", 0.0};
  const AttrDef method = Choice("method", {"bilinear", "nearest"});
  return {
      {.name = "Resize",
       .doc =
           "ONNX's Resize, in every mode. The modes lanczos, box and hamming are Pillow's filters. "
           "The nearest_mode values pillow, opencv and torch (nearest-exact) select the same "
           "pixels as that library, from the input and output sizes alone.",
       .inputs = {Image("x"), Parameter("roi").Optional(), Parameter("scales").Optional(),
                  Parameter("sizes").Optional()},
       .outputs = {Image("y")},
       .attributes = {Choice("mode", {"nearest", "linear", "cubic", "lanczos", "box", "hamming"}),
                      Choice("coordinate_transformation_mode",
                             {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                              "align_corners", "asymmetric", "tf_half_pixel_for_nn",
                              "tf_crop_and_resize"}),
                      Choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor",
                                              "ceil", "pillow", "opencv", "torch"}),
                      Choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}),
                      {"cubic_coeff_a", -0.75},
                      {"antialias", int64_t{0}},
                      {"exclude_outside", int64_t{0}},
                      {"extrapolation_value", 0.0},
                      {"axes", Ints{}}},
       .lower = LowerResize},
      {.name = "ResizeBilinearV2",
       .doc = "TensorFlow's bilinear resize to size, [height, width].",
       .inputs = {Image("x"), Parameter("size")},
       .outputs = {Image("y")},
       .attributes = {align_corners, half_pixel_centers, dtype},
       .lower = LowerTensorFlowResize<Filter::kLinear>,
       .unconfirmed = "A uint8 result is rounded to nearest."},
      {.name = "ResizeBicubic",
       .doc = "TensorFlow's bicubic resize to size, [height, width].",
       .inputs = {Image("images"), Parameter("size")},
       .outputs = {Image("y")},
       .attributes = {align_corners, half_pixel_centers, dtype},
       .lower = LowerTensorFlowResize<Filter::kCubic>,
       .unconfirmed = "A uint8 result is rounded to nearest. Positions are exact, where TensorFlow "
                      "rounds them to 1/1024."},
      {.name = "ResizeNearestNeighborV2",
       .doc = "TensorFlow's nearest-neighbor resize to size, [height, width].",
       .inputs = {Image("x"), Parameter("size")},
       .outputs = {Image("y")},
       .attributes = {align_corners, half_pixel_centers},
       .lower = LowerTensorFlowResize<Filter::kNearest>},
      {.name = "ResizeV2",
       .doc = "OpenCV's resize to dst_size.",
       .inputs = {Image("x"), Parameter("dst_size")},
       .outputs = {Image("y")},
       .attributes = {Choice("interpolation", {"nearest", "bilinear", "cubic", "area"}),
                      DataFormat()},
       .lower = LowerResizeV2,
       .unconfirmed = "dst_size is [height, width], and the filters are OpenCV's."},
      {.name = "CropAndResize",
       .doc = "TensorFlow's CropAndResize: resizes each box, [y1, x1, y2, x2] normalized to [0, "
              "1], to crop_size. The result is float32.",
       .inputs = box_inputs,
       .outputs = {Image("y")},
       .attributes = {extrapolation_value, method},
       .lower = LowerCropAndResize},
      {.name = "CropAndResizeV2",
       .doc = "CropAndResize with a result of type dtype.",
       .inputs = box_inputs,
       .outputs = {Image("y")},
       .attributes = {extrapolation_value, method, dtype},
       .lower = LowerCropAndResize,
       .unconfirmed = "A uint8 result is rounded to nearest."},
  };
}

}  // namespace dvpp
