// Converts a stage's sums to its output elements.
// This header is included once per SIMD target.
#if defined(DVPP_FUSED_EPILOGUE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DVPP_FUSED_EPILOGUE_INL_H
#undef DVPP_FUSED_EPILOGUE_INL_H
#else
#define DVPP_FUSED_EPILOGUE_INL_H
#endif

#include "kernels/fused/pass/epilogue.h"
#include "kernels/fused/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

// Packs with saturation. Each argument was itself packed per block, and one permute restores the
// lane order of both.
HWY_INLINE Bytes PackBytes(Shorts first, Shorts second) {
  const Bytes packed_bytes = hn::ReorderDemote2To(du8, first, second);
  if constexpr (kBlockCount == 1) return packed_bytes;
  static constexpr auto kLaneIndices = [] {
    std::array<int32_t, kLanes> order{};
    for (int i = 0; i < kLanes; ++i) order[i] = i % kBlockCount * 4 + i / kBlockCount;
    return order;
  }();
  return hn::BitCast(du8, hn::TableLookupLanes(hn::BitCast(di, packed_bytes),
                                               hn::SetTableIndices(di, kLaneIndices.data())));
}

HWY_INLINE Bytes PackBytes(const Ints (&values)[4]) {
  return PackBytes(hn::ReorderDemote2To(di16, values[0], values[1]),
                   hn::ReorderDemote2To(di16, values[2], values[3]));
}

// The maximum error that 16-bit weights cause in a sum.
inline constexpr float kMaxWeightError = 1.0F / 32;

// Rounds and clamps two vectors of sums with `shift` fraction bits between the two resize passes.
// The results have one fraction bit, and are packed to 16 bits per block. With `keeps_ties`, a sum
// within kMaxWeightError of a tie is not rounded: if it rounded differently than in Pillow, a cubic
// second pass could amplify the error to 2. All other sums are rounded half up.
HWY_INLINE Ints RoundIntermediate(Ints a, Ints b, int shift, bool keeps_ties = true) {
  constexpr int kFractionBits = 6;
  constexpr int kFixedPointHalf = 1 << (kFractionBits - 1);
  const int margin = keeps_ties ? static_cast<int>(kMaxWeightError * (1 << kFractionBits)) : 0;
  const auto unrounded_sums =
      hn::Min(hn::ReorderDemote2To(du16, hn::ShiftRightSame(a, shift - kFractionBits),
                                   hn::ShiftRightSame(b, shift - kFractionBits)),
              hn::Set(du16, 255 << kFractionBits));
  return hn::BitCast(
      di, hn::ShiftRight<kFractionBits>(
              unrounded_sums + hn::Set(du16, static_cast<uint16_t>(kFixedPointHalf - margin))) +
              hn::ShiftRight<kFractionBits>(
                  unrounded_sums + hn::Set(du16, static_cast<uint16_t>(kFixedPointHalf + margin))));
}

// The scale and bias of an Epilogue for the elements of an interleaved row, where the channel
// varies by lane.
class LaneCoefficients {
 public:
  LaneCoefficients(const Epilogue& epilogue, int channels) {
    for (size_t i = 0; i < scales_.size(); ++i) {
      scales_[i] = epilogue.scale[i % channels];
      biases_[i] = epilogue.bias[i % channels];
    }
  }

  // Both functions return the vector that starts at element `index` of the row.
  HWY_INLINE Floats LoadScales(int64_t index) const {
    return hn::LoadU(df, &scales_[index % kChannelPeriod]);
  }
  HWY_INLINE Floats LoadBiases(int64_t index) const {
    return hn::LoadU(df, &biases_[index % kChannelPeriod]);
  }

  HWY_INLINE Floats BroadcastScale(int channel) const { return hn::Set(df, scales_[channel]); }
  HWY_INLINE Floats BroadcastBias(int channel) const { return hn::Set(df, biases_[channel]); }

 private:
  static constexpr int64_t kChannelPeriod = 12;  // A multiple of every channel count.

  std::array<float, kChannelPeriod + kLanes> scales_;
  std::array<float, kChannelPeriod + kLanes> biases_;
};

// Multiplies sums by `sum_scale` and applies an Epilogue. Element is float or uint8_t, and a
// uint8_t result is only rounded.
template <typename Element>
class EpilogueFunctor {
 public:
  // The number of sum vectors per vector of Element.
  static constexpr int kSumCount = 4 / sizeof(Element);

  HWY_INLINE EpilogueFunctor() {}  // NOLINT(modernize-use-equals-default): that has no SIMD target.
  HWY_INLINE EpilogueFunctor(const Epilogue& epilogue, int channel, float sum_scale)
      : sum_scale_(hn::Set(df, sum_scale)),
        scale_(hn::Set(df, epilogue.scale[channel] * (epilogue.rounds_sums ? 1 : sum_scale))),
        bias_(hn::Set(df, epilogue.bias[channel])),
        mode_(GetMode(epilogue)) {}

  // Requires an Epilogue that rounds, or a `sum_scale` of 1.
  HWY_INLINE void LoadLaneCoefficients(const LaneCoefficients& coefficients, int64_t index) {
    scale_ = coefficients.LoadScales(index);
    bias_ = coefficients.LoadBiases(index);
  }

  HWY_INLINE auto operator()(const Floats* sums) const {
    const Floats half = hn::Set(df, 0.5F);
    if constexpr (std::is_same_v<Element, uint8_t>) {
      Ints values[4];
      for (int v = 0; v < 4; ++v)
        values[v] = hn::ConvertInRangeTo(di, hn::MulAdd(sums[v], sum_scale_, half));
      return PackBytes(values);
    } else {
      const Floats rounded_sums = hn::Floor(hn::MulAdd(*sums, sum_scale_, half));
      if (mode_ == Mode::kRound) [[likely]]
        return ApplyScaleAndBias(rounded_sums);
      if (mode_ == Mode::kExact) [[likely]]
        return ApplyScaleAndBias(*sums);
      return ApplyScaleAndBias(hn::Clamp(rounded_sums, hn::Zero(df), hn::Set(df, 255)));
    }
  }

  HWY_INLINE Floats ApplyScaleAndBias(Floats value) const {
    return hn::MulAdd(value, scale_, bias_);
  }

 private:
  // The mode is selected at run time, because a template parameter would multiply the
  // instantiations of each stage.
  enum class Mode : uint8_t { kExact, kRound, kRoundAndClamp };

  static Mode GetMode(const Epilogue& epilogue) {
    if (!epilogue.rounds_sums) return Mode::kExact;
    return epilogue.clamps_result ? Mode::kRoundAndClamp : Mode::kRound;
  }

  Floats sum_scale_;
  Floats scale_;
  Floats bias_;
  Mode mode_;
};

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
