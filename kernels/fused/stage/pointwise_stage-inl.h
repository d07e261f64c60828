// Applies pointwise operations that cannot be folded into an Epilogue.

#include <vector>

#include "kernels/fused/simd/vector-inl.h"
#include "kernels/fused/stage/stages.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

// Applies each operation separately, so it rounds as in the graph.
class PointwiseStage final : public RowStage {
 public:
  PointwiseStage(const RowFormat& format, std::span<const PointwiseOp> ops)
      : RowStage("pointwise"), format_(format), ops_(ops.begin(), ops.end()) {}

  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* /*scratch*/) const noexcept override {
    const int64_t width = format_.width;
    for (int c = 0; c < format_.channels; ++c) {
      const float* src = input.At<float>(rows.begin) + format_.channel_offsets[c];
      float* dst = output.At<float>(rows.begin) + format_.channel_offsets[c];
      for (const PointwiseOp& op : ops_) {
        DispatchArithmetic(op.op, [&](auto op_constant) HWY_ATTR {
          ApplyToRow<op_constant()>(src, dst, width, op.operand[c], op.is_reversed);
        });
        src = dst;
      }
    }
  }

 private:
  // Parameters are passed by value: a vector store may alias anything, which would force captured
  // variables to be reloaded.
  template <Arithmetic kOp>
  static void ApplyToRow(const float* src, float* dst, int64_t width, float scalar,
                         bool is_reversed) {
    const Floats operand = hn::Set(df, scalar);
#pragma GCC unroll 4
    for (int64_t x = 0; x < width; x += kLanes)
      hn::Store(ApplyToVector<kOp>(hn::Load(df, src + x), operand, is_reversed), df, dst + x);
  }

  // `operand` is never NaN, and kOp is never a comparison.
  template <Arithmetic kOp>
  static HWY_INLINE Floats ApplyToVector(Floats value, Floats operand, bool is_reversed) {
    switch (kOp) {
      case Arithmetic::kAdd: return value + operand;
      case Arithmetic::kSub: return is_reversed ? operand - value : value - operand;
      case Arithmetic::kMul: return value * operand;
      case Arithmetic::kDiv: return is_reversed ? operand / value : value / operand;
      case Arithmetic::kMin: return hn::IfThenElse(operand < value, operand, value);
      case Arithmetic::kMax: return hn::IfThenElse(operand > value, operand, value);
      case Arithmetic::kNeg: return hn::Neg(value);
      case Arithmetic::kFloor: return hn::Floor(value);
      case Arithmetic::kCeil: return hn::Ceil(value);
      case Arithmetic::kSqrt: return hn::Sqrt(value);
      default: return hn::Round(value);
    }
  }

  RowFormat format_;
  std::vector<PointwiseOp> ops_;
};

inline StagePtr CreatePointwiseStage(const RowFormat& format, std::span<const PointwiseOp> ops) {
  return std::make_unique<PointwiseStage>(format, ops);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
