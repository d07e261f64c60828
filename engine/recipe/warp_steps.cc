// The steps that warp, rotate and blur.

#include <cmath>
#include <numbers>

#include "engine/recipe/steps.h"
#include "kernels/base/text.h"

namespace dvpp::recipe {
namespace {

struct WarpOptions {
  std::string filter;
  double fill = 0;
  std::string border = "constant";
};

WarpOptions ReadWarpOptions(Fields& fields, const ImageState& image) {
  image.CheckNoMask();
  WarpOptions options{.filter = ReadFilter(fields, {"bilinear", "nearest"}, image),
                      .fill = fields.Get("fill", ReadReal, 0)};
  image.CheckFill(options.fill);
  return options;
}

// Returns row-major doubles. If the step has no matrix, the matrix becomes a graph input.
ValueRef AddMatrix(Fields& fields, int64_t row_count, GraphBuilder& builder) {
  const std::optional<Reals> values = fields.Find("matrix", ReadNumbers);
  if (!values) {
    const TensorDesc desc{.dtype = DType::kFloat64, .dims = {row_count, 3}};
    return builder.AddInput({.name = "matrix", .desc = desc}).Reshape({row_count * 3});
  }
  if (std::ssize(*values) != row_count * 3)
    ThrowError("matrix has {} values, needs {} rows of 3", values->size(), row_count);
  Reals square_matrix = *values;
  if (row_count == 2) square_matrix.insert(square_matrix.end(), {0, 0, 1});
  const auto compute_minor = [&](size_t i, size_t j) {
    return square_matrix[3 + i] * square_matrix[6 + j] -
           square_matrix[3 + j] * square_matrix[6 + i];
  };
  if (square_matrix[0] * compute_minor(1, 2) - square_matrix[1] * compute_minor(0, 2) +
          square_matrix[2] * compute_minor(0, 1) ==
      0)
    ThrowError("matrix has no inverse: the determinant of [{}] is 0", Join(*values));
  return builder.AddDoubles(*values);
}

// The warp ops take uint8 or floats, so labels are warped as float32.
ValueRef ApplyWarpOp(ImageState image, std::string_view op, const std::vector<ValueRef>& parameters,
                     const Attributes& attributes) {
  if (!image.has_labels()) return image.ApplyEngineOp(op, parameters, attributes);
  image.pixels = CastLabels(image.pixels, DType::kFloat32, -kMaxFloatLabel, kMaxFloatLabel);
  return image.ApplyEngineOp(op, parameters, attributes).CastTo(DType::kInt64);
}

// `matrix` is 2x3, and maps input positions to output positions.
ValueRef WarpAffinePixels(const ImageState& image, const ValueRef& matrix, const ImageSize& size,
                          const WarpOptions& options) {
  // DVPP takes only a float32 matrix. Its rounding error could change the pixel that nearest reads.
  const DType matrix_dtype = options.filter == "nearest" ? DType::kFloat64 : DType::kFloat32;
  return ApplyWarpOp(image, "WarpAffineV2",
                     {matrix.CastTo(matrix_dtype), size.value.CastTo(DType::kInt64)},
                     {{"interpolation", options.filter},
                      {"border_type", options.border},
                      {"border_value", options.fill}});
}

void SetWarpResult(const ValueRef& pixels, const ImageSize& size, ImageState& image) {
  image.pixels = pixels;
  image.size = size;
  image.input_transform.reset();
}

void ApplyWarpAffine(Fields& fields, ImageState& image) {
  const WarpOptions options = ReadWarpOptions(fields, image);
  const ImageSize size = image.MakeStaticSize(fields.Get("size", ReadSize));
  const ValueRef matrix = AddMatrix(fields, 2, image.builder());
  SetWarpResult(WarpAffinePixels(image, matrix, size, options), size, image);
}

void ApplyWarpPerspective(Fields& fields, ImageState& image) {
  const WarpOptions options = ReadWarpOptions(fields, image);
  const Size size = fields.Get("size", ReadSize);
  const ValueRef inverse_matrix = InvertMatrix(AddMatrix(fields, 3, image.builder()));
  const ValueRef pixels = ApplyWarpOp(image, "WarpPerspective", {inverse_matrix},
                                      {{"out_height", size[0]},
                                       {"out_width", size[1]},
                                       {"interpolation_mode", options.filter},
                                       {"constant", options.fill},
                                       {"data_format", "HWC"}});
  SetWarpResult(pixels, image.MakeStaticSize(size), image);
}

struct Rotation {
  ValueRef matrix;  // The 2x3 matrix from input positions to output positions.
  ImageSize size;
};

// Computes the geometry of Pillow's Image.rotate. The order of operations is Pillow's, because the
// last bit can decide the expanded size. Points are [x, y], with the origin at the corner of the
// image.
Rotation ComputeRotation(const ImageState& image, double degrees, bool should_expand,
                         bool is_nearest) {
  GraphBuilder& builder = image.builder();
  const double radians = -(degrees * (std::numbers::pi / 180));
  const double cos = std::round(std::cos(radians) * 1e15) / 1e15;
  const double sin = std::round(std::sin(radians) * 1e15) / 1e15;
  const ValueRef x_step = builder.AddDoubles({cos, -sin});
  const ValueRef y_step = builder.AddDoubles({sin, cos});
  const auto rotate_point = [&](const ValueRef& point) {
    return x_step * point.Gather({0}) + y_step * point.Gather({1});
  };

  const ValueRef extent = image.size.value.Gather({1, 0});
  ValueRef offset = rotate_point(extent * -0.5) + extent * 0.5;
  ImageSize size = image.size;
  if (should_expand) {
    ValueRef min_corner = offset;
    ValueRef max_corner = offset;
    for (const Size& unit_corner : {Size{1, 0}, Size{1, 1}, Size{0, 1}}) {
      const ValueRef corner = rotate_point(extent * image.AddPair(unit_corner)) + offset;
      min_corner = Min(min_corner, corner);
      max_corner = Max(max_corner, corner);
    }
    const ValueRef expanded_extent = Ceil(max_corner) - Floor(min_corner);
    offset = rotate_point((extent - expanded_extent) * 0.5) + offset;
    size = {.value = expanded_extent.Gather({1, 0})};
  }

  const ValueRef first_center = offset + x_step * 0.5 + y_step * 0.5;
  ValueRef inverse_matrix = Concat({x_step, y_step, first_center}).Gather({0, 2, 4, 1, 3, 5});
  double origin_shift = -0.5;  // The warp ops have their origin at the center of the first pixel.
  if (is_nearest) {
    // Pillow's nearest uses 16.16 fixed point. Half a unit is added so that no position is a tie.
    constexpr double kFixedPointUnit = 0x1p-16;
    inverse_matrix = Floor(inverse_matrix / kFixedPointUnit + 0.5) * kFixedPointUnit;
    origin_shift += kFixedPointUnit / 2;
  }
  inverse_matrix = inverse_matrix + builder.AddDoubles({0, 0, origin_shift, 0, 0, origin_shift});
  return {.matrix = InvertMatrix(ToHomogeneous(inverse_matrix)).Gather({0, 1, 2, 3, 4, 5}),
          .size = size};
}

// A rotation by 90 or 270 degrees that keeps the size samples between four pixels if the height and
// the width differ by an odd number. Pillow then truncates the mean, and does not blend the edge
// with the fill.
ValueRef RotateRightAngleBilinear(const ImageState& image, const Rotation& rotation, double fill) {
  ImageState float_image = image;
  float_image.pixels = image.pixels.CastTo(DType::kFloat32);
  float_image.kind = PixelKind::kNormalized;
  ValueRef mean = WarpAffinePixels(float_image, rotation.matrix, rotation.size,
                                   {.filter = "bilinear", .border = "replicate"});
  if (image.kind == PixelKind::kUint8Range) {
    // The mean is a multiple of 1/4, so adding 1/8 only absorbs rounding errors.
    mean = Floor(mean + 0.125).CastTo(DType::kUint8);
    fill = std::nearbyint(fill);
  }
  // The mask derives from the pixels, because each cached size would store a constant image.
  ImageState nonzero_image = image;
  nonzero_image.pixels = Max(image.GetNativePixels(), 1.0);
  return WarpAffinePixels(nonzero_image, rotation.matrix, rotation.size, {.filter = "nearest"})
      .CastTo(DType::kBool)
      .ApplyOp("Where", {mean, image.builder().AddScalar(mean.dtype, fill)});
}

// Rotates by 0, 90, 180 or 270 degrees, without resampling.
void RotateByPermutation(double degrees, ImageState& image) {
  if (degrees == 90 || degrees == 270) {
    image.pixels = image.pixels.Transpose({0, 2, 1, 3});
    image.size.value = image.size.value.Gather({1, 0});
    std::swap(image.size.min[0], image.size.min[1]);
  }
  if (degrees == 90 || degrees == 180) FlipAxis(1, image);
  if (degrees == 180 || degrees == 270) FlipAxis(2, image);
}

void ApplyRotate(Fields& fields, ImageState& image) {
  const WarpOptions options = ReadWarpOptions(fields, image);
  const double remainder = std::fmod(fields.Get("angle", ReadReal), 360);
  const double degrees = remainder < 0 ? remainder + 360 : remainder;
  const bool should_expand = fields.Get("expand", ReadFlag, false);
  if (std::fmod(degrees, should_expand ? 90 : 180) == 0) return RotateByPermutation(degrees, image);
  const bool is_nearest = options.filter == "nearest";
  const Rotation rotation = ComputeRotation(image, degrees, should_expand, is_nearest);
  const ValueRef pixels = !is_nearest && std::fmod(degrees, 90) == 0
                              ? RotateRightAngleBilinear(image, rotation, options.fill)
                              : WarpAffinePixels(image, rotation.matrix, rotation.size, options);
  SetWarpResult(pixels, rotation.size, image);
}

void ApplyBlur(Fields& fields, ImageState& image) {
  constexpr int64_t kMaxKernelSize = 1023;
  const int64_t size = fields.Get("size", ReadCount);
  if (size % 2 == 0 || size > kMaxKernelSize)
    ThrowError("size is {}, needs an odd number up to {}", size, kMaxKernelSize);
  const double sigma = fields.Get("sigma", ReadPositive);
  image.pixels = image.ApplyEngineOp("GaussianBlur", {},
                                     {{"kernel_size", Ints{size, size}},
                                      {"sigma", Reals{sigma, sigma}},
                                      {"padding_mode", "reflect"}});
}

}  // namespace

std::vector<StepDef> ListWarpSteps() {
  return {{.name = "rotate", .apply = ApplyRotate, .supports_labels = true},
          {.name = "warp_affine", .apply = ApplyWarpAffine, .supports_labels = true},
          {.name = "warp_perspective", .apply = ApplyWarpPerspective, .supports_labels = true},
          {.name = "blur", .apply = ApplyBlur}};
}

}  // namespace dvpp::recipe
