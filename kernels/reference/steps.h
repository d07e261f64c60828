#pragma once

// Declares one EvaluateStep overload per Step. There is no generic overload, so a new Step does not
// compile until it is implemented here. Steps on images use OpenCV's primitives.

#include <span>

#include "kernels/base/limits.h"
#include "kernels/base/tensor.h"
#include "kernels/ir/step.h"

namespace dvpp::reference {

// The arguments of RunStep. The result is not empty.
struct StepArguments {
  std::span<const TensorView> operands;
  const TensorView& result;
  std::byte* scratch = nullptr;
  Limits limits;
};

void EvaluateStep(const Slice& step, const StepArguments& args);
void EvaluateStep(const Pad& step, const StepArguments& args);
void EvaluateStep(const Permute& step, const StepArguments& args);
void EvaluateStep(const Reshape& step, const StepArguments& args);
void EvaluateStep(const Broadcast& step, const StepArguments& args);
void EvaluateStep(const Gather& step, const StepArguments& args);
void EvaluateStep(const Concat& step, const StepArguments& args);

void EvaluateStep(const Convert& step, const StepArguments& args);
void EvaluateStep(const Elementwise& step, const StepArguments& args);
void EvaluateStep(const Reduce& step, const StepArguments& args);
void EvaluateStep(const SaturatingArithmetic& step, const StepArguments& args);
void EvaluateStep(const Sort& step, const StepArguments& args);
void EvaluateStep(const ArgReduce& step, const StepArguments& args);
void EvaluateStep(const Select& step, const StepArguments& args);
void EvaluateStep(const ChannelMatMul& step, const StepArguments& args);

void EvaluateStep(const Warp& step, const StepArguments& args);
void EvaluateStep(const Remap& step, const StepArguments& args);
void EvaluateStep(const Blur& step, const StepArguments& args);
void EvaluateStep(const Erase& step, const StepArguments& args);
void EvaluateStep(const Correlate& step, const StepArguments& args);

void EvaluateStep(const AdjustColor& step, const StepArguments& args);
void EvaluateStep(const ConvertColor& step, const StepArguments& args);
void EvaluateStep(const YuvToRgb& step, const StepArguments& args);

void EvaluateStep(const CompositeAlpha& step, const StepArguments& args);
void EvaluateStep(const Decode& step, const StepArguments& args);
void EvaluateStep(const Encode& step, const StepArguments& args);

void EvaluateStep(const Resample& step, const StepArguments& args);
int64_t GetResampleScratchSize(const Resample& step, const TensorView& input);

// A shape collapsed to [outer, length, inner], where `length` is the size of one axis.
struct AxisSplit {
  AxisSplit(const Shape& shape, size_t axis);

  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

// Copies the slices at `indices` along `axis` to the dense buffer `destination`. Indices must be in
// range.
void GatherAlongAxis(const TensorView& source_tensor, size_t axis, std::span<const int64_t> indices,
                     std::byte* destination);

}  // namespace dvpp::reference
