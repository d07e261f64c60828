// Converts float rows to the type and layout of the target.

#include <memory>

#include "kernels/fused/simd/pixel_io-inl.h"
#include "kernels/fused/stage/stages.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

// Loads floats and converts them to one vector of T, as CastValue does.
HWY_INLINE Floats LoadConvertedVector(hn::ScalableTag<float> /*d*/, const float* src) {
  return hn::Load(df, src);
}

// Returns the bit patterns of float16 values.
HWY_INLINE auto LoadConvertedVector(hn::ScalableTag<uint16_t> d, const float* src) {
  const hn::Rebind<hwy::float16_t, decltype(df)> float16_tag;
  const hn::Half<decltype(d)> bits_tag;
  return hn::Combine(d,
                     hn::BitCast(bits_tag, hn::DemoteTo(float16_tag, hn::Load(df, src + kLanes))),
                     hn::BitCast(bits_tag, hn::DemoteTo(float16_tag, hn::Load(df, src))));
}

HWY_INLINE Bytes LoadConvertedVector(hn::ScalableTag<uint8_t> /*d*/, const float* src) {
  const auto truncate_vector = [&](int v) HWY_ATTR {
    const Floats value = hn::Load(df, src + v * kLanes);
    const Floats max_value = hn::Set(df, 255);
    // NaN fails the comparison, and then converts to zero or to the lowest integer.
    return hn::ConvertInRangeTo(di, hn::IfThenElse(value > max_value, max_value, value));
  };
  return PackBytes(
      {truncate_vector(0), truncate_vector(1), truncate_vector(2), truncate_vector(3)});
}

template <typename T>
class StoreStage final : public RowStage {
 public:
  StoreStage(const RowFormat& input, const RowFormat& output)
      : RowStage("store"), input_format_(input), output_format_(output) {}

  // The input is a ring buffer, so whole vectors can be loaded past its end.
  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* /*scratch*/) const noexcept override {
    const float* src = input.At<float>(rows.begin);
    T* dst = output.At<T>(rows.begin);
    if (input_format_.pixel_stride != output_format_.pixel_stride)
      return InterleavePlanes(src, dst);
    for (int run = 0; run < input_format_.run_count(); ++run)
      ConvertRun(src + input_format_.run_start(run), dst + output_format_.run_start(run));
  }

 private:
  static constexpr hn::ScalableTag<T> d{};

  void ConvertRun(const float* src, T* dst) const {
    ForEachBlock<kLaneCount<T>>(
        input_format_.run_length(), [&](int64_t x, auto remaining_count) DVPP_INLINE_LAMBDA {
          StorePartial(LoadConvertedVector(d, src + x), d, dst + x, remaining_count);
        });
  }

  void InterleavePlanes(const float* src, T* dst) const {
    const PixelRow row{.planes = {reinterpret_cast<std::byte*>(dst)},
                       .channels = output_format_.channels,
                       .is_interleaved = true};
    const PerChannel<int64_t> plane_offsets = input_format_.channel_offsets;
    ForEachBlock<kLaneCount<T>>(
        input_format_.width, [&](int64_t x, auto remaining_count) DVPP_INLINE_LAMBDA {
          const auto load_channel = [&](int c) DVPP_INLINE_LAMBDA {
            return c < 2 || c < row.channels ? LoadConvertedVector(d, src + plane_offsets[c] + x)
                                             : hn::Zero(d);
          };
          StorePixels<T>({load_channel(0), load_channel(1), load_channel(2), load_channel(3)}, row,
                         x, remaining_count);
        });
  }

  RowFormat input_format_;
  RowFormat output_format_;
};

inline StagePtr CreateStoreStage(const RowFormat& input, const RowFormat& output) {
  if (output.dtype == DType::kUint8) return std::make_unique<StoreStage<uint8_t>>(input, output);
  if (output.dtype == DType::kFloat16) return std::make_unique<StoreStage<uint16_t>>(input, output);
  return std::make_unique<StoreStage<float>>(input, output);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
