#pragma once

// A value with several readers cannot be fused into them, so it is computed and stored in full. If
// the readers only crop it, that can cost far more than the crops. Hoisting slices the source
// instead, and repeats the casts, transposes and other per-pixel Steps on each crop.

#include "engine/lowering/lowering.h"

namespace dvpp {

// Returns whether `x`, or a value from which per-pixel Steps compute it, is marked as shared.
bool DependsOnSharedValue(const ProgramBuilder& builder, ValueId x);

// Emits `slice` of `x`. A static crop that depends on a shared value is hoisted.
ValueId EmitHoistedSlice(LoweringContext& op, const Slice& slice, ValueId x);

}  // namespace dvpp
