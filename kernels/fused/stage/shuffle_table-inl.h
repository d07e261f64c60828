// Tables with which one byte shuffle moves the taps of each output into that output's lane.

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include "kernels/fused/stage/filter_coefficients.h"

#if defined(DVPP_FUSED_SHUFFLE_TABLE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DVPP_FUSED_SHUFFLE_TABLE_INL_H
#undef DVPP_FUSED_SHUFFLE_TABLE_INL_H
#else
#define DVPP_FUSED_SHUFFLE_TABLE_INL_H
#endif

#include "kernels/fused/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

inline constexpr int64_t kWindowsPerVector = kVectorBytes / kWindowBytes;

// The input bytes of one output vector. A kWindowFactor of 2 gives each half of the lanes a
// separate window, which doubles the supported scale.
template <int kWindowFactor>
class ShuffleWindows {
 public:
  static constexpr int64_t kCount = kWindowsPerVector * kWindowFactor;
  static constexpr int64_t kLanesPerWindow = kLanes / kCount;

  HWY_INLINE ShuffleWindows(const uint8_t* row, const int32_t* starts) {
    for (int half = 0; half < kWindowFactor; ++half) {
      bytes_[half] =
          kWindowsPerVector == 1
              ? hn::LoadU(du8, row + starts[half])
              : LoadBlocks([&](int b) { return row + starts[b * kWindowFactor + half]; });
    }
  }

#if DVPP_HAS_FULL_VECTOR_SHUFFLE
  static constexpr int kSecondWindowOffset = kWindowFactor == 2 ? kWindowBytes : 0;
  HWY_INLINE Bytes ShuffleTaps(Bytes indices) const {
    if (kWindowFactor == 1)
      return hn::TableLookupLanes(bytes_[0], hn::IndicesFromVec(du8, indices));
    return hn::TwoTablesLookupLanes(du8, bytes_[0], bytes_[kWindowFactor - 1],
                                    hn::IndicesFromVec(du8, indices));
  }
#else
  static constexpr int kSecondWindowOffset = 0;
  HWY_INLINE Bytes ShuffleTaps(Bytes indices) const {
    const hn::ScalableTag<uint64_t> uint64_tag;
    const Bytes lower_taps = hn::TableLookupBytes(bytes_[0], indices);
    if (kWindowFactor == 1) return lower_taps;
    const Bytes upper_taps = hn::TableLookupBytes(bytes_[kWindowFactor - 1], indices);
    return hn::BitCast(
        du8, hn::OddEven(hn::BitCast(uint64_tag, upper_taps), hn::BitCast(uint64_tag, lower_taps)));
  }
#endif

 private:
  Bytes bytes_[kWindowFactor];
};

// The shuffle indices and weights of each lane. A lane is one element of an output run.
struct ShuffleTable {
  int64_t stride = 0;             // The lane count, padded to whole byte vectors.
  std::vector<int32_t> starts;    // The offset of each window in the input run.
  std::vector<uint32_t> indices;  // The window offsets of each lane's taps 0, 2, 1 and 3.
  FixedPointWeights pairs;
};

// Returns `pixel_values[x] * factor + channel_offsets[c]` for each lane of a run of `output`, with
// the last lane repeated up to `lane_count`.
template <typename T>
HWY_NOINLINE std::vector<int32_t> BuildLaneTable(const RowFormat& output, int64_t lane_count,
                                                 const T* pixel_values, int32_t factor = 1,
                                                 PerChannel<int32_t> channel_offsets = {}) {
  std::vector<int32_t> lanes(lane_count);
  DispatchCount(output.pixel_stride, [&](auto channels) HWY_ATTR {
    for (int64_t x = 0, width = output.width; x < width; ++x) {
      for (int c = 0; c < channels(); ++c)
        lanes[x * channels() + c] =
            std::bit_cast<int32_t>(pixel_values[x]) * factor + channel_offsets[c];
    }
  });
  std::fill(lanes.begin() + output.run_length(), lanes.end(), lanes[output.run_length() - 1]);
  return lanes;
}

// Returns the index in its input run of each lane's first tap.
inline std::vector<int32_t> ListFirstTaps(const RowFormat& input, const RowFormat& output,
                                          const FilterCoefficients& horizontal_filter,
                                          int64_t lane_count) {
  PerChannel<int32_t> channel_offsets{};
  for (int c = 0; c < input.channels && !output.is_planar(); ++c)
    channel_offsets[c] = static_cast<int32_t>(input.channel_offsets[c]);
  return BuildLaneTable(output, lane_count, horizontal_filter.first_input.data(),
                        static_cast<int32_t>(input.pixel_stride), channel_offsets);
}

// `first_taps` holds the offset of each lane's first tap in a run of `length` bytes. A window must
// also cover `extra_bytes` past the last tap. Returns false if it cannot.
template <int kWindowFactor>
bool AssignWindows(const std::vector<int32_t>& first_taps, int taps, int32_t tap_stride,
                   int32_t extra_bytes, int64_t length, ShuffleTable& table) {
  constexpr int64_t kLanesPerWindow = ShuffleWindows<kWindowFactor>::kLanesPerWindow;
  const auto get_tap_offset = [&](int k) {
    return static_cast<uint32_t>(std::min(k, taps - 1) * tap_stride);
  };
  const uint32_t tap_offsets = get_tap_offset(0) | get_tap_offset(2) << 8 |
                               get_tap_offset(1) << 16 | get_tap_offset(3) << 24;
  table.starts.resize(table.stride / kLanesPerWindow);
  table.indices.resize(table.stride);
  for (int64_t window = 0; window < std::ssize(table.starts); ++window) {
    const int32_t* lanes = &first_taps[window * kLanesPerWindow];
    int32_t min_offset = lanes[0];
    int32_t max_offset = lanes[0];
    for (int64_t i = 1; i < kLanesPerWindow; ++i) {
      min_offset = std::min(min_offset, lanes[i]);
      max_offset = std::max(max_offset, lanes[i]);
    }
    if (int64_t{max_offset} - min_offset + get_tap_offset(3) + extra_bytes >= kWindowBytes)
      return false;
    const auto start = static_cast<int32_t>(std::min<int64_t>(min_offset, length - kWindowBytes));
    table.starts[window] = start;
    const int32_t origin = start - static_cast<int32_t>(window % 2) *
                                       ShuffleWindows<kWindowFactor>::kSecondWindowOffset;
    for (int64_t i = 0; i < kLanesPerWindow; ++i) {
      table.indices[window * kLanesPerWindow + i] = (lanes[i] - origin) * 0x01010101U + tap_offsets;
    }
  }
  return true;
}

// If `shares_windows` is set, the windows of the first channel must cover the other channels too.
// Returns nullopt if the taps do not fit the windows.
template <int kWindowFactor>
HWY_NOINLINE std::optional<ShuffleTable> BuildShuffleTable(
    const RowFormat& input, const RowFormat& output, const FilterCoefficients& horizontal_filter,
    bool shares_windows) {
  const auto tap_stride = static_cast<int32_t>(input.pixel_stride);
  ShuffleTable table{.stride = RoundUp(output.run_length(), kVectorBytes)};
  const std::vector<int32_t> first_taps =
      ListFirstTaps(input, output, horizontal_filter, table.stride);
  const int64_t length = shares_windows || !output.is_planar()
                             ? input.extent()
                             : (input.width - 1) * input.pixel_stride + 1;
  const auto extra_bytes =
      static_cast<int32_t>(shares_windows ? std::ranges::max(input.offsets()) : 0);
  if (length < kWindowBytes ||
      !AssignWindows<kWindowFactor>(first_taps, horizontal_filter.tap_count, tap_stride,
                                    extra_bytes, length, table))
    return std::nullopt;
  if (horizontal_filter.tap_count == 1) return table;
  const FixedPointWeights pairs =
      QuantizeWeights(horizontal_filter, /*aligns_to_even_input=*/false);
  table.pairs.shift = pairs.shift;
  for (int p = 0; p < pairs.pair_count; ++p) {
    const std::vector<int32_t> lanes =
        BuildLaneTable(output, table.stride, &pairs.words[p * horizontal_filter.stride]);
    table.pairs.words.insert(table.pairs.words.end(), lanes.begin(), lanes.end());
  }
  return table;
}

// Computes the weighted sum of each lane's taps, which are in the order 0, 2, 1, 3. A kPairs of 0
// means one unweighted tap.
template <int kPairs>
HWY_INLINE Ints SumTaps(Bytes taps, const Shorts* weights) {
  Ints total = hn::BitCast(di, taps) & hn::Set(di, 0xFF);
  if (kPairs > 0) total = hn::WidenMulPairwiseAdd(di, WidenEvenBytes(taps), weights[0]);
  if (kPairs > 1) total += hn::WidenMulPairwiseAdd(di, WidenOddBytes(taps), weights[1]);
  return total;
}

template <int kPairs>
HWY_INLINE Floats SumTapsToFloat(Bytes taps, const Shorts* weights) {
  return hn::ConvertTo(df, SumTaps<kPairs>(taps, weights));
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
