#pragma once

#include <optional>

#include "kernels/fused/pass/fused_pass.h"
#include "kernels/ir/program.h"

namespace dvpp::fused {

// Fuses a chain into a FusedPass, one instruction at a time. It tracks each axis of the source, so
// equivalent Step sequences give the same pass.
//
// A size that is still a range is replaced by a representative value.
class PassBuilder {
 public:
  // Starts at the image operand of `first`, or with `first` as the RowSource. `first` must still be
  // passed to TryFuseInstruction.
  PassBuilder(const Program& program, const Instruction& first);
  // Starts at a value in memory.
  PassBuilder(const Program& program, ValueId source);

  // After a false result, the builder must not be used again.
  bool TryFuseInstruction(const Instruction& instruction);
  // Continues as the operand of `concat` at offset `start` along the concatenation axis.
  bool TryFuseConcat(const Instruction& concat, int64_t start);
  // Returns whether the stages can write the current value in its layout.
  bool CanBuild() const { return AssignRoles().has_value(); }
  // Returns whether the result could differ from that for an upright image, because a RowSource is
  // flipped vertically or transposed before an interpolating resize. Such a pass must not be built.
  bool NeedsOrientationPass() const;

  ValueId source() const { return source_id_; }
  FusedPass Build() const;

 private:
  // The role of an axis in a RowSource's image.
  enum class SourceRole : uint8_t { kNone, kHeight, kWidth };

  struct Axis {
    bool has_source_role() const { return source_role != SourceRole::kNone; }
    bool is_spatial() const { return resampled_axis != nullptr || is_padded; }
    int64_t length() const { return pad_before + output_range.count + pad_after; }

    int64_t stride = 0;  // The source stride in elements.
    int64_t source_length = 1;
    size_t source_index = 0;    // The index of this axis in the source.
    size_t resample_index = 0;  // The index of this axis in the Resample's operand.

    const ResampledAxis* resampled_axis = nullptr;
    StridedRange output_range;
    bool is_padded = false;
    int64_t pad_before = 0;
    int64_t pad_after = 0;
    SourceRole source_role = SourceRole::kNone;
    int64_t concat_offset = 0;
    int64_t concat_length = 0;  // The axis length of the Concat result, or 0.
    // For the channel axis, FusedPass::source_channels replaces `stride` and `output_range.start`.
    bool is_channel = false;
  };

  // Each member is an index into axes_.
  struct Roles {
    std::optional<size_t> channel;
    std::optional<size_t> y;
    std::optional<size_t> x;
  };

  bool TryFuseStep(const Slice& step, const Instruction& instruction);
  bool TryFuseStep(const Pad& step, const Instruction& instruction);
  bool TryFuseStep(const Resample& step, const Instruction& instruction);
  bool TryFuseStep(const Convert& step, const Instruction& instruction);
  bool TryFuseStep(const Permute& step, const Instruction& instruction);
  bool TryFuseStep(const Reshape& step, const Instruction& instruction);
  bool TryFuseStep(const Gather& step, const Instruction& instruction);
  bool TryFuseStep(const ConvertColor& step, const Instruction& instruction);
  bool TryFuseStep(const CompositeAlpha& step, const Instruction& instruction);
  bool TryFuseStep(const Broadcast& step, const Instruction& instruction);
  bool TryFuseStep(const Elementwise& step, const Instruction& instruction);
  static bool TryFuseStep(const auto& /*step*/, const Instruction& /*instruction*/) {
    return false;
  }

  void ResetAxes(const Dims& dims, const Strides* strides);
  void ResetAxes(const RowSourceDesc& row_source);
  bool IsTransposed(const Roles& roles) const;
  bool InterpolatesInOtherOrder(const Roles& roles) const;
  bool Interpolates() const;
  bool TrySliceAxis(size_t index, const StridedRange& indices);
  bool TryPadOutsideBox(const Resample& step, Axis& axis);
  bool TrySelectChannels(size_t index, const PerChannel<int64_t>& indices, int64_t count);
  bool TryMatchUnitAxes(const Dims& input_dims, const Dims& output_dims);
  std::optional<Roles> AssignRoles() const;

  const Program& program_;
  ValueId source_id_;
  ValueId current_value_id_;  // The result of the last fused instruction.
  AxisVector<Axis> axes_;
  FusedPass pass_;
  // Whether only Reshape, Convert and Elementwise steps have been fused.
  bool preserves_element_order_ = true;
  bool has_concat_ = false;
  bool has_merged_axes_ = false;        // If true, only scalar operations can be fused.
  bool has_narrowing_convert_ = false;  // float32 has been converted to the target type.
};

}  // namespace dvpp::fused
