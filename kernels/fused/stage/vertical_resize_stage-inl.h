// Computes the vertical pass, in which each output row is a weighted sum of input rows.

#include <cmath>
#include <vector>

#include "kernels/fused/simd/pixel_io-inl.h"
#include "kernels/fused/stage/stages.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

class VerticalResizeStage : public RowStage {
 public:
  HWY_NOINLINE VerticalResizeStage(std::string_view name, const RowFormat& input,
                                   const RowFormat& output, FilterCoefficients taps)
      : RowStage(name),
        taps_(std::move(taps)),
        run_count_(input.run_count()),
        run_length_(input.run_length()) {
    for (int run = 0; run < run_count_; ++run) {
      in_offsets_[run] = input.run_start(run) * GetElementSize(input.dtype);
      out_offsets_[run] = output.run_start(run);
    }
  }

  RowRange GetInputRows(RowRange rows) const override { return GetTapRows(taps_, rows); }

 protected:
  // Row k of the result is tap k of output row y.
  Rows GetTapRowPointers(const Rows& input, int64_t y, int run) const {
    return {.base = input.base + in_offsets_[run], .offsets = input.offsets + taps_.first_input[y]};
  }

  FilterCoefficients taps_;
  int run_count_;
  int64_t run_length_;
  PerChannel<int64_t> in_offsets_{};  // The byte offset of each input run.
  PerChannel<int64_t> out_offsets_{};
};

// Returns whether the scale or bias varies among the lanes of an output vector.
inline bool VariesByLane(const RowFormat& output, const Epilogue& epilogue) {
  return output.is_interleaved() && !epilogue.IsUniform(output.channels);
}

// A kTaps of 0 reads the tap count at run time.
template <int kTaps, typename Element>
class VerticalFloatResizeStage final : public VerticalResizeStage {
 public:
  VerticalFloatResizeStage(const RowFormat& input, const RowFormat& output, FilterCoefficients taps,
                           const Epilogue& epilogue)
      : VerticalResizeStage("vertical_float_resize", input, output, std::move(taps)),
        epilogue_(epilogue),
        varies_by_lane_(VariesByLane(output, epilogue)),
        lane_coefficients_(epilogue, output.channels) {}

  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* /*scratch*/) const noexcept override {
    for (int run = 0; run < run_count_; ++run) {
      ResizeRun(rows.begin, GetTapRowPointers(input, rows.begin, run),
                output.At<Element>(rows.begin) + out_offsets_[run], {epilogue_, run, 1});
    }
  }

 private:
  static constexpr int kSumCount = EpilogueFunctor<Element>::kSumCount;

  HWY_INLINE void ResizeRun(int64_t y, const Rows& src, Element* dst,
                            EpilogueFunctor<Element> epilogue) const {
    // With a constant tap count, the row pointers and weights stay in registers.
    constexpr int kRegisterTaps = std::max(kTaps, 1);
    const float* rows[kRegisterTaps];
    Floats weights[kRegisterTaps];
    for (int k = 0; k < kRegisterTaps; ++k) {
      rows[k] = src.At<float>(k);
      if (k > 0) weights[k] = hn::Set(df, taps_.weight(k, y));
    }
    const int tap_count = kTaps > 0 ? kTaps : taps_.tap_count;
    const bool varies_by_lane = kSumCount == 1 && varies_by_lane_;
    const int64_t length = run_length_;
    const hn::ScalableTag<Element> d;
    // Accumulate differences from the first tap, so a constant image stays constant.
    const auto resize_vectors = [&]<int kVectorCount, bool kIsFull>(int64_t x) DVPP_INLINE_LAMBDA {
      const auto load_vector = [&](const float* row, int v) HWY_ATTR {
        const int64_t offset = x + v * kLanes;
        return kIsFull ? hn::LoadU(df, row + offset)
                       : LoadPartial(df, row + offset, length - offset);
      };
      Floats first_tap[kVectorCount];
      Floats sums[kVectorCount];
      for (int v = 0; v < kVectorCount; ++v) sums[v] = first_tap[v] = load_vector(rows[0], v);
      for (int k = 1; k < tap_count; ++k) {
        const float* row = kTaps > 0 ? rows[k] : src.At<float>(k);
        const Floats weight = kTaps > 0 ? weights[k] : hn::Set(df, taps_.weight(k, y));
        for (int v = 0; v < kVectorCount; ++v)
          sums[v] = hn::MulAdd(load_vector(row, v) - first_tap[v], weight, sums[v]);
      }

#pragma GCC unroll 6
      for (int v = 0; v < kVectorCount; v += kSumCount) {
        const int64_t offset = x + v * kLanes;
        if (varies_by_lane) epilogue.LoadLaneCoefficients(lane_coefficients_, offset);
        kIsFull ? hn::StoreU(epilogue(sums + v), d, dst + offset)
                : StorePartial(epilogue(sums + v), d, dst + offset, length);
      }
    };
    constexpr int64_t kStepLength = kSumCount * kLanes;
    if (length < kStepLength) return resize_vectors.template operator()<kSumCount, false>(0);
    // The first and last vectors overlap their neighbors, so that all other stores are aligned.
    int64_t x = -(reinterpret_cast<intptr_t>(dst) / int64_t{sizeof(Element)}) & (kStepLength - 1);
    if (x > 0) resize_vectors.template operator()<kSumCount, true>(0);
    constexpr int kUnrollCount = kTaps == 0 && kSumCount == 1 ? 6 : 4;
    for (; x + kUnrollCount * kLanes <= length; x += kUnrollCount * kLanes)
      resize_vectors.template operator()<kUnrollCount, true>(x);
    for (; x < length; x += kStepLength)
      resize_vectors.template operator()<kSumCount, true>(std::min(x, length - kStepLength));
  }

  Epilogue epilogue_;
  bool varies_by_lane_;
  LaneCoefficients lane_coefficients_;
};

// The ring buffer exceeds L1, so a block of rows is computed one narrow column at a time. Most taps
// then hit L1.
template <typename Element>
class VerticalPairResizeStage final : public VerticalResizeStage {
 public:
  VerticalPairResizeStage(const RowFormat& input, const RowFormat& output,
                          const FilterCoefficients& taps, const Epilogue& epilogue)
      : VerticalResizeStage("vertical_pair_resize", input, output,
                            {.output_count = taps.output_count,
                             .stride = taps.stride,
                             .first_input = taps.first_input}),
        weight_pairs_(QuantizeWeights(taps, /*aligns_to_even_input=*/true)),
        epilogue_(epilogue),
        varies_by_lane_(VariesByLane(output, epilogue)),
        lane_coefficients_(epilogue, output.channels),
        input_row_count_(CeilDiv(taps.first_input.back() + taps.tap_count, 2)) {
    taps_.tap_count = weight_pairs_.pair_count;
    for (int32_t& first_tap : taps_.first_input) first_tap /= 2;
  }

  // A pair past the last input row has zero weight.
  RowRange GetInputRows(RowRange rows) const override {
    const RowRange pair_rows = GetTapRows(taps_, rows);
    return {.begin = pair_rows.begin, .end = std::min(pair_rows.end, input_row_count_)};
  }
  int64_t block_row_count() const override { return kBlockRowCount; }
  int64_t max_input_row_count() const override { return GetMaxTapRowCount(taps_, kBlockRowCount); }

  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* /*scratch*/) const noexcept override {
    const int64_t stride = taps_.stride;
    const int tap_count = taps_.tap_count;
    const bool varies_by_lane = kSumCount == 1 && varies_by_lane_;
    for (int run = 0; run < run_count_; ++run) {
      EpilogueFunctor<Element> epilogue(epilogue_, run, std::ldexp(0.5F, -weight_pairs_.shift));
      ForEachBlock<kVectorCount * kLanes>(
          run_length_, [&](int64_t x, auto remaining_count) DVPP_INLINE_LAMBDA {
            for (int64_t y = rows.begin; y < rows.end; ++y) {
              const Rows src = GetTapRowPointers(input, y, run);
              const int32_t* words = &weight_pairs_.words[y];
              PairSum sums[kVectorCount];
              for (int k = 0; k < tap_count; ++k) {
                const int16_t* row = src.At<int16_t>(k) + 2 * x;
                const Ints weights = hn::Set(di, words[k * stride]);
                for (int v = 0; v < kVectorCount; ++v)
                  sums[v].AddTerm(hn::Load(di16, row + 2 * v * kLanes), weights);
              }
              Floats totals[kVectorCount];
              for (int v = 0; v < kVectorCount; ++v)
                totals[v] = hn::ConvertTo(df, sums[v].GetTotal());
              Element* dst = output.At<Element>(y) + out_offsets_[run] + x;
#pragma GCC unroll 4
              for (int v = 0; v < kVectorCount; v += kSumCount) {
                if (varies_by_lane)
                  epilogue.LoadLaneCoefficients(lane_coefficients_, x + v * kLanes);
                StorePartial(epilogue(totals + v), hn::ScalableTag<Element>(), dst + v * kLanes,
                             remaining_count - v * kLanes);
              }
            }
          });
    }
  }

 private:
  static constexpr int kSumCount = EpilogueFunctor<Element>::kSumCount;
  static constexpr int64_t kBlockRowCount = 8;
  static constexpr int kVectorCount = 4;

  FixedPointWeights weight_pairs_;
  Epilogue epilogue_;
  bool varies_by_lane_;
  LaneCoefficients lane_coefficients_;
  int64_t input_row_count_;
};

template <typename Element>
class VerticalByteResizeStage final : public VerticalResizeStage {
 public:
  VerticalByteResizeStage(const RowFormat& input, const RowFormat& output,
                          const FilterCoefficients& taps)
      : VerticalResizeStage(
            "vertical_byte_resize", input, output,
            {.tap_count = taps.tap_count, .stride = taps.stride, .first_input = taps.first_input}),
        weight_pairs_(QuantizeWeights(taps, /*aligns_to_even_input=*/false)) {}

  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* /*scratch*/) const noexcept override {
    const int64_t y = rows.begin;
    for (int run = 0; run < run_count_; ++run) {
      const Rows src = GetTapRowPointers(input, y, run);
      Element* dst = output.At<Element>(y) + out_offsets_[run];
      if (run_length_ >= 2 * kVectorBytes) {
        ResizeRun<2>(y, src, dst);
      } else {
        ResizeRun<1>(y, src, dst);
      }
    }
  }

 private:
  template <int kVectorCount>
  HWY_INLINE void ResizeRun(int64_t y, const Rows& src, Element* dst) const {
    constexpr int64_t kStepLength = kVectorCount * kVectorBytes;
    const int64_t length = run_length_;
    const int last_tap = taps_.tap_count - 1;
    const int64_t stride = taps_.stride;
    const int shift = weight_pairs_.shift;

    // Prefetch the input rows that only the next output row reads.
    const int64_t prefetch_row_count = std::min<int64_t>(
        taps_.first_input[std::min(y + 1, stride - 1)] - taps_.first_input[y], kPrefetchRowCount);
    // After the first block, loads are aligned in all rows that have the alignment of the first.
    const int64_t misalignment =
        reinterpret_cast<intptr_t>(src.At<uint8_t>(0)) & (kVectorBytes - 1);
    for (int64_t next_x = -misalignment; next_x < length; next_x += kStepLength) {
      const int64_t x = std::clamp<int64_t>(next_x, 0, length - kStepLength);
      for (int64_t k = 1; k <= prefetch_row_count; ++k) {
        for (int64_t i = 0; i < kStepLength; i += kCacheLine)
          PrefetchRow(src.At<uint8_t>(last_tap + k) + x + i);
      }
      PairSum sums[kVectorCount][4];
      const int32_t* words = &weight_pairs_.words[y];
      for (int k = 0; k <= last_tap; k += 2, words += stride) {
        const uint8_t* upper_row = src.At<uint8_t>(k) + x;
        const uint8_t* lower_row = src.At<uint8_t>(std::min(k + 1, last_tap)) + x;
        const Ints weights = hn::Set(di, *words);
        for (int v = 0; v < kVectorCount; ++v) {
          const Shorts a = hn::BitCast(di16, hn::LoadU(du8, upper_row + v * kVectorBytes));
          const Shorts b = hn::BitCast(di16, hn::LoadU(du8, lower_row + v * kVectorBytes));
          const Bytes low_pairs = hn::BitCast(du8, hn::InterleaveLower(di16, a, b));
          const Bytes high_pairs = hn::BitCast(du8, hn::InterleaveUpper(di16, a, b));
          sums[v][0].AddTerm(WidenEvenBytes(low_pairs), weights);
          sums[v][1].AddTerm(WidenOddBytes(low_pairs), weights);
          sums[v][2].AddTerm(WidenEvenBytes(high_pairs), weights);
          sums[v][3].AddTerm(WidenOddBytes(high_pairs), weights);
        }
      }
      for (int v = 0; v < kVectorCount; ++v) StoreSums(sums[v], shift, dst + x + v * kVectorBytes);
    }
  }

  // In each block, `sums` holds the even and odd elements of 0 to 7, and then those of 8 to 15.
  static HWY_INLINE void StoreSums(const PairSum (&sums)[4], int shift, uint8_t* dst) {
    Ints values[4];
    for (int i = 0; i < 4; ++i)
      values[i] = hn::ShiftRightSame(sums[i].GetTotal() + hn::Set(di, 1 << (shift - 1)), shift);
    const auto packed_bytes = hn::ReorderDemote2To(du16, values[0] | hn::ShiftLeft<8>(values[1]),
                                                   values[2] | hn::ShiftLeft<8>(values[3]));
    hn::StoreU(hn::BitCast(du8, packed_bytes), du8, dst);
  }
  static HWY_INLINE void StoreSums(const PairSum (&sums)[4], int shift, int16_t* dst) {
    const Shorts even_sums =
        hn::BitCast(di16, RoundIntermediate(sums[0].GetTotal(), sums[2].GetTotal(), shift));
    const Shorts odd_sums =
        hn::BitCast(di16, RoundIntermediate(sums[1].GetTotal(), sums[3].GetTotal(), shift));
    StoreBlocks(hn::InterleaveLower(di16, even_sums, odd_sums),
                [&](int b) { return dst + b * kBlockBytes; });
    StoreBlocks(hn::InterleaveUpper(di16, even_sums, odd_sums),
                [&](int b) { return dst + b * kBlockBytes + kBlockBytes / 2; });
  }

  FixedPointWeights weight_pairs_;
};

inline StagePtr CreateVerticalFloatResizeStage(const RowFormat& input, const RowFormat& output,
                                               const FilterCoefficients& taps,
                                               const Epilogue& epilogue) {
  const auto create_stage = [&]<int kTaps, typename Element>() -> StagePtr {
    return std::make_unique<VerticalFloatResizeStage<kTaps, Element>>(input, output, taps,
                                                                      epilogue);
  };
  // The two-pass stages handle most uint8 resizes with 2 or 4 taps.
  if (output.dtype == DType::kUint8)
    return taps.tap_count == 1 ? create_stage.operator()<1, uint8_t>()
                               : create_stage.operator()<0, uint8_t>();
  switch (taps.tap_count) {
    case 1: return create_stage.operator()<1, float>();
    case 2: return create_stage.operator()<2, float>();
    case 4: return create_stage.operator()<4, float>();
    default: return create_stage.operator()<0, float>();
  }
}

inline StagePtr CreateVerticalPairResizeStage(const RowFormat& input, const RowFormat& output,
                                              const FilterCoefficients& taps,
                                              const Epilogue& epilogue) {
  if (output.dtype == DType::kUint8)
    return std::make_unique<VerticalPairResizeStage<uint8_t>>(input, output, taps, epilogue);
  return std::make_unique<VerticalPairResizeStage<float>>(input, output, taps, epilogue);
}

inline StagePtr CreateVerticalByteResizeStage(const RowFormat& input, const RowFormat& output,
                                              const FilterCoefficients& taps) {
  if (output.dtype == DType::kUint8)
    return std::make_unique<VerticalByteResizeStage<uint8_t>>(input, output, taps);
  return std::make_unique<VerticalByteResizeStage<int16_t>>(input, output, taps);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
