// Ops that slice, crop and gather.

#include <algorithm>
#include <bit>
#include <utility>

#include "engine/ops/boxes.h"
#include "engine/ops/image.h"
#include "engine/ops/op_table.h"

namespace dvpp {
namespace {

// Normalizes a possibly negative slice bound, and clamps it to [lowest, length + end_offset].
Dim ClampBound(const Dim& bound, const Dim& length, int64_t lowest, int64_t end_offset) {
  const Dim max_bound = length + end_offset;
  if (bound.min >= 0) return Min(bound, max_bound);
  const Dim wrapped_bound = Min(Max(Min(bound, -1) + length, lowest), max_bound);
  return bound.max < 0 ? wrapped_bound : UnionRanges(wrapped_bound, Min(Max(bound, 0), max_bound));
}

// Implements Python's slice semantics, as ONNX specifies them.
Slice::Axis MakeSliceAxis(size_t axis, const Dim& length, const Dim& begin, const Dim& end,
                          int64_t step) {
  if (step == 0) ThrowError("the step on axis {} is 0, expected a nonzero step", axis);
  const bool is_forward = step > 0;
  const Dim start = ClampBound(begin, length, 0, is_forward ? 0 : -1);
  const Dim stop = ClampBound(end, length, is_forward ? 0 : -1, is_forward ? 0 : -1);
  // A flip is a special case, because interval arithmetic cannot prove that it keeps the length.
  const bool is_full_flip = step == -1 && begin.Is(-1) && end.max <= -Dim::kUnbounded;
  Dim count = is_full_flip ? length : Max(is_forward ? stop - start : start - stop, 0);
  if (step != 1 && step != -1) {
    const auto count_steps = [&](int64_t span) {
      return span == 0 || span == Dim::kUnbounded ? span : 1 + std::abs((span - 1) / step);
    };
    count = {count_steps(count.min), count_steps(count.max)};
  }
  return {.axis = axis, .start = start, .count = count, .step = count.max > 1 ? step : 1};
}

// Selects the single element at `index`. A negative index counts from the end.
Slice::Axis MakeIndexAxis(size_t axis, const Dim& length, const Dim& index) {
  const Dim start = index.is_static() && length.is_static()
                        ? ResolveGatherIndex(index.min, length.min)
                        : ClampBound(index, length, 0, 0);
  return {.axis = axis, .start = start, .count = 1};
}

void LowerSlice(LoweringContext& op) {
  const Dims dims = op.GetDims(op.x());
  const ParameterValues starts = op.ReadParameter("starts");
  const ParameterValues ends = op.ReadParameter("ends");
  const ParameterValues steps = op.ReadParameter("steps");
  const AxisVector<size_t> axes =
      ResolveAxesOrLeading(op.ReadParameter("axes"), starts.size(), dims.size());
  const auto count = static_cast<int64_t>(axes.size());
  AxisVector<Slice::Axis> slice_axes;
  for (int64_t i = 0; i < count; ++i) {
    slice_axes.push_back(MakeSliceAxis(axes[i], dims[axes[i]], starts.ExpectSize(count).GetRange(i),
                                       ends.ExpectSize(count).GetRange(i),
                                       steps.empty() ? 1 : steps.ExpectSize(count).GetInt(i)));
  }
  op.SetOutput(EmitSlice(op, op.x(), slice_axes));
}

void LowerSplit(LoweringContext& op) {
  const Dims dims = op.GetDims(op.x());
  const size_t axis = ResolveAxis(op.GetAttribute<int64_t>("axis"), dims.size());
  const Dim& length = dims[axis];
  const auto part_count = static_cast<int64_t>(op.output_count());
  if (const int64_t output_count = op.GetAttribute<int64_t>("num_outputs");
      output_count != 0 && output_count != part_count)
    ThrowError("num_outputs is {}, but the node has {} outputs", output_count, part_count);
  const ParameterValues sizes = op.ReadParameter("split");
  if (sizes.empty() && !length.is_static()) throw DeferLowering();
  const int64_t part_size = sizes.empty() ? CeilDiv(length.min, part_count) : 0;
  Dim start = 0;
  for (int64_t i = 0; i < part_count; ++i) {
    const Dim count =
        sizes.empty() ? Min(part_size, length - start) : sizes.ExpectSize(part_count).GetRange(i);
    const Dim end = start + count;
    if (count.max < 0 || end.min > length.max || (i + 1 == part_count && end.max < length.min)) {
      ThrowError(
          "the parts do not add up to {}, the size of axis {}: part {} has size {} and ends at {}",
          ToString(length), axis, i, ToString(count), ToString(end));
    }
    op.SetOutput(EmitSlice(op, op.x(), {{.axis = axis, .start = start, .count = Max(count, 0)}}),
                 i);
    start = end;
  }
}

void LowerGather(LoweringContext& op) {
  const Dims dims = op.GetDims(op.x());
  const size_t axis = ResolveAxis(op.GetAttribute<int64_t>("axis"), dims.size());
  const ValueId indices = op.GetInput("indices");
  if (op.IsConstant(op.x()) || !op.IsConstant(indices) || !op.GetDims(indices).empty()) {
    return op.SetOutput(op.Emit(Gather{axis}, {op.x(), indices}));
  }
  // A constant scalar index is lowered to a Slice, which can fuse.
  const ValueId part = EmitSlice(
      op, op.x(), {MakeIndexAxis(axis, dims[axis], op.ReadParameter("indices").GetRange(0))});
  op.SetOutput(op.Emit(Reshape{RemoveAxis(dims, axis)}, {part}));
}

void LowerGatherNd(LoweringContext& op) {
  const ValueId indices = op.GetInput("indices");
  const Dims dims = op.GetDims(indices);
  if (dims.empty() || !dims.back().Contains(1) || op.GetDims(op.x()).empty())
    ThrowError("indices has shape {}, needs one index for each item", ToString(dims));
  op.SetOutput(
      op.Emit(Gather{0}, {op.x(), op.Emit(Reshape{RemoveAxis(dims, dims.size() - 1)}, {indices})}));
}

// Lowers TensorFlow's slice, where each mask has one bit per entry of begin, end and strides.
void LowerStridedSlice(LoweringContext& op) {
  const Dims dims = op.GetDims(op.x());
  const ParameterValues begins = op.ReadParameter("begin");
  const int64_t count = begins.size();
  const ParameterValues ends = op.ReadParameter("end").ExpectSize(count);
  const ParameterValues strides = op.ReadParameter("strides");
  const ParameterValues listed_axes = op.ReadParameter("axes");
  if (count > int64_t{2 * kMaxRank})
    ThrowError("begin has {} values, needs at most {}", count, 2 * kMaxRank);
  const auto get_mask = [&](std::string_view name) {
    return op.GetAttribute<int64_t>(name) & ((1 << count) - 1);
  };
  const uint64_t ellipsis = get_mask("ellipsis_mask");
  const uint64_t new_axes = get_mask("new_axis_mask") & ~ellipsis;
  if (std::popcount(ellipsis) > 1)
    ThrowError("ellipsis_mask has more than one bit set: its value is {}", ellipsis);
  if (!listed_axes.empty() && (ellipsis | new_axes) != 0)
    ThrowError("axes cannot be combined with ellipsis_mask or new_axis_mask, which are {} and {}",
               ellipsis, new_axes);
  const size_t sliced_axis_count = count - std::popcount(ellipsis | new_axes);
  const AxisVector<size_t> axes =
      ResolveAxesOrLeading(listed_axes.empty() ? listed_axes : listed_axes.ExpectSize(count),
                           sliced_axis_count, dims.size());

  AxisVector<Slice::Axis> slice_axes;
  // The number of new axes before each input axis.
  std::array<int64_t, kMaxRank + 1> new_axis_counts{};
  std::array<bool, kMaxRank> is_dropped{};
  for (size_t i = 0, ellipsis_axis_count = 0; std::cmp_less(i, count); ++i) {
    const auto is_set = [&](uint64_t bits) { return (bits >> i & 1) != 0; };
    if (is_set(ellipsis)) ellipsis_axis_count = dims.size() - sliced_axis_count;
    if (is_set(new_axes)) ++new_axis_counts[slice_axes.size() + ellipsis_axis_count];
    if (is_set(ellipsis | new_axes)) continue;
    const size_t axis = axes[slice_axes.size()] + ellipsis_axis_count;
    const auto entry = static_cast<int64_t>(i);
    const int64_t step = strides.empty() ? 1 : strides.ExpectSize(count).GetInt(entry);
    const Dim begin = is_set(get_mask("begin_mask")) ? (step > 0 ? 0 : -1) : begins.GetRange(entry);
    const Dim end = is_set(get_mask("end_mask")) ? (step > 0 ? Dim::kUnbounded : -Dim::kUnbounded)
                                                 : ends.GetRange(entry);
    is_dropped[axis] = is_set(get_mask("shrink_axis_mask"));
    slice_axes.push_back(is_dropped[axis] ? MakeIndexAxis(axis, dims[axis], begins.GetRange(entry))
                                          : MakeSliceAxis(axis, dims[axis], begin, end, step));
  }
  const ValueId part = EmitSlice(op, op.x(), slice_axes);
  Dims shape;
  for (size_t axis = 0; axis <= dims.size(); ++axis) {
    for (int64_t i = 0; i < new_axis_counts[axis]; ++i) shape.push_back(1);
    if (axis < dims.size() && !is_dropped[axis]) shape.push_back(op.GetDims(part)[axis]);
  }
  op.SetOutput(new_axes == 0 && shape.size() == dims.size() ? part
                                                            : op.Emit(Reshape{shape}, {part}));
}

void LowerCrop(LoweringContext& op) {
  const Dims dims = op.GetDims(op.x());
  const Dims size = op.GetDims(op.GetInput("size"));
  const size_t first = ResolveAxis(op.GetAttribute<int64_t>("axis"), dims.size());
  const auto& offsets = op.GetAttribute<Ints>("offsets");
  if (size.size() != dims.size())
    ThrowError("size has rank {}, needs the rank of x, {}", size.size(), dims.size());
  if (offsets.size() != 1 && offsets.size() != dims.size() - first) {
    ThrowError("offsets has {} values, needs 1 or {}", offsets.size(), dims.size() - first);
  }
  AxisVector<Slice::Axis> slice_axes;
  for (size_t axis = first; axis < dims.size(); ++axis) {
    slice_axes.push_back(MakeCheckedSliceAxis(
        axis, dims[axis], offsets[offsets.size() > 1 ? axis - first : 0], size[axis]));
  }
  op.SetOutput(EmitSlice(op, op.x(), slice_axes));
}

void LowerImgCrop(LoweringContext& op) {
  const ImageInput image(op);
  image.SetOutput(
      op, ForEachBox(op, image.id, image.dtype, image.dims,
                     [&](ValueId x, const ParameterValues& boxes, int64_t box) {
                       const auto make_axis = [&](size_t axis, int64_t first) {
                         const Dim start = boxes.GetRange(4 * box + first);
                         return MakeCheckedSliceAxis(axis, image.dims[axis], start,
                                                     boxes.GetRange(4 * box + first + 2) - start);
                       };
                       return EmitSlice(
                           op, x,
                           {make_axis(image.axes.height, 1), make_axis(image.axes.width, 0)});
                     }));
}

void LowerReverse(LoweringContext& op) {
  const Dims dims = op.GetDims(op.x());
  const ParameterValues listed_axes = op.ReadParameter("axis");
  AxisVector<int64_t> axes;
  for (int64_t i = 0; i < listed_axes.size(); ++i) {
    // The output shape does not depend on the axes, so the last two axes are placeholders.
    const Dim axis = listed_axes.GetRange(i);
    axes.push_back(axis.is_static()
                       ? axis.min
                       : CastValue<int64_t>(listed_axes.GetRealOr(
                             i, static_cast<double>(
                                    dims.size() > 1 ? (dims.size() - 2 + i) % dims.size() : 0))));
  }
  AxisVector<Slice::Axis> slice_axes;
  for (const size_t axis : ResolveAxes(axes, dims.size()))
    slice_axes.push_back(MakeSliceAxis(axis, dims[axis], -1, -Dim::kUnbounded, -1));
  op.SetOutput(EmitSlice(op, op.x(), slice_axes));
}

}  // namespace

std::vector<OpDef> ListCropOps() {
  return {
      {.name = "Slice",
       .doc = "ONNX's Slice.",
       .inputs = {Data("x"), Parameter("starts"), Parameter("ends"), Parameter("axes").Optional(),
                  Parameter("steps").Optional()},
       .outputs = {Data("y")},
       .lower = LowerSlice},
      {.name = "Split",
       .doc = "ONNX's Split.",
       .inputs = {Data("x"), Parameter("split").Optional()},
       .outputs = {Data("y").Repeated()},
       .attributes = {{"axis", int64_t{0}}, {"num_outputs", int64_t{0}}},
       .lower = LowerSplit},
      {.name = "Gather",
       .doc = "ONNX's Gather.",
       .inputs = {Data("x"), Data("indices")},
       .outputs = {Data("y")},
       .attributes = {{"axis", int64_t{0}}},
       .lower = LowerGather},
      {.name = "GatherND",
       .doc = "ONNX's GatherND, along the first axis.",
       .inputs = {Data("x"), Data("indices")},
       .outputs = {Data("y")},
       .lower = LowerGatherNd},
      {.name = "StridedSliceV2",
       .doc = "ONNX's Slice, with the masks of TensorFlow's StridedSlice.",
       .inputs = {Data("x"), Parameter("begin"), Parameter("end"), Parameter("axes").Optional(),
                  Parameter("strides").Optional()},
       .outputs = {Data("y")},
       .attributes = {{"begin_mask", int64_t{0}},
                      {"end_mask", int64_t{0}},
                      {"ellipsis_mask", int64_t{0}},
                      {"new_axis_mask", int64_t{0}},
                      {"shrink_axis_mask", int64_t{0}}},
       .lower = LowerStridedSlice},
      {.name = "Crop",
       .doc =
           "Caffe's Crop: crops axis and all later axes to the shape of size, starting at offsets.",
       .inputs = {Image("x"), ShapeOnly("size")},
       .outputs = {Image("y")},
       .attributes = {{"axis", int64_t{2}}, Required<Ints>("offsets")},
       .lower = LowerCrop},
      {.name = "ImgCrop",
       .doc = "Crops each box, [left, top, right, bottom] in pixels, from the image at box_index.",
       .inputs = {Image("x"), Parameter("boxes"), Parameter("box_index")},
       .outputs = {Image("y")},
       .attributes = {DataFormat("CHW")},
       .lower = LowerImgCrop,
       .unconfirmed = "Several boxes must have the same size, and produce a batch."},
      {.name = "ReverseV2",
       .doc = "Reverses each listed axis.",
       .inputs = {Image("x"), Parameter("axis")},
       .outputs = {Image("y")},
       .lower = LowerReverse},
  };
}

}  // namespace dvpp
