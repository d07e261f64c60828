// Shape inference: the dtype, shape and layout of the result of each Step.

#include <algorithm>

#include "kernels/ir/step.h"

namespace dvpp {
namespace {

using Operands = std::span<const TensorDesc* const>;

void ExpectNumericDType(const TensorDesc& desc) {
  if (desc.dtype == DType::kBool) ThrowError("the input is bool, needs a number type");
}

void ExpectSameDType(Operands operands) {
  for (const TensorDesc* operand : operands) {
    if (operand->dtype != operands[0]->dtype) {
      ThrowError("inputs of types {} and {} must be of one type", GetName(operands[0]->dtype),
                 GetName(operand->dtype));
    }
  }
}

Dims BroadcastDims(const Dims& first_dims, const Dims& second_dims) {
  const bool is_first_longer = first_dims.size() >= second_dims.size();
  Dims dims = is_first_longer ? first_dims : second_dims;
  Dim* dim = dims.end() - std::min(first_dims.size(), second_dims.size());
  for (const Dim& other_dim : is_first_longer ? second_dims : first_dims) {
    if (other_dim.Is(1) || other_dim.IsAlwaysEqual(*dim)) {
      // `dim` keeps its size.
    } else if (dim->Contains(1)) {
      *dim = other_dim.Contains(1) && !dim->Is(1) ? UnionRanges(*dim, other_dim) : other_dim;
    } else if (!other_dim.Contains(1)) {
      if (!HasOverlap(*dim, other_dim)) {
        ThrowError("shapes {} and {} do not broadcast", ToString(first_dims),
                   ToString(second_dims));
      }
      *dim = IntersectRanges(*dim, other_dim);
    }
    ++dim;
  }
  return dims;
}

// Each overload updates `result`, which starts as a copy of the first operand's TensorDesc.

void ApplyShapeRule(const Slice& step, Operands /*operands*/, TensorDesc& result) {
  for (const Slice::Axis& axis : step.axes) result.dims[axis.axis] = axis.count;
}

void ApplyShapeRule(const Pad& step, Operands operands, TensorDesc& result) {
  ExpectSameDType(operands);
  if (!CountElements(operands[1]->dims).Contains(1)) {
    ThrowError("the fill has shape {}, needs one value", ToString(operands[1]->dims));
  }
  for (const Pad::Axis& padding : step.axes) {
    Dim& dim = result.dims[padding.axis];
    const Dim total_padding = padding.before + padding.after;
    if (step.mode != PadMode::kConstant && dim.Is(0) && total_padding.min > 0) {
      ThrowError("axis {} is empty, so it can be padded only in mode constant", padding.axis);
    }
    dim = dim + total_padding;
  }
}

void ApplyShapeRule(const Resample& step, Operands /*operands*/, TensorDesc& result) {
  if (result.dtype == DType::kBool && step.filter != Filter::kNearest) {
    ThrowError("the input is bool, which needs the resize mode nearest");
  }
  for (const ResampledAxis& axis : step.axes) {
    if (result.dims[axis.axis].Is(0) && axis.size.min > 0) {
      ThrowError("axis {} is empty, so it cannot be enlarged to size {}", axis.axis, axis.size.min);
    }
    result.dims[axis.axis] = axis.size;
  }
  // Two adjacent axes that are resized are the height and the width.
  if (result.layout != Layout::kUndeclared || step.axes.size() != 2 || result.rank() < 3) return;
  for (const Layout layout : {Layout::kNchw, Layout::kNhwc}) {
    const ImageAxes axes = GetImageAxes(layout, result.rank());
    if (step.axes[0].axis == axes.height && step.axes[1].axis == axes.width) result.layout = layout;
  }
}

void ApplyShapeRule(const Convert& step, Operands /*operands*/, TensorDesc& result) {
  result.dtype = step.to;
}

void ApplyShapeRule(const Permute& step, Operands operands, TensorDesc& result) {
  const TensorDesc& input = *operands[0];
  for (size_t i = 0; i < input.rank(); ++i) result.dims[i] = input.dims[step.order[i]];
  if (!IsImageLayout(input.layout)) return;
  result.layout = Layout::kUndeclared;
  if (input.rank() < 3) return;
  const ImageAxes input_axes = GetImageAxes(input.layout, input.rank());
  for (const Layout layout : {Layout::kNchw, Layout::kNhwc}) {
    const ImageAxes result_axes = GetImageAxes(layout, input.rank());
    if (step.order[result_axes.channel] == input_axes.channel &&
        step.order[result_axes.height] == input_axes.height &&
        step.order[result_axes.width] == input_axes.width) {
      result.layout = layout;
    }
  }
}

void ApplyShapeRule(const Reshape& step, Operands operands, TensorDesc& result) {
  const Dims& input_dims = operands[0]->dims;
  if (!HasOverlap(CountElements(input_dims), CountElements(step.dims))) {
    ThrowError("cannot reshape {} to {}: the element counts differ", ToString(input_dims),
               ToString(step.dims));
  }
  if (IsImageLayout(result.layout) && !HasSameImageDims(input_dims, step.dims))
    result.layout = Layout::kUndeclared;
  result.dims = step.dims;
}

void ApplyShapeRule(const Broadcast& step, Operands /*operands*/, TensorDesc& result) {
  result.dims = BroadcastDims(result.dims, step.dims);
}

void ApplyShapeRule(const Gather& step, Operands operands, TensorDesc& result) {
  const Dims& input_dims = operands[0]->dims;
  const TensorDesc& indices = *operands[1];
  if (indices.dtype != DType::kInt64 && indices.dtype != DType::kInt32) {
    ThrowError("the indices are {}, need int32 or int64", GetName(indices.dtype));
  }
  result.dims = Dims(input_dims.begin(), input_dims.begin() + step.axis);
  for (const Dim& dim : indices.dims) result.dims.push_back(dim);
  for (size_t i = step.axis + 1; i < input_dims.size(); ++i) result.dims.push_back(input_dims[i]);
  const bool is_batch_axis = step.axis + 3 < input_dims.size();
  if (IsImageLayout(result.layout) && indices.rank() != 1 && !is_batch_axis) {
    result.layout = Layout::kUndeclared;
  }
}

void ApplyShapeRule(const Concat& step, Operands operands, TensorDesc& result) {
  ExpectSameDType(operands);
  for (const TensorDesc* operand : operands.subspan(1)) {
    bool is_compatible = operand->rank() == result.rank();
    for (size_t i = 0; is_compatible && i < result.rank(); ++i) {
      Dim& dim = result.dims[i];
      is_compatible = i == step.axis || HasOverlap(dim, operand->dims[i]);
      dim = i == step.axis ? dim + operand->dims[i] : IntersectRanges(dim, operand->dims[i]);
    }
    if (!is_compatible) {
      ThrowError("shapes {} and {} may differ only on axis {}", ToString(operands[0]->dims),
                 ToString(operand->dims), step.axis);
    }
  }
}

void ApplyShapeRule(const Elementwise& step, Operands operands, TensorDesc& result) {
  ExpectNumericDType(result);
  if (step.op == Arithmetic::kSqrt && !IsFloat(result.dtype))
    ThrowError("the input is {}, needs a float type", GetName(result.dtype));
  if (operands.size() == 1) return;
  ExpectSameDType(operands);
  result.dims = BroadcastDims(result.dims, operands[1]->dims);
  if (result.layout == Layout::kUndeclared) result.layout = operands[1]->layout;
}

void ApplyShapeRule(const Reduce& step, Operands /*operands*/, TensorDesc& result) {
  ExpectNumericDType(result);
  if (result.dims[step.axis].Is(0))
    ThrowError("axis {} is empty, so it cannot be reduced", step.axis);
  result.dims[step.axis] = 1;
  if (step.wide) result.dtype = DType::kFloat64;
}

void ApplyShapeRule(const SaturatingArithmetic& step, Operands operands, TensorDesc& result) {
  if (!std::ranges::equal(result.dims, operands[1]->dims, HasOverlap))
    ThrowError("shapes {} and {} must be equal", ToString(result.dims),
               ToString(operands[1]->dims));
  if (step.compares()) result.dtype = DType::kUint8;
}

void ApplyShapeRule(const Sort& step, Operands /*operands*/, TensorDesc& result) {
  if (result.dims[step.axis].min > INT32_MAX)
    ThrowError(ErrorCode::kLimit, "axis length {} exceeds the maximum of {}",
               result.dims[step.axis].min, INT32_MAX);
  if (step.positions) result.dtype = DType::kInt32;
}

void ApplyShapeRule(const ArgReduce& step, Operands operands, TensorDesc& result) {
  ApplyShapeRule(Reduce{.axis = step.axis}, operands, result);
  result.dtype = DType::kInt64;
}

void ApplyShapeRule(const Select& /*step*/, Operands operands, TensorDesc& result) {
  ExpectSameDType(operands.first(2));
  if (operands[2]->dtype != DType::kBool)
    ThrowError("the condition is {}, needs bool", GetName(operands[2]->dtype));
  result.dims = BroadcastDims(BroadcastDims(result.dims, operands[1]->dims), operands[2]->dims);
}

void ApplyShapeRule(const ChannelMatMul& step, Operands operands, TensorDesc& result) {
  const Dims& matrix = operands[1]->dims;
  if (!HasOverlap(result.dims[step.axis], matrix[0])) {
    ThrowError("a matrix of {} does not fit axis {} of {}", ToString(matrix), step.axis,
               ToString(result.dims));
  }
  result.dims[step.axis] = matrix[1];
  result.dtype = DType::kFloat32;
}

void ApplyShapeRule(const Correlate& step, Operands operands, TensorDesc& result) {
  ExpectSameDType(operands);
  const Dims& filter = operands[1]->dims;
  Dims& dims = result.dims;
  if (!(HasOverlap(dims[0], filter[0]) || filter[0].Is(1)) || !HasOverlap(dims[1], filter[1]) ||
      filter[2].min > dims[2].max || filter[3].min > dims[3].max ||
      CountElements({filter[1], filter[2], filter[3]}).Is(0)) {
    ThrowError(
        "as NCHW the filter is {} and x is {}; the filter must match the N and C of x, and not "
        "exceed its H and W",
        ToString(filter), ToString(dims));
  }
  if (step.sums_channels) dims[1] = 1;
  for (const size_t axis : {2, 3}) dims[axis] = Max(dims[axis] - filter[axis] + 1, 1);
  if (result.dtype == DType::kInt8) result.dtype = DType::kInt32;
}

void ApplyShapeRule(const Warp& step, Operands /*operands*/, TensorDesc& result) {
  const ImageAxes axes = GetImageAxes(step.layout, result.rank());
  result.dims[axes.height] = step.height;
  result.dims[axes.width] = step.width;
}

void ApplyShapeRule(const Remap& /*step*/, Operands operands, TensorDesc& result) {
  const Dims& grid = operands[1]->dims;
  Dims& dims = result.dims;
  if (dims.size() != 4 || grid.size() != 4 || !HasOverlap(dims[0], grid[0]) ||
      !grid[3].Contains(2) || dims[2].Is(0) || dims[3].Is(0)) {
    ThrowError("x is {} and grid is {}, need a non-empty [N, C, H, W] and [N, h, w, 2]",
               ToString(dims), ToString(grid));
  }
  dims[2] = grid[1];
  dims[3] = grid[2];
  result.layout = Layout::kNchw;
}

void ApplyShapeRule(const Blur& /*step*/, Operands /*operands*/, TensorDesc& /*result*/) {}
void ApplyShapeRule(const Erase& /*step*/, Operands /*operands*/, TensorDesc& /*result*/) {}

void ApplyShapeRule(const AdjustColor& step, Operands /*operands*/, TensorDesc& result) {
  using enum AdjustColor::Kind;
  const Dim& channels = result.dims[GetImageAxes(step.layout, result.rank()).channel];
  const bool needs_rgb = step.kind == kContrast || step.kind == kSaturation ||
                         step.kind == kHsvSaturation || step.kind == kHue;
  if (needs_rgb && !channels.Contains(1) && !channels.Contains(3)) {
    ThrowError("the image has {} channels as {}, needs 1 or 3", ToString(channels),
               GetName(step.layout));
  }
  if ((step.kind == kEqualize || step.kind == kPosterize) && result.dtype != DType::kUint8) {
    ThrowError("the image has a float dtype, needs uint8");
  }
}

void ApplyShapeRule(const ConvertColor& step, Operands /*operands*/, TensorDesc& result) {
  Dim& channels = result.dims[GetImageAxes(step.layout, result.rank()).channel];
  if (!channels.Contains(step.channels_in())) {
    ThrowError("the image has {} channels as {}, needs {}", ToString(channels),
               GetName(step.layout), step.channels_in());
  }
  channels = step.channels_out();
}

void ApplyShapeRule(const YuvToRgb& /*step*/, Operands /*operands*/, TensorDesc& result) {
  const auto is_multiple = [](const Dim& dim, int64_t divisor) {
    return !dim.is_static() || dim.min % divisor == 0;
  };
  if (result.dtype != DType::kUint8 || result.rank() < 2 || result.rank() > 3 ||
      !is_multiple(result.dims[result.rank() - 2], 3) || !is_multiple(result.dims.back(), 2)) {
    ThrowError("x is {}, needs uint8 [H * 3 / 2, W] or a batch of those, with even H and W",
               ToString(result));
  }
  Dim& rows = result.dims[result.rank() - 2];
  rows = MapRange(rows, [](int64_t count) { return count / 3 * 2; });
  result.dims.push_back(3);
  result.layout = Layout::kNhwc;
}

void ApplyShapeRule(const CompositeAlpha& /*step*/, Operands /*operands*/, TensorDesc& result) {
  if (result.dtype != DType::kUint8 || result.rank() < 3 || !result.dims.back().Contains(4))
    ThrowError("the image is {}, expected uint8 [..., H, W, 4]", ToString(result));
  result.dims.back() = 3;
}

void ApplyShapeRule(const Decode& step, Operands /*operands*/, TensorDesc& result) {
  const Dim unknown_length(1, Dim::kUnbounded);
  result.dims = {step.header ? CeilDiv(step.header->height, step.reduction) : unknown_length,
                 step.header ? CeilDiv(step.header->width, step.reduction) : unknown_length,
                 step.as_labels ? Dim(1) : step.channels};
  result.dtype = step.as_labels ? DType::kUint16 : DType::kUint8;
  result.layout = Layout::kNhwc;
}

void ApplyShapeRule(const Encode& /*step*/, Operands /*operands*/, TensorDesc& result) {
  constexpr int64_t kMaxLength = 65500;
  const Dims& dims = result.dims;
  const Dim valid_lengths(1, kMaxLength);
  if (result.dtype != DType::kUint8 || !HasOverlap(dims[0], valid_lengths) ||
      !HasOverlap(dims[1], valid_lengths) || !(dims[2].Contains(1) || dims[2].Contains(3))) {
    ThrowError(
        "as HWC the image is {}, needs uint8, a height and width of 1..{}, and 1 or 3 channels",
        ToString(result), kMaxLength);
  }
  // libjpeg-turbo's bound: 3 bytes for each pixel of whole 16x16 blocks, and the headers.
  const Dim max_bytes = (dims[0] + 15) * (dims[1] + 15) * 3 + 4096;
  result.dims = {{0, max_bytes.max}};
  result.layout = Layout::kUndeclared;
}

}  // namespace

TensorDesc InferResult(const Step& step, Operands operands) {
  TensorDesc result = *operands[0];
  std::visit([&](const auto& typed_step) { ApplyShapeRule(typed_step, operands, result); }, step);
  return result;
}

}  // namespace dvpp
