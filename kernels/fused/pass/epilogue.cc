#include "kernels/fused/pass/epilogue.h"

#include <algorithm>
#include <cmath>

namespace dvpp::fused {

bool Epilogue::IsUniform(int channels) const {
  return std::count(scale.begin(), scale.begin() + channels, scale[0]) == channels &&
         std::count(bias.begin(), bias.begin() + channels, bias[0]) == channels;
}

bool IsAffine(const PointwiseOp& op) {
  const auto check_all_operands = [&](auto predicate) {
    return std::ranges::all_of(op.operand, predicate);
  };
  switch (op.op) {
    case Arithmetic::kAdd:
    case Arithmetic::kSub:
    case Arithmetic::kMul:
    case Arithmetic::kNeg:
      return check_all_operands([](float value) { return std::isfinite(value); });
    case Arithmetic::kDiv:
      return !op.is_reversed &&
             check_all_operands([](float value) { return std::isnormal(value); });
    default: return false;
  }
}

std::span<const PointwiseOp> FoldAffineOps(const FusedPass& pass, Epilogue& epilogue) {
  // Folding changes the last bit, which truncation would amplify to an error of 1.
  // For example, 41 * (1 / 41) is slightly below 1.
  const auto rounding_op = std::ranges::find_if(pass.ops, [](const PointwiseOp& op) {
    return op.op == Arithmetic::kFloor || op.op == Arithmetic::kCeil || op.op == Arithmetic::kRound;
  });
  if (rounding_op != pass.ops.end() ? rounding_op->op != Arithmetic::kRound
                                    : pass.target_type == DType::kUint8)
    return pass.ops;
  const auto first_non_affine_op = std::ranges::find_if_not(pass.ops, IsAffine);
  Epilogue folded_epilogue = epilogue;
  for (int c = 0; c < pass.channels; ++c) {
    double scale = epilogue.scale[c];
    double bias = epilogue.bias[c];
    for (const PointwiseOp& op : std::span(pass.ops.begin(), first_non_affine_op)) {
      const double operand = op.operand[c];
      if (op.op == Arithmetic::kMul || op.op == Arithmetic::kDiv) {
        scale = Apply(op.op, scale, operand);
      } else if (op.op == Arithmetic::kNeg || (op.op == Arithmetic::kSub && op.is_reversed)) {
        scale = -scale;
      }
      bias = op.is_reversed ? Apply(op.op, operand, bias) : Apply(op.op, bias, operand);
      // At these magnitudes the graph's float32 operations lose precision or overflow, which may be
      // intended.
      constexpr double kMaxRatio = 0x1p16;
      const double gain = std::abs(scale);
      if (gain > kMaxRatio * kMaxRatio || gain < 1 / (kMaxRatio * kMaxRatio) ||
          std::abs(bias) > kMaxRatio * gain)
        return pass.ops;
    }
    folded_epilogue.scale[c] = static_cast<float>(scale);
    folded_epilogue.bias[c] = static_cast<float>(bias);
  }
  epilogue = folded_epilogue;
  return {first_non_affine_op, pass.ops.end()};
}

}  // namespace dvpp::fused
