#include <cstring>
#include <vector>

#include "kernels/base/strided.h"
#include "kernels/reference/steps.h"

namespace dvpp::reference {

AxisSplit::AxisSplit(const Shape& shape, size_t axis) : length(shape[axis]) {
  for (size_t i = 0; i < axis; ++i) outer *= shape[i];
  for (size_t i = axis + 1; i < shape.size(); ++i) inner *= shape[i];
}

void GatherAlongAxis(const TensorView& source_tensor, size_t axis, std::span<const int64_t> indices,
                     std::byte* destination) {
  const AxisSplit split(source_tensor.shape, axis);
  const auto gather_slices = [&](auto bytes) {
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      const std::byte* line = source_tensor.data + outer * split.length * bytes;
      for (const int64_t index : indices) {
        std::memcpy(destination, line + index * bytes, bytes);
        destination += bytes;
      }
    }
  };
  const int64_t slice_bytes = split.inner * GetElementSize(source_tensor.dtype);
  // These are the pixel sizes of uint16 and int64 label images, for which memcpy is also inlined.
  if (slice_bytes == 2) return gather_slices(std::integral_constant<int64_t, 2>());
  if (slice_bytes == 8) return gather_slices(std::integral_constant<int64_t, 8>());
  DispatchPixelSize(slice_bytes, gather_slices);
}

void EvaluateStep(const Slice& step, const StepArguments& args) {
  TensorView view = args.operands[0];
  for (const Slice::Axis& slice_axis : step.axes) {
    view = view.Slice(slice_axis.axis, slice_axis.start.min, slice_axis.count.min, slice_axis.step);
  }
  Copy(view, args.result);
}

void EvaluateStep(const Pad& step, const StepArguments& args) {
  const TensorView& input = args.operands[0];
  const auto fill_region = [&](const TensorView& region) {
    Copy(BroadcastTo(TensorView::Dense(input.dtype, {}, args.operands[1].data), region.shape),
         region);
  };
  if (input.size() == 0) return fill_region(args.result);
  TensorView filled_region = args.result;
  for (const Pad::Axis& padding : step.axes) {
    filled_region =
        filled_region.Slice(padding.axis, padding.before.min, input.shape[padding.axis]);
  }
  Copy(input, filled_region);
  // Each iteration extends the filled region to the full length of one axis.
  for (const Pad::Axis& padding : step.axes) {
    const size_t axis = padding.axis;
    const int64_t length = input.shape[axis];
    filled_region.data -=
        padding.before.min * filled_region.strides[axis] * GetElementSize(input.dtype);
    filled_region.shape[axis] = args.result.shape[axis];
    for (const auto& [first, count] : {std::pair(int64_t{0}, padding.before.min),
                                       std::pair(padding.before.min + length, padding.after.min)}) {
      if (step.mode == PadMode::kConstant) {
        fill_region(filled_region.Slice(axis, first, count));
        continue;
      }
      for (int64_t i = first; i < first + count; ++i) {
        const int64_t source = GetPadSourceIndex(step.mode, i - padding.before.min, length);
        Copy(filled_region.Slice(axis, padding.before.min + source, 1),
             filled_region.Slice(axis, i, 1));
      }
    }
  }
}

void EvaluateStep(const Permute& step, const StepArguments& args) {
  TensorView view = args.operands[0];
  view.shape = args.result.shape;
  for (size_t i = 0; i < view.rank(); ++i) {
    view.strides[i] = args.operands[0].strides[step.order[i]];
  }
  Copy(view, args.result);
}

void EvaluateStep(const Reshape& /*step*/, const StepArguments& args) {
  std::memcpy(args.result.data, args.operands[0].data, args.result.bytes());
}

void EvaluateStep(const Broadcast& /*step*/, const StepArguments& args) {
  Copy(BroadcastTo(args.operands[0], args.result.shape), args.result);
}

void EvaluateStep(const Gather& step, const StepArguments& args) {
  const int64_t length = args.operands[0].shape[step.axis];
  std::vector<int64_t> indices(args.operands[1].size());
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    indices[i] = ResolveGatherIndex(args.operands[1].At<int64_t>(i), length);
  }
  GatherAlongAxis(args.operands[0], step.axis, indices, args.result.data);
}

void EvaluateStep(const Concat& step, const StepArguments& args) {
  int64_t start = 0;
  for (const TensorView& operand : args.operands) {
    Copy(operand, args.result.Slice(step.axis, start, operand.shape[step.axis]));
    start += operand.shape[step.axis];
  }
}

}  // namespace dvpp::reference
