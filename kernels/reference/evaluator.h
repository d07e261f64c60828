#pragma once

// The reference implementation of every Step, for any rank and dtype. Constant folding uses it, and
// the opencv backend uses it for a Step that no single OpenCV function computes.

#include <span>

#include "kernels/base/limits.h"
#include "kernels/base/tensor.h"
#include "kernels/ir/step.h"

namespace dvpp::reference {

using Operands = std::span<const TensorView>;

// Returns the size in bytes of the `scratch` buffer that RunStep needs.
int64_t GetScratchSize(const Step& step, Operands operands);

// Runs `step` on the calling thread. All tensors must be dense, except the operand of a Slice.
void RunStep(const Step& step, Operands operands, const TensorView& result,
             std::byte* scratch = nullptr, const Limits& limits = {});

}  // namespace dvpp::reference
