// Affine and perspective warps.

#include <cmath>
#include <numbers>

#include "engine/ops/image.h"
#include "engine/ops/op_table.h"

namespace dvpp {
namespace {

constexpr Matrix3 kIdentityMatrix = {1, 0, 0, 0, 1, 0, 0, 0, 1};

double ReadFiniteAttribute(const LoweringContext& op, std::string_view name) {
  const double value = op.GetAttribute<double>(name);
  if (!std::isfinite(value)) ThrowError("{} is {}, needs a finite number", name, value);
  return value;
}

// Returns one dimension of a rotated image's bounding box, as Huawei's torchvision adapter does.
Dim ComputeRotatedLength(const Dim& length, double cos_angle, const Dim& other_length,
                         double sin_angle) {
  const auto compute_length = [&](int64_t length_value, int64_t other_value) {
    const double half_length = static_cast<double>(length_value) / 2;
    const double half_extent = half_length * std::abs(cos_angle) +
                               static_cast<double>(other_value) / 2 * std::abs(sin_angle);
    return CastValue<int64_t>(std::ceil(half_length + half_extent) -
                              std::floor(half_length - half_extent));
  };
  if (length.is_static() && other_length.is_static())
    return compute_length(length.min, other_length.min);
  // Rounding outward adds up to 2 pixels, and is not monotonic in the sizes.
  return {std::max<int64_t>(compute_length(length.min, other_length.min) - 2, 0),
          std::max(length.max, other_length.max) == Dim::kUnbounded
              ? Dim::kUnbounded
              : (Dim(compute_length(length.max, other_length.max)) + 2).max};
}

void LowerRotate(LoweringContext& op) {
  const ImageInput image(op);
  const auto& center = op.GetAttribute<Ints>("center");
  if (!center.empty() && center.size() != 2)
    ThrowError("center is {}, needs [x, y] or nothing", ToString(center));
  Warp::Rotation rotation{.degrees = ReadFiniteAttribute(op, "angle"),
                          .expands = op.GetAttribute<bool>("expand")};
  if (!center.empty() && !rotation.expands) rotation.center = {center[0], center[1]};
  // The sine and cosine are rounded, so that multiples of 90 degrees are exact.
  const double radians = std::fmod(rotation.degrees, 360) * std::numbers::pi / 180;
  const double cos = std::round(std::cos(radians) * 1e15) / 1e15;
  const double sin = std::round(std::sin(radians) * 1e15) / 1e15;

  Warp step{
      .layout = image.layout,
      .height = rotation.expands ? ComputeRotatedLength(image.height(), cos, image.width(), sin)
                                 : image.height(),
      .width = rotation.expands ? ComputeRotatedLength(image.width(), cos, image.height(), sin)
                                : image.width(),
      .filter = op.MapChoice("interpolation", {Filter::kNearest, Filter::kLinear}),
      .border = ReadPaddingMode(op),
      .fill = ReadFiniteAttribute(op, "padding_value"),
      .rotation = rotation};
  const auto get_center = [&](size_t i, const Dim& length) {
    return rotation.center ? static_cast<double>((*rotation.center)[i])
                           : static_cast<double>(length.min - 1) / 2;
  };
  const double x = get_center(0, step.width);
  const double y = get_center(1, step.height);
  step.matrices = {{cos, -sin, get_center(0, image.width()) - x * cos + y * sin, sin, cos,
                    get_center(1, image.height()) - x * sin - y * cos, 0, 0, 1}};
  image.SetOutput(op, EmitOnPixels(op, step, image));
}

void LowerWarpAffine(LoweringContext& op) {
  using enum Filter;
  const ImageInput image(op);
  const ParameterValues matrix = op.ReadParameter("matrix").ExpectSize(6);
  Matrix3 forward_matrix = kIdentityMatrix;
  for (int i = 0; i < 6; ++i) forward_matrix[i] = matrix.GetRealOr(i, kIdentityMatrix[i]);
  const std::optional<Matrix3> inverse_matrix = InvertAffine(forward_matrix);
  if (!inverse_matrix)
    ThrowError("matrix has no inverse: its determinant is {}",
               forward_matrix[0] * forward_matrix[4] - forward_matrix[1] * forward_matrix[3]);
  const auto [height, width] = ReadSize(op, "dst_size");
  const Warp step{.layout = image.layout,
                  .matrices = {*inverse_matrix},
                  .height = height,
                  .width = width,
                  .filter = op.MapChoice("interpolation", {kLinear, kNearest, kCubic, kLinear}),
                  .border = op.MapChoice("border_type", {PadMode::kConstant, PadMode::kEdge}),
                  .fill = ReadFiniteAttribute(op, "border_value")};
  image.SetOutput(op, EmitOnPixels(op, step, image));
}

void LowerWarpPerspective(LoweringContext& op) {
  const ImageInput image(op);
  const ParameterValues matrix = op.ReadParameter("matrix");
  if (matrix.size() != 9 &&
      (matrix.empty() || matrix.size() % 9 != 0 || !image.batch().Contains(matrix.size() / 9))) {
    ThrowError("matrix has {} values, needs 9, or 9 for each of {} images", matrix.size(),
               ToString(image.batch()));
  }
  Warp step{.layout = image.layout,
            .matrices = std::vector<Matrix3>(matrix.size() / 9),
            .height = op.GetAttribute<int64_t>("out_height"),
            .width = op.GetAttribute<int64_t>("out_width"),
            .filter = op.MapChoice("interpolation_mode", {Filter::kLinear, Filter::kNearest}),
            .border = op.MapChoice("border_type", {PadMode::kConstant, PadMode::kEdge}),
            .fill = ReadFiniteAttribute(op, "constant")};
  if (std::min(step.height.min, step.width.min) < 1) {
    ThrowError("out_height and out_width are {} and {}, need 1 or more", step.height.min,
               step.width.min);
  }
  for (int64_t i = 0; i < matrix.size(); ++i)
    step.matrices[i / 9][i % 9] = matrix.GetRealOr(i, kIdentityMatrix[i % 9]);
  image.SetOutput(op, EmitOnPixels(op, step, image));
}

}  // namespace

std::vector<OpDef> ListWarpOps() {
  return {
      {.name = "Rotate",
       .doc = "Rotates the image counterclockwise by angle degrees around center, [x, y].",
       .inputs = {Image("x")},
       .outputs = {Image("y")},
       .attributes = {Required<double>("angle"),
                      {"center", Ints{}},
                      {"expand", false},
                      Choice("interpolation", {"nearest", "bilinear"}),
                      MakePaddingModeAttribute(),
                      {"padding_value", 0.0},
                      DataFormat()},
       .lower = LowerRotate,
       .unconfirmed = "center refers to the center of a pixel, as in OpenCV, not to its corner."},
      {.name = "WarpAffineV2",
       .doc = "Warps the image by a 2x3 matrix to dst_size.",
       .inputs = {Image("x"), Parameter("matrix"), Parameter("dst_size")},
       .outputs = {Image("y")},
       .attributes = {Choice("interpolation", {"bilinear", "nearest", "cubic", "area"}),
                      Choice("border_type", {"constant", "replicate"}),
                      {"border_value", 0.0},
                      DataFormat()},
       .lower = LowerWarpAffine,
       .unconfirmed = "The matrix maps the source to the result, and dst_size is [height, width]."},
      {.name = "WarpPerspective",
       .doc = "Warps each image by its 3x3 matrix.",
       .inputs = {Image("x"), Parameter("matrix")},
       .outputs = {Image("y")},
       .attributes = {Required<int64_t>("out_height"),
                      Required<int64_t>("out_width"),
                      Choice("interpolation_mode", {"bilinear", "nearest"}),
                      Choice("border_type", {"BORDER_CONSTANT", "BORDER_REPLICATE"}),
                      {"constant", 0.0},
                      DataFormat("CHW")},
       .lower = LowerWarpPerspective,
       .unconfirmed = "The matrix maps the result to the source."},
  };
}

}  // namespace dvpp
