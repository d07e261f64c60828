#pragma once

// Step patterns that both the op-info check and a device's call builder recognize.

#include "kernels/ir/backend.h"

namespace dvpp {

// Returns whether `axis` of a Slice reverses that whole axis of `operand`.
bool IsFlip(const Slice::Axis& axis, const TensorDesc& operand);

// Returns whether `instruction` moves the channels of an NHWC image to the front.
bool IsChannelsFirstPermute(const Instruction& instruction);

// Counts the leading instructions of `chain` that convert uint8 to float32 from 0 to 1: a Convert,
// an optional transpose to channels-first, and a division by 255. Returns 0 if they do not match.
size_t MatchUnitScaling(const Program& program, Chain chain);

// Returns whether `instruction` adds, subtracts, multiplies or divides by a constant with one
// value, or one for each channel of its image in `layout`.
bool IsPerChannelArithmetic(const Program& program, const Instruction& instruction, Layout layout);

}  // namespace dvpp
