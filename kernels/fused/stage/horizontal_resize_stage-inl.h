// Computes the horizontal pass for any tap count. It transposes a tile of rows, one row per lane,
// so that a tap is a whole vector and its weight a broadcast at every scale. The results are
// transposed back four at a time.
//
// A "unit" is the content of one lane: a float, or two adjacent pixels of one channel, as
// 16-bit values for the pairwise multiply-add.

#include <cmath>
#include <cstring>
#include <vector>

#include "kernels/fused/simd/pixel_io-inl.h"
#include "kernels/fused/stage/row_prefetcher.h"
#include "kernels/fused/stage/stages.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

// Lane i always corresponds to row i.
using RowPointers = std::array<const uint8_t*, kLanes>;

// Stores block b of `value` at `rows[4 * b] + x`.
HWY_INLINE void StoreBlocksToRows(Ints value, int32_t* const* rows, int64_t x) {
  StoreBlocks(value, [&](int b) { return rows[4 * b] + x; });
}

// Transposes four consecutive output elements back into rows.
HWY_INLINE void WriteFloats(const Floats (&sums)[4], int32_t* const* rows, int64_t x) {
  Ints v[4];
  for (int i = 0; i < 4; ++i) v[i] = hn::BitCast(di, sums[i]);
  TransposeBlocks(v);
  for (int r = 0; r < 4; ++r) StoreBlocksToRows(v[r], rows + r, x);
}

// Transposes four consecutive output elements into kRowPairs rows. Packing joins adjacent rows,
// which halves the transposition work.
HWY_INLINE void WritePairs(const Ints (&sums)[4], int shift, bool keeps_ties, int32_t* const* rows,
                           int64_t x) {
  const Ints even_sums = RoundIntermediate(sums[0], sums[2], shift, keeps_ties);
  const Ints odd_sums = RoundIntermediate(sums[1], sums[3], shift, keeps_ties);
  StoreBlocksToRows(hn::InterleaveEven(di, even_sums, odd_sums), rows, x);
  StoreBlocksToRows(hn::InterleaveOdd(di, even_sums, odd_sums), rows + 2, x);
}

// Transposes `group_count` groups into units, starting at byte `offset` of each row. A group is the
// input of one 16-byte load. The units of a pixel's channels are `plane_stride` apart.
using TransposeFunction = void (*)(const RowPointers& rows, int64_t offset, int64_t group_count,
                                   Ints* units, int64_t plane_stride);

inline void TransposeWords(const RowPointers& rows, int64_t offset, int64_t group_count,
                           Ints* units, int64_t /*plane_stride*/) {
  for (; group_count > 0; --group_count, offset += kBlockBytes, units += 4) {
    Ints v[4];
    for (int r = 0; r < 4; ++r) {
      v[r] = hn::BitCast(di, LoadBlocks([&](int b) { return rows[4 * b + r] + offset; }));
    }
    TransposeBlocks(v);
    std::copy_n(v, 4, units);
  }
}

// Returns the pixel count per 16-byte load, rounded down to a multiple of 4.
constexpr int64_t GetPixelsPerGroup(int64_t pixel_stride) { return 4 / pixel_stride * 4; }

template <int kPixelStride>
void TransposeBytes(const RowPointers& rows, int64_t offset, int64_t group_count, Ints* units,
                    int64_t plane_stride) {
  constexpr int kPixelCount = GetPixelsPerGroup(kPixelStride);
  constexpr int kQuadCount = kPixelCount * kPixelStride / 4;
  // Each 32-bit lane gets four pixels of one channel, in the order 0, 2, 1, 3.
  static constexpr auto kShuffleIndices = [] {
    std::array<uint8_t, kBlockBytes> order{};
    for (int i = 0; i < 4 * kQuadCount; ++i) {
      const int pixel = i / 4 / kPixelStride * 4 + std::array{0, 2, 1, 3}[i % 4];
      order[i] = static_cast<uint8_t>(pixel * kPixelStride + i / 4 % kPixelStride);
    }
    return order;
  }();
  const Bytes order = hn::LoadDup128(du8, kShuffleIndices.data());
  for (; group_count > 0; --group_count, offset += 4 * kQuadCount, units += kPixelCount / 2) {
    Ints v[4];
    for (int r = 0; r < 4; ++r) {
      const Bytes bytes = LoadBlocks([&](int b) { return rows[4 * b + r] + offset; });
      v[r] = hn::BitCast(di, ShuffleBytes(bytes, order));
    }
    TransposeBlocks(v);
    for (int quad = 0; quad < kQuadCount; ++quad) {
      Ints* pair = units + quad % kPixelStride * plane_stride + quad / kPixelStride * 2;
      pair[0] = hn::BitCast(di, WidenEvenBytes(hn::BitCast(du8, v[quad])));
      pair[1] = hn::BitCast(di, WidenOddBytes(hn::BitCast(du8, v[quad])));
    }
  }
}

// Accumulates one channel of one output.
class ByteAccumulator {
 public:
  HWY_INLINE ByteAccumulator() {}  // NOLINT(modernize-use-equals-default): that has no SIMD target.
  HWY_INLINE void InitializeSum(Ints unit, Ints weights) { AddTerm(unit, weights); }
  HWY_INLINE void AddTerm(Ints unit, Ints weights) {
    sum_.AddTerm(hn::BitCast(di16, unit), weights);
  }
  HWY_INLINE Ints GetTotal() const { return sum_.GetTotal(); }

 private:
  PairSum sum_;
};

// Accumulates differences from the first tap, so a constant image stays constant.
class FloatAccumulator {
 public:
  HWY_INLINE void InitializeSum(Ints unit, Ints /*weight*/) {
    first_tap_ = sum_ = hn::BitCast(df, unit);
  }
  HWY_INLINE void AddTerm(Ints unit, Ints weight) {
    sum_ = hn::MulAdd(hn::BitCast(df, unit) - first_tap_, hn::BitCast(df, weight), sum_);
  }
  HWY_INLINE Floats GetTotal() const { return sum_; }

 private:
  Floats first_tap_;
  Floats sum_;
};

class HorizontalResizeStage : public RowStage {
 public:
  HorizontalResizeStage(const RowFormat& input, const RowFormat& output,
                        const FilterCoefficients& taps, int64_t rows, TieRounding ties)
      : RowStage("horizontal_resize"),
        input_format_(input),
        output_format_(output),
        input_row_count_(rows),
        rows_per_output_(output.dtype == kRowPairs ? 2 : 1),
        keeps_ties_(ties == TieRounding::kKeepHalf),
        stride_(taps.stride),
        first_unit_(taps.first_input) {
    int64_t units_per_group = 4;
    if (input.dtype == DType::kUint8) {
      transpose_groups_ = DispatchCount(input.pixel_stride, [](auto stride) -> TransposeFunction {
        return TransposeBytes<stride()>;
      });
      units_per_group = GetPixelsPerGroup(input.pixel_stride) / 2;
      group_bytes_ = 2 * units_per_group * input.pixel_stride;
    }
    if (input.dtype != DType::kFloat32) {
      FixedPointWeights pairs = QuantizeWeights(taps, /*aligns_to_even_input=*/true);
      term_count_ = pairs.pair_count;
      shift_ = pairs.shift + (input.dtype == kColumnPairs ? 1 : 0);
      weights_ = std::move(pairs.words);
      for (int32_t& first_index : first_unit_) first_index /= 2;
    } else {
      term_count_ = taps.tap_count;
      weights_.resize(taps.tap_count * taps.stride);
      std::ranges::transform(taps.weights, weights_.begin(), std::bit_cast<int32_t, float>);
      term_stride_ = input.pixel_stride;
      for (int32_t& first_index : first_unit_)
        first_index *= static_cast<int32_t>(input.pixel_stride);
    }
    units_per_group_ = units_per_group;
    BuildTiles();
  }

  RowRange GetInputRows(RowRange rows) const override {
    return {.begin = rows.begin * rows_per_output_,
            .end = std::min(rows.end * rows_per_output_, input_row_count_)};
  }
  int64_t block_row_count() const override { return kLanes / rows_per_output_; }
  int64_t scratch_bytes() const override { return plane_count_ * plane_stride_ * kVectorBytes; }

  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* scratch) const noexcept override {
    // A partial block repeats its last row, which stores the same values again.
    RowPointers src;
    std::array<int32_t*, kLanes> dst;
    for (int r = 0; r < kLanes; ++r) {
      const int64_t y = std::min(rows.begin + (r >> (rows_per_output_ - 1)), rows.end - 1);
      src[r] = input.At<uint8_t>(
          std::min(y * rows_per_output_ + (r & (rows_per_output_ - 1)), input_row_count_ - 1));
      dst[r] = output.At<int32_t>(y);
    }
    const int64_t next_row = GetInputRows(rows).end;
    RowPrefetcher prefetcher(
        input_format_, input,
        {.begin = next_row, .end = std::min(next_row + kLanes, input_row_count_)},
        CeilDiv(output_format_.width, 4));
    auto* units = reinterpret_cast<Ints*>(scratch);
    const int64_t element_size = GetElementSize(input_format_.dtype);
    for (const Tile& tile : tiles_) {
      for (int c = 0; c < (input_format_.is_planar() ? input_format_.channels : 1); ++c) {
        const int64_t start =
            input_format_.is_planar() ? input_format_.channel_offsets[c] * element_size : 0;
        const int64_t extent =
            input_format_.is_planar() ? input_format_.width : input_format_.extent();
        TransposeTile(tile, src, start, start + extent * element_size, units + c * plane_stride_);
      }
      DispatchCount(input_format_.channels, [&](auto channels) HWY_ATTR {
        if (input_format_.dtype != DType::kFloat32)
          return SumTile<ByteAccumulator, channels()>(tile, units, dst.data(), prefetcher);
        SumTile<FloatAccumulator, channels()>(tile, units, dst.data(), prefetcher);
      });
    }
  }

 private:
  // A range of outputs whose units fit in L1 together.
  struct Tile {
    int64_t begin;
    int64_t end;
    int64_t group;
    int64_t group_count;
  };

  void BuildTiles() {
    constexpr int64_t kTileBytes = int64_t{20} * 1024;
    const bool has_interleaved_bytes =
        input_format_.dtype == DType::kUint8 && !input_format_.is_planar();
    plane_count_ = has_interleaved_bytes ? input_format_.pixel_stride
                                         : (input_format_.is_planar() ? input_format_.channels : 1);
    const int64_t filter_units = term_count_ * term_stride_;
    // Adjacent tiles both transpose their shared units, so a tile spans several filter widths.
    const int64_t max_units = std::max(kTileBytes / kVectorBytes / plane_count_, 4 * filter_units);
    const auto make_tile = [&](int64_t begin, int64_t end) -> Tile {
      const auto [min_unit, max_unit] = std::minmax(first_unit_[begin], first_unit_[end - 1]);
      const int64_t group = min_unit / units_per_group_;
      return {begin, end, group, CeilDiv(max_unit + filter_units, units_per_group_) - group};
    };
    for (int64_t begin = 0; begin < output_format_.width;) {
      int64_t end = begin + 4;
      while (end < output_format_.width &&
             std::abs(first_unit_[end + 3] - first_unit_[begin]) + filter_units <= max_units)
        end += 4;
      tiles_.push_back(make_tile(begin, end));
      plane_stride_ = std::max(plane_stride_, tiles_.back().group_count * units_per_group_);
      begin = end;
    }
    for (int c = 0; c < input_format_.channels; ++c) {
      const int64_t plane = input_format_.is_planar() ? c : input_format_.channel_offsets[c];
      channel_offsets_[c] =
          plane * (input_format_.is_planar() || has_interleaved_bytes ? plane_stride_ : 1);
    }
  }

  // Reads only bytes [start, end) of the rows. Groups that extend past `end` are copied to a padded
  // buffer first.
  void TransposeTile(const Tile& tile, const RowPointers& rows, int64_t start, int64_t end,
                     Ints* units) const {
    const int64_t offset = start + tile.group * group_bytes_;
    const int64_t available_bytes = end - offset - kBlockBytes;
    const int64_t full_group_count =
        available_bytes < 0 ? 0 : std::min(tile.group_count, available_bytes / group_bytes_ + 1);
    transpose_groups_(rows, offset, full_group_count, units, plane_stride_);
    for (int64_t group = full_group_count; group < tile.group_count; ++group) {
      const hn::Full128<uint8_t> block_tag;
      const int64_t src_offset = std::min(offset + group * group_bytes_, end);
      HWY_ALIGN uint8_t padded_blocks[kLanes][kBlockBytes];
      RowPointers padded_rows;
      for (int r = 0; r < kLanes; ++r) {
        hn::Store(LoadPartial(block_tag, rows[r] + src_offset, end - src_offset), block_tag,
                  padded_blocks[r]);
        padded_rows[r] = padded_blocks[r];
      }
      transpose_groups_(padded_rows, 0, 1, units + group * units_per_group_, plane_stride_);
    }
  }

  template <typename Accumulator, int kChannels>
  HWY_NOINLINE void SumTile(const Tile& tile, const Ints* units, int32_t* const* rows,
                            RowPrefetcher& prefetcher) const {
    const int64_t stride = stride_;
    const int64_t term_stride = std::is_same_v<Accumulator, ByteAccumulator> ? 1 : term_stride_;

    const PerChannel<int64_t> channel_offsets = channel_offsets_;
    const PerChannel<int64_t> planes = output_format_.channel_offsets;
    const bool is_interleaved = kChannels > 1 && !output_format_.is_planar();
    const bool writes_pairs = output_format_.dtype == kRowPairs;
    const int shift = shift_;
    const bool keeps_ties = keeps_ties_;
    const Floats sum_scale = hn::Set(df, std::ldexp(1.0F, -shift));
    for (int64_t x = tile.begin; x < tile.end; x += 4) {
      prefetcher.PrefetchNextLines();
      const Ints* taps[4];
      for (int o = 0; o < 4; ++o)
        taps[o] = units + (first_unit_[x + o] - tile.group * units_per_group_);
      const int32_t* weights = &weights_[x];
      Accumulator sums[kChannels][4];
      for (int o = 0; o < 4; ++o) {
        const Ints weight = hn::Set(di, weights[o]);
        for (int c = 0; c < kChannels; ++c)
          sums[c][o].InitializeSum(taps[o][channel_offsets[c]], weight);
      }
      for (int term = 1; term < term_count_; ++term) {
        weights += stride;
        for (int o = 0; o < 4; ++o) {
          taps[o] += term_stride;
          const Ints weight = hn::Set(di, weights[o]);
          for (int c = 0; c < kChannels; ++c)
            sums[c][o].AddTerm(taps[o][channel_offsets[c]], weight);
        }
      }
      // Four consecutive output elements are transposed together.
      const auto write_outputs = [&]<bool kIsInterleaved>() DVPP_INLINE_LAMBDA {
#pragma GCC unroll 4
        for (int group = 0; group < kChannels; ++group) {
          const auto get_total = [&](int i) DVPP_INLINE_LAMBDA {
            const int element_index = 4 * group + i;
            return (kIsInterleaved ? sums[element_index % kChannels][element_index / kChannels]
                                   : sums[group][i])
                .GetTotal();
          };
          const int64_t dst_offset = kIsInterleaved ? x * kChannels + 4 * group : planes[group] + x;
          if constexpr (std::is_same_v<Accumulator, FloatAccumulator>) {
            WriteFloats({get_total(0), get_total(1), get_total(2), get_total(3)}, rows, dst_offset);
          } else if (writes_pairs) {
            WritePairs({get_total(0), get_total(1), get_total(2), get_total(3)}, shift, keeps_ties,
                       rows, dst_offset);
          } else {
            const auto to_float = [&](int i) DVPP_INLINE_LAMBDA {
              return hn::ConvertTo(df, get_total(i)) * sum_scale;
            };
            WriteFloats({to_float(0), to_float(1), to_float(2), to_float(3)}, rows, dst_offset);
          }
        }
      };
      is_interleaved ? write_outputs.template operator()<true>()
                     : write_outputs.template operator()<false>();
    }
  }

  RowFormat input_format_;
  RowFormat output_format_;
  int64_t input_row_count_;
  int64_t rows_per_output_;  // The count is 2 for kRowPairs, and otherwise 1.
  bool keeps_ties_;
  int64_t stride_;
  std::vector<int32_t> first_unit_;  // The index of each output's first unit.
  // Each element is a weight pair or a float bit pattern. The index is term * stride_ + output.
  std::vector<int32_t> weights_;
  int term_count_ = 0;
  int64_t term_stride_ = 1;  // This and the following strides and offsets are in units.
  int shift_ = 0;
  TransposeFunction transpose_groups_ = TransposeWords;
  int64_t group_bytes_ = kBlockBytes;
  int64_t units_per_group_ = 0;
  std::vector<Tile> tiles_;
  int64_t plane_count_ = 1;
  int64_t plane_stride_ = 0;
  PerChannel<int64_t> channel_offsets_{};
};

inline StagePtr CreateHorizontalResizeStage(const RowFormat& input, const RowFormat& output,
                                            const FilterCoefficients& taps, int64_t rows,
                                            TieRounding ties) {
  return std::make_unique<HorizontalResizeStage>(input, output, taps, rows, ties);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
