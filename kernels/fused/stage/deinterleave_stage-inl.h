// Converts interleaved rows to planar ones.

#include <cstring>

#include "kernels/fused/simd/pixel_io-inl.h"
#include "kernels/fused/stage/stages.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

template <typename T, int kPixelStride>
class DeinterleaveStage final : public RowStage {
 public:
  DeinterleaveStage(const RowFormat& input, const RowFormat& output)
      : RowStage("deinterleave"),
        input_format_(input),
        output_format_(output),
        extent_(input.extent()) {}

  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* /*scratch*/) const noexcept override {
    constexpr int64_t kPixelCount = kVectorBytes / sizeof(T);
    constexpr int64_t kElementCount = kPixelCount * kPixelStride;
    const T* src = input.At<T>(rows.begin);
    const T* prefetch_row = input.At<T>(rows.begin + 2);
    // The output has one plane per element of a pixel, including unread ones.
    T* dst[kPixelStride];
    for (int c = 0; c < kPixelStride; ++c)
      dst[c] = output.At<T>(rows.begin) + output_format_.channel_offsets[c];
    const int64_t extent = extent_;
    int64_t x = 0;
    for (; (x + kPixelCount) * kPixelStride <= extent; x += kPixelCount) {
      for (int64_t i = 0; i < kElementCount; i += kCacheLine / sizeof(T))
        PrefetchRow(prefetch_row + x * kPixelStride + i);
      DeinterleaveVector(src + x * kPixelStride, dst, x);
    }
    if (x == input_format_.width) return;
    const hn::ScalableTag<T> d;
    HWY_ALIGN T tail_elements[kElementCount];
    for (int64_t i = 0; i < kElementCount; i += kPixelCount) {
      const int64_t offset = std::min(x * kPixelStride + i, extent);
      hn::Store(LoadPartial(d, src + offset, extent - offset), d, tail_elements + i);
    }
    DeinterleaveVector(tail_elements, dst, x);
  }

 private:
  static HWY_INLINE void DeinterleaveVector(const T* src, T* const* dst, int64_t x) {
    const hn::ScalableTag<T> d;
    hn::Vec<decltype(d)> v[kMaxChannels];
    LoadInterleavedPixels(src, kPixelStride, v);
    for (int c = 0; c < kPixelStride; ++c) hn::Store(v[c], d, dst[c] + x);
  }

  RowFormat input_format_;
  RowFormat output_format_;
  int64_t extent_;
};

inline StagePtr CreateDeinterleaveStage(const RowFormat& input, const RowFormat& output) {
  return DispatchCount(input.pixel_stride, [&](auto count) -> StagePtr {
    constexpr int kPixelStride = std::max(count(), 2);  // The input is interleaved.

    if (input.dtype == DType::kUint8)
      return std::make_unique<DeinterleaveStage<uint8_t, kPixelStride>>(input, output);
    return std::make_unique<DeinterleaveStage<float, kPixelStride>>(input, output);
  });
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
