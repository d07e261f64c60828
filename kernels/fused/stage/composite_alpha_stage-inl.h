// Composites straight-alpha RGBA over an opaque background color.

#include <array>

#include "kernels/fused/simd/pixel_io-inl.h"
#include "kernels/fused/stage/stages.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

class CompositeAlphaStage final : public RowStage {
 public:
  CompositeAlphaStage(const RowFormat& input, const RowFormat& output,
                      std::array<uint8_t, 3> background)
      : RowStage("composite_alpha"),
        input_format_(input),
        output_format_(output),
        background_(background) {}

  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* /*scratch*/) const noexcept override {
    const PixelRow src = GetPixelRow(input_format_, 4, input, rows.begin);
    const PixelRow dst = GetPixelRow(output_format_, 3, output, rows.begin);
    const Words background[] = {hn::Set(du16, background_[0]), hn::Set(du16, background_[1]),
                                hn::Set(du16, background_[2])};
    ForEachBlock<kVectorBytes>(
        input_format_.width, [&](int64_t x, auto remaining_count) DVPP_INLINE_LAMBDA {
          Bytes pixels[kMaxChannels];
          LoadPixels<uint8_t>(src, x, remaining_count, pixels);
          if (!hn::AllTrue(du8, pixels[3] == hn::Set(du8, 255))) {
#pragma GCC unroll 3
            for (int c = 0; c < 3; ++c) {
              const Words even_pixels = CompositeColor(WidenEvenBytes(pixels[c]),
                                                       WidenEvenBytes(pixels[3]), background[c]);
              const Words odd_pixels =
                  CompositeColor(WidenOddBytes(pixels[c]), WidenOddBytes(pixels[3]), background[c]);
              pixels[c] = hn::BitCast(du8, even_pixels | hn::ShiftLeft<8>(odd_pixels));
            }
          }
          StorePixels<uint8_t>(pixels, dst, x, remaining_count);
        });
  }

 private:
  using Words = hn::Vec<decltype(du16)>;

  // A constant `channels` lets the compiler remove the other layouts from the loop.
  static HWY_INLINE PixelRow GetPixelRow(const RowFormat& format, int channels, const Rows& rows,
                                         int64_t y) {
    PixelRow row{.channels = channels, .is_interleaved = !format.is_planar()};
    for (int c = 0; c < channels; ++c)
      row.planes[c] = rows.At<std::byte>(y) + format.channel_offsets[c];
    return row;
  }

  // Computes (color * alpha + background * (255 - alpha) + 127) / 255.
  static HWY_INLINE Words CompositeColor(Shorts color, Shorts alpha, Words background) {
    const Words opacity = hn::BitCast(du16, alpha);
    const Words sum = hn::BitCast(du16, color) * opacity +
                      background * (hn::Set(du16, 255) - opacity) + hn::Set(du16, 127);
    // x / 255 equals (x * 0x8081) >> 23 for every 16-bit x.
    return hn::ShiftRight<7>(hn::MulHigh(sum, hn::Set(du16, 0x8081)));
  }

  RowFormat input_format_;
  RowFormat output_format_;
  std::array<uint8_t, 3> background_;
};

inline StagePtr CreateCompositeAlphaStage(const RowFormat& input, const RowFormat& output,
                                          std::array<uint8_t, 3> background) {
  return std::make_unique<CompositeAlphaStage>(input, output, background);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
