#include "kernels/fused/compile/pass_builder.h"

#include <algorithm>
#include <cmath>

#include "kernels/fused/compile/stage_selection.h"
#include "kernels/fused/pass/epilogue.h"
#include "kernels/fused/source/row_source.h"

namespace dvpp::fused {
namespace {

// Replaces a size range by a value that is too large to be mistaken for a channel count.
int64_t GetRepresentativeSize(const Dim& dim) {
  return std::clamp<int64_t>(2 * int64_t{kMaxChannels}, dim.min, dim.max);
}

// Returns element `i` of a constant, or `fallback` if its data is not yet known.
template <typename T>
T GetElementOr(const Value& value, int64_t i, T fallback) {
  return value.data != nullptr ? value.View(value.data).At<T>(i) : fallback;
}

ValueId GetImageOperand(const Program& program, const Instruction& instruction) {
  const bool is_commutative = std::holds_alternative<Elementwise>(instruction.step);
  const ValueId first = instruction.operands.front();
  return is_commutative && program[first].is_constant ? instruction.operands.back() : first;
}

bool HasOrientationIndependentResize(const FusedPass& pass) {
  const auto is_static = [](const ResampledAxis& axis) { return axis.size.is_static(); };
  return std::ranges::all_of(pass.resample->axes, is_static) &&
         IsOrientationIndependent(pass, ComputeFilterCoefficients(pass.x, pass.resample),
                                  ComputeFilterCoefficients(pass.y, pass.resample));
}

}  // namespace

PassBuilder::PassBuilder(const Program& program, ValueId source)
    : program_(program), source_id_(source), current_value_id_(source) {
  pass_.source_type = pass_.target_type = program[source].desc.dtype;
  ResetAxes(program[source].desc.dims, program[source].strides);
}

PassBuilder::PassBuilder(const Program& program, const Instruction& first)
    : PassBuilder(program, GetImageOperand(program, first)) {
  if (const std::optional<RowSourceDesc> row_source = DescribeRowSource(program, first))
    ResetAxes(*row_source);
}

void PassBuilder::ResetAxes(const RowSourceDesc& row_source) {
  pass_.row_source = row_source;
  current_value_id_ = row_source.instruction->result;
  const TensorDesc& image = program_[current_value_id_].desc;
  pass_.source_type = pass_.target_type = image.dtype;
  Dims dims = image.dims;
  if (row_source.channel_axis) dims[*row_source.channel_axis] = 1;
  ResetAxes(dims, nullptr);
  axes_[row_source.height_axis].source_role = SourceRole::kHeight;
  axes_[row_source.height_axis + 1].source_role = SourceRole::kWidth;
  if (row_source.channel_axis)
    axes_[*row_source.channel_axis] = {.output_range = {.count = row_source.channels},
                                       .is_channel = true};
  pass_.source_channels = {0, 1, 2, 3};
  preserves_element_order_ = false;
}

void PassBuilder::ResetAxes(const Dims& dims, const Strides* strides) {
  axes_ = AxisVector<Axis>(dims.size());
  pass_.is_source_view = strides != nullptr;
  int64_t dense_stride = 1;
  for (size_t i = dims.size(); i-- > 0;) {
    axes_[i].stride = strides != nullptr ? (*strides)[i] : dense_stride;
    axes_[i].source_index = i;
    axes_[i].source_length = axes_[i].output_range.count = GetRepresentativeSize(dims[i]);
    dense_stride *= dims[i].is_static() ? dims[i].min : 1;
  }
}

bool PassBuilder::TryFuseInstruction(const Instruction& instruction) {
  if (pass_.source_type != DType::kUint8 && pass_.source_type != DType::kFloat32) return false;
  if (instruction.result == current_value_id_) return true;  // The row source computes it.
  if (GetImageOperand(program_, instruction) != current_value_id_) return false;
  if (CountElements(program_[current_value_id_].desc.dims).Is(0)) return false;
  const bool changes_values = std::holds_alternative<Convert>(instruction.step) ||
                              std::holds_alternative<Elementwise>(instruction.step);
  if (!changes_values && !std::holds_alternative<Reshape>(instruction.step)) {
    const bool keeps_pixels = std::holds_alternative<Permute>(instruction.step) ||
                              std::holds_alternative<Gather>(instruction.step) ||
                              std::holds_alternative<ConvertColor>(instruction.step);
    if (has_merged_axes_ || (has_concat_ && !keeps_pixels)) return false;
    preserves_element_order_ = false;
  }
  const auto try_fuse_step = [&](const auto& step) { return TryFuseStep(step, instruction); };
  if (!std::visit(try_fuse_step, instruction.step)) return false;
  current_value_id_ = instruction.result;
  return true;
}

bool PassBuilder::TryFuseConcat(const Instruction& concat, int64_t start) {
  const size_t index = std::get<Concat>(concat.step).axis;
  if (has_merged_axes_ ||
      (pass_.source_type != DType::kUint8 && pass_.source_type != DType::kFloat32))
    return false;
  current_value_id_ = concat.result;
  axes_[index].concat_offset = start;
  axes_[index].concat_length = GetRepresentativeSize(program_[current_value_id_].desc.dims[index]);
  has_concat_ = true;
  preserves_element_order_ = false;
  return true;
}

bool PassBuilder::TryFuseStep(const Slice& step, const Instruction& /*instruction*/) {
  return std::ranges::all_of(step.axes, [&](const Slice::Axis& slice) {
    if (slice.start.is_static() && slice.count.is_static()) {
      return TrySliceAxis(slice.axis,
                          {.start = slice.start.min, .step = slice.step, .count = slice.count.min});
    }
    Axis& axis = axes_[slice.axis];
    axis.output_range.count = GetRepresentativeSize(slice.count);
    return !axis.is_channel;
  });
}

bool PassBuilder::TrySliceAxis(size_t index, const StridedRange& indices) {
  Axis& axis = axes_[index];
  if (axis.is_channel) {
    PerChannel<int64_t> channel_indices{};
    for (int64_t c = 0; c < indices.count; ++c) channel_indices[c] = indices[c];
    return TrySelectChannels(index, channel_indices, indices.count);
  }
  if (!axis.is_padded) {
    axis.output_range = axis.output_range.Compose(indices);
    return true;
  }
  if (pass_.pad_mode != PadMode::kConstant || indices.step != 1) return false;
  // The slice bounds relative to the first unpadded pixel.
  const int64_t begin = indices.start - axis.pad_before;
  const int64_t end = begin + indices.count;
  const int64_t first = std::max<int64_t>(begin, 0);
  const int64_t last = std::min(end, axis.output_range.count);
  axis.output_range = axis.output_range.Compose({.start = first, .count = last - first});
  axis.pad_before = first - begin;
  axis.pad_after = end - last;
  return last > first;
}

// Makes `index` the channel axis, and reorders all per-channel state.
bool PassBuilder::TrySelectChannels(size_t index, const PerChannel<int64_t>& indices,
                                    int64_t count) {
  Axis& axis = axes_[index];
  if (axis.is_spatial() || axis.concat_length > 0) return false;
  if (!axis.is_channel && (pass_.row_source || std::ranges::any_of(axes_, &Axis::is_channel)))
    return false;
  const auto reorder_channels = [&](auto& values) {
    const auto previous_values = values;
    for (int64_t c = 0; c < count; ++c) values[c] = previous_values[indices[c]];
  };
  if (axis.is_channel) {
    reorder_channels(pass_.source_channels);
    reorder_channels(pass_.fill);
    for (PointwiseOp& op : pass_.ops) reorder_channels(op.operand);
  } else {
    for (int64_t c = 0; c < count; ++c) {
      pass_.source_channels[c] = axis.output_range[indices[c]] * axis.stride;
    }
  }
  axis.is_channel = true;
  axis.output_range = {.count = count};
  preserves_element_order_ = false;
  return true;
}

bool PassBuilder::TryFuseStep(const Pad& step, const Instruction& instruction) {
  if (step.axes.empty()) return true;
  const Value& fill = program_[instruction.operands[1]];
  if (!fill.is_constant || std::ranges::any_of(axes_, &Axis::is_padded)) return false;
  pass_.pad_mode = step.mode;
  pass_.fill.fill(GetElementOr(fill, 0, 0.0F));
  for (const Pad::Axis& padding : step.axes) {
    Axis& axis = axes_[padding.axis];
    if (axis.is_channel) return false;
    axis.is_padded = true;
    axis.pad_before = padding.before.min;
    axis.pad_after = padding.after.min;
  }
  return true;
}

bool PassBuilder::TryFuseStep(const Resample& step, const Instruction& /*instruction*/) {
  if (step.axes.empty()) return true;
  if (has_narrowing_convert_) return false;
  if (std::ranges::any_of(axes_, &Axis::is_spatial)) return false;
  // The weights sum to one, so affine operations commute with resampling.
  if (step.filter != Filter::kNearest && !std::ranges::all_of(pass_.ops, IsAffine)) return false;
  // Outside this range of cubic_a, the fixed-point sums could overflow.
  if (step.filter == Filter::kCubic && (step.cubic_a < -1 || step.cubic_a > 0)) return false;
  for (const ResampledAxis& resampled_axis : step.axes) {
    Axis& axis = axes_[resampled_axis.axis];
    const bool is_reversed =
        step.filter == Filter::kBins && resampled_axis.box_end < resampled_axis.box_start;
    if (axis.is_channel || is_reversed) return false;
    // The current range becomes the source, so that taps are clamped at the edge of a crop.
    pass_.source_offset += axis.output_range.start * axis.stride;
    axis.stride *= axis.output_range.step;
    axis.source_length = axis.output_range.count;
    axis.resampled_axis = &resampled_axis;
    axis.output_range = {.count = GetRepresentativeSize(resampled_axis.size)};
    if (step.coordinate_transform == CoordinateTransform::kBox && resampled_axis.size.is_static() &&
        !TryPadOutsideBox(step, axis))
      return false;
  }
  for (size_t i = 0; i < axes_.size(); ++i) axes_[i].resample_index = i;
  pass_.resample = &step;
  pass_.resamples_bytes = pass_.target_type == DType::kUint8;
  return true;
}

// Represents the out-of-bounds part of a box as constant padding.
bool PassBuilder::TryPadOutsideBox(const Resample& step, Axis& axis) {
  const AxisSampler sampler(step, *axis.resampled_axis, axis.source_length);
  int64_t begin = 0;
  int64_t end = axis.output_range.count;
  while (begin < end && sampler.IsOutside(begin)) ++begin;
  while (begin < end && sampler.IsOutside(end - 1)) --end;
  if (begin == end || axis.resampled_axis->box_end < axis.resampled_axis->box_start) return false;
  if (end - begin == axis.output_range.count) return true;
  axis.is_padded = true;
  axis.pad_before = begin;
  axis.pad_after = axis.output_range.count - end;
  axis.output_range = {.start = begin, .count = end - begin};
  const bool is_uint8 = pass_.target_type == DType::kUint8;
  pass_.fill.fill(static_cast<float>(is_uint8 ? CastValue<uint8_t>(step.outside_value + 0.5)
                                              : step.outside_value));
  return true;
}

bool PassBuilder::TryFuseStep(const Convert& step, const Instruction& /*instruction*/) {
  if (step.to == pass_.target_type) return true;
  if (has_narrowing_convert_) return false;
  has_narrowing_convert_ = step.to != DType::kFloat32;
  pass_.target_type = step.to;
  return step.to == DType::kFloat32 || step.to == DType::kFloat16 || step.to == DType::kUint8;
}

bool PassBuilder::TryFuseStep(const Permute& step, const Instruction& /*instruction*/) {
  const AxisVector<Axis> previous_axes = axes_;
  for (size_t i = 0; i < previous_axes.size(); ++i) axes_[i] = previous_axes[step.order[i]];
  return true;
}

bool PassBuilder::TryFuseStep(const Reshape& step, const Instruction& /*instruction*/) {
  if (has_merged_axes_ || TryMatchUnitAxes(program_[current_value_id_].desc.dims, step.dims))
    return true;
  // Dense memory can be read or written with any shape.
  if (preserves_element_order_ && program_[source_id_].strides == nullptr) {
    ResetAxes(step.dims, nullptr);
  } else {
    has_merged_axes_ = true;
  }
  return true;
}

// Fuses a Reshape that only inserts and removes axes of length 1. For any other Reshape, returns
// false and leaves the builder unmodified.
bool PassBuilder::TryMatchUnitAxes(const Dims& input_dims, const Dims& output_dims) {
  AxisVector<Axis> matched_axes;
  int64_t offset = 0;
  for (size_t i = 0, j = 0; i < input_dims.size() || j < output_dims.size();) {
    if (i < input_dims.size() && j < output_dims.size() &&
        input_dims[i].IsAlwaysEqual(output_dims[j])) {
      matched_axes.push_back(axes_[i++]);
      ++j;
    } else if (i < input_dims.size() && input_dims[i].Is(1) && !axes_[i].is_spatial() &&
               !axes_[i].is_channel && !axes_[i].has_source_role()) {
      offset += axes_[i].output_range.start * axes_[i].stride;
      ++i;
    } else if (j < output_dims.size() && output_dims[j].Is(1)) {
      matched_axes.push_back({});
      ++j;
    } else {
      return false;
    }
  }
  axes_ = matched_axes;
  pass_.source_offset += offset;
  return true;
}

bool PassBuilder::TryFuseStep(const Gather& step, const Instruction& instruction) {
  const Value& index_operand = program_[instruction.operands[1]];
  if (!index_operand.is_constant || index_operand.desc.rank() != 1) return false;
  const int64_t count = index_operand.desc.dims[0].max;
  const Dim& length = program_[current_value_id_].desc.dims[step.axis];
  if (count == 0 || count > kMaxChannels) return false;
  PerChannel<int64_t> indices{};
  for (int64_t c = 0; length.is_static() && c < count; ++c) {
    const auto index = GetElementOr<int64_t>(index_operand, c, 0);
    if (index < -length.min || index >= length.min) return false;
    indices[c] = ResolveGatherIndex(index, length.min);
  }
  return TrySelectChannels(step.axis, indices, count);
}

bool PassBuilder::TryFuseStep(const ConvertColor& step, const Instruction& /*instruction*/) {
  const PerChannel<int64_t> indices = {step.GetSourceChannel(0), step.GetSourceChannel(1),
                                       step.GetSourceChannel(2), step.GetSourceChannel(3)};
  return step.IsChannelShuffle() &&
         TrySelectChannels(GetImageAxes(step.layout, axes_.size()).channel, indices,
                           step.channels_out());
}

bool PassBuilder::TryFuseStep(const CompositeAlpha& step, const Instruction& /*instruction*/) {
  // Compositing is the first stage, so only crops and permutations may precede it.
  if (pass_.alpha || pass_.resample != nullptr || has_narrowing_convert_ ||
      std::ranges::any_of(axes_, &Axis::is_padded) ||
      !TrySelectChannels(axes_.size() - 1, {0, 1, 2, 3}, 4))
    return false;
  pass_.alpha = {.source_channels = pass_.source_channels, .background = step.background};
  pass_.source_channels = {0, 1, 2};
  axes_.back().output_range.count = 3;
  return true;
}

// Supports only broadcasting one channel to at most kMaxChannels.
bool PassBuilder::TryFuseStep(const Broadcast& /*step*/, const Instruction& instruction) {
  const Dims& input_dims = program_[current_value_id_].desc.dims;
  const Dims& output_dims = program_[instruction.result].desc.dims;
  for (size_t i = 0; i < input_dims.size() && input_dims.size() == output_dims.size(); ++i) {
    if (input_dims[i].IsAlwaysEqual(output_dims[i])) continue;
    if (!input_dims[i].Is(1) || !output_dims[i].is_static() || output_dims[i].max > kMaxChannels ||
        output_dims[i].Is(0) || !TrySelectChannels(i, {}, output_dims[i].max))
      return false;
  }
  return input_dims.size() == output_dims.size();
}

bool PassBuilder::TryFuseStep(const Elementwise& step, const Instruction& instruction) {
  if (pass_.target_type != DType::kFloat32 || IsComparison(step.op)) return false;
  PointwiseOp op{.op = step.op, .is_reversed = instruction.operands.front() != current_value_id_};
  if (!IsUnary(step.op)) {
    const Value& operand = program_[instruction.operands[op.is_reversed ? 0 : 1]];
    const Dims& dims = operand.desc.dims;
    const int64_t count = CountElements(dims).max;
    if (!operand.is_constant || count == 0 || count > kMaxChannels) return false;
    const Dims& image_dims = program_[current_value_id_].desc.dims;
    if (dims.size() > image_dims.size()) return false;
    if (count != 1) {
      const auto* operand_axis = std::ranges::find(dims, count, &Dim::max);
      if (has_merged_axes_ || operand_axis == dims.end()) return false;
      const size_t index = image_dims.size() - (dims.end() - operand_axis);
      const auto indices =
          image_dims[index].Is(1) ? PerChannel<int64_t>{} : PerChannel<int64_t>{0, 1, 2, 3};
      if (!TrySelectChannels(index, indices, count)) return false;
    }
    for (int c = 0; c < kMaxChannels; ++c) {
      op.operand[c] = GetElementOr(operand, c < count ? c : 0, 1.0F);
      if (std::isnan(op.operand[c])) return false;
    }
  }
  for (int c = 0; c < kMaxChannels; ++c) {
    float& fill = pass_.fill[c];
    fill = op.is_reversed ? Apply(op.op, op.operand[c], fill) : Apply(op.op, fill, op.operand[c]);
  }
  pass_.ops.push_back(op);
  return true;
}

// x is the innermost axis of the target, apart from interleaved channels.
std::optional<PassBuilder::Roles> PassBuilder::AssignRoles() const {
  constexpr int64_t kMaxLength = int64_t{1} << 20;  // Tables need tens of bytes per index.
  Roles roles;
  AxisVector<size_t> unassigned_axes;  // The innermost axis is last.
  for (size_t i = 0; i < axes_.size(); ++i) {
    const Axis& axis = axes_[i];
    if (axis.length() == 0 || std::max(axis.length(), axis.source_length) > kMaxLength) return {};
    if (axis.is_channel) roles.channel = i;
    if (!axis.is_channel && (axis.length() > 1 || axis.is_spatial() || axis.has_source_role()))
      unassigned_axes.push_back(i);
  }
  const auto can_be_channel_axis = [&](size_t i) {
    return !roles.channel && !pass_.row_source && !axes_[i].is_spatial() &&
           axes_[i].length() <= kMaxChannels;
  };
  const auto assign_innermost_axis = [&](std::optional<size_t>& role) {
    role = unassigned_axes.back();
    unassigned_axes.pop_back();
  };
  if (unassigned_axes.size() > 1 && can_be_channel_axis(unassigned_axes.back()))
    assign_innermost_axis(roles.channel);
  if (!unassigned_axes.empty()) assign_innermost_axis(roles.x);
  for (const size_t i : unassigned_axes) {
    if (!axes_[i].is_spatial() && !axes_[i].has_source_role()) continue;
    if (roles.y) return {};
    roles.y = i;
  }
  if (!roles.y && !unassigned_axes.empty()) roles.y = unassigned_axes.back();
  for (const size_t i : unassigned_axes) {
    if (i != roles.y && can_be_channel_axis(i)) roles.channel = i;
  }
  // Other Concat operands must not be interleaved with this one's pixels.
  for (size_t i = roles.x.value_or(0); i < axes_.size(); ++i) {
    if (axes_[i].concat_length > 0) return {};
  }
  // A RowSource's height and width must be the two axes that the pipeline iterates over.
  if (pass_.row_source && !(roles.x && roles.y && axes_[*roles.x].has_source_role() &&
                            axes_[*roles.y].has_source_role()))
    return {};
  return roles;
}

// Reading a source in memory by columns would also be correct, but many times slower.
bool PassBuilder::IsTransposed(const Roles& roles) const {
  if (!roles.x || !roles.y) return false;
  const Axis& x = axes_[*roles.x];
  const Axis& y = axes_[*roles.y];
  if (pass_.row_source) return x.source_role == SourceRole::kHeight;
  return std::abs(x.stride) > std::abs(y.stride) && y.stride != 0 && y.source_length > kMaxChannels;
}

bool PassBuilder::Interpolates() const {
  return pass_.resample != nullptr && pass_.resample->filter != Filter::kNearest;
}

// Whether the source's rows are the columns of the Resample's operand. The horizontal and vertical
// stages round differently, so exchanging their roles can change the result.
bool PassBuilder::InterpolatesInOtherOrder(const Roles& roles) const {
  if (!Interpolates() || !roles.x || !roles.y) return false;
  const Axis& x = axes_[*roles.x];
  const Axis& y = axes_[*roles.y];
  const bool transposes_result =
      x.resample_index < y.resample_index &&
      (pass_.row_source || y.resampled_axis != nullptr || y.source_length > kMaxChannels);
  return IsTransposed(roles) != transposes_result;
}

bool PassBuilder::NeedsOrientationPass() const {
  if (!pass_.row_source || !Interpolates()) return false;
  const FusedPass pass = Build();
  return (pass.MirrorsVerticalFilter() ||
          InterpolatesInOtherOrder(AssignRoles().value_or(Roles()))) &&
         !HasOrientationIndependentResize(pass);
}

FusedPass PassBuilder::Build() const {
  const Roles roles = AssignRoles().value_or(Roles());
  FusedPass pass = pass_;
  pass.is_transposed = IsTransposed(roles);
  int64_t target_stride = 1;
  for (size_t i = axes_.size(); i-- > 0;
       target_stride *= std::max(axes_[i].length(), axes_[i].concat_length)) {
    const Axis& axis = axes_[i];
    pass.target_offset += axis.concat_offset * target_stride;
    if (i == roles.x || i == roles.y) {
      (i == roles.x ? pass.x : pass.y) = {.source_stride = axis.stride,
                                          .source_length = axis.source_length,
                                          .resampled_axis = axis.resampled_axis,
                                          .output_range = axis.output_range,
                                          .pad_before = axis.pad_before,
                                          .pad_after = axis.pad_after,
                                          .target_stride = target_stride};
    } else if (i == roles.channel) {
      pass.channels = static_cast<int>(axis.output_range.count);
      pass.target_channel_stride = target_stride;
      pass.has_channels_last = roles.x && axis.source_index > axes_[*roles.x].source_index;
      for (int c = 0; c < pass.channels && !axis.is_channel; ++c) {
        pass.source_channels[c] = axis.output_range[c] * axis.stride;
      }
    } else {
      pass.source_offset += axis.output_range.start * axis.stride;
      pass.batch.push_back({.count = axis.output_range.count,
                            .source_stride = axis.output_range.step * axis.stride,
                            .target_stride = target_stride});
    }
  }
  // Memory can be read in either order. The first stage then gathers the rows of the upright image.
  if (!pass.row_source && InterpolatesInOtherOrder(roles) && !HasOrientationIndependentResize(pass))
    pass.is_transposed = !pass.is_transposed;
  return pass;
}

}  // namespace dvpp::fused
