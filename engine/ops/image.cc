#include "engine/ops/image.h"

#include <cmath>

#include "engine/lowering/slice_hoisting.h"

namespace dvpp {

ImageInput::ImageInput(LoweringContext& op, std::string_view port)
    : id(port.empty() ? op.x() : op.GetInput(port)), dtype(op.GetDType(id)), dims(op.GetDims(id)) {
  if (rank() != 3 && rank() != 4) ThrowError("the image is {}, needs rank 3 or 4", ToString(dims));
  const std::optional<Layout> resolved_layout = op.node().ResolveLayout(op.GetDesc(id));
  if (!resolved_layout && !CountElements(dims).is_static()) throw DeferLowering();
  // If the layout is ambiguous, these ops assume NHWC, as TensorFlow does.
  layout = resolved_layout.value_or(Layout::kNhwc);
  axes = GetImageAxes(layout, rank());
  is_layout_inferred = !op.node().HasExplicitLayout() &&
                       (!IsImageLayout(op.GetDesc(id).layout) || op.GetDesc(id).is_layout_inferred);
}

ValueId ImageInput::ReadPerChannel(LoweringContext& op, std::string_view port) const {
  const ValueId values = op.GetInput(port);
  Dims shape(rank(), 1);
  const Dim count = shape[axes.channel] = CountElements(op.GetDims(values));
  if (!count.Contains(1) && !HasOverlap(count, channels())) {
    ThrowError("{} has {} values, needs 1 or one for each of {} channels", port, ToString(count),
               ToString(channels()));
  }
  return ConvertTo(op, op.Emit(Reshape{shape}, {values}), DType::kFloat32);
}

void ImageInput::SetOutput(LoweringContext& op, ValueId y) const {
  op.SetLayout(y, layout, is_layout_inferred);
  op.SetOutput(y);
}

ValueId ConvertTo(LoweringContext& op, ValueId x, DType dtype) {
  if (op.GetDType(x) == dtype) return x;
  if (IsFloat(op.GetDType(x)) && !IsFloat(dtype)) x = op.Emit(Elementwise{Arithmetic::kRound}, {x});
  return op.Emit(Convert{dtype}, {x});
}

ValueId EmitOnPixels(LoweringContext& op, const Step& step, const ImageInput& image) {
  if (image.dtype != DType::kUint8 && !IsFloat(image.dtype)) {
    ThrowError("the image is {}, needs uint8 or a float type", GetName(image.dtype));
  }
  const ValueId x =
      image.dtype == DType::kUint8 ? image.id : ConvertTo(op, image.id, DType::kFloat32);
  return ConvertTo(op, op.Emit(step, {x}), image.dtype);
}

ValueId ChangeLayout(LoweringContext& op, ValueId x, Layout from, Layout to) {
  if (from == to) return x;
  const ValueId y = op.Emit(MakeLayoutPermute(from, to, op.GetDims(x).size()), {x});
  op.SetLayout(y, to);
  return y;
}

std::array<Dim, 2> ReadSize(LoweringContext& op, std::string_view port) {
  const ParameterValues numbers = op.ReadParameter(port);
  std::array size = {numbers.ExpectSize(2).GetRange(0), numbers.GetRange(1)};
  for (Dim& length : size) {
    if (length.max < 1)
      ThrowError("{} holds {}, needs a height and a width of 1 or more", port, length.max);
    length = IntersectRanges(length, {1, Dim::kUnbounded});
  }
  return size;
}

double ReadNumber(LoweringContext& op, std::string_view port, double placeholder, double min_value,
                  double max_value) {
  const double value = op.ReadParameter(port).ExpectSize(1).GetRealOr(0, placeholder);
  if (value < min_value || value > max_value)
    ThrowError("{} is {}, needs {}..{}", port, value, min_value, max_value);
  return value;
}

Slice::Axis MakeCheckedSliceAxis(size_t axis, const Dim& length, const Dim& start,
                                 const Dim& count) {
  if (start.max < 0 || count.max < 0 || (Max(start, 0) + Max(count, 0)).min > length.max) {
    ThrowError("{} elements from index {} do not lie inside the length {} of axis {}",
               ToString(count), ToString(start), ToString(length), axis);
  }
  return {.axis = axis, .start = Max(start, 0), .count = IntersectRanges(count, {0, length.max})};
}

Dims RemoveAxis(const Dims& dims, size_t axis) {
  Dims result;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (i != axis) result.push_back(dims[i]);
  }
  return result;
}

Dims InsertAxis(const Dims& dims, size_t axis, const Dim& length) {
  Dims result = dims;
  result.push_back(length);
  std::rotate(result.begin() + axis, result.end() - 1, result.end());
  return result;
}

ValueId EmitSlice(LoweringContext& op, ValueId x, AxisVector<Slice::Axis> slice_axes) {
  const Dims dims = op.GetDims(x);
  SortByAxis(slice_axes);
  Slice step;
  for (const Slice::Axis& slice_axis : slice_axes) {
    const bool is_full_axis = slice_axis.start.Is(0) && slice_axis.step == 1 &&
                              slice_axis.count.IsAlwaysEqual(dims[slice_axis.axis]);
    if (!is_full_axis) step.axes.push_back(slice_axis);
  }
  return EmitHoistedSlice(op, step, x);
}

ValueId EmitConcatParts(LoweringContext& op, std::span<const ValueId> parts, size_t axis,
                        const Dim& count) {
  if (count.is_static()) return parts.size() == 1 ? parts[0] : op.Emit(Concat{axis}, parts);
  // Such a Program is explained but never run. Even constant parts do not make its data known.
  op.MarkPlaceholder();
  const ValueId concatenation = op.Emit(Concat{axis}, parts);
  Dim& length = op.builder().GetMutableDesc(concatenation).dims[axis];
  length = length * count;
  op.builder().AssignSymbol(length);
  return concatenation;
}

}  // namespace dvpp
