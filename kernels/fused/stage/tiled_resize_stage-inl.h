// Computes both passes, for resizes in which adjacent output rows share input rows. A block of rows
// is processed in narrow vertical tiles, so the horizontal tables stay in registers and the
// intermediate rows in L1.

#include <algorithm>
#include <cmath>
#include <memory>

#include "kernels/fused/simd/pixel_io-inl.h"
#include "kernels/fused/stage/row_prefetcher.h"
#include "kernels/fused/stage/shuffle_table-inl.h"
#include "kernels/fused/stage/stages.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

inline constexpr int kTileVectors = 4;  // The tile width, in float vectors.

// If the result is rounded to integers, the intermediate rows are 16-bit fixed point with this many
// fraction bits. Two vectors of sums are packed into one, per block.
inline constexpr int kTileFractionBits = 6;

enum class TileFormat : uint8_t {
  kFloat,
  kFixedPoint,
  kRoundedFixedPoint,  // RoundIntermediate rounds the sums.
};

// Computes the horizontal pass over one tile.
class TileFilter {
 public:
  virtual ~TileFilter() = default;
  // Writes kTileVectors Floats, or half as many Shorts, for each of `row_count` rows.
  virtual void FilterRows(Rows src, int64_t row_count, int64_t x, void* sums) const = 0;
  // The factor that converts float sums to pixel values.
  virtual float sum_scale() const { return 1; }
};

template <int kWindowFactor, int kTaps>
class ByteTileFilter final : public TileFilter {
 public:
  static std::unique_ptr<TileFilter> TryCreateFilter(const RowFormat& input,
                                                     const RowFormat& output,
                                                     const FilterCoefficients& horizontal_filter,
                                                     TileFormat format) {
    std::optional<ShuffleTable> table = BuildShuffleTable<kWindowFactor>(
        input, output, horizontal_filter, /*shares_windows=*/false);
    if (!table) return nullptr;
    table->pairs.words.resize(kTaps / 2 * table->stride);
    return std::make_unique<ByteTileFilter>(std::move(*table), format);
  }

  ByteTileFilter(ShuffleTable table, TileFormat format)
      : table_(std::move(table)), format_(format) {}

  float sum_scale() const override { return std::ldexp(1.0F, -table_.pairs.shift); }

  void FilterRows(Rows src, int64_t row_count, int64_t x, void* sums) const override {
    using enum TileFormat;
    switch (format_) {
      case kFloat: return FilterRowsTo<kFloat>(src, row_count, x, static_cast<Floats*>(sums));
      case kFixedPoint:
        return FilterRowsTo<kFixedPoint>(src, row_count, x, static_cast<Shorts*>(sums));
      case kRoundedFixedPoint:
        return FilterRowsTo<kRoundedFixedPoint>(src, row_count, x, static_cast<Shorts*>(sums));
    }
  }

 private:
  using Windows = ShuffleWindows<kWindowFactor>;
  // The number of vectors whose tables fit in the registers.
  static constexpr int kVectorsPerLoop = kLanes == 8 ? 2 : 4;

  template <TileFormat kFormat>
  static HWY_INLINE Shorts PackFixedPoint(Ints a, Ints b, int shift) {
    if (kFormat == TileFormat::kRoundedFixedPoint)
      return hn::ShiftLeft<kTileFractionBits - 1>(
          hn::BitCast(di16, RoundIntermediate(a, b, shift)));
    return hn::ReorderDemote2To(di16, hn::ShiftRightSame(a, shift - kTileFractionBits),
                                hn::ShiftRightSame(b, shift - kTileFractionBits));
  }

  template <TileFormat kFormat, typename Sum>
  HWY_NOINLINE void FilterRowsTo(Rows src, int64_t row_count, int64_t x, Sum* sums) const {
    const int shift = table_.pairs.shift;
    for (int first = 0; first < kTileVectors; first += kVectorsPerLoop) {
      int32_t starts[kVectorsPerLoop][Windows::kCount];
      Bytes indices[kVectorsPerLoop];
      Shorts weights[kVectorsPerLoop][2];
      for (int v = 0; v < kVectorsPerLoop; ++v) {
        const int64_t lane = x + (first + v) * kLanes;
        std::copy_n(&table_.starts[lane / Windows::kLanesPerWindow], Windows::kCount, starts[v]);
        indices[v] = hn::LoadU(du8, reinterpret_cast<const uint8_t*>(&table_.indices[lane]));
        for (int p = 0; p < kTaps / 2; ++p)
          weights[v][p] =
              hn::BitCast(di16, hn::LoadU(di, &table_.pairs.words[p * table_.stride + lane]));
      }
      for (int64_t r = 0; r < row_count; ++r) {
        const uint8_t* row = src.At<uint8_t>(r);
        const auto sum_vector = [&](int v) DVPP_INLINE_LAMBDA {
          return SumTaps<kTaps / 2>(Windows(row, starts[v]).ShuffleTaps(indices[v]), weights[v]);
        };
#pragma GCC unroll 2
        for (int v = 0; v < kVectorsPerLoop; v += 2) {
          if constexpr (kFormat == TileFormat::kFloat) {
            sums[r * kTileVectors + first + v] = hn::ConvertTo(df, sum_vector(v));
            sums[r * kTileVectors + first + v + 1] = hn::ConvertTo(df, sum_vector(v + 1));
          } else {
            sums[r * (kTileVectors / 2) + (first + v) / 2] =
                PackFixedPoint<kFormat>(sum_vector(v), sum_vector(v + 1), shift);
          }
        }
      }
    }
  }

  ShuffleTable table_;
  TileFormat format_;
};

// The first taps of one output vector must lie within kWindowFactor input vectors.
template <int kWindowFactor, int kTaps>
class FloatTileFilter final : public TileFilter {
 public:
  static std::unique_ptr<TileFilter> TryCreateFilter(const RowFormat& input,
                                                     const RowFormat& output,
                                                     const FilterCoefficients& horizontal_filter) {
    const int64_t lane_count = RoundUp(output.run_length(), kTileVectors * kLanes);
    const int64_t length =
        output.is_planar() ? (input.width - 1) * input.pixel_stride + 1 : input.extent();
    const int64_t max_start = length - (kTaps - 1) * input.pixel_stride - kWindowFactor * kLanes;
    // With AVX2, this variant needs eight cross-lane permutes per vector, and running the vertical
    // pass first is faster.
    constexpr bool kIsSlowVariant = kLanes == 8 && kWindowFactor == 2 && kTaps == 4;
    if (kIsSlowVariant || horizontal_filter.tap_count != kTaps || max_start < 0) return nullptr;
    auto filter = std::make_unique<FloatTileFilter>();
    filter->tap_stride_ = input.pixel_stride;
    filter->indices_ = ListFirstTaps(input, output, horizontal_filter, lane_count);
    for (int64_t lane = 0; lane < lane_count; lane += kLanes) {
      const Ints first = hn::LoadU(di, &filter->indices_[lane]);
      const auto start =
          static_cast<int32_t>(std::min<int64_t>(hn::ReduceMin(di, first), max_start));
      if (hn::ReduceMax(di, first) - start >= kWindowFactor * kLanes) return nullptr;
      hn::StoreU(first - hn::Set(di, start), di, &filter->indices_[lane]);
      filter->starts_.push_back(start);
    }
    for (int k = 1; k < kTaps; ++k)
      filter->weights_[k] = BuildLaneTable(
          output, lane_count, &horizontal_filter.weights[k * horizontal_filter.stride]);
    return filter;
  }

  void FilterRows(Rows src, int64_t row_count, int64_t x, void* sums) const override {
    const int64_t tap_stride = tap_stride_;
    for (int v = 0; v < kTileVectors; ++v, x += kLanes) {
      const int64_t start = starts_[x / kLanes];
      const auto indices = hn::IndicesFromVec(df, hn::LoadU(di, &indices_[x]));
      Floats weights[kTaps];
      for (int k = 1; k < kTaps; ++k) weights[k] = hn::BitCast(df, hn::LoadU(di, &weights_[k][x]));
      for (int64_t r = 0; r < row_count; ++r) {
        const float* window = src.At<float>(r) + start;
        const auto load_tap = [&](int k) DVPP_INLINE_LAMBDA {
          const Floats low_window = hn::LoadU(df, window + k * tap_stride);
          return kWindowFactor == 1 ? hn::TableLookupLanes(low_window, indices)
                                    : hn::TwoTablesLookupLanes(
                                          df, low_window,
                                          hn::LoadU(df, window + k * tap_stride + kLanes), indices);
        };
        const Floats first = load_tap(0);
        Floats sum = first;
        for (int k = 1; k < kTaps; ++k) sum = hn::MulAdd(load_tap(k) - first, weights[k], sum);
        static_cast<Floats*>(sums)[r * kTileVectors + v] = sum;
      }
    }
  }

 private:
  int64_t tap_stride_ = 1;
  std::vector<int32_t> starts_;
  std::vector<int32_t> indices_;
  // The float bit patterns of each tap's weights. weights_[0] is unused.
  std::array<std::vector<int32_t>, kTaps> weights_;
};

// The part of TiledResizeStage that does not depend on its template parameters.
class TiledResizeBase : public RowStage {
 public:
  HWY_NOINLINE TiledResizeBase(const RowFormat& input, const RowFormat& output,
                               std::unique_ptr<TileFilter> horizontal_filter,
                               const FilterCoefficients& vertical_filter, int padded_tap_count,
                               const Epilogue& epilogue)
      : RowStage("tiled_resize"),
        input_format_(input),
        output_format_(output),
        horizontal_filter_(std::move(horizontal_filter)),
        vertical_filter_(vertical_filter),
        epilogue_(epilogue),
        block_row_count_(ChooseBlockRowCount(input, vertical_filter)),
        max_input_row_count_(GetMaxTapRowCount(vertical_filter, block_row_count_)) {
    vertical_filter_.weights.resize(padded_tap_count * vertical_filter_.stride);
    if (epilogue.rounds_sums) QuantizeVerticalWeights();
  }

  RowRange GetInputRows(RowRange rows) const override { return GetTapRows(vertical_filter_, rows); }
  int64_t block_row_count() const override { return block_row_count_; }
  int64_t max_input_row_count() const override { return max_input_row_count_; }
  int64_t scratch_bytes() const override {
    return (max_input_row_count_ + kMaxShuffleTaps) * kTileVectors * kVectorBytes;
  }

 protected:
  RowFormat input_format_;
  RowFormat output_format_;
  std::unique_ptr<TileFilter> horizontal_filter_;
  FilterCoefficients vertical_filter_;
  Epilogue epilogue_;
  int64_t block_row_count_;
  int64_t max_input_row_count_;
  std::vector<int32_t> fixed_point_weights_;  // Each weight is in both halves of its word.
  int16_t rounding_factor_ = 0;  // MulFixedPoint15 by this rounds a vertical sum to an integer.

 private:
  // The input rows of this block and the next one must fit in L2.
  static int64_t ChooseBlockRowCount(const RowFormat& input,
                                     const FilterCoefficients& vertical_filter) {
    constexpr int64_t kMaxBlockBytes = int64_t{256} * 1024;
    const int64_t row_bytes = input.run_count() * input.run_length() * GetElementSize(input.dtype);
    int64_t row_count = 16;
    while (row_count > 4 &&
           GetMaxTapRowCount(vertical_filter, row_count) * row_bytes > kMaxBlockBytes)
      row_count /= 2;
    return row_count;
  }

  void QuantizeVerticalWeights() {
    const int fraction_bits = std::ranges::max(vertical_filter_.weights) > 1 ? 14 : 15;
    rounding_factor_ = static_cast<int16_t>(1 << (30 - kTileFractionBits - fraction_bits));
    const Floats scale = hn::Set(df, static_cast<float>(1 << fraction_bits));
    fixed_point_weights_.resize(vertical_filter_.weights.size());
    for (size_t i = 0; i < fixed_point_weights_.size(); i += kLanes) {
      const Ints weights =
          hn::Min(hn::NearestInt(hn::LoadU(df, &vertical_filter_.weights[i]) * scale),
                  hn::Set(di, INT16_MAX));
      hn::StoreU(hn::ShiftLeft<16>(weights) | (weights & hn::Set(di, 0xFFFF)), di,
                 &fixed_point_weights_[i]);
    }
  }
};

template <int kTaps, typename Element, bool kIsFixedPoint>
class TiledResizeStage final : public TiledResizeBase {
 public:
  using TiledResizeBase::TiledResizeBase;

  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* scratch) const noexcept override {
    const RowRange input_rows = GetTapRows(vertical_filter_, rows);
    const int64_t input_row_count = input_rows.end - input_rows.begin;
    const int run_count = output_format_.run_count();
    const int64_t length = output_format_.run_length();
    auto* sums = reinterpret_cast<Sum*>(scratch);
    // Padding taps have zero weight, but their inputs must not be NaN.
    std::fill_n(sums + input_row_count * kSumsPerRow, kTaps * kSumsPerRow,
                hn::Zero(hn::DFromV<Sum>()));
    const int64_t prefetch_end =
        vertical_filter_
            .first_input[std::min(rows.end + block_row_count_, vertical_filter_.output_count) - 1] +
        vertical_filter_.tap_count;
    RowPrefetcher prefetcher(
        input_format_, input, {.begin = input_rows.end, .end = prefetch_end},
        run_count * CeilDiv(length, kTileVectors * kLanes) * (rows.end - rows.begin));
    for (int run = 0; run < run_count; ++run) {
      const Rows src{
          .base = input.base + (output_format_.is_planar() ? input_format_.channel_offsets[run] *
                                                                 GetElementSize(input_format_.dtype)
                                                           : 0),
          .offsets = input.offsets + input_rows.begin};
      const Rows dst{
          .base = output.base + output_format_.channel_offsets[run] * int64_t{sizeof(Element)},
          .offsets = output.offsets};
      const EpilogueFunctor<Element> epilogue(epilogue_, run, horizontal_filter_->sum_scale());
      ForEachBlock<kTileVectors * kLanes>(
          length, [&](int64_t x, auto remaining_count) DVPP_INLINE_LAMBDA {
            horizontal_filter_->FilterRows(src, input_row_count, x, sums);
            FilterVertically(sums, rows, dst, x, remaining_count, epilogue, prefetcher);
          });
    }
  }

 private:
  using Sum = std::conditional_t<kIsFixedPoint, Shorts, Floats>;
  static constexpr int kSumsPerRow = kIsFixedPoint ? kTileVectors / 2 : kTileVectors;

  template <typename Count>
  HWY_INLINE void FilterVertically(const Sum* sums, RowRange rows, Rows output, int64_t x,
                                   Count remaining_count, EpilogueFunctor<Element> epilogue,
                                   RowPrefetcher& prefetcher) const {
    const int32_t* first_input = vertical_filter_.first_input.data();
    const int32_t first_row = first_input[rows.begin];
    const float* weights = vertical_filter_.weights.data();
    const int32_t* words = fixed_point_weights_.data();
    const int64_t stride = vertical_filter_.stride;
    const Shorts rounding_factor = hn::Set(di16, rounding_factor_);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      prefetcher.PrefetchNextLines();
      const Sum* taps = sums + ptrdiff_t{first_input[y] - first_row} * kSumsPerRow;
      Element* dst = output.At<Element>(y) + x;
      const auto store_vector = [&](int v, Vector<Element> value) DVPP_INLINE_LAMBDA {
        __builtin_prefetch(dst + v * kLanes + 4 * kElementsPerCacheLine<Element>, 1);
        StorePartial(value, hn::ScalableTag<Element>(), dst + v * kLanes,
                     remaining_count - v * kLanes);
      };
      if constexpr (kIsFixedPoint) {
        Shorts values[] = {hn::Zero(di16), hn::Zero(di16)};
#pragma GCC unroll 4
        for (int k = 0; k < kTaps; ++k) {
          const Shorts weight = hn::BitCast(di16, hn::Set(di, words[k * stride + y]));
          for (int v = 0; v < kSumsPerRow; ++v)
            values[v] += hn::MulFixedPoint15(taps[k * kSumsPerRow + v], weight);
        }
        for (Shorts& value : values) value = hn::MulFixedPoint15(value, rounding_factor);
        if constexpr (std::is_same_v<Element, uint8_t>) {
          store_vector(0, PackBytes(values[0], values[1]));
        } else {
          for (int v = 0; v < kSumsPerRow; ++v) {
            const Shorts zero = hn::Zero(di16);
            const Shorts clamped_values = hn::Clamp(values[v], zero, hn::Set(di16, 255));
            store_vector(2 * v, epilogue.ApplyScaleAndBias(
                                    hn::ConvertTo(df, hn::ZipLower(di, clamped_values, zero))));
            store_vector(2 * v + 1, epilogue.ApplyScaleAndBias(
                                        hn::ConvertTo(df, hn::ZipUpper(di, clamped_values, zero))));
          }
        }
      } else {
        // Accumulate differences from the first tap, so a constant image stays constant.
        Floats values[] = {taps[0], taps[1], taps[2], taps[3]};
#pragma GCC unroll 4
        for (int k = 1; k < kTaps; ++k) {
          for (int v = 0; v < kSumsPerRow; ++v)
            values[v] = hn::MulAdd(taps[k * kSumsPerRow + v] - taps[v],
                                   hn::Set(df, weights[k * stride + y]), values[v]);
        }
#pragma GCC unroll 4
        for (int v = 0; v < kSumsPerRow; ++v)
          store_vector(v, epilogue.ApplyScaleAndBias(values[v]));
      }
    }
  }
};

template <int kWindowFactor, int kTaps>
std::unique_ptr<TileFilter> TryCreateTileFilter(const RowFormat& input, const RowFormat& output,
                                                const FilterCoefficients& horizontal_filter,
                                                TileFormat format) {
  if (input.dtype == DType::kFloat32)
    return FloatTileFilter<kWindowFactor, kTaps>::TryCreateFilter(input, output, horizontal_filter);
  return ByteTileFilter<kWindowFactor, kTaps>::TryCreateFilter(input, output, horizontal_filter,
                                                               format);
}

template <int kTaps>
StagePtr TryCreateTiledResizeStage(const RowFormat& input, const RowFormat& output,
                                   const FilterCoefficients& horizontal_filter,
                                   const FilterCoefficients& vertical_filter, TileFormat format,
                                   const Epilogue& epilogue) {
  if constexpr (kHasByteShuffle) {
    std::unique_ptr<TileFilter> filter =
        TryCreateTileFilter<1, kTaps>(input, output, horizontal_filter, format);
    if (!filter) filter = TryCreateTileFilter<2, kTaps>(input, output, horizontal_filter, format);
    if (!filter) return nullptr;
    const auto create_stage = [&]<typename Element, bool kIsFixedPoint>() -> StagePtr {
      return std::make_unique<TiledResizeStage<kTaps, Element, kIsFixedPoint>>(
          input, output, std::move(filter), vertical_filter, kTaps, epilogue);
    };
    if (output.dtype == DType::kUint8) return create_stage.template operator()<uint8_t, true>();
    return epilogue.rounds_sums ? create_stage.template operator()<float, true>()
                                : create_stage.template operator()<float, false>();
  }
  return nullptr;
}

inline StagePtr CreateTiledResizeStage(const RowFormat& input, const RowFormat& output,
                                       const FilterCoefficients& horizontal_filter,
                                       const FilterCoefficients& vertical_filter,
                                       bool rounds_between_passes, const Epilogue& epilogue) {
  TileFormat format = TileFormat::kFloat;
  if (epilogue.rounds_sums)
    format = rounds_between_passes ? TileFormat::kRoundedFixedPoint : TileFormat::kFixedPoint;
  return std::max(horizontal_filter.tap_count, vertical_filter.tap_count) == 2
             ? TryCreateTiledResizeStage<2>(input, output, horizontal_filter, vertical_filter,
                                            format, epilogue)
             : TryCreateTiledResizeStage<4>(input, output, horizontal_filter, vertical_filter,
                                            format, epilogue);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
