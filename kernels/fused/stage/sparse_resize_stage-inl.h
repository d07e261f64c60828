// Computes both passes of a large downscale with few taps, which skips most of the input.
// Each block of a vector computes one output pixel, so the distance between pixels is irrelevant.

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>

#include "kernels/fused/simd/pixel_io-inl.h"
#include "kernels/fused/stage/shuffle_table-inl.h"
#include "kernels/fused/stage/stages.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

// The contents of the 16 bytes at an output's first tap.
enum class SparseLoad : uint8_t {
  kBytePixels,  // The load holds all taps of all channels.
  kFloatPixel,  // The load holds one tap of all channels.
  kFloatTaps,   // The load holds all taps of one channel.
};

// The input rows of one output row.
struct SparseInputRows {
  const uint8_t* src[kMaxShuffleTaps];
  const uint8_t* prefetch_src[kMaxShuffleTaps];
  Floats weights[kMaxShuffleTaps];
};

// Offsets, strides and extents are in bytes.
struct SparseResizeTable {
  SparseResizeTable(const RowFormat& format, const FilterCoefficients& horizontal_filter)
      : input(format),
        tap_stride(input.pixel_stride * GetElementSize(input.dtype)),
        extent(input.run_length() * GetElementSize(input.dtype)) {
    const bool is_uint8 = input.dtype == DType::kUint8;
    const int tap_count = horizontal_filter.tap_count;
    const FixedPointWeights pairs =
        is_uint8 ? QuantizeWeights(horizontal_filter, /*aligns_to_even_input=*/false)
                 : FixedPointWeights();
    sum_scale = std::ldexp(1.0F, -pairs.shift);
    const int64_t padded_count = RoundUp(horizontal_filter.output_count, kVectorBytes);
    const int64_t output_spacing_bytes = extent / horizontal_filter.output_count;
    prefetch_mask = output_spacing_bytes <= kCacheLine / 4
                        ? 3
                        : (output_spacing_bytes <= kCacheLine / 2 ? 1 : 0);
    starts.resize(padded_count);
    weights.resize(padded_count * tap_count);
    for (int64_t o = 0; o < padded_count; ++o) {
      const int64_t output_index = std::min(o, horizontal_filter.output_count - 1);
      starts[o] = static_cast<int32_t>(horizontal_filter.first_input[output_index] * tap_stride);
      for (int k = 0; k < (is_uint8 ? pairs.pair_count : tap_count); ++k) {
        weights[o / kLanes * kLanes * tap_count + k * kLanes + o % kLanes] =
            is_uint8 ? pairs.words[k * horizontal_filter.stride + output_index]
                     : std::bit_cast<int32_t>(horizontal_filter.weight(k, output_index));
      }
    }
    for (int i = 0; i < kBlockBytes; ++i)
      byte_order[i] = static_cast<uint8_t>(
          std::min(std::array{0, 2, 1, 3}[i % 4], tap_count - 1) * input.pixel_stride +
          input.channel_offsets[std::min(i / 4, input.channels - 1)]);
  }

  RowFormat input;
  int64_t tap_stride;
  int64_t extent;  // The size of one run.
  float sum_scale = 1;
  int64_t prefetch_mask = 0;  // Outputs with any of these index bits share a prefetched cache line.
  std::vector<int32_t> starts;
  // Each output vector has one vector per tap, which holds weight pairs or float bit patterns.
  std::vector<int32_t> weights;
  std::array<uint8_t, kBlockBytes> byte_order{};
};

// With kIsNearEnd, loads are truncated at the end of the row.
template <SparseLoad kLoad, int kTaps, bool kIsNearEnd>
class SparseResizeKernel {
 public:
  // Computes one vector of outputs starting at `x`. The sums of the channels are `sum_stride`
  // apart.
  static void ComputeSums(const SparseResizeTable& table, const SparseInputRows& rows, int64_t x,
                          Floats* sums, ptrdiff_t sum_stride) {
    Ints weights[kTaps];
    for (int k = 0; k < kTaps; ++k)
      weights[k] = hn::LoadU(di, &table.weights[x * kTaps + k * kLanes]);
    const auto sum_taps = [&](const auto& get_tap, const auto& get_weight) DVPP_INLINE_LAMBDA {
      const Floats first = hn::BitCast(df, get_tap(0));
      Floats sum = first;
      for (int k = 1; k < kTaps; ++k)
        sum = hn::MulAdd(hn::BitCast(df, get_tap(k)) - first, hn::BitCast(df, get_weight(k)), sum);
      return sum;
    };
    const auto compute_output = [&]<int kLaneInBlock>(int64_t plane) DVPP_INLINE_LAMBDA {
      const auto get_weight = [&](int k) DVPP_INLINE_LAMBDA {
        return hn::Broadcast<kLaneInBlock>(weights[k]);
      };
      return SumRows(
          table, rows, x + kLaneInBlock, plane, [&](const auto& load_blocks) DVPP_INLINE_LAMBDA {
            if constexpr (kLoad == SparseLoad::kBytePixels) {
              const Shorts pairs[] = {hn::BitCast(di16, get_weight(0)),
                                      hn::BitCast(di16, get_weight(1))};
              return SumTapsToFloat<kTaps / 2>(
                  hn::TableLookupBytes(load_blocks(0),
                                       hn::LoadDup128(du8, table.byte_order.data())),
                  pairs);
            } else if constexpr (kLoad == SparseLoad::kFloatPixel) {
              return sum_taps([&](int k)
                                  DVPP_INLINE_LAMBDA { return load_blocks(k * table.tap_stride); },
                              get_weight);
            } else {
              return hn::BitCast(df, load_blocks(0));
            }
          });
    };
    for (int c = 0; c < (kLoad == SparseLoad::kFloatTaps ? table.input.channels : 1); ++c) {
      const int64_t plane = kLoad == SparseLoad::kFloatTaps
                                ? table.input.channel_offsets[c] * int64_t{sizeof(float)}
                                : 0;
      Ints v[] = {compute_output.template operator()<0>(plane),
                  compute_output.template operator()<1>(plane),
                  compute_output.template operator()<2>(plane),
                  compute_output.template operator()<3>(plane)};
      TransposeBlocks(v);
      if constexpr (kLoad == SparseLoad::kFloatTaps) {
        sums[c * sum_stride] = sum_taps([&](int k) DVPP_INLINE_LAMBDA { return v[k]; },
                                        [&](int k) DVPP_INLINE_LAMBDA { return weights[k]; });
      } else {
        for (int i = 0; i < kMaxChannels; ++i) sums[i * sum_stride] = hn::BitCast(df, v[i]);
      }
    }
  }

 private:
  // Computes the vertical sums of outputs `x`, `x` + 4, ..., one per block.
  // `filter_row(load_blocks)` returns the value of one row, where `load_blocks(offset)` loads
  // relative to each output's first tap.
  template <typename FilterRow>
  static HWY_INLINE Ints SumRows(const SparseResizeTable& table, const SparseInputRows& rows,
                                 int64_t x, int64_t plane, const FilterRow& filter_row) {
    const int32_t* starts = &table.starts[x];
    const bool should_prefetch = (x & table.prefetch_mask) == 0;
    Floats first = hn::Zero(df);
    Floats sum = first;
    const auto add_row = [&](int r) DVPP_INLINE_LAMBDA {
      for (int b = 0; should_prefetch && b < kBlockCount; ++b)
        PrefetchRow(rows.prefetch_src[r] + plane + starts[4 * b]);
      const Floats value = filter_row([&](int64_t offset) DVPP_INLINE_LAMBDA {
        return JoinBlocks([&](int b) DVPP_INLINE_LAMBDA {
          const hn::Full128<uint8_t> d;
          const int64_t start = starts[4 * b] + offset;
          const uint8_t* src = rows.src[r] + plane + start;
          return kIsNearEnd && start + kBlockBytes > table.extent
                     ? LoadPartial(d, src, table.extent - start)
                     : hn::LoadU(d, src);
        });
      });
      // Accumulate differences from the first tap, so a constant image stays constant.
      sum = r == 0 ? first = value : hn::MulAdd(value - first, rows.weights[r], sum);
    };
    // The variant for the end of a row runs rarely, so it is kept small.
    if constexpr (kIsNearEnd) {
#pragma GCC unroll 1
      for (int r = 0; r < kTaps; ++r) add_row(r);
    } else {
#pragma GCC unroll 4
      for (int r = 0; r < kTaps; ++r) add_row(r);
    }
    return hn::BitCast(di, sum);
  }
};

struct SparseResizeKernels {
  using Function = void (*)(const SparseResizeTable&, const SparseInputRows&, int64_t, Floats*,
                            ptrdiff_t);

  Function interior_kernel;
  Function row_end_kernel;
};

template <typename Element>
class SparseResizeStage final : public RowStage {
 public:
  SparseResizeStage(const RowFormat& input, const RowFormat& output,
                    const FilterCoefficients& horizontal_filter, FilterCoefficients vertical_filter,
                    const Epilogue& epilogue, SparseResizeKernels kernels)
      : RowStage("sparse_resize"),
        output_format_(output),
        vertical_filter_(std::move(vertical_filter)),
        epilogue_(epilogue),
        table_(input, horizontal_filter),
        kernels_(kernels) {
    // SparseLoad::kFloatPixel leaves the channels in their input order.
    if (input.dtype == DType::kFloat32 && !input.is_planar()) sum_indices_ = input.channel_offsets;
  }

  RowRange GetInputRows(RowRange rows) const override { return GetTapRows(vertical_filter_, rows); }

  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* /*scratch*/) const noexcept override {
    const int64_t y = rows.begin;
    const int64_t prefetch_row =
        vertical_filter_.first_input[std::min(y + 1, vertical_filter_.output_count - 1)];
    PixelRow dst{.channels = output_format_.channels,
                 .is_interleaved = !output_format_.is_planar()};
    EpilogueFunctor<Element> epilogues[kMaxChannels];
    for (int c = 0; c < kMaxChannels; ++c) {
      dst.planes[c] =
          reinterpret_cast<std::byte*>(output.At<Element>(y) + output_format_.channel_offsets[c]);
      epilogues[c] = {epilogue_, c, table_.sum_scale};
    }
    SparseInputRows input_rows;
    for (int r = 0; r < vertical_filter_.tap_count; ++r) {
      input_rows.src[r] = input.At<uint8_t>(vertical_filter_.first_input[y] + r);
      input_rows.prefetch_src[r] = input.At<uint8_t>(prefetch_row + r);
      input_rows.weights[r] = hn::Set(df, vertical_filter_.weight(r, y));
    }
    const bool rounds_sums = epilogue_.rounds_sums;
    const PerChannel<int64_t> sum_indices = sum_indices_;
    const int64_t max_interior_start =
        table_.extent - kBlockBytes - (vertical_filter_.tap_count - 1) * table_.tap_stride;
    ForEachBlock<kLaneCount<Element>>(
        output_format_.width, [&](int64_t x, auto remaining_count) DVPP_INLINE_LAMBDA {
          constexpr int kSumCount = EpilogueFunctor<Element>::kSumCount;
          Floats sums[kMaxChannels][kSumCount];
          for (int v = 0; v < kSumCount; ++v) {
            const int64_t first = x + v * kLanes;
            if (first >= output_format_.width) {
              for (auto& channel : sums) channel[v] = hn::Zero(df);
              continue;
            }
            const bool is_near_end =
                std::max(table_.starts[first], table_.starts[first + kLanes - 1]) >
                max_interior_start;
            (is_near_end ? kernels_.row_end_kernel : kernels_.interior_kernel)(
                table_, input_rows, first, &sums[0][v], kSumCount);
          }
          const auto apply_epilogue = [&](int c) DVPP_INLINE_LAMBDA {
            if (c >= dst.channels) return hn::Zero(hn::ScalableTag<Element>());
            const Floats* channel_sums = sums[sum_indices[c]];
            if constexpr (std::is_same_v<Element, float>) {
              if (!rounds_sums) [[likely]]
                return epilogues[c].ApplyScaleAndBias(*channel_sums);
            }
            return epilogues[c](channel_sums);
          };
          const Vector<Element> pixels[] = {apply_epilogue(0), apply_epilogue(1), apply_epilogue(2),
                                            apply_epilogue(3)};
          StorePixels<Element>(pixels, dst, x, remaining_count);
        });
  }

 private:
  RowFormat output_format_;
  FilterCoefficients vertical_filter_;
  Epilogue epilogue_;
  SparseResizeTable table_;
  SparseResizeKernels kernels_;
  PerChannel<int64_t> sum_indices_{0, 1, 2, 3};
};

template <int kTaps>
StagePtr TryCreateSparseResizeStage(const RowFormat& input, const RowFormat& output,
                                    const FilterCoefficients& horizontal_filter,
                                    const FilterCoefficients& vertical_filter,
                                    const Epilogue& epilogue) {
  if constexpr (kHasByteShuffle) {
    const auto get_kernels = []<SparseLoad kLoad>() -> SparseResizeKernels {
      return {.interior_kernel = SparseResizeKernel<kLoad, kTaps, false>::ComputeSums,
              .row_end_kernel = SparseResizeKernel<kLoad, kTaps, true>::ComputeSums};
    };
    SparseResizeKernels kernels = get_kernels.template operator()<SparseLoad::kBytePixels>();
    if (input.dtype == DType::kFloat32)
      kernels = input.is_planar() ? get_kernels.template operator()<SparseLoad::kFloatTaps>()
                                  : get_kernels.template operator()<SparseLoad::kFloatPixel>();
    const auto create_stage = [&]<typename Element>(Element) -> StagePtr {
      return std::make_unique<SparseResizeStage<Element>>(input, output, horizontal_filter,
                                                          vertical_filter, epilogue, kernels);
    };
    return output.dtype == DType::kUint8 ? create_stage(uint8_t{}) : create_stage(float{});
  }
  return nullptr;
}

inline StagePtr CreateSparseResizeStage(const RowFormat& input, const RowFormat& output,
                                        const FilterCoefficients& horizontal_filter,
                                        const FilterCoefficients& vertical_filter,
                                        const Epilogue& epilogue) {
  return horizontal_filter.tap_count == 2
             ? TryCreateSparseResizeStage<2>(input, output, horizontal_filter, vertical_filter,
                                             epilogue)
             : TryCreateSparseResizeStage<4>(input, output, horizontal_filter, vertical_filter,
                                             epilogue);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
