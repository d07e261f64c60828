#pragma once

#include "kernels/ir/program.h"

namespace dvpp {

// Estimates the peak bytes that a backend allocates for the filter coefficients of `instruction`.
int64_t EstimateTableSize(const Program& program, const Instruction& instruction);

// Sums EstimateTableSize over `program`. Temporary tables exist one at a time, so only the largest
// counts. Requires that no result's size overflows.
int64_t EstimateTotalTableSize(const Program& program);

}  // namespace dvpp
