#include "engine/lowering/slice_hoisting.h"

#include <algorithm>
#include <vector>

namespace dvpp {
namespace {

// Limits how many Steps are repeated for each crop.
constexpr size_t kMaxHoistDistance = 16;

bool SlicesAxis(const Slice& slice, size_t axis) {
  return std::ranges::contains(slice.axes, axis, &Slice::Axis::axis);
}

// Returns the axes of `dims` whose length is not 1.
AxisVector<size_t> ListNonUnitAxes(const Dims& dims) {
  AxisVector<size_t> axes;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (!dims[axis].Is(1)) axes.push_back(axis);
  }
  return axes;
}

// Each CommuteSlice overload rewrites `slice` of an instruction's result into the equivalent slice
// of its image operand. It returns false if there is no such slice.
class SliceCommuter {
 public:
  SliceCommuter(const Program& program, const Instruction& instruction, ValueId image)
      : program_(program), instruction_(instruction), image_(image) {}

  static bool CommuteSlice(const Convert& /*step*/, Slice& /*slice*/) { return true; }

  static bool CommuteSlice(const Permute& step, Slice& slice) {
    for (Slice::Axis& axis : slice.axes) axis.axis = step.order[axis.axis];
    SortByAxis(slice.axes);
    return true;
  }

  // Supports a Reshape that only inserts or removes axes of length 1.
  bool CommuteSlice(const Reshape& step, Slice& slice) const {
    const AxisVector<size_t> input_axes = ListNonUnitAxes(input_dims());
    const AxisVector<size_t> output_axes = ListNonUnitAxes(step.dims);
    const auto has_equal_length = [&](size_t input_axis, size_t output_axis) {
      return input_dims()[input_axis].IsAlwaysEqual(step.dims[output_axis]);
    };
    if (!std::ranges::equal(input_axes, output_axes, has_equal_length)) return false;
    for (Slice::Axis& axis : slice.axes) {
      const size_t* output_axis_iterator = std::ranges::find(output_axes, axis.axis);
      if (output_axis_iterator == output_axes.end()) return false;
      axis.axis = input_axes[output_axis_iterator - output_axes.begin()];
    }
    return true;
  }

  // The other operand must be a constant that is broadcast along every sliced axis.
  bool CommuteSlice(const Elementwise& /*step*/, Slice& slice) const {
    const size_t rank = input_dims().size();
    return std::ranges::all_of(instruction_.operands, [&](ValueId id) {
      if (id == image_) return true;
      const Dims& dims = program_[id].desc.dims;
      if (!program_[id].is_constant || dims.size() > rank) return false;
      return std::ranges::none_of(ListNonUnitAxes(dims), [&](size_t axis) {
        return SlicesAxis(slice, axis + rank - dims.size());
      });
    });
  }

  static bool CommuteSlice(const Slice& step, Slice& slice) {
    return std::ranges::none_of(
        step.axes, [&](const Slice::Axis& axis) { return SlicesAxis(slice, axis.axis); });
  }

  bool CommuteSlice(const Gather& step, Slice& slice) const {
    const Value& indices = program_[instruction_.operands[1]];
    return indices.is_constant && indices.desc.rank() == 1 && !SlicesAxis(slice, step.axis);
  }

  bool CommuteSlice(const ConvertColor& step, Slice& slice) const {
    return !SlicesAxis(slice, GetImageAxes(step.layout, input_dims().size()).channel);
  }

  bool CommuteSlice(const CompositeAlpha& /*step*/, Slice& slice) const {
    return !SlicesAxis(slice, input_dims().size() - 1);
  }

  static bool CommuteSlice(const auto& /*step*/, Slice& /*slice*/) { return false; }

 private:
  const Dims& input_dims() const { return program_[image_].desc.dims; }

  const Program& program_;
  const Instruction& instruction_;
  ValueId image_;
};

// A value, and the slice of it that the crop reads.
struct SlicedValue {
  ValueId id;
  Slice slice;
};

// Returns `start`, followed by each value to which its slice can be hoisted, nearest first.
std::vector<SlicedValue> TraceSlice(const Program& program, const SlicedValue& start) {
  std::vector<SlicedValue> path = {start};
  while (path.size() <= kMaxHoistDistance) {
    const Instruction* producer = program.FindProducer(path.back().id);
    if (producer == nullptr) break;
    const std::vector<ValueId>& operands = producer->operands;
    const bool is_reversed =
        std::holds_alternative<Elementwise>(producer->step) && program[operands[0]].is_constant;
    SlicedValue source{.id = is_reversed ? operands.back() : operands[0],
                       .slice = path.back().slice};
    const SliceCommuter commuter(program, *producer, source.id);
    const auto commute_slice = [&](const auto& step) {
      return commuter.CommuteSlice(step, source.slice);
    };
    if (!std::visit(commute_slice, producer->step)) break;
    path.push_back(source);
  }
  return path;
}

// Returns whether `slice` selects a non-empty, proper part of a spatial axis. The slices of
// channels or of batch items usually cover the whole value, so hoisting them would save nothing.
bool IsStaticCrop(const Slice& slice, const Dims& dims) {
  const auto is_cropped_axis = [&](const Slice::Axis& axis) {
    const int64_t length = dims[axis.axis].min;
    return axis.axis + 3 >= dims.size() && length > kMaxChannels && axis.count.min < length;
  };
  const auto is_empty = [](const Slice::Axis& axis) { return axis.count.Is(0); };
  return std::ranges::any_of(slice.axes, is_cropped_axis) &&
         std::ranges::none_of(slice.axes, is_empty) && IsStatic(slice) &&
         std::ranges::all_of(dims, &Dim::is_static);
}

// Emits a copy of the producer of `original_value.id`, which reads `crop` instead of `source`.
ValueId EmitProducerCopy(LoweringContext& op, const SlicedValue& original_value, ValueId source,
                         ValueId crop) {
  Instruction producer_copy = *op.FindProducer(original_value.id);
  std::ranges::replace(producer_copy.operands, source, crop);
  if (auto* reshape = std::get_if<Reshape>(&producer_copy.step)) {
    for (const Slice::Axis& axis : original_value.slice.axes) reshape->dims[axis.axis] = axis.count;
  }
  const ValueId result = op.Emit(producer_copy.step, producer_copy.operands);
  const TensorDesc desc = op.GetDesc(original_value.id);
  op.SetLayout(result, desc.layout, desc.is_layout_inferred);
  return result;
}

}  // namespace

bool DependsOnSharedValue(const ProgramBuilder& builder, ValueId x) {
  return std::ranges::any_of(TraceSlice(builder.program(), {.id = x}),
                             [&](const SlicedValue& value) { return builder.IsShared(value.id); });
}

ValueId EmitHoistedSlice(LoweringContext& op, const Slice& slice, ValueId x) {
  const ProgramBuilder& builder = op.builder();
  if (!IsStaticCrop(slice, op.GetDims(x))) return op.Emit(slice, {x});
  const std::vector<SlicedValue> path = TraceSlice(builder.program(), {.id = x, .slice = slice});
  // The last value is computed in full anyway, so sharing it is no reason to hoist.
  const auto is_shared = [&](const SlicedValue& value) { return builder.IsShared(value.id); };
  if (std::none_of(path.begin(), path.end() - 1, is_shared)) return op.Emit(slice, {x});
  ValueId crop = op.Emit(path.back().slice, {path.back().id});
  for (size_t i = path.size() - 1; i-- > 0;)
    crop = EmitProducerCopy(op, path[i], path[i + 1].id, crop);
  return crop;
}

}  // namespace dvpp
