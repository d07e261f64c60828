#include "kernels/ir/image_steps.h"

#include <algorithm>
#include <cmath>

namespace dvpp {

int64_t GetPadSourceIndex(PadMode mode, int64_t position, int64_t length) {
  if (mode == PadMode::kEdge || length == 1) return std::clamp<int64_t>(position, 0, length - 1);
  const int64_t edge_repeat_count = mode == PadMode::kSymmetric ? 1 : 0;
  const int64_t period = mode == PadMode::kWrap ? length : 2 * (length - 1 + edge_repeat_count);
  const int64_t phase = (position % period + period) % period;
  return phase < length ? phase : period - edge_repeat_count - phase;
}

YuvToRgb::Weights YuvToRgb::weights() const {
  // OpenCV's coefficients, which are rounded to three decimals.
  if (!bt709 && !full_range) return {16, 1220542, 1673527, -409993, -852492, 2116026};
  const double red_weight = bt709 ? 0.2126 : kGrayWeights[0];
  const double blue_weight = bt709 ? 0.0722 : kGrayWeights[2];
  const double chroma_gain = 2 * (full_range ? 1 : 255.0 / 224);
  const auto to_fixed_point = [](double weight) {
    return static_cast<int32_t>(std::lround(std::ldexp(weight, Weights::kShift)));
  };
  return {.black = full_range ? 0 : 16,
          .luma = to_fixed_point(full_range ? 1 : 255.0 / 219),
          .red_v = to_fixed_point(chroma_gain * (1 - red_weight)),
          .green_u = to_fixed_point(chroma_gain * (1 - blue_weight) * blue_weight /
                                    (red_weight + blue_weight - 1)),
          .green_v = to_fixed_point(chroma_gain * (1 - red_weight) * red_weight /
                                    (red_weight + blue_weight - 1)),
          .blue_u = to_fixed_point(chroma_gain * (1 - blue_weight))};
}

std::optional<Matrix3> InvertAffine(const Matrix3& matrix) {
  const auto [a, b, x, c, d, y, unused_u, unused_v, unused_w] = matrix;
  const double inverse_determinant = 1 / (a * d - b * c);
  if (!std::isfinite(inverse_determinant)) return std::nullopt;
  return Matrix3{d * inverse_determinant,
                 -b * inverse_determinant,
                 (b * y - d * x) * inverse_determinant,
                 -c * inverse_determinant,
                 a * inverse_determinant,
                 (c * x - a * y) * inverse_determinant,
                 0,
                 0,
                 1};
}

}  // namespace dvpp
