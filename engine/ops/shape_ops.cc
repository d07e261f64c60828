// Ops that read or rearrange the shape of a tensor.

#include <algorithm>
#include <utility>

#include "engine/lowering/lowering.h"
#include "engine/ops/op_table.h"

namespace dvpp {
namespace {

Dims ReadSizes(const ParameterValues& sizes) {
  Dims dims;
  for (int64_t i = 0; i < sizes.size(); ++i) {
    const Dim size = sizes.GetRange(i);
    if (size.max < 0) ThrowError("shape holds {}, needs sizes that are not negative", size.max);
    dims.push_back(IntersectRanges(size, Dim::Any()));
  }
  return dims;
}

// Returns the size for a -1 in Reshape: the element count of `input_dims` divided by that of
// `other_dims`.
Dim InferRemainingDim(Dims input_dims, Dims other_dims) {
  for (Dim& other_dim : other_dims) {
    auto* equal_dim = std::ranges::find_if(
        input_dims, [&](const Dim& dim) { return dim.IsAlwaysEqual(other_dim); });
    if (equal_dim != input_dims.end() && !other_dim.Is(0)) *equal_dim = other_dim = 1;
  }
  const Dim total_count = CountElements(input_dims);
  const Dim known_count = CountElements(other_dims);
  if (known_count.Is(0))
    ThrowError("shape cannot contain both -1 and a size of 0, for an input of {} elements",
               ToString(total_count));
  if (known_count.Is(1)) return total_count;
  return {total_count.min / known_count.max,
          total_count.max == Dim::kUnbounded
              ? Dim::kUnbounded
              : total_count.max / std::max<int64_t>(known_count.min, 1)};
}

void LowerReshape(LoweringContext& op) {
  const Dims input_dims = op.GetDims(op.x());
  const ParameterValues shape = op.ReadParameter("shape");
  const bool zero_means_copy = op.GetAttribute<int64_t>("allowzero") == 0;
  Dims dims;
  std::optional<size_t> inferred_axis;
  for (int64_t i = 0; i < shape.size(); ++i) {
    Dim size = shape.GetRange(i);
    if (size.Is(-1) && !inferred_axis) {
      inferred_axis = i;
      size = 1;
    } else if (size.max < 0) {
      ThrowError("shape holds {}, needs sizes and at most one -1", size.max);
    } else if (size.min < 0) {
      size = Dim::Any();
    } else if (size.Is(0) && zero_means_copy) {
      size = input_dims[ResolveAxis(i, input_dims.size())];
    } else if (size.Contains(0) && zero_means_copy && i < std::ssize(input_dims) &&
               input_dims[i].max > size.max) {
      size = UnionRanges(size, input_dims[i]);
    }
    dims.push_back(size);
  }
  if (inferred_axis) dims[*inferred_axis] = InferRemainingDim(input_dims, dims);
  op.SetOutput(op.Emit(Reshape{dims}, {op.x()}));
}

void LowerSqueeze(LoweringContext& op) {
  const Dims input_dims = op.GetDims(op.x());
  const AxisVector<size_t> axes = ResolveAxes(op.ReadParameter("axes"), input_dims.size());
  Dims dims;
  for (size_t i = 0; i < input_dims.size(); ++i) {
    if (axes.empty() && !input_dims[i].is_static() && input_dims[i].Contains(1))
      throw DeferLowering();
    if (axes.empty() ? !input_dims[i].Is(1) : !std::ranges::contains(axes, i)) {
      dims.push_back(input_dims[i]);
    } else if (!input_dims[i].Contains(1)) {
      ThrowError("axis {} has size {}, needs 1", i, ToString(input_dims[i]));
    }
  }
  op.SetOutput(op.Emit(Reshape{dims}, {op.x()}));
}

void LowerUnsqueeze(LoweringContext& op) {
  const Dims input_dims = op.GetDims(op.x());
  const ParameterValues listed_axes = op.ReadParameter("axes");
  const size_t rank = input_dims.size() + listed_axes.size();
  const AxisVector<size_t> axes = ResolveAxes(listed_axes, rank);
  Dims dims;
  for (size_t i = 0, input_axis = 0; i < rank; ++i)
    dims.push_back(std::ranges::contains(axes, i) ? 1 : input_dims[input_axis++]);
  op.SetOutput(op.Emit(Reshape{dims}, {op.x()}));
}

void LowerIdentity(LoweringContext& op) {
  op.SetOutput(op.GetSequence(op.x()) != nullptr ? op.x()
                                                 : op.Emit(Reshape{op.GetDims(op.x())}, {op.x()}));
}

void LowerFlatten(LoweringContext& op) {
  const Dims input_dims = op.GetDims(op.x());
  const int64_t axis = op.GetAttribute<int64_t>("axis");
  const Dim* split_point = axis == std::ssize(input_dims)
                               ? input_dims.end()
                               : &input_dims[ResolveAxis(axis, input_dims.size())];
  op.SetOutput(op.Emit(Reshape{{CountElements({input_dims.begin(), split_point}),
                                CountElements({split_point, input_dims.end()})}},
                       {op.x()}));
}

void LowerSize(LoweringContext& op) {
  op.SetOutput(op.Emit(Reshape{}, {op.AddSizes({CountElements(op.GetDims(op.x()))})}));
}

void LowerTranspose(LoweringContext& op) {
  const size_t rank = op.GetDims(op.x()).size();
  const auto& perm = op.GetAttribute<Ints>("perm");
  Permute step{perm.empty() ? ListLeadingAxes(rank) : ResolveAxes(perm, rank)};
  if (perm.empty()) std::ranges::reverse(step.order);
  if (step.order.size() != rank) ThrowError("perm has {} axes, needs {}", perm.size(), rank);
  op.SetOutput(op.Emit(step, {op.x()}));
}

void LowerExpand(LoweringContext& op) {
  op.SetOutput(op.Emit(Broadcast{ReadSizes(op.ReadParameter("shape"))}, {op.x()}));
}

void LowerConstantOfShape(LoweringContext& op) {
  const TensorView& value = op.GetAttribute<Tensor>("value").view();
  if (value.size() != 1) ThrowError("value has {} elements, needs 1", value.size());
  const ValueId scalar = op.AddConstant(TensorView::Dense(value.dtype, {}, value.data));
  op.SetOutput(op.Emit(Broadcast{ReadSizes(op.ReadParameter("shape"))}, {scalar}));
}

void LowerShape(LoweringContext& op) {
  const DType dtype = op.GetAttribute<DType>("dtype");
  if (dtype != DType::kInt32 && dtype != DType::kInt64) {
    ThrowError("dtype is {}, needs int32 or int64", GetName(dtype));
  }
  const ValueId sizes = op.AddSizes(op.GetDims(op.x()));
  op.SetOutput(dtype == DType::kInt64 ? sizes : op.Emit(Convert{dtype}, {sizes}));
}

// Emits a Gather if all `parts` are length-1 slices of one tensor along `axis`, as after a Split.
std::optional<ValueId> TryGather(LoweringContext& op, std::span<const ValueId> parts, size_t axis) {
  Ints gather_indices;
  ValueId source = LoweringContext::kAbsent;
  for (const ValueId part : parts) {
    const Instruction* producer = op.FindProducer(part);
    const Slice* slice = producer != nullptr ? std::get_if<Slice>(&producer->step) : nullptr;
    if (slice == nullptr || slice->axes.size() != 1) return {};
    const Slice::Axis& slice_axis = slice->axes[0];
    if (gather_indices.empty()) source = producer->operands[0];
    if (producer->operands[0] != source || slice_axis.axis != axis ||
        !slice_axis.start.is_static() || !slice_axis.count.Is(1))
      return {};
    gather_indices.push_back(slice_axis.start.min);
  }
  const ValueId indices = op.AddConstant(
      TensorView::Dense(DType::kInt64, {std::ssize(gather_indices)}, gather_indices.data()));
  return op.Emit(Gather{axis}, {source, indices});
}

void EmitConcat(LoweringContext& op, std::span<const ValueId> parts, int64_t signed_axis) {
  if (parts.size() < 2) ThrowError("has {} tensor to join, needs two or more", parts.size());
  if (op.node().HasExplicitAttribute("N") &&
      std::cmp_not_equal(op.GetAttribute<int64_t>("N"), parts.size())) {
    ThrowError("N is {}, but there are {} tensors to join", op.GetAttribute<int64_t>("N"),
               parts.size());
  }
  const size_t axis = ResolveAxis(signed_axis, op.GetDims(parts[0]).size());
  const std::optional<ValueId> gather_result = TryGather(op, parts, axis);
  op.SetOutput(gather_result ? *gather_result : op.Emit(Concat{axis}, parts));
}

int64_t ReadAxis(LoweringContext& op) {
  return op.ReadParameter("concat_dim").ExpectSize(1).GetInt(0);
}
void LowerConcat(LoweringContext& op) { EmitConcat(op, op.inputs().subspan(1), ReadAxis(op)); }
void LowerConcatV2(LoweringContext& op) {
  EmitConcat(op, op.inputs().first(op.inputs().size() - 1), ReadAxis(op));
}
void LowerConcatD(LoweringContext& op) {
  EmitConcat(op, op.inputs(), op.GetAttribute<int64_t>("concat_dim"));
}

}  // namespace

std::vector<OpDef> ListShapeOps() {
  return {
      {.name = "Reshape",
       .doc = "ONNX's Reshape.",
       .inputs = {Data("x"), Parameter("shape")},
       .outputs = {Data("y")},
       .attributes = {{"allowzero", int64_t{0}}},
       .lower = LowerReshape},
      {.name = "Squeeze",
       .doc = "ONNX's Squeeze.",
       .inputs = {Data("x"), Parameter("axes").Optional()},
       .outputs = {Data("y")},
       .lower = LowerSqueeze},
      {.name = "Unsqueeze",
       .doc = "ONNX's Unsqueeze.",
       .inputs = {Data("x"), Parameter("axes")},
       .outputs = {Data("y")},
       .lower = LowerUnsqueeze},
      {.name = "Identity",
       .doc = "The input, unchanged.",
       .inputs = {Data("x")},
       .outputs = {Data("y")},
       .lower = LowerIdentity,
       .accepts_sequences = true},
      {.name = "Flatten",
       .doc = "ONNX's Flatten.",
       .inputs = {Data("x")},
       .outputs = {Data("y")},
       .attributes = {{"axis", int64_t{1}}},
       .lower = LowerFlatten},
      {.name = "Size",
       .doc = "The number of elements of x.",
       .inputs = {ShapeOnly("x")},
       .outputs = {Data("y")},
       .lower = LowerSize},
      {.name = "Transpose",
       .doc = "ONNX's Transpose.",
       .inputs = {Data("x")},
       .outputs = {Data("y")},
       .attributes = {{"perm", Ints{}}},
       .lower = LowerTranspose},
      {.name = "Expand",
       .doc = "ONNX's Expand.",
       .inputs = {Data("x"), Parameter("shape")},
       .outputs = {Data("y")},
       .lower = LowerExpand},
      {.name = "ConstantOfShape",
       .doc = "ONNX's ConstantOfShape.",
       .inputs = {Parameter("shape")},
       .outputs = {Data("y")},
       .attributes = {{"value", Tensor::FromValues(DType::kFloat32, {1}, Reals{0})}},
       .lower = LowerConstantOfShape},
      {.name = "Shape",
       .doc = "The sizes of x, as a list.",
       .inputs = {ShapeOnly("x")},
       .outputs = {Data("y")},
       .attributes = {{"dtype", DType::kInt32}},
       .lower = LowerShape},
      {.name = "ConcatD",
       .doc = "Concatenates two or more tensors along the axis concat_dim.",
       .inputs = {Data("x").Repeated()},
       .outputs = {Data("y")},
       .attributes = {Required<int64_t>("concat_dim"), {"N", int64_t{1}}},
       .lower = LowerConcatD},
      {.name = "Concat",
       .doc = "ConcatD with the axis as the first input.",
       .inputs = {Parameter("concat_dim"), Data("x").Repeated()},
       .outputs = {Data("y")},
       .attributes = {{"N", int64_t{1}}},
       .lower = LowerConcat},
      {.name = "ConcatV2",
       .doc = "ConcatD with the axis as the last input.",
       .inputs = {Data("x").Repeated(), Parameter("concat_dim")},
       .outputs = {Data("y")},
       .attributes = {{"N", int64_t{1}}},
       .lower = LowerConcatV2},
  };
}

}  // namespace dvpp
