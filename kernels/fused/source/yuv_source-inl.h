// Converts NV12 and NV21 frames to RGB with OpenCV's integer arithmetic.

#include <memory>

#include "kernels/fused/simd/pixel_io-inl.h"
#include "kernels/fused/source/sources.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

class YuvSource final : public RowSource {
 public:
  explicit YuvSource(const RowSourceParams& params)
      : frames_(params.GetSourceImage()),
        weights_(params.step<YuvToRgb>().weights()),
        is_v_first_(params.step<YuvToRgb>().v_first),
        first_column_(params.first_column),
        width_(params.width) {}

  void ReadRow(const RowSourceContext& context, int64_t y, const PixelRow& dst) const override {
    const auto get_row = [&](int64_t index) {
      return reinterpret_cast<const uint8_t*>(
          frames_.GetRow(context, index, first_column_).planes[0]);
    };
    const uint8_t* luma_row = get_row(y);
    const uint8_t* chroma_row = get_row(frames_.height / 3 * 2 + y / 2);
    const int64_t prefetch_offset = 2 * frames_.row_stride;
    const PixelRow target{
        .planes = dst.planes, .channels = 3, .is_interleaved = dst.is_interleaved};
    const std::array u_weights = {0, weights_.green_u, weights_.blue_u};
    const std::array v_weights = {weights_.red_v, weights_.green_v, 0};
    Ints offsets[3];
    for (int c = 0; c < 3; ++c)
      offsets[c] = hn::Set(di, (1 << (kShift - 1)) - 128 * (u_weights[c] + v_weights[c]));
    const Ints red_v = hn::Set(di, v_weights[0]);
    const Ints green_u = hn::Set(di, u_weights[1]);
    const Ints green_v = hn::Set(di, v_weights[1]);
    const Ints blue_u = hn::Set(di, u_weights[2]);
    const Ints luma_weight = hn::Set(di, weights_.luma);
    const Bytes black_level = hn::Set(du8, static_cast<uint8_t>(weights_.black));
    const bool is_v_first = is_v_first_;
    // A 32-bit lane holds four luma samples, or their two chroma pairs.
    ForEachBlock<kVectorBytes>(width_, [&](int64_t x, auto remaining_count) DVPP_INLINE_LAMBDA {
      PrefetchRow(luma_row + x + prefetch_offset);
      PrefetchRow(chroma_row + x + prefetch_offset);
      const Ints luma = hn::BitCast(
          di, hn::SaturatedSub(LoadPartial(du8, luma_row + x, remaining_count), black_level));
      Bytes chroma_bytes = LoadPartial(du8, chroma_row + x, remaining_count);
      if (is_v_first) chroma_bytes = hn::Reverse2(du8, chroma_bytes);
      const Ints chroma = hn::BitCast(di, chroma_bytes);
      Ints rgb[3][4];
#pragma GCC unroll 2
      for (int pair = 0; pair < 4; pair += 2) {
        const Ints u = ExtractLaneBytes(chroma, pair);
        const Ints v = ExtractLaneBytes(chroma, pair + 1);
        const Ints chroma_terms[] = {offsets[0] + v * red_v, offsets[1] + u * green_u + v * green_v,
                                     offsets[2] + u * blue_u};
#pragma GCC unroll 2
        for (int k = pair; k < pair + 2; ++k) {
          const Ints luma_term = ExtractLaneBytes(luma, k) * luma_weight;
          for (int c = 0; c < 3; ++c)
            rgb[c][k] = hn::ShiftRight<kShift>(luma_term + chroma_terms[c]);
        }
      }
      StorePixels<uint8_t>({InterleaveLaneBytes(rgb[0]), InterleaveLaneBytes(rgb[1]),
                            InterleaveLaneBytes(rgb[2]), black_level},
                           target, x, remaining_count);
    });
  }

 private:
  static constexpr int kShift = YuvToRgb::Weights::kShift;

  SourceImage frames_;
  YuvToRgb::Weights weights_;
  bool is_v_first_;
  int64_t first_column_;
  int64_t width_;
};

inline RowSourcePtr CreateYuvSource(const RowSourceParams& params) {
  return std::make_unique<YuvSource>(params);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
