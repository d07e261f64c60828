#include "engine/recipe/image_state.h"

#include <cmath>

namespace dvpp::recipe {

ValueRef ImageState::AddPair(const Size& pair) const {
  return builder().AddDoubles({static_cast<double>(pair[0]), static_cast<double>(pair[1])});
}

ImageSize ImageState::MakeStaticSize(const Size& static_size) const {
  return {.value = AddPair(static_size), .min = static_size, .is_static = true};
}

ValueRef ImageState::AddChannelConstant(std::string_view key, const Reals& values) const {
  if (values.size() != 1 && std::ssize(values) != channel_count) {
    ThrowError("{} has {} values, needs 1 or one for each of {} channels", key, values.size(),
               channel_count);
  }
  return builder().AddConstant(DType::kFloat32, values);
}

ValueRef ImageState::GetNativePixels() const {
  return kind == PixelKind::kUint8Range ? pixels.CastTo(DType::kUint8) : pixels;
}

ValueRef ImageState::ApplyEngineOp(std::string_view op, std::vector<ValueRef> parameters,
                                   const Attributes& attributes) const {
  parameters.insert(parameters.begin(), GetNativePixels());
  return builder().AddEngineNode({.op = op,
                                  .inputs = std::move(parameters),
                                  .attributes = attributes,
                                  .channel_count = channel_count});
}

Dims ImageState::GetDims() const {
  const auto get_dim = [&](size_t i) { return size.is_static ? Dim(size.min[i]) : Dim::Any(); };
  return {is_batched ? Dim::Any() : Dim(1), get_dim(0), get_dim(1), channel_count};
}

void ImageState::CheckNoMask() const {
  if (mask) ThrowError("cannot follow a pad step that outputs a mask");
}

void ImageState::CheckFill(double fill) const {
  if (kind == PixelKind::kUint8Range && (fill < 0 || fill > 255))
    ThrowError("fill is {}, needs a pixel value from 0 to 255", fill);
  if (has_labels() && (fill != std::floor(fill) || std::abs(fill) > kMaxFloatLabel))
    ThrowError("fill is {0}, needs an integer label from -{1} to {1}", fill, kMaxFloatLabel);
}

ValueRef CastLabels(const ValueRef& labels, DType dtype, double min_label, double max_label) {
  const ValueRef underflow = min_label - ReduceMin(labels).CastTo(DType::kFloat64);
  const ValueRef overflow = ReduceMax(labels).CastTo(DType::kFloat64) - max_label;
  const ValueRef zero = AssertNotPositive(
      Max(underflow, overflow),
      StrFormat("a label is outside the {} range [{}, {}]", GetName(dtype), min_label, max_label));
  // The addition keeps the assertion from being eliminated as dead code.
  return (labels + zero.CastTo(labels.dtype)).CastTo(dtype);
}

}  // namespace dvpp::recipe
