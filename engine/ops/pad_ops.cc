#include <algorithm>
#include <utility>

#include "engine/ops/image.h"
#include "engine/ops/op_table.h"
#include "engine/ops/paddings.h"

namespace dvpp {
namespace {

// Negative padding crops, and is applied before positive padding.
ValueId EmitPad(LoweringContext& op, ValueId x, AxisVector<Pad::Axis> paddings_by_axis,
                PadMode mode, ValueId fill) {
  const Dims dims = op.GetDims(x);
  SortByAxis(paddings_by_axis);
  AxisVector<Slice::Axis> slice_axes;
  Pad step{.mode = mode};
  const bool is_constant_mode = mode == PadMode::kConstant;
  for (const auto& [axis, before, after] : paddings_by_axis) {
    const Dim start = Max(0 - before, 0);
    const Dim count = dims[axis] - start - Max(0 - after, 0);
    // A crop that exceeds the data also removes constant padding at the other end.
    if ((is_constant_mode ? dims[axis] + before + after : count).max < 0)
      ThrowError("the negative pads exceed the length {} of axis {}: they are {} and {}",
                 ToString(dims[axis]), axis, ToString(before), ToString(after));
    const Dim excess = is_constant_mode ? Max(0 - count, 0) : 0;
    if (before.min < 0 || after.min < 0) {
      slice_axes.push_back({.axis = axis, .start = Min(start, dims[axis]), .count = Max(count, 0)});
    }
    if (before.max > 0 || after.max > 0) {
      step.axes.push_back(
          {.axis = axis, .before = Max(before - excess, 0), .after = Max(after - excess, 0)});
    }
  }
  if (step.axes.size() > 2 && !IsStatic(step)) throw DeferLowering();
  return op.Emit(step, {slice_axes.empty() ? x : EmitSlice(op, x, slice_axes), fill});
}

void LowerPad(LoweringContext& op) {
  const size_t rank = op.GetDims(op.x()).size();
  const AxisVector<size_t> axes = ResolveAxesOrLeading(op.ReadParameter("axes"), rank, rank);
  const auto count = static_cast<int64_t>(axes.size());
  const ParameterValues pads = op.ReadParameter("pads");
  pads.ExpectSize(2 * count);
  AxisVector<Pad::Axis> paddings_by_axis;
  for (int64_t i = 0; i < count; ++i) {
    paddings_by_axis.push_back(
        {.axis = axes[i], .before = pads.GetRange(i), .after = pads.GetRange(count + i)});
  }
  ValueId fill = op.GetInput("constant_value");
  if (fill == LoweringContext::kAbsent || CountElements(op.GetDims(fill)).Is(0))
    fill = op.AddScalar(op.GetDType(op.x()), 0);
  using enum PadMode;
  op.SetOutput(EmitPad(op, op.x(), paddings_by_axis,
                       op.MapChoice("mode", {kConstant, kReflect, kEdge, kWrap}), fill));
}

// When the size difference is odd, the extra pixel is cropped or padded at the end.
void LowerCenterCropPad(LoweringContext& op) {
  Dims dims = op.GetDims(op.x());
  const Ints& listed_axes = op.GetAttribute<Ints>("axes");
  const AxisVector<size_t> axes =
      listed_axes.empty() ? ListLeadingAxes(dims.size()) : ResolveAxes(listed_axes, dims.size());
  const ParameterValues sizes = op.ReadParameter("shape").ExpectSize(std::ssize(axes));
  const auto halve_count = [](int64_t count) { return count / 2; };
  AxisVector<Slice::Axis> slice_axes;
  AxisVector<Pad::Axis> paddings_by_axis;
  for (int64_t i = 0; i < sizes.size(); ++i) {
    if (sizes.GetRange(i).max < 0)
      ThrowError("shape has the size {}, needs non-negative sizes", ToString(sizes.GetRange(i)));
    const Dim size = Max(sizes.GetRange(i), 0);
    const Dim length = std::exchange(dims[axes[i]], size);
    const Dim pad_length = Max(size - length, 0);
    slice_axes.push_back({.axis = axes[i],
                          .start = MapRange(Max(length - size, 0), halve_count),
                          .count = Min(length, size)});
    if (pad_length.max > 0) {
      paddings_by_axis.push_back({.axis = axes[i],
                                  .before = MapRange(pad_length, halve_count),
                                  .after = MapRange(pad_length + 1, halve_count)});
    }
  }
  const ValueId part = EmitSlice(op, op.x(), slice_axes);
  if (paddings_by_axis.empty()) return op.SetOutput(part);
  const ValueId padded_value =
      EmitPad(op, part, paddings_by_axis, PadMode::kConstant, op.AddScalar(op.GetDType(part), 0));
  // Interval arithmetic cannot prove that the crop and its padding sum to `dims`.
  op.SetOutput(op.Emit(Reshape{dims}, {padded_value}));
}

void LowerPadV3D(LoweringContext& op) {
  using enum PadMode;
  const std::vector<Pad::Axis> paddings_by_axis =
      ReadPaddings(op.node(), op.GetDims(op.x()).size());
  op.SetOutput(
      EmitPad(op, op.x(), {paddings_by_axis.begin(), paddings_by_axis.end()},
              op.MapChoice("mode", {kConstant, kReflect, kEdge, kSymmetric}),
              op.AddScalar(op.GetDType(op.x()), op.GetAttribute<double>("constant_values"))));
}

}  // namespace

std::vector<Pad::Axis> ReadPaddings(const Node& node, size_t rank) {
  const auto& paddings = std::get<IntLists>(*node.Find("paddings"));
  Ints pad_values;
  for (const Ints& list : paddings) pad_values.insert(pad_values.end(), list.begin(), list.end());
  if (paddings.size() != rank || pad_values.size() != 2 * rank)
    ThrowError("paddings is {}, needs two values for each of {} axes", ToString(paddings), rank);
  const bool is_contiguous = std::get<bool>(*node.Find("paddings_contiguous"));
  std::vector<Pad::Axis> paddings_by_axis(rank);
  for (size_t i = 0; i < rank; ++i) {
    paddings_by_axis[i] = {.axis = i,
                           .before = pad_values[is_contiguous ? 2 * i : i],
                           .after = pad_values[is_contiguous ? 2 * i + 1 : rank + i]};
  }
  return paddings_by_axis;
}

std::vector<OpDef> ListPadOps() {
  return {
      {.name = "Pad",
       .doc = "ONNX's Pad.",
       .inputs = {Data("x"), Parameter("pads"), Data("constant_value").Optional(),
                  Parameter("axes").Optional()},
       .outputs = {Data("y")},
       .attributes = {Choice("mode", {"constant", "reflect", "edge", "wrap"})},
       .lower = LowerPad},
      {.name = "CenterCropPad",
       .doc = "ONNX's CenterCropPad.",
       .inputs = {Data("x"), Parameter("shape")},
       .outputs = {Data("y")},
       .attributes = {{"axes", Ints()}},
       .lower = LowerCenterCropPad},
      {.name = "PadV3D",
       .doc = "Pads each axis by [before, after]. Without paddings_contiguous, paddings lists all "
              "leading pads and then all trailing pads.",
       .inputs = {Image("x")},
       .outputs = {Image("y")},
       .attributes = {Required<IntLists>("paddings"),
                      {"constant_values", 0.0},
                      Choice("mode", {"constant", "reflect", "edge", "symmetric"}),
                      {"paddings_contiguous", true}},
       .lower = LowerPadV3D},
  };
}

}  // namespace dvpp
