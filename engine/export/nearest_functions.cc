#include "engine/export/nearest_functions.h"

#include "engine/import/onnx/translator.h"
#include "engine/recipe/image_math.h"

namespace dvpp::recipe {
namespace {

// Returns the input position of each output pixel, as the Rounding of that name defines it.
ValueRef ComputeNearestPositions(std::string_view nearest_mode, const ValueRef& input_length,
                                 const ValueRef& output_length) {
  const ValueRef indices = AddIndexRange(output_length);
  // ONNX Runtime would rewrite `a * (1 / b)` to `a / b`, which rounds differently.
  if (nearest_mode == "opencv")
    return indices * (output_length / input_length).ApplyOp("Reciprocal");
  if (nearest_mode == "torch") {
    return (indices + 0.5).CastTo(DType::kFloat32) *
           (input_length.CastTo(DType::kFloat32) / output_length.CastTo(DType::kFloat32));
  }
  // Pillow starts at half of the scale, and accumulates the scale.
  const ValueRef increments = Min(indices + 0.5, 1.0) * (input_length / output_length);
  return increments.ApplyOp("CumSum", {indices.builder->AddScalar(DType::kInt64, 0)});
}

}  // namespace

ValueRef CallNearestFunction(std::string_view nearest_mode, const ValueRef& image,
                             const ValueRef& shape) {
  return image.ApplyOp(StrFormat("{}{}", kNearestFunctionPrefix, nearest_mode), {shape});
}

bool IsNearestFunction(std::string_view op) { return op.starts_with(kNearestFunctionPrefix); }

void BuildNearestFunction(std::string_view op, GraphBuilder& builder) {
  const std::string_view nearest_mode = op.substr(kNearestFunctionPrefix.size());
  builder.SetScope("nearest");
  ValueRef image = builder.AddInput({.name = "image"});
  const ValueRef shape = builder.AddInput({.name = "shape", .desc = {.dtype = DType::kInt64}});
  const ValueRef input_size = GetImageSize(image);
  for (const int64_t axis : {1, 2}) {
    const ValueRef input_length = input_size.Gather({axis - 1});
    const ValueRef positions = ComputeNearestPositions(
        nearest_mode, input_length, shape.Gather({axis}).CastTo(DType::kFloat64));
    const ValueRef indices = Min(positions.CastTo(DType::kFloat64), input_length - 1.0);
    image = image.ApplyOp("Gather", {indices.CastTo(DType::kInt64)}, {{"axis", axis}});
  }
  builder.AddOutput("resized", image, {});
}

ValueRef AddIndexRange(const ValueRef& count) {
  GraphBuilder& builder = *count.builder;
  return builder.AddScalar(count.dtype, 0)
      .ApplyOp("Range", {count.Reshape({}), builder.AddScalar(count.dtype, 1)});
}

}  // namespace dvpp::recipe
