// Computes filter weights a vector of outputs at a time. Every new image size needs new tables, and
// scalar code would take longer than resizing a small image.

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/fused/simd/vector-inl.h"
#include "kernels/fused/stage/filter_coefficients.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

// `distance` is signed and in input pixels.
inline Floats EvaluateFilter(const Resample& step, float filter_scale, Floats distance) {
  const Floats one = hn::Set(df, 1);
  const Floats d = hn::Abs(distance) * hn::Set(df, filter_scale);
  if (step.filter == Filter::kLinear) return hn::ZeroIfNegative(one - d);
  // The factored form is exactly zero at integer distances.
  const Floats a = hn::Set(df, static_cast<float>(step.cubic_a));
  const Floats two = one + one;
  const Floats inner_weight = (d - one) * hn::MulSub(hn::MulSub(a + two, d, one), d, one);
  const Floats distance_to_radius = hn::ZeroIfNegative(two - d);
  return hn::IfThenElse(d <= one, inner_weight,
                        a * (d - one) * distance_to_radius * distance_to_radius);
}

// `centers` holds each output's input coordinate relative to its first tap.
inline void ComputeWeightVectors(const Resample& step, const AxisSampler& sampler,
                                 const float* centers, FilterCoefficients& taps) {
  const auto filter_scale = static_cast<float>(sampler.filter_scale());
  const Floats radius = hn::Set(df, static_cast<float>(sampler.radius()));
  const Floats one = hn::Set(df, 1);
  // Sums the weights of the out-of-bounds taps starting at `distance`, which are clamped to the
  // edge.
  const auto sum_border_weights = [&](Floats distance) HWY_ATTR {
    Floats sum = hn::Zero(df);
    for (; !step.exclude_outside && !hn::AllTrue(df, distance >= radius); distance += one) {
      // The mask makes each lane independent of the iteration count, and so of the other lanes.
      sum += hn::IfThenZeroElse(distance >= radius, EvaluateFilter(step, filter_scale, distance));
    }
    return sum;
  };
  for (int64_t o = 0; o < taps.stride; o += kLanes) {
    float* weights = &taps.weights[o];
    const Floats center = hn::LoadU(df, centers + o);
    Floats distance = hn::Neg(center);
    Floats weight_sum = hn::Zero(df);
    for (int k = 0; k < taps.tap_count; ++k) {
      Floats weight = EvaluateFilter(step, filter_scale, distance);
      distance = hn::Set(df, static_cast<float>(k + 1)) - center;
      if (k == 0) weight += sum_border_weights(center + one);
      if (k == taps.tap_count - 1) weight += sum_border_weights(distance);
      hn::StoreU(weight, df, weights + k * taps.stride);
      weight_sum += weight;
    }
    const Floats inverse_weight_sum = one / weight_sum;
    for (int k = 0; k < taps.tap_count; ++k) {
      hn::StoreU(hn::LoadU(df, weights + k * taps.stride) * inverse_weight_sum, df,
                 weights + k * taps.stride);
    }
  }
}

inline FixedPointWeights QuantizeWeightVectors(const FilterCoefficients& taps,
                                               bool aligns_to_even_input) {
  Floats max_weight = hn::Zero(df);
  for (size_t i = 0; i < taps.weights.size(); i += kLanes) {
    max_weight = hn::Max(max_weight, hn::Abs(hn::LoadU(df, &taps.weights[i])));
  }
  // Use all 16 bits, unless 510 (255 with one fraction bit) times the sum of absolute weights could
  // overflow 31 bits.
  constexpr int kMaxShift = 20;
  FixedPointWeights pairs{
      .pair_count = (taps.tap_count + (aligns_to_even_input ? 2 : 1)) / 2,
      .shift = std::min(std::ilogb((INT16_MAX - 1) / hn::ReduceMax(df, max_weight)), kMaxShift)};
  pairs.words.resize(pairs.pair_count * taps.stride);

  const Ints fixed_point_one = hn::Set(di, 1 << pairs.shift);
  const Floats scale = hn::ConvertTo(df, fixed_point_one);
  // The index is tap * kLanes + lane.
  std::vector<int32_t> quantized_weights(int64_t{2} * pairs.pair_count * kLanes);
  const auto get_tap_lanes = [&](int k) { return &quantized_weights[int64_t{k} * kLanes]; };
  for (int64_t o = 0; o < taps.stride; o += kLanes) {
    // Rounding the running sum, not each weight, makes the total exact. It depends on the order of
    // the taps, so it runs in the order before mirroring.
    Floats sum = hn::Zero(df);
    Ints previous_sum = hn::Zero(di);
    for (int i = 0; i < taps.tap_count; ++i) {
      const int k = taps.is_mirrored ? taps.tap_count - 1 - i : i;
      sum = hn::MulAdd(hn::LoadU(df, &taps.weights[k * taps.stride + o]), scale, sum);
      const Ints rounded_sum = i + 1 < taps.tap_count ? hn::NearestInt(sum) : fixed_point_one;
      hn::StoreU(rounded_sum - previous_sum, di, get_tap_lanes(k));
      previous_sum = rounded_sum;
    }
    const auto has_odd_start =
        hn::Ne(hn::LoadU(di, &taps.first_input[o]) & hn::Set(di, aligns_to_even_input ? 1 : 0),
               hn::Zero(di));
    Ints previous_weights = hn::Zero(di);
    for (int pair = 0; pair < pairs.pair_count; ++pair) {
      const Ints a = hn::LoadU(di, get_tap_lanes(2 * pair));
      const Ints b = hn::LoadU(di, get_tap_lanes(2 * pair + 1));
      const Ints low_half =
          hn::IfThenElse(has_odd_start, previous_weights, a) & hn::Set(di, 0xFFFF);
      const Ints high_half = hn::ShiftLeft<16>(hn::IfThenElse(has_odd_start, a, b));
      hn::StoreU(low_half | high_half, di, &pairs.words[pair * taps.stride + o]);
      previous_weights = b;
    }
  }
  return pairs;
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
