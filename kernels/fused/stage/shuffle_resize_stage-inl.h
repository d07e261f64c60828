// Computes the horizontal pass for up to 4 taps. One byte shuffle moves the taps of each output
// into that output's lane, directly from planar or interleaved pixels. The stage can also
// interpolate between two rows, so a bilinear resize needs no other stage.

#include <cmath>
#include <optional>

#include "kernels/fused/simd/pixel_io-inl.h"
#include "kernels/fused/stage/shuffle_table-inl.h"
#include "kernels/fused/stage/stages.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

struct ShuffleResizeParams {
  RowFormat input;
  RowFormat output;
  ShuffleTable table;
  FilterCoefficients vertical_filter;
  Epilogue epilogue;
  float sum_scale;
};

// With a kSharedChannels above 1, that many channels of an interleaved row share their windows and
// are written to planes. kPairs is as in SumTaps, and kRows is the vertical tap count.
template <int kWindowFactor, int kSharedChannels, int kPairs, int kRows, typename Element>
class ShuffleResizeKernel {
 public:
  static void ProcessRows(const ShuffleResizeParams& params, RowRange rows, const Rows& input,
                          const Rows& output) {
    for (int run = 0; run < params.output.run_count(); run += kSharedChannels) {
      const int64_t start =
          kSharedChannels > 1 || !params.output.is_planar() ? 0 : params.input.channel_offsets[run];
      ChannelState channels;
      for (int c = 0; c < kSharedChannels; ++c) {
        channels.output_offsets[c] = params.output.channel_offsets[run + c];
        channels.index_offsets[c] =
            hn::Set(du8, static_cast<uint8_t>(params.input.channel_offsets[c]));
        channels.epilogues[c] = {params.epilogue, run + c, params.sum_scale};
      }
      const int64_t length = params.output.run_length();
      for (int64_t y = rows.begin; y < rows.end; ++y)
        ProcessRow(params, {.base = input.base + start, .offsets = input.offsets}, y,
                   output.At<Element>(y), length, channels);
    }
  }

 private:
  using Windows = ShuffleWindows<kWindowFactor>;
  static constexpr int kSumCount = EpilogueFunctor<Element>::kSumCount;

  struct ChannelState {
    HWY_INLINE ChannelState() {}  // NOLINT(modernize-use-equals-default): that has no SIMD target.

    Bytes index_offsets[kSharedChannels];
    EpilogueFunctor<Element> epilogues[kSharedChannels];
    int64_t output_offsets[kSharedChannels];
  };

  static HWY_INLINE void ProcessRow(const ShuffleResizeParams& params, const Rows& input, int64_t y,
                                    Element* row, int64_t length, const ChannelState& channels) {
    const FilterCoefficients& vertical_filter = params.vertical_filter;
    const int64_t first_row = kRows == 1 ? y : vertical_filter.first_input[y];
    const int64_t prefetch_row =
        kRows == 1 ? y + 2
                   : vertical_filter.first_input[std::min(y + 2, vertical_filter.output_count - 1)];
    const uint8_t* src[kRows];
    const uint8_t* prefetch_src[kRows];
    for (int r = 0; r < kRows; ++r) {
      src[r] = input.At<uint8_t>(first_row + r);
      prefetch_src[r] = input.At<uint8_t>(prefetch_row + r);
    }
    Element* dst[kSharedChannels];
    for (int c = 0; c < kSharedChannels; ++c) dst[c] = row + channels.output_offsets[c];
    const Floats lower_weight = hn::Set(df, kRows == 1 ? 0 : vertical_filter.weight(1, y));
    const int32_t* starts = params.table.starts.data();
    const uint32_t* lane_indices = params.table.indices.data();
    const int32_t* words = params.table.pairs.words.data();
    const int64_t stride = params.table.stride;

    const auto sum_vector = [&](int64_t x, Floats(&sums)[kSharedChannels][kSumCount],
                                int v) DVPP_INLINE_LAMBDA {
      const int32_t* window_starts = starts + x / Windows::kLanesPerWindow;
      const Bytes indices = hn::LoadU(du8, reinterpret_cast<const uint8_t*>(lane_indices + x));
      Shorts weights[2];
      for (int p = 0; p < kPairs; ++p)
        weights[p] = hn::BitCast(di16, hn::LoadU(di, words + p * stride + x));
      for (int r = 0; r < kRows; ++r) {
        for (int i = 0; i < (kWindowsPerVector == 1 ? kWindowFactor : 1); ++i)
          PrefetchRow(prefetch_src[r] + window_starts[i]);
        const Windows windows(src[r], window_starts);
        for (int c = 0; c < kSharedChannels; ++c) {
          const Bytes taps = windows.ShuffleTaps(
              kSharedChannels > 1 ? indices + channels.index_offsets[c] : indices);
          const Floats value = SumTapsToFloat<kPairs>(taps, weights);
          sums[c][v] = r == 0 ? value : hn::MulAdd(value - sums[c][v], lower_weight, sums[c][v]);
        }
      }
    };
    const hn::ScalableTag<Element> d;
    for (int64_t x = 0; x < length; x += kSumCount * kLanes) {
      Floats sums[kSharedChannels][kSumCount];
#pragma GCC unroll 4
      for (int v = 0; v < kSumCount; ++v) sum_vector(x + v * kLanes, sums, v);
      Vector<Element> results[kSharedChannels];
#pragma GCC unroll 3
      for (int c = 0; c < kSharedChannels; ++c) {
        if constexpr (kPairs == 0 && kRows == 1) {
          // A single tap is already an integer in [0, 255].
          results[c] = channels.epilogues[c].ApplyScaleAndBias(sums[c][0]);
        } else {
          results[c] = channels.epilogues[c](sums[c]);
        }
      }
      if (x + kSumCount * kLanes > length) [[unlikely]] {
        for (int c = 0; c < kSharedChannels; ++c)
          StorePartial(results[c], d, dst[c] + x, length - x);
        return;
      }
      for (int c = 0; c < kSharedChannels; ++c) hn::StoreU(results[c], d, dst[c] + x);
    }
  }
};

using ShuffleResizeFunction = void (*)(const ShuffleResizeParams&, RowRange, const Rows&,
                                       const Rows&);

class ShuffleResizeStage final : public RowStage {
 public:
  ShuffleResizeStage(ShuffleResizeParams params, ShuffleResizeFunction kernel)
      : RowStage("shuffle_resize"), params_(std::move(params)), kernel_(kernel) {}

  RowRange GetInputRows(RowRange rows) const override {
    return params_.vertical_filter.tap_count == 1 ? rows
                                                  : GetTapRows(params_.vertical_filter, rows);
  }
  // Short rows are batched to amortize the setup cost.
  int64_t block_row_count() const override {
    constexpr int64_t kElementsPerBlock = 2048;
    return std::clamp<int64_t>(kElementsPerBlock / params_.output.run_length(), 1, 16);
  }
  int64_t max_input_row_count() const override {
    return params_.vertical_filter.tap_count == 1
               ? block_row_count()
               : GetMaxTapRowCount(params_.vertical_filter, block_row_count());
  }

  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* /*scratch*/) const noexcept override {
    kernel_(params_, rows, input, output);
  }

 private:
  ShuffleResizeParams params_;
  ShuffleResizeFunction kernel_;
};

template <int kWindowFactor, int kSharedChannels, typename Element>
ShuffleResizeFunction SelectShuffleResizeKernel(int horizontal_taps, int vertical_taps) {
  const auto select_kernel_by_row_count = [&]<int kPairs>() -> ShuffleResizeFunction {
    return vertical_taps == 1 ? ShuffleResizeKernel<kWindowFactor, kSharedChannels, kPairs, 1,
                                                    Element>::ProcessRows
                              : ShuffleResizeKernel<kWindowFactor, kSharedChannels, kPairs, 2,
                                                    Element>::ProcessRows;
  };
  if constexpr (std::is_same_v<Element, float>) {
    if (horizontal_taps == 1) return select_kernel_by_row_count.template operator()<0>();
  }
  if (horizontal_taps == 2) return select_kernel_by_row_count.template operator()<1>();
  return ShuffleResizeKernel<kWindowFactor, kSharedChannels, 2, 1, Element>::ProcessRows;
}

template <int kWindowFactor, int kSharedChannels>
StagePtr TryCreateShuffleResizeStage(const RowFormat& input, const RowFormat& output,
                                     const FilterCoefficients& horizontal_filter,
                                     const FilterCoefficients& vertical_filter,
                                     const Epilogue& epilogue) {
  if constexpr (kHasByteShuffle) {
    std::optional<ShuffleTable> table =
        BuildShuffleTable<kWindowFactor>(input, output, horizontal_filter, kSharedChannels > 1);
    if (!table) return nullptr;
    const auto select_kernel =
        output.dtype == DType::kUint8
            ? SelectShuffleResizeKernel<kWindowFactor, kSharedChannels, uint8_t>
            : SelectShuffleResizeKernel<kWindowFactor, kSharedChannels, float>;
    const float sum_scale = std::ldexp(1.0F, -table->pairs.shift);
    return std::make_unique<ShuffleResizeStage>(
        ShuffleResizeParams{.input = input,
                            .output = output,
                            .table = std::move(*table),
                            .vertical_filter = vertical_filter.tap_count > 1 ? vertical_filter
                                                                             : FilterCoefficients(),
                            .epilogue = epilogue,
                            .sum_scale = sum_scale},
        select_kernel(horizontal_filter.tap_count, vertical_filter.tap_count));
  }
  return nullptr;
}

inline StagePtr CreateShuffleResizeStage(const RowFormat& input, const RowFormat& output,
                                         const FilterCoefficients& horizontal_filter,
                                         const FilterCoefficients& vertical_filter,
                                         const Epilogue& epilogue) {
  if (input.is_interleaved() && output.is_planar() && input.channels == 3)
    return TryCreateShuffleResizeStage<2, 3>(input, output, horizontal_filter, vertical_filter,
                                             epilogue);
  StagePtr stage = TryCreateShuffleResizeStage<1, 1>(input, output, horizontal_filter,
                                                     vertical_filter, epilogue);
  return stage != nullptr ? std::move(stage)
                          : TryCreateShuffleResizeStage<2, 1>(input, output, horizontal_filter,
                                                              vertical_filter, epilogue);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
