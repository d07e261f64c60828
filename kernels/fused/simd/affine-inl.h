// Applies a per-channel scale and bias to a run of elements.
// This header is included once per SIMD target.

#include <algorithm>

#if defined(DVPP_FUSED_AFFINE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DVPP_FUSED_AFFINE_INL_H
#undef DVPP_FUSED_AFFINE_INL_H
#else
#define DVPP_FUSED_AFFINE_INL_H
#endif

#include "kernels/fused/simd/pixel_io-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

class AffineMap {
 public:
  // If `clamps_result` is set, float results are clamped to [0, 1].
  AffineMap(const Epilogue& epilogue, int channels, bool is_interleaved, bool clamps_result)
      : coefficients_(epilogue, channels),
        is_interleaved_(is_interleaved),
        clamps_result_(clamps_result) {}

  // `run` is the index of the run in its row. uint8 results are rounded half to even.
  template <typename Src, typename Dst>
  HWY_INLINE void ApplyToRun(int run, const Src* src, Dst* dst, int64_t length) const {
    constexpr int64_t kBlockLength = kLaneCount<Dst>;
    const bool clamps_result = clamps_result_;
    // Three vectors hold a whole number of pixels for every channel count.
    Floats scales[3];
    Floats biases[3];
    const auto load_coefficients = [&](int64_t element) DVPP_INLINE_LAMBDA {
      for (int v = 0; v < 3; ++v) {
        const int64_t index = element + v * kLanes;
        scales[v] =
            is_interleaved_ ? coefficients_.LoadScales(index) : coefficients_.BroadcastScale(run);
        biases[v] =
            is_interleaved_ ? coefficients_.LoadBiases(index) : coefficients_.BroadcastBias(run);
      }
    };
    const auto apply_vector = [&](int64_t i, int64_t v, auto remaining_count) DVPP_INLINE_LAMBDA {
      return hn::MulAdd(LoadFloats(src + i + v * kLanes, remaining_count - v * kLanes),
                        scales[v % 3], biases[v % 3]);
    };
    const auto apply_block = [&](int64_t i, auto remaining_count) DVPP_INLINE_LAMBDA {
      if constexpr (std::is_same_v<Dst, float>) {
        const Floats value = apply_vector(i, 0, remaining_count);
        StorePartial(clamps_result ? hn::Clamp(value, hn::Zero(df), hn::Set(df, 1)) : value, df,
                     dst + i, remaining_count);
      } else {
        const auto round_vector = [&](int64_t v) DVPP_INLINE_LAMBDA {
          const Floats value = apply_vector(i, v, remaining_count);
          // NaN fails the comparison, and then converts to zero or to the lowest integer.
          return hn::ConvertInRangeTo(
              di, hn::Round(hn::IfThenElse(value > hn::Set(df, 255), hn::Set(df, 255), value)));
        };
        StorePartial(
            PackBytes({round_vector(0), round_vector(1), round_vector(2), round_vector(3)}), du8,
            dst + i, remaining_count);
      }
    };
    // Process an unaligned head first, so that no later store crosses a cache line.
    const int64_t head_length = std::min(
        length, -(reinterpret_cast<intptr_t>(dst) / int64_t{sizeof(Dst)}) & (kBlockLength - 1));
    load_coefficients(0);
    if (head_length > 0) apply_block(0, head_length);
    load_coefficients(head_length);
    ForEachBlock<kBlockLength>(
        length - head_length, [&](int64_t i, auto remaining_count) DVPP_INLINE_LAMBDA {
          apply_block(head_length + i, remaining_count);
          // A block is 1 or 4 float vectors, so the phase advances by 1 modulo 3.
          const auto rotate_vectors = [](Floats(&vectors)[3]) DVPP_INLINE_LAMBDA {
            const Floats first_vector = vectors[0];
            vectors[0] = vectors[1];
            vectors[1] = vectors[2];
            vectors[2] = first_vector;
          };
          rotate_vectors(scales);
          rotate_vectors(biases);
        });
  }

 private:
  LaneCoefficients coefficients_;
  bool is_interleaved_;
  bool clamps_result_;
};

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
