#include "kernels/codec/jpeg/pixel_kernels.h"

#include <algorithm>
#include <cstring>

#include "kernels/codec/jpeg/markers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/codec/jpeg/pixel_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dvpp::codec::jpeg::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<uint8_t> du8;
constexpr hn::ScalableTag<int16_t> di16;
constexpr hn::ScalableTag<uint16_t> du16;
constexpr hn::ScalableTag<int32_t> di32;
constexpr hn::ScalableTag<uint64_t> du64;
using U8Vector = hn::Vec<decltype(du8)>;
using I16Vector = hn::Vec<decltype(di16)>;
using I32Vector = hn::Vec<decltype(di32)>;

constexpr int64_t kVectorSize = hn::MaxLanes(du8);
// Each 128 bits of a vector hold a row of another block, so the IDCT has no cross-lane operation.
// On x86 and NEON, ReorderDemote2To also packs within each 128 bits.
constexpr int64_t kBlocksPerVector = kVectorSize / 16;
static_assert(kBlocksPerVector >= 1 && kBlocksPerVector <= 4);

// Returns even_weight * pairs[2 * i] + odd_weight * pairs[2 * i + 1].
HWY_INLINE I32Vector MultiplyPairs(I16Vector pairs, int16_t even_weight, int16_t odd_weight) {
  const auto weights = hn::Set(di32, odd_weight * 65536 + static_cast<uint16_t>(even_weight));
  return hn::WidenMulPairwiseAdd(di32, pairs, hn::BitCast(di16, weights));
}

template <bool kIsUpper, typename D, typename V>
HWY_INLINE V InterleaveLanes(D d, V a, V b) {
  if constexpr (kIsUpper) {
    return hn::BitCast(hn::DFromV<V>(),
                       hn::InterleaveUpper(d, hn::BitCast(d, a), hn::BitCast(d, b)));
  } else {
    return hn::BitCast(hn::DFromV<V>(),
                       hn::InterleaveLower(d, hn::BitCast(d, a), hn::BitCast(d, b)));
  }
}

// Computes the 8-point IDCT of Loeffler, Ligtenberg and Moschytz, for half of the lanes. The
// constants are scaled by 2^13. `bias` is added before the results are shifted right by kShift.
template <bool kIsUpper, int kShift>
HWY_INLINE void TransformHalf(const I16Vector (&v)[8], int32_t bias, I32Vector (&result)[8]) {
  const I16Vector v04 = InterleaveLanes<kIsUpper>(di16, v[0], v[4]);
  const I16Vector v26 = InterleaveLanes<kIsUpper>(di16, v[2], v[6]);
  const I32Vector sum04 = MultiplyPairs(v04, 8192, 8192) + hn::Set(di32, bias);
  const I32Vector difference04 = MultiplyPairs(v04, 8192, -8192) + hn::Set(di32, bias);
  const I32Vector rotation2 = MultiplyPairs(v26, 4433 + 6270, 4433);
  const I32Vector rotation6 = MultiplyPairs(v26, 4433, 4433 - 15137);
  const I32Vector even_values[4] = {sum04 + rotation2, difference04 + rotation6,
                                    difference04 - rotation6, sum04 - rotation2};
  // The odd part as a 4x4 matrix: the factored form, multiplied out.
  const I16Vector v13 = InterleaveLanes<kIsUpper>(di16, v[1], v[3]);
  const I16Vector v57 = InterleaveLanes<kIsUpper>(di16, v[5], v[7]);
  const I32Vector odd_values[4] = {
      MultiplyPairs(v13, 11363, 9633) + MultiplyPairs(v57, 6437, 2260),
      MultiplyPairs(v13, 9633, -2259) + MultiplyPairs(v57, -11362, -6436),
      MultiplyPairs(v13, 6437, -11362) + MultiplyPairs(v57, 2261, 9633),
      MultiplyPairs(v13, 2260, -6436) + MultiplyPairs(v57, 9633, -11363)};
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    result[i] = hn::ShiftRight<kShift>(even_values[i] + odd_values[i]);
    result[7 - i] = hn::ShiftRight<kShift>(even_values[i] - odd_values[i]);
  }
}

template <int kShift>
HWY_INLINE void TransformVectors(I16Vector (&v)[8], int32_t offset) {
  const int32_t bias = (2 * offset + 1) << (kShift - 1);
  I32Vector lower_lanes[8];
  I32Vector upper_lanes[8];
  TransformHalf<false, kShift>(v, bias, lower_lanes);
  TransformHalf<true, kShift>(v, bias, upper_lanes);
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i) v[i] = hn::ReorderDemote2To(di16, lower_lanes[i], upper_lanes[i]);
}

// Runs one stage of a transposition: interleaves the lanes, of type D, of adjacent vectors. Each
// group of kGroupSize vectors gets its lower halves first.
template <size_t kGroupSize, typename D, typename V, size_t kCount>
HWY_INLINE void InterleaveVectors(D d, V (&v)[kCount]) {
  V result[kCount];
#pragma GCC unroll 4
  for (size_t i = 0; i < kCount; i += 2) {
    const size_t index = i / kGroupSize * kGroupSize + i % kGroupSize / 2;
    result[index] = InterleaveLanes<false>(d, v[i], v[i + 1]);
    result[index + kGroupSize / 2] = InterleaveLanes<true>(d, v[i], v[i + 1]);
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < kCount; ++i) v[i] = result[i];
}

HWY_INLINE I16Vector LoadBlockRows(const int16_t* const (&blocks)[kBlocksPerVector], int row) {
  const hn::Full128<int16_t> d;
  I16Vector rows = hn::ResizeBitCast(di16, hn::Load(d, blocks[0] + 8 * row));
#if HWY_MAX_BYTES >= 32
  rows = hn::InsertBlock<1>(rows, hn::Load(d, blocks[1] + 8 * row));
#endif
#if HWY_MAX_BYTES >= 64
  rows = hn::InsertBlock<2>(rows, hn::Load(d, blocks[2] + 8 * row));
  rows = hn::InsertBlock<3>(rows, hn::Load(d, blocks[3] + 8 * row));
#endif
  return rows;
}

// `columns` holds the 8 columns of each block.
HWY_INLINE void StoreColumns(const I16Vector (&columns)[8], uint8_t* samples, int64_t row_stride) {
  U8Vector v[4] = {hn::ReorderDemote2To(du8, columns[0], columns[4]),
                   hn::ReorderDemote2To(du8, columns[1], columns[5]),
                   hn::ReorderDemote2To(du8, columns[2], columns[6]),
                   hn::ReorderDemote2To(du8, columns[3], columns[7])};
  InterleaveVectors<4>(du8, v);
  InterleaveVectors<4>(du16, v);
  InterleaveVectors<2>(di32, v);
  // Each 128 bits now hold two rows of one block.
  static constexpr auto kDeinterleaveIndices = [] {
    std::array<uint64_t, 2 * kBlocksPerVector> order{};
    for (size_t i = 0; i < order.size(); ++i)
      order[i] = i % kBlocksPerVector * 2 + i / kBlocksPerVector;
    return order;
  }();
  const hn::Half<decltype(du8)> half_tag;
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    if constexpr (kBlocksPerVector > 1) {
      const auto order = hn::SetTableIndices(du64, kDeinterleaveIndices.data());
      v[i] = hn::BitCast(du8, hn::TableLookupLanes(hn::BitCast(du64, v[i]), order));
    }
    hn::StoreU(hn::LowerHalf(half_tag, v[i]), half_tag, samples + 2 * i * row_stride);
    hn::StoreU(hn::UpperHalf(half_tag, v[i]), half_tag, samples + (2 * i + 1) * row_stride);
  }
}

void TransformBlocks(const BlockRow& block_row, uint8_t* samples, int64_t row_stride) {
  const BlockRow row = block_row;  // Stores to `samples` cannot alias this copy.
  const auto* quantization = reinterpret_cast<const int16_t*>(row.quantization);
  for (int64_t first_block = 0; first_block < row.block_count; first_block += kBlocksPerVector) {
    const int16_t* blocks[kBlocksPerVector];
#pragma GCC unroll 4
    for (int64_t i = 0; i < kBlocksPerVector; ++i) {
      const int64_t index = std::min(first_block + i, row.block_count - 1);
      blocks[i] = row.coefficients + (index >> row.mcu_shift) * row.mcu_stride +
                  (index & row.mcu_shift) * kBlockSize;
    }
    I16Vector v[8];
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i)
      v[i] = LoadBlockRows(blocks, i) * hn::LoadDup128(di16, quantization + 8 * i);
    TransformVectors<11>(v, 0);
    InterleaveVectors<8>(di16, v);
    InterleaveVectors<4>(di32, v);
    InterleaveVectors<2>(du64, v);
    TransformVectors<18>(v, 128);
    StoreColumns(v, samples + 8 * first_block, row_stride);
  }
}

// Even and odd pixels stay in separate vectors, so upsampling needs no shuffle.
struct PixelPairs {
  I16Vector even_values;
  I16Vector odd_values;
};

HWY_INLINE PixelPairs LoadPixelPairs(const uint8_t* samples) {
  const auto pairs = hn::BitCast(du16, hn::LoadU(du8, samples));
  return {.even_values = hn::BitCast(di16, pairs & hn::Set(du16, 0xFF)),
          .odd_values = hn::BitCast(di16, hn::ShiftRight<8>(pairs))};
}

HWY_INLINE U8Vector PackPixelPairs(I16Vector even_values, I16Vector odd_values) {
  const auto order =
      hn::Dup128VecFromValues(du8, 0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15);
  return hn::TableLookupBytes(hn::ReorderDemote2To(du8, even_values, odd_values), order);
}

HWY_INLINE I16Vector LoadWidenedSamples(const uint8_t* samples) {
  return hn::PromoteTo(di16, hn::LoadU(hn::Half<decltype(du8)>(), samples));
}

// Returns 3 * nearer_samples + farther_samples.
HWY_INLINE I16Vector InterpolateSamples(I16Vector nearer_samples, I16Vector farther_samples) {
  return nearer_samples * hn::Set(di16, 3) + farther_samples;
}

// Rounds down `sum + bias` divided by 2^kShift, and subtracts the chroma offset, 128.
template <int kShift>
HWY_INLINE I16Vector CenterChroma(I16Vector sum, int bias) {
  return hn::ShiftRight<kShift>(sum + hn::Set(di16, static_cast<int16_t>(bias - (128 << kShift))));
}

// Returns the zero-centered chroma starting at the even column `x`. The biases alternate as in
// libjpeg.
template <bool kUpsampleX, bool kUpsampleY>
HWY_INLINE PixelPairs UpsampleChroma(const SampleRows& rows, size_t component, int64_t x) {
  const uint8_t* samples = rows.chroma[component];
  const uint8_t* neighbors = rows.neighbor_chroma[component];
  if constexpr (kUpsampleX) {
    I16Vector columns[3];
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
      columns[i] = LoadWidenedSamples(samples + (x >> 1) + i - 1);
      if (kUpsampleY)
        columns[i] =
            InterpolateSamples(columns[i], LoadWidenedSamples(neighbors + (x >> 1) + i - 1));
    }
    constexpr int kShift = kUpsampleY ? 4 : 2;
    return {.even_values = CenterChroma<kShift>(InterpolateSamples(columns[1], columns[0]),
                                                kUpsampleY ? 8 : 1),
            .odd_values = CenterChroma<kShift>(InterpolateSamples(columns[1], columns[2]),
                                               kUpsampleY ? 7 : 2)};
  } else if constexpr (kUpsampleY) {
    const PixelPairs nearer_samples = LoadPixelPairs(samples + x);
    const PixelPairs farther_samples = LoadPixelPairs(neighbors + x);
    const int bias = rows.is_odd_row ? 2 : 1;
    return {.even_values = CenterChroma<2>(
                InterpolateSamples(nearer_samples.even_values, farther_samples.even_values), bias),
            .odd_values = CenterChroma<2>(
                InterpolateSamples(nearer_samples.odd_values, farther_samples.odd_values), bias)};
  } else {
    const PixelPairs pairs = LoadPixelPairs(samples + x);
    return {.even_values = pairs.even_values - hn::Set(di16, 128),
            .odd_values = pairs.odd_values - hn::Set(di16, 128)};
  }
}

// Applies JFIF's conversion, with the same rounding as libjpeg's 16-bit fixed-point tables.
HWY_INLINE void ConvertYcbcrToRgb(I16Vector y, I16Vector cb, I16Vector cr, I16Vector (&rgb)[3]) {
  const I32Vector rounding_bias = hn::Set(di32, 1 << 15);
  const I32Vector lower_lanes =
      MultiplyPairs(InterleaveLanes<false>(di16, cb, cr), -22554, 18734) + rounding_bias;
  const I32Vector upper_lanes =
      MultiplyPairs(InterleaveLanes<true>(di16, cb, cr), -22554, 18734) + rounding_bias;
  rgb[0] = y + cr + hn::MulFixedPoint15(cr, hn::Set(di16, 13173));
  rgb[1] =
      y - cr +
      hn::ReorderDemote2To(di16, hn::ShiftRight<16>(lower_lanes), hn::ShiftRight<16>(upper_lanes));
  rgb[2] = y + cb + cb + hn::MulFixedPoint15(cb, hn::Set(di16, -7471));
}

HWY_INLINE void StorePixels(const U8Vector (&rgb)[3], const OutputRow& output, int64_t x) {
  if (output.is_interleaved) {
    hn::StoreInterleaved3(rgb[0], rgb[1], rgb[2], du8, output.planes[0] + 3 * x);
  } else {
#pragma GCC unroll 3
    for (int c = 0; c < 3; ++c) hn::StoreU(rgb[c], du8, output.planes[c] + x);
  }
}

// Converts whole vectors, from the even column `begin` until `end` is covered.
template <bool kHasChroma, bool kUpsampleX, bool kUpsampleY>
HWY_NOINLINE void ConvertVectors(const SampleRows& sample_rows, int64_t begin, int64_t end,
                                 const OutputRow& output_row) {
  // Stores to the output cannot alias these copies.
  const SampleRows rows = sample_rows;
  const OutputRow output = output_row;
  for (int64_t x = begin; x < end; x += kVectorSize) {
    U8Vector rgb[3];
    if constexpr (kHasChroma) {
      const PixelPairs y = LoadPixelPairs(rows.luma + x);
      const PixelPairs cb = UpsampleChroma<kUpsampleX, kUpsampleY>(rows, 0, x);
      const PixelPairs cr = UpsampleChroma<kUpsampleX, kUpsampleY>(rows, 1, x);
      I16Vector even_values[3];
      I16Vector odd_values[3];
      ConvertYcbcrToRgb(y.even_values, cb.even_values, cr.even_values, even_values);
      ConvertYcbcrToRgb(y.odd_values, cb.odd_values, cr.odd_values, odd_values);
#pragma GCC unroll 3
      for (int c = 0; c < 3; ++c) rgb[c] = PackPixelPairs(even_values[c], odd_values[c]);
    } else {
      rgb[0] = rgb[1] = rgb[2] = hn::LoadU(du8, rows.luma + x);
    }
    StorePixels(rgb, output, x - begin);
  }
}

auto SelectConverter(const SampleRows& rows) {
  if (rows.chroma[0] == nullptr) return ConvertVectors<false, false, false>;
  if (rows.is_subsampled_horizontally) {
    return rows.is_subsampled_vertically ? ConvertVectors<true, true, true>
                                         : ConvertVectors<true, true, false>;
  }
  return rows.is_subsampled_vertically ? ConvertVectors<true, false, true>
                                       : ConvertVectors<true, false, false>;
}

OutputRow OffsetRow(OutputRow row, int64_t x) {
  if (row.is_interleaved) {
    row.planes[0] += 3 * x;
  } else {
    for (uint8_t*& plane : row.planes) plane += x;
  }
  return row;
}

void ConvertRow(const SampleRows& samples, int64_t first_column, int64_t width,
                const OutputRow& output) {
  const auto convert_vectors = SelectConverter(samples);
  // Converts a partial vector that starts at any column, using a temporary buffer.
  const auto convert_partial_vector = [&](int64_t offset, int64_t count) {
    uint8_t buffer[3 * kVectorSize];
    const OutputRow buffer_row{.planes = {buffer, buffer + kVectorSize, buffer + 2 * kVectorSize},
                               .is_interleaved = output.is_interleaved};
    const int64_t x = first_column + offset;
    convert_vectors(samples, x & ~1, x + 1, buffer_row);
    const OutputRow source = OffsetRow(buffer_row, x & 1);
    const OutputRow target = OffsetRow(output, offset);
    if (output.is_interleaved) {
      std::memcpy(target.planes[0], source.planes[0], 3 * count);
    } else {
      for (int c = 0; c < 3; ++c) std::memcpy(target.planes[c], source.planes[c], count);
    }
  };
  const auto convert_range = [&](int64_t begin, int64_t end) {
    convert_vectors(samples, first_column + begin, first_column + end, OffsetRow(output, begin));
  };
  const int64_t begin = first_column % 2;
  const int64_t end = width - (width - begin) % 2;
  if (begin > 0) convert_partial_vector(0, 1);
  if (end - begin < kVectorSize) {
    if (begin < width) convert_partial_vector(begin, width - begin);
    return;
  }
  // The last vector overlaps the one before it.
  convert_range(begin, end - kVectorSize);
  convert_range(end - kVectorSize, end);
  if (end < width) convert_partial_vector(end, 1);
}

}  // namespace
}  // namespace dvpp::codec::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dvpp::codec::jpeg {

HWY_EXPORT(TransformBlocks);
HWY_EXPORT(ConvertRow);

void TransformBlocks(const BlockRow& blocks, uint8_t* samples, int64_t row_stride) {
  HWY_DYNAMIC_DISPATCH(TransformBlocks)(blocks, samples, row_stride);
}

void ConvertRow(const SampleRows& samples, int64_t first_column, int64_t width,
                const OutputRow& output) {
  HWY_DYNAMIC_DISPATCH(ConvertRow)(samples, first_column, width, output);
}

}  // namespace dvpp::codec::jpeg
#endif
