// Calls for the geometric Steps.

#include <cmath>

#include "kernels/ascend/call_builder.h"
#include "kernels/base/text.h"
#include "kernels/ir/patterns.h"

namespace dvpp::ascend {
namespace {

using acl::Api;

// Returns acldvpp's mode code. Codes 0 and 1 are swapped relative to OpenCV.
int ToInterpolationMode(Filter filter) {
  return filter == Filter::kLinear ? 0 : (filter == Filter::kNearest ? 1 : 2);
}
int ToPaddingMode(PadMode mode) {
  switch (mode) {
    case PadMode::kConstant: return 0;
    case PadMode::kEdge: return 1;
    case PadMode::kReflect: return 2;
    case PadMode::kSymmetric: return 3;
    case PadMode::kWrap: break;
  }
  throw UnsupportedCallError("acldvpp has no wrap padding");
}

std::vector<float> MakeFillValues(double value) {
  return std::vector(3, static_cast<float>(value));
}

// The device matches OpenCV, whose floating-point index rounds below some exact integers.
bool IsNearestIndexExact(int64_t length, int64_t size) {
  const double step = 1 / (static_cast<double>(size) / static_cast<double>(length));
  for (int64_t o = 0; o < size; ++o) {
    if (static_cast<int64_t>(static_cast<double>(o) * step) != o * length / size) return false;
  }
  return true;
}

}  // namespace

void CallBuilder::AddStep(const Slice& step) {
  std::array<int64_t, 2> origin{};  // The order is x, y.
  bool has_crop = false;
  for (const Slice::Axis& axis : step.axes) {
    const bool is_flip = IsFlip(axis, operand(0).desc);
    if (is_flip && axis.axis == image_axes().channel && image_.layout == Layout::kNhwc) {
      EmitCall(image_, &Api::ConvertColor, ConvertColor::kSwapRedAndBlue);
    } else if (is_flip) {
      EmitCall(image_, IsHeightAxis(axis.axis) ? &Api::VerticalFlip : &Api::HorizontalFlip);
    } else {
      if (axis.step != 1)
        ThrowUnsupported("the slice step is {}, and acldvppCrop requires 1", axis.step);
      origin[IsHeightAxis(axis.axis) ? 1 : 0] = axis.start.min;
      has_crop = true;
    }
  }
  const ImageDesc output = DescribeResult();
  if (has_crop)
    EmitCall(output, &Api::Crop, origin[1], origin[0], output.height.min, output.width.min);
}

void CallBuilder::AddStep(const Pad& step) {
  constexpr int64_t kMaxPadding = 2047;
  if (step.axes.empty()) return;
  if (!operand(1).is_constant) ThrowUnsupported("the fill value is not a constant");
  Ints paddings(4);  // The order is left, top, right, bottom.
  for (const Pad::Axis& axis : step.axes) {
    const size_t index = IsHeightAxis(axis.axis) ? 1 : 0;
    const int64_t max_padding =
        std::max(paddings[index] = axis.before.min, paddings[index + 2] = axis.after.min);
    if (max_padding > kMaxPadding)
      ThrowUnsupported("a padding of {} exceeds acldvppPad's maximum of {}", max_padding,
                       kMaxPadding);
  }
  const double fill_value =
      operand(1).data != nullptr ? operand(1).View(operand(1).data).At<double>(0) : 0;
  EmitCall(DescribeResult(), &Api::Pad, paddings, ToPaddingMode(step.mode),
           MakeFillValues(fill_value));
  RecordFillValue(fill_value);
}

void CallBuilder::AddStep(const Resample& step) {
  if (step.axes.empty()) return;

  if (step.filter == Filter::kArea) ThrowUnsupported("acldvppResize does not average areas");
  if (!IsNearestLinearOrCubic(step.filter))
    ThrowUnsupported("acldvppResize is nearest, bilinear or bicubic");
  if (step.antialias && step.filter != Filter::kNearest)
    ThrowUnsupported("acldvppResize does not antialias");
  if (step.coordinate_transform == CoordinateTransform::kBox) return AddBoxCrop(step);
  for (const ResampledAxis& axis : step.axes) {
    const Dim& length = IsHeightAxis(axis.axis) ? image_.height : image_.width;
    const bool is_static = length.is_static() && axis.size.is_static();
    if (is_static && !axis.ScalesTo(length.min)) {
      ThrowUnsupported(
          "the scale {} of {} pixels is not a whole size, and acldvppResize takes only sizes",
          axis.scale, length.min);
    }
    if (step.filter != Filter::kNearest) {
      if (!step.IsHalfPixel(axis))
        ThrowUnsupported("it does not sample at half-pixel centers, as acldvppResize does");
    } else if (step.rounding == Rounding::kOpenCv) {
      continue;
    } else if (step.coordinate_transform != CoordinateTransform::kAsymmetric ||
               step.rounding != Rounding::kFloor) {
      ThrowUnsupported("it does not take pixel floor(o * I / O), as acldvppResize does");
    } else if (is_static && !IsNearestIndexExact(length.min, axis.size.min)) {
      ThrowUnsupported("from {} to {} pixels, acldvppResize would miss an exact index", length.min,
                       axis.size.min);
    }
  }
  if (step.filter == Filter::kCubic && (step.cubic_a != -0.75 || step.exclude_outside)) {
    ThrowUnsupported(
        "acldvppResize's cubic has a = -0.75 and repeats the edge, but a is {} and exclude_outside "
        "is {}",
        step.cubic_a, step.exclude_outside ? 1 : 0);
  }
  const ImageDesc output = DescribeResult();
  if (output.width.min > 4096 && (image_.width.max <= 128 || image_.height.max <= 16)) {
    ThrowUnsupported(
        "for a width past 4096, acldvppResize needs an input larger than 128x16, not {}x{}",
        ToString(image_.width), ToString(image_.height));
  }
  EmitCall(output, &Api::Resize, ToInterpolationMode(step.filter));
  if (step.filter == Filter::kCubic) calls_.back().output_range = ValueRange::kUnbounded;
}

// acldvppCropAndResize samples differently, so only an unscaled integer box is supported.
void CallBuilder::AddBoxCrop(const Resample& step) {
  std::array<int64_t, 2> origin{};
  for (const ResampledAxis& axis : step.axes) {
    const bool is_height = IsHeightAxis(axis.axis);
    const AxisSampler sampler(step, axis, (is_height ? image_.height : image_.width).min);
    const int64_t last_index = axis.size.min - 1;
    const double first_position = std::round(sampler.GetPosition(0));
    constexpr double kTolerance = 5e-5;  // Covers float32 box error: 1/80 of an 8-bit level.
    if (sampler.IsOutside(0) || sampler.IsOutside(last_index) ||
        std::abs(sampler.GetPosition(0) - first_position) > kTolerance ||
        std::abs(sampler.GetPosition(last_index) - first_position -
                 static_cast<double>(last_index)) > kTolerance) {
      ThrowUnsupported(
          "it aligns the corners of a fractional box, and acldvppCropAndResize samples whole "
          "pixels at their centers");
    }
    origin[is_height ? 1 : 0] = static_cast<int64_t>(first_position);
  }
  const ImageDesc output = DescribeResult();
  EmitCall(output, &Api::Crop, origin[1], origin[0], output.height.min, output.width.min);
}

void CallBuilder::AddStep(const Warp& step) {
  if (step.filter == Filter::kCubic) ThrowUnsupported("acldvpp's warps are bilinear or nearest");
  if (step.border != PadMode::kConstant && step.border != PadMode::kEdge)
    ThrowUnsupported("acldvpp's warps fill with a constant or the edge");
  const int mode = ToInterpolationMode(step.filter);
  const int border = ToPaddingMode(step.border);
  if (const auto& rotation = step.rotation) {
    const Ints center =
        rotation->center ? Ints(rotation->center->begin(), rotation->center->end()) : Ints();
    EmitCall(DescribeResult(), &Api::Rotate, rotation->degrees, mode, rotation->expands, center,
             border, MakeFillValues(step.fill));
    return RecordFillValue(step.fill);
  }
  if (!HasOverlap(step.height, image_.height) || !HasOverlap(step.width, image_.width)) {
    ThrowUnsupported(
        "it changes the size, and acldvpp's warps keep it: the input is {}x{} and the output {}x{}",
        ToString(image_.width), ToString(image_.height), ToString(step.width),
        ToString(step.height));
  }
  const Matrix3& matrix = step.matrices.front();
  if (std::ranges::count(step.matrices, matrix) != std::ssize(step.matrices))
    ThrowUnsupported("each image has a different matrix, and acldvpp takes one");
  const bool is_affine = matrix[6] == 0 && matrix[7] == 0 && matrix[8] == 1;
  if (const std::optional<Matrix3> forward_matrix = InvertAffine(matrix);
      is_affine && forward_matrix) {
    EmitCall(image_, &Api::WarpAffine, Floats(forward_matrix->begin(), forward_matrix->begin() + 6),
             mode, border, MakeFillValues(step.fill));
    return RecordFillValue(step.fill);
  }
  if (image_.width.max < 10 || image_.height.max < 6)
    ThrowUnsupported("acldvppWarpPerspective needs 10x6 pixels or more, not {}x{}",
                     ToString(image_.width), ToString(image_.height));
  EmitCall(image_, &Api::WarpPerspective, Floats(matrix.begin(), matrix.end()), mode, border,
           MakeFillValues(step.fill));
  RecordFillValue(step.fill);
}

void CallBuilder::AddStep(const Blur& step) {
  if (std::ranges::max(step.size) > 5)
    ThrowUnsupported("acldvppGaussianBlur takes sizes up to 5, but kernel_size is {}x{}",
                     step.size[0], step.size[1]);
  if (step.border != PadMode::kConstant && step.border != PadMode::kReflect)
    ThrowUnsupported("acldvppGaussianBlur pads with zeros or reflects");
  EmitCall(image_, &Api::GaussianBlur, Ints(step.size.begin(), step.size.end()),
           Floats(step.sigma.begin(), step.sigma.end()), ToPaddingMode(step.border));
}

void CallBuilder::AddStep(const Permute& step) {
  ImageDesc output = image_;
  output.layout = image_.layout == Layout::kNhwc ? Layout::kNchw : Layout::kNhwc;
  if (step.order != MakeLayoutPermute(image_.layout, output.layout, step.order.size()).order) {
    ThrowUnsupported(
        "acldvpp only moves the channels between first and last, but the order is [{}]",
        Join(step.order));
  }
  EmitCall(output, image_.layout == Layout::kNhwc ? &Api::HWC2CHW : &Api::CHW2HWC);
}

void CallBuilder::AddStep(const Reshape& step) {
  if (step.dims.size() > 4 || !HasSameImageDims(operand(0).desc.dims, step.dims))
    ThrowUnsupported("it reshapes the height, width or channel axis, from {} to {}",
                     ToString(operand(0).desc.dims), ToString(step.dims));
}

}  // namespace dvpp::ascend
