#pragma once

#include <span>

#include "kernels/fused/pass/fused_pass.h"

namespace dvpp::fused {

// The operations that a stage applies to its sums while they are in registers.
struct Epilogue {
  bool IsUniform(int channels) const;

  bool rounds_sums = false;  // Whether sums are rounded half up, before scale and bias.
  // Whether rounded sums are clamped to [0, 255]. Only negative weights can exceed that range.
  bool clamps_result = false;
  PerChannel<float> scale{1, 1, 1, 1};
  PerChannel<float> bias{-0.0F, -0.0F, -0.0F, -0.0F};  // Adding -0 preserves the sign of a zero.
};

// Returns whether `op` is value * a + b, with finite a and b.
bool IsAffine(const PointwiseOp& op);

// Folds the leading affine ops of `pass` into `epilogue`, and returns the remaining ops.
std::span<const PointwiseOp> FoldAffineOps(const FusedPass& pass, Epilogue& epilogue);

}  // namespace dvpp::fused
