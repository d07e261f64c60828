// Changes the channel order and the layout, but not the pixel order.

#include <memory>

#include "kernels/fused/simd/pixel_io-inl.h"
#include "kernels/fused/stage/stages.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

template <typename T>
class RepackStage final : public RowStage {
 public:
  RepackStage(const RowFormat& input, const RowFormat& output)
      : RowStage("repack"), input_format_(input), output_format_(output) {}

  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* /*scratch*/) const noexcept override {
    PixelRow src{.channels = input_format_.is_planar()
                                 ? input_format_.channels
                                 : static_cast<int>(input_format_.pixel_stride),
                 .is_interleaved = !input_format_.is_planar()};
    PixelRow dst{.channels = output_format_.channels,
                 .is_interleaved = !output_format_.is_planar()};
    PerChannel<int64_t> input_channels{};
    for (int c = 0; c < output_format_.channels; ++c) {
      input_channels[c] = input_format_.is_planar() ? c : input_format_.channel_offsets[c];
      src.planes[c] = reinterpret_cast<std::byte*>(
          input.At<T>(rows.begin) +
          (input_format_.is_planar() ? input_format_.channel_offsets[c] : 0));
      dst.planes[c] = reinterpret_cast<std::byte*>(output.At<T>(rows.begin) +
                                                   output_format_.channel_offsets[c]);
    }
    if (!src.is_interleaved && dst.is_interleaved) return InterleavePlanes(src, dst);
    // The input may end before the unread channels of its last pixel.
    const int64_t complete_pixel_count = input_format_.is_planar()
                                             ? input_format_.width
                                             : input_format_.extent() / input_format_.pixel_stride;
    ForEachBlock<kLaneCount<T>>(complete_pixel_count, [&](int64_t x,
                                                          auto remaining_count) DVPP_INLINE_LAMBDA {
      Vector<T> v[kMaxChannels];
      LoadPixels<T>(src, x, remaining_count, v);
      // Indexing `v` dynamically would spill the vectors to memory.
      const auto select_channel = [&](int c) DVPP_INLINE_LAMBDA {
        return input_channels[c] < 2 ? (input_channels[c] == 0 ? v[0] : v[1])
                                     : (input_channels[c] == 2 ? v[2] : v[3]);
      };
      StorePixels<T>({select_channel(0), select_channel(1), select_channel(2), select_channel(3)},
                     dst, x, remaining_count);
    });
    for (int c = 0; complete_pixel_count < output_format_.width && c < output_format_.channels; ++c)
      output.At<T>(rows.begin)[complete_pixel_count * output_format_.pixel_stride +
                               output_format_.channel_offsets[c]] =
          input.At<T>(rows.begin)[complete_pixel_count * input_format_.pixel_stride +
                                  input_format_.channel_offsets[c]];
  }

 private:
  // Planes are already in output order, so this needs no channel selection.
  void InterleavePlanes(PixelRow src, PixelRow dst) const {
    src.is_interleaved = false;
    dst.is_interleaved = true;
    ForEachBlock<kLaneCount<T>>(input_format_.width,
                                [&](int64_t x, auto remaining_count) DVPP_INLINE_LAMBDA {
                                  Vector<T> v[kMaxChannels];
                                  LoadPixels<T>(src, x, remaining_count, v);
                                  StorePixels<T>(v, dst, x, remaining_count);
                                });
  }

  RowFormat input_format_;
  RowFormat output_format_;
};

// Repacks interleaved uint8 pixels with one byte shuffle per block.
class ShuffleChannelsStage final : public RowStage {
 public:
  ShuffleChannelsStage(const RowFormat& input, const RowFormat& output)
      : RowStage("repack"),
        input_format_(input),
        output_format_(output),
        pixels_per_block_(kBlockBytes / std::max(input.pixel_stride, output.pixel_stride)) {
    for (int64_t x = 0; x < pixels_per_block_; ++x) {
      for (int c = 0; c < output.channels; ++c)
        shuffle_indices_[x * output.pixel_stride + output.channel_offsets[c]] =
            static_cast<uint8_t>(x * input.pixel_stride + input.channel_offsets[c]);
    }
  }

  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* /*scratch*/) const noexcept override {
    const hn::Full128<uint8_t> d;
    const auto shuffle_indices = hn::LoadU(d, shuffle_indices_.data());
    const int64_t in_step = pixels_per_block_ * input_format_.pixel_stride;
    const int64_t out_step = pixels_per_block_ * output_format_.pixel_stride;
    const uint8_t* src = input.At<uint8_t>(rows.begin);
    uint8_t* dst = output.At<uint8_t>(rows.begin);
    const uint8_t* const in_end = src + input_format_.extent();
    const uint8_t* const out_end = dst + output_format_.extent();
    // The next store overwrites the bytes that a block writes past its pixels.
    const int64_t complete_block_count =
        std::min((input_format_.extent() - kBlockBytes) / in_step,
                 (output_format_.extent() - kBlockBytes) / out_step);
#pragma GCC unroll 4
    for (int64_t i = 0; i < complete_block_count; ++i, src += in_step, dst += out_step)
      hn::StoreU(hn::TableLookupBytes(hn::LoadU(d, src), shuffle_indices), d, dst);
    for (int64_t i = 0; i * out_step < out_end - dst; ++i) {
      const auto bytes = LoadPartial(d, src + i * in_step, in_end - src - i * in_step);
      StorePartial(hn::TableLookupBytes(bytes, shuffle_indices), d, dst + i * out_step,
                   out_end - dst - i * out_step);
    }
  }

 private:
  RowFormat input_format_;
  RowFormat output_format_;
  int64_t pixels_per_block_;
  std::array<uint8_t, kBlockBytes> shuffle_indices_{};
};

inline StagePtr CreateRepackStage(const RowFormat& input, const RowFormat& output) {
  // Deinterleaving is cheap on Arm and with a full-vector shuffle.
  if (HWY_ARCH_X86 && kHasByteShuffle && kWindowBytes == kBlockBytes &&
      input.dtype == DType::kUint8 && input.is_interleaved() && output.is_interleaved())
    return std::make_unique<ShuffleChannelsStage>(input, output);
  if (input.dtype == DType::kUint8) return std::make_unique<RepackStage<uint8_t>>(input, output);
  return std::make_unique<RepackStage<float>>(input, output);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
