// Row sources for Warp and Remap. For each tile of pixels, WarpSampler computes the coordinates,
// scalar loads gather the taps, and vector code interpolates. Gather instructions are no faster
// than scalar loads on some CPUs, and much slower on others.

#include <bit>
#include <cmath>
#include <memory>

#include "kernels/fused/source/sources.h"
#include "kernels/fused/source/warp_sampler-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

// Warps pixels of up to four bytes. One load reads two adjacent taps.
template <typename T, int kChannels, int kTaps>
class NarrowPixelWarpSource final : public WarpSampler<kTaps> {
 public:
  explicit NarrowPixelWarpSource(const RowSourceParams& params)
      : WarpSampler<kTaps>(params, kLoadBytes - kTapsPerLoad * kPixelBytes) {
    fill_values_.fill(this->template GetFillValue<T>());
  }

  void ReadRow(const RowSourceContext& context, int64_t y, const PixelRow& dst) const override {
    const PixelRow origin = this->source_.GetRow(context, 0);
    const int64_t prefetch_offset = this->GetPrefetchOffset(context);
    SampleTile<kTaps> tile;
    HWY_ALIGN TapWord tap_words[kTaps * kLoadsPerRow][kTileWidth];
    for (int64_t start = 0; start < this->width_; start += kTileWidth) {
      const int64_t count = std::min(kTileWidth, this->width_ - start);
      this->LocateTaps(context, y, start, RoundUp(count, kLaneCount<T>), tile);
      for (int run = 0; run < origin.run_count(); ++run) {
        if (tile.is_outside) {
          std::fill_n(reinterpret_cast<T*>(dst.planes[run]) + start * kChannels, count * kChannels,
                      fill_values_[0]);
          continue;
        }
        GatherTaps(tile, origin.planes[run], prefetch_offset, RoundUp(count, kLaneCount<T>),
                   tap_words);
        const PixelRow target{.planes = {dst.planes[run] + start * kPixelBytes},
                              .channels = kChannels,
                              .is_interleaved = kChannels > 1};
        for (int64_t i = 0; i < count; i += kLaneCount<T>)
          InterpolatePixels(tile, tap_words, i, target, count - i);
      }
    }
  }

 private:
  static constexpr int64_t kPixelBytes = kChannels * sizeof(T);
  static constexpr int64_t kTapsPerLoad = std::min(kTaps, 2);
  static constexpr int64_t kLoadsPerRow = kTaps / kTapsPerLoad;
  static constexpr int64_t kLoadBytes = std::bit_ceil(size_t{kTapsPerLoad * kPixelBytes});
  using TapWord = std::conditional_t<(kLoadBytes > 4), uint64_t, uint32_t>;
  using TapWords = TapWord[kTaps * kLoadsPerRow][kTileWidth];

  HWY_NOINLINE void GatherTaps(const SampleTile<kTaps>& tile, const std::byte* origin,
                               int64_t prefetch_offset, int64_t count, TapWords& tap_words) const {
    const int64_t stride = this->source_.row_stride;
    const auto copy_taps = [&](int64_t i, const std::byte* first_tap,
                               int64_t row_stride) DVPP_INLINE_LAMBDA {
      for (int64_t k = 0; k < kTaps * kLoadsPerRow; ++k) {
        // Copying into part of a wider integer would create a dependency on the previous copy.
        hwy::UnsignedFromSize<kLoadBytes> word;
        std::memcpy(&word,
                    first_tap + k / kLoadsPerRow * row_stride + k % kLoadsPerRow * 2 * kPixelBytes,
                    kLoadBytes);
        tap_words[k][i] = word;
      }
    };
    if (tile.is_inside) {
      for (int64_t i = 0; i < count; i += 4) {
        __builtin_prefetch(origin + tile.offset[i] + prefetch_offset);
#pragma GCC unroll 4
        for (int64_t k = i; k < i + 4; ++k) copy_taps(k, origin + tile.offset[k], stride);
      }
      return;
    }
    for (int64_t i = 0; i < count; ++i) {
      if (tile.offset[i] == SampleTile<kTaps>::kOutside) {
        copy_taps(i, reinterpret_cast<const std::byte*>(fill_values_.data()), 0);
      } else if (tile.offset[i] != SampleTile<kTaps>::kOnEdge) {
        copy_taps(i, origin + tile.offset[i], stride);
      } else {
        for (int64_t k = 0; k < kTaps * kLoadsPerRow; ++k)
          tap_words[k][i] = LoadBorderWord(origin, tile.x[i] + k % kLoadsPerRow * 2,
                                           tile.y[i] + k / kLoadsPerRow);
      }
    }
  }

  HWY_NOINLINE TapWord LoadBorderWord(const std::byte* origin, int64_t x, int64_t y) const {
    TapWord word = 0;
    for (int64_t k = 0; k < kTapsPerLoad; ++k) {
      TapWord pixel = 0;
      std::memcpy(&pixel, this->GetPixelAddress(origin, x + k, y, fill_values_.data()),
                  kPixelBytes);
      word |= pixel << (8 * k * kPixelBytes);
    }
    return word;
  }

  // Loads the lower and upper 32 bits of a vector of words, after `shuffle_bytes` has shuffled
  // their bytes.
  template <typename ShuffleFunction>
  static HWY_INLINE void LoadTapWords(const TapWord* tap_words,
                                      const ShuffleFunction& shuffle_bytes,
                                      Ints (&word_halves)[2]) {
    const auto* words = reinterpret_cast<const int32_t*>(tap_words);
    word_halves[0] = word_halves[1] = shuffle_bytes(hn::Load(di, words));
    if constexpr (sizeof(TapWord) == 8) {
      const Ints second_words = shuffle_bytes(hn::Load(di, words + kLanes));
      word_halves[1] = hn::ConcatOdd(di, second_words, word_halves[0]);
      word_halves[0] = hn::ConcatEven(di, second_words, word_halves[0]);
    }
  }

  static HWY_INLINE Floats SumFloats(const SampleTile<kTaps>& tile, const TapWords& tap_words,
                                     int64_t i) {
    Floats sum = hn::Zero(df);
#pragma GCC unroll 4
    for (int64_t row = 0; row < kTaps; ++row) {
      Floats row_sum = hn::Zero(df);
#pragma GCC unroll 4
      for (int64_t k = 0; k < kTaps; ++k) {
        Ints word_halves[2];
        LoadTapWords(
            tap_words[row * kLoadsPerRow + k / 2] + i,
            [](Ints words) DVPP_INLINE_LAMBDA { return words; }, word_halves);
        if constexpr (kTaps == 1) return hn::BitCast(df, word_halves[0]);
        row_sum = hn::MulAdd(hn::BitCast(df, word_halves[k % 2]),
                             hn::Load(df, tile.horizontal_weights[k] + i), row_sum);
      }
      sum = hn::MulAdd(row_sum, hn::Load(df, tile.vertical_weights[row] + i), sum);
    }
    return sum;
  }

  // Computes vector `v` of each channel, starting at lane `i`. The horizontal weights have 14
  // fraction bits, so one pairwise multiply-add covers two taps.
  static HWY_INLINE void SumBytes(const SampleTile<kTaps>& tile, const TapWords& tap_words,
                                  int64_t i, int v, Ints (&rounded_values)[kChannels][4]) {
    if constexpr (kTaps == 1) {
      const Ints pixels = hn::Load(di, reinterpret_cast<const int32_t*>(tap_words[0] + i));
      for (int c = 0; c < kChannels; ++c) rounded_values[c][v] = ExtractLaneBytes(pixels, c);
    } else {
      constexpr float kFixedPointOne = 1 << 14;
      // Each half of a word gets two channels of the left tap, and then those of the right tap.
      static constexpr auto kShuffleIndices = [] {
        std::array<uint8_t, kBlockBytes> order{};
        for (size_t k = 0; k < order.size(); ++k) {
          const size_t byte_in_word = k % sizeof(TapWord);
          order[k] = static_cast<uint8_t>(k - byte_in_word + byte_in_word / 4 * 2 +
                                          byte_in_word % 2 + byte_in_word / 2 % 2 * kChannels);
        }
        return order;
      }();
      const auto shuffle_bytes = [](Ints words) DVPP_INLINE_LAMBDA {
        return hn::BitCast(
            di, ShuffleBytes(hn::BitCast(du8, words), hn::LoadDup128(du8, kShuffleIndices.data())));
      };
      const auto quantize_weight = [&](int64_t k) DVPP_INLINE_LAMBDA {
        return hn::ConvertInRangeTo(
            di, hn::Load(df, tile.horizontal_weights[k] + i) * hn::Set(df, kFixedPointOne));
      };
      Shorts weights[kLoadsPerRow];
      for (int64_t pair = 0; pair < kLoadsPerRow; ++pair)
        weights[pair] =
            hn::OddEven(hn::BitCast(di16, hn::ShiftLeft<16>(quantize_weight(2 * pair + 1))),
                        hn::BitCast(di16, quantize_weight(2 * pair)));
      Floats sums[kChannels];
      for (Floats& sum : sums) sum = hn::Set(df, 0.5F);
#pragma GCC unroll 4
      for (int64_t row = 0; row < kTaps; ++row) {
        Ints row_sum[kChannels];
#pragma GCC unroll 2
        for (int64_t pair = 0; pair < kLoadsPerRow; ++pair) {
          Ints word_halves[2];
          LoadTapWords(tap_words[row * kLoadsPerRow + pair] + i, shuffle_bytes, word_halves);
          for (int c = 0; c < kChannels; ++c) {
            const Bytes taps = hn::BitCast(du8, word_halves[c / 2]);
            const Ints sum = hn::WidenMulPairwiseAdd(
                di, c % 2 == 0 ? WidenEvenBytes(taps) : WidenOddBytes(taps), weights[pair]);
            row_sum[c] = pair == 0 ? sum : row_sum[c] + sum;
          }
        }
        const Floats weight =
            hn::Load(df, tile.vertical_weights[row] + i) * hn::Set(df, 1 / kFixedPointOne);
        for (int c = 0; c < kChannels; ++c)
          sums[c] = hn::MulAdd(hn::ConvertTo(df, row_sum[c]), weight, sums[c]);
      }
      for (int c = 0; c < kChannels; ++c) rounded_values[c][v] = hn::ConvertInRangeTo(di, sums[c]);
    }
  }

  static HWY_INLINE void InterpolatePixels(const SampleTile<kTaps>& tile, const TapWords& tap_words,
                                           int64_t i, const PixelRow& dst,
                                           int64_t remaining_count) {
    Vector<T> pixels[kMaxChannels];
    for (Vector<T>& channel : pixels) channel = hn::Zero(hn::ScalableTag<T>());
    if constexpr (kIsFloat<T>) {
      pixels[0] = SumFloats(tile, tap_words, i);
    } else {
      Ints rounded_values[kChannels][4];
      // Unrolling does not speed up a large loop body, and multiplies the compile time.
      if constexpr (kTaps == 4 || !kHasByteShuffle) {
#pragma GCC unroll 1
        for (int v = 0; v < 4; ++v) SumBytes(tile, tap_words, i + v * kLanes, v, rounded_values);
      } else {
#pragma GCC unroll 4
        for (int v = 0; v < 4; ++v) SumBytes(tile, tap_words, i + v * kLanes, v, rounded_values);
      }
      for (int c = 0; c < kChannels; ++c) pixels[c] = PackBytes(rounded_values[c]);
    }
    if (remaining_count >= kLaneCount<T>) [[likely]]
      return StorePixels<T>(pixels, dst, i, FullVector());
    // Passes a copy, so that `pixels` stays in registers on the other path.
    StorePixels<T>({pixels[0], pixels[1], pixels[2], pixels[3]}, dst, i, remaining_count);
  }

  std::array<T, 16> fill_values_;
};

// Warps three or four interleaved float channels, with one pixel per 128-bit vector.
template <int kTaps>
class WidePixelWarpSource final : public WarpSampler<kTaps> {
 public:
  explicit WidePixelWarpSource(const RowSourceParams& params)
      : WarpSampler<kTaps>(params, kBlockBytes - params.GetSourceImage().pixel_stride) {
    fill_values_.fill(this->template GetFillValue<float>());
  }

  void ReadRow(const RowSourceContext& context, int64_t y, const PixelRow& dst) const override {
    const hn::Full128<float> d;
    const std::byte* origin = this->source_.GetRow(context, 0).planes[0];
    const int64_t channels = this->source_.channels;
    const int64_t row_stride = this->source_.row_stride;
    const int64_t width = this->width_;
    const int64_t prefetch_offset = this->GetPrefetchOffset(context);
    SampleTile<kTaps> tile;
    const auto interpolate_pixel = [&](int64_t i, const auto& load_tap) DVPP_INLINE_LAMBDA {
      auto sum = load_tap(0, 0);
      for (int row = 0; kTaps > 1 && row < kTaps; ++row) {
        auto row_sum = load_tap(0, row) * hn::Set(d, tile.horizontal_weights[0][i]);
        for (int k = 1; k < kTaps; ++k)
          row_sum =
              hn::MulAdd(load_tap(k, row), hn::Set(d, tile.horizontal_weights[k][i]), row_sum);
        const auto weight = hn::Set(d, tile.vertical_weights[row][i]);
        sum = row == 0 ? row_sum * weight : hn::MulAdd(row_sum, weight, sum);
      }
      return sum;
    };
    auto* target = reinterpret_cast<float*>(dst.planes[0]);
    for (int64_t start = 0; start < width; start += kTileWidth) {
      const int64_t count = std::min(kTileWidth, width - start);
      this->LocateTaps(context, y, start, count, tile);
      for (int64_t i = 0; i < count; ++i, target += channels) {
        auto pixel = hn::LoadU(d, fill_values_.data());
        if (tile.offset[i] > SampleTile<kTaps>::kOnEdge) [[likely]] {
          PrefetchRow(origin + tile.offset[i] + prefetch_offset);
          pixel = interpolate_pixel(i, [&](int k, int row) DVPP_INLINE_LAMBDA {
            return hn::LoadU(
                d, reinterpret_cast<const float*>(origin + tile.offset[i] + row * row_stride) +
                       k * channels);
          });
        } else if (tile.offset[i] == SampleTile<kTaps>::kOnEdge) {
          pixel = interpolate_pixel(i, [&](int k, int row) DVPP_INLINE_LAMBDA {
            return hn::LoadN(d,
                             reinterpret_cast<const float*>(this->GetPixelAddress(
                                 origin, tile.x[i] + k, tile.y[i] + row, fill_values_.data())),
                             channels);
          });
        }
        // With three channels, the next pixel overwrites the fourth lane.
        start + i + 1 < width ? hn::StoreU(pixel, d, target)
                              : hn::StoreN(pixel, d, target, channels);
      }
    }
  }

 private:
  std::array<float, 4> fill_values_;
};

template <int kTaps>
RowSourcePtr CreateWarpSourceForTaps(const RowSourceParams& params) {
  const SourceImage source = params.GetSourceImage();
  if (source.dtype == DType::kFloat32) {
    if (source.is_interleaved) return std::make_unique<WidePixelWarpSource<kTaps>>(params);
    return std::make_unique<NarrowPixelWarpSource<float, 1, kTaps>>(params);
  }
  if (!source.is_interleaved)
    return std::make_unique<NarrowPixelWarpSource<uint8_t, 1, kTaps>>(params);
  if (source.channels == 3)
    return std::make_unique<NarrowPixelWarpSource<uint8_t, 3, kTaps>>(params);
  return std::make_unique<NarrowPixelWarpSource<uint8_t, 4, kTaps>>(params);
}

inline RowSourcePtr CreateWarpSource(const RowSourceParams& params) {
  const auto* warp = std::get_if<Warp>(&params.desc.instruction->step);
  const Filter filter = warp != nullptr ? warp->filter : params.step<Remap>().filter;
  if (filter == Filter::kNearest) return CreateWarpSourceForTaps<1>(params);
  return filter == Filter::kCubic ? CreateWarpSourceForTaps<4>(params)
                                  : CreateWarpSourceForTaps<2>(params);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
