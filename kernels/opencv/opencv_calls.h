#pragma once

#include <span>

#include "kernels/base/tensor.h"
#include "kernels/ir/step.h"

namespace dvpp::opencv {

// Runs `step` with the OpenCV function that computes it. Returns false, with `result` unmodified,
// if there is no such function or an operand is not dense.
bool TryRunOpenCvCall(const Step& step, std::span<const TensorView> operands,
                      const TensorView& result);

}  // namespace dvpp::opencv
