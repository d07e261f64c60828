#pragma once

// Selects the acldvpp calls that implement Steps.

#include <array>
#include <optional>
#include <vector>

#include "kernels/ascend/call.h"

namespace dvpp::ascend {

// Returns the calls that compute the same function as `chain`, or throws UnsupportedCallError with
// the difference from the closest call. Where sizes are still ranges, the result is for a
// representative input and cannot be run.
std::vector<Call> BuildCalls(const Program& program, Chain chain);

class CallBuilder {
 public:
  explicit CallBuilder(const Program& program) : program_(program) {}

  std::vector<Call> Build(Chain chain) &&;

 private:
  using Floats = std::vector<float>;
  using Ints = std::vector<int64_t>;

  // Computes y = x * scale + bias for each channel.
  struct AffineMap {
    std::array<double, 3> scale{1, 1, 1};
    std::array<double, 3> bias{};
  };

  void BeginNode(Layout layout);
  void AddInstruction(const Instruction& instruction);

  // These are defined in geometry_calls.cc.
  void AddStep(const Slice& step);
  void AddStep(const Pad& step);
  void AddStep(const Resample& step);
  void AddStep(const Warp& step);
  void AddStep(const Blur& step);
  void AddStep(const Permute& step);
  void AddStep(const Reshape& step);
  void AddBoxCrop(const Resample& step);
  // These are defined in value_calls.cc.
  void AddStep(const Convert& step);
  void AddStep(const Elementwise& step);
  void AddStep(const AdjustColor& step);
  void AddStep(const ConvertColor& step);
  void AddStep(const Broadcast& step);
  void AddStep(const Erase& step);
  void AddStep(const Decode& step);
  void AddStep(const Encode& step);
  void AddUnitScaling(Chain pattern);
  void EmitColorAdjustment(const AdjustColor& step);
  void FlushAffineMap();

  static void AddStep(const auto& /*step*/) { ThrowUnsupported("acldvpp has no equivalent call"); }

  template <typename... Args>
  [[noreturn]] static void ThrowUnsupported(fmt::format_string<Args...> format, Args&&... args) {
    throw UnsupportedCallError(StrFormat(format, std::forward<Args>(args)...));
  }

  // Appends a call from the current image to `output`, which becomes the current image.
  template <typename Op, typename... Args>
  void EmitCall(const ImageDesc& output, Op acl::Api::* op, const Args&... args) {
    calls_.push_back(
        {.input = image_,
         .output = output,
         .enqueue = [=](RunContext& run, const aclTensor* input_tensor, aclTensor* output_tensor) {
           EnqueueOp(run, run.api().*op, input_tensor, output_tensor, args...);
         }});
    image_ = output;
  }

  // These functions set the value range fields of the last call.
  void RecordFillValue(double value) {
    if (value < 0 || value > 1) calls_.back().output_range = ValueRange::kUnbounded;
  }
  void MarkColorCall() {
    calls_.back().requires_unit_range = calls_.back().input.dtype == DType::kFloat32;
  }

  const Value& operand(size_t index) const { return program_[instruction_->operands[index]]; }
  const TensorDesc& result_desc() const { return program_[instruction_->result].desc; }
  ImageAxes image_axes() const { return GetImageAxes(image_.layout, operand(0).desc.rank()); }
  // Returns the descriptor of the instruction's result in the current image's layout.
  ImageDesc DescribeResult() const;
  // Throws if `axis` is neither the height nor the width.
  bool IsHeightAxis(size_t axis) const;

  const Program& program_;
  const Instruction* instruction_ = nullptr;
  ImageDesc image_;
  std::vector<Call> calls_;
  std::optional<AffineMap> pending_affine_map_;
};

}  // namespace dvpp::ascend
