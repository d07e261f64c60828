#include "kernels/codec/png/row_kernels.h"

#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/codec/png/row_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dvpp::codec::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Sub, Average and Paeth depend on the pixel to the left, so they process one pixel at a time, in 4
// lanes. If a pixel has fewer, the next store overwrites the surplus lanes.
constexpr hn::FixedTag<uint8_t, 4> kPixelTag;
constexpr hn::FixedTag<int16_t, 4> kWidePixelTag;
constexpr hn::FixedTag<uint8_t, 16> kBlockTag;
using WidePixel = hn::Vec<decltype(kWidePixelTag)>;
using Block = hn::Vec<decltype(kBlockTag)>;

HWY_INLINE void UnfilterUp(const uint8_t* filtered_row, const uint8_t* previous_row, int64_t size,
                           uint8_t* row) {
  constexpr hn::CappedTag<uint8_t, 64> kTag;
  for (int64_t i = 0; i < size; i += hn::MaxLanes(kTag)) {
    hn::StoreU(hn::Add(hn::LoadU(kTag, filtered_row + i), hn::LoadU(kTag, previous_row + i)), kTag,
               row + i);
  }
}

HWY_INLINE void UnfilterSub(int pixel_size, const uint8_t* filtered_row, int64_t size,
                            uint8_t* row) {
  auto left_pixel = hn::Zero(kPixelTag);
  for (int64_t i = 0; i < size; i += pixel_size) {
    left_pixel = hn::Add(left_pixel, hn::LoadU(kPixelTag, filtered_row + i));
    hn::StoreU(left_pixel, kPixelTag, row + i);
  }
}

// PNG's average rounds down and AverageRound rounds up, so this works on the complements, which
// leaves two instructions in the dependency chain.
HWY_INLINE void UnfilterAverage(int pixel_size, const uint8_t* filtered_row,
                                const uint8_t* previous_row, int64_t size, uint8_t* row) {
  auto inverted_left_pixel = hn::Set(kPixelTag, 0xFF);
  for (int64_t i = 0; i < size; i += pixel_size) {
    const auto inverted_above_pixel = hn::Not(hn::LoadU(kPixelTag, previous_row + i));
    inverted_left_pixel = hn::Sub(hn::AverageRound(inverted_left_pixel, inverted_above_pixel),
                                  hn::LoadU(kPixelTag, filtered_row + i));
    hn::StoreU(hn::Not(inverted_left_pixel), kPixelTag, row + i);
  }
}

HWY_INLINE WidePixel LoadWidePixel(const uint8_t* bytes) {
  return hn::PromoteTo(kWidePixelTag, hn::LoadU(kPixelTag, bytes));
}

// The specification's predictor, solved for `upper_left_pixel`: the result is the smaller neighbor
// if 3 * upper_left_pixel - left_pixel - above_pixel is at least the larger one, and vice versa.
// Otherwise it is `upper_left_pixel`. This form has a shorter dependency chain than three absolute
// differences.
HWY_INLINE WidePixel PredictPaeth(WidePixel left_pixel, WidePixel above_pixel,
                                  WidePixel upper_left_pixel) {
  // Nothing saturates, but the compiler may not reorder this subtraction into the chain of
  // `left_pixel`.
  const WidePixel threshold = hn::Sub(
      hn::SaturatedSub(hn::Add(hn::ShiftLeft<1>(upper_left_pixel), upper_left_pixel), above_pixel),
      left_pixel);
  const WidePixel min_neighbor = hn::Min(left_pixel, above_pixel);
  const WidePixel max_neighbor = hn::Max(left_pixel, above_pixel);
  return hn::IfThenElse(
      hn::Gt(threshold, min_neighbor),
      hn::IfThenElse(hn::Gt(max_neighbor, threshold), upper_left_pixel, min_neighbor),
      max_neighbor);
}

HWY_INLINE Block LoadBlock(const uint8_t* bytes) { return hn::LoadU(kBlockTag, bytes); }

HWY_INLINE bool AreEqual(Block a, Block b) { return hn::AllTrue(kBlockTag, hn::Eq(a, b)); }

template <int kPixelSize>
HWY_INLINE Block BroadcastPixel(WidePixel pixel) {
  HWY_ALIGN static constexpr auto kIndices = [] {
    std::array<uint8_t, 16> indices{};
    for (size_t i = 0; i < indices.size(); ++i) indices[i] = i % kPixelSize * 2;
    return indices;
  }();
  return hn::TableLookupBytes(hn::ResizeBitCast(kBlockTag, pixel), LoadBlock(kIndices.data()));
}

// Screenshots consist mostly of zero residuals, for which two cases need no pixel-by-pixel chain.
// If the left and upper-left pixels are equal, the predictor is the pixel above, for this and all
// following pixels. If the row above is constant, the predictor is the pixel to the left.
template <int kPixelSize>
void UnfilterPaeth(const uint8_t* filtered_row, const uint8_t* previous_row, int64_t size,
                   uint8_t* row) {
  constexpr int64_t kGroupSize = int64_t{16} / kPixelSize * kPixelSize;
  constexpr hn::Repartition<uint8_t, decltype(kWidePixelTag)> kByteTag;
  const auto pixel_lanes = hn::FirstN(kWidePixelTag, kPixelSize);
  const auto has_zero_residuals = [&](int64_t start) HWY_ATTR {
    return AreEqual(LoadBlock(filtered_row + start), hn::Zero(kBlockTag));
  };
  WidePixel left_pixel = hn::Zero(kWidePixelTag);
  WidePixel upper_left_pixel = left_pixel;
  for (int64_t start = 0; start < size;) {
    if (has_zero_residuals(start)) {
      if (hn::AllFalse(kWidePixelTag, hn::And(pixel_lanes, hn::Ne(left_pixel, upper_left_pixel)))) {
        do {
          hn::StoreU(LoadBlock(previous_row + start), kBlockTag, row + start);
          start += kGroupSize;
        } while (start < size && has_zero_residuals(start));
        left_pixel = upper_left_pixel = LoadWidePixel(previous_row + start - kPixelSize);
        continue;
      }
      if (AreEqual(LoadBlock(previous_row + start), BroadcastPixel<kPixelSize>(upper_left_pixel))) {
        hn::StoreU(BroadcastPixel<kPixelSize>(left_pixel), kBlockTag, row + start);
        start += kGroupSize;
        continue;
      }
    }
    for (int64_t i = start; i < start + kGroupSize; i += kPixelSize) {
      const WidePixel above_pixel = LoadWidePixel(previous_row + i);
      // Adding bytes wraps modulo 256 and leaves the high bytes at zero.
      left_pixel = hn::BitCast(
          kWidePixelTag,
          hn::Add(hn::BitCast(kByteTag, PredictPaeth(left_pixel, above_pixel, upper_left_pixel)),
                  hn::BitCast(kByteTag, LoadWidePixel(filtered_row + i))));
      hn::StoreU(hn::DemoteTo(kPixelTag, left_pixel), kPixelTag, row + i);
      upper_left_pixel = above_pixel;
    }
    start += kGroupSize;
  }
}

constexpr int64_t kBlockPixelCount = 16;

// Calls convert(x, output) for each group of 16 pixels. It may write 4 bytes past their 48, so the
// last pixels are written to a temporary buffer.
template <typename Convert>
HWY_INLINE void WriteRgbBlocks(int64_t pixel_count, uint8_t* rgb, const Convert& convert_block) {
  int64_t x = 0;
  for (; 3 * (x + kBlockPixelCount) + 4 <= 3 * pixel_count; x += kBlockPixelCount) {
    convert_block(x, rgb + 3 * x);
  }
  for (; x < pixel_count; x += kBlockPixelCount) {
    std::array<uint8_t, 3 * kBlockPixelCount + 4> buffer;
    convert_block(x, buffer.data());
    std::memcpy(rgb + 3 * x, buffer.data(), 3 * HWY_MIN(pixel_count - x, kBlockPixelCount));
  }
}

// Stores 4 pixels as 12 bytes, followed by 4 undefined bytes.
HWY_INLINE void StoreRgbPixels(Block rgba, uint8_t* rgb) {
  const Block indices =
      hn::Dup128VecFromValues(kBlockTag, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);
  hn::StoreU(hn::TableLookupBytes(rgba, indices), kBlockTag, rgb);
}

}  // namespace

void UnfilterPngRow(PngFilter filter, int pixel_size, const uint8_t* filtered_row,
                    const uint8_t* previous_row, int64_t size, uint8_t* row) {
  switch (filter) {
    case PngFilter::kNone: std::memcpy(row, filtered_row, size); break;
    case PngFilter::kSub: UnfilterSub(pixel_size, filtered_row, size, row); break;
    case PngFilter::kUp: UnfilterUp(filtered_row, previous_row, size, row); break;
    case PngFilter::kAverage:
      UnfilterAverage(pixel_size, filtered_row, previous_row, size, row);
      break;
    case PngFilter::kPaeth:
      if (pixel_size == 1) UnfilterPaeth<1>(filtered_row, previous_row, size, row);
      if (pixel_size == 3) UnfilterPaeth<3>(filtered_row, previous_row, size, row);
      if (pixel_size == 4) UnfilterPaeth<4>(filtered_row, previous_row, size, row);
      break;
  }
}

void ExpandGrayRow(const uint8_t* gray, int64_t pixel_count, uint8_t* rgb) {
  WriteRgbBlocks(pixel_count, rgb, [&](int64_t x, uint8_t* output) HWY_ATTR {
    const Block samples = LoadBlock(gray + x);
    hn::StoreInterleaved3(samples, samples, samples, kBlockTag, output);
  });
}

void DropAlphaFromRow(const uint8_t* rgba, int64_t pixel_count, uint8_t* rgb) {
  WriteRgbBlocks(pixel_count, rgb, [&](int64_t x, uint8_t* output) HWY_ATTR {
    for (int64_t i = 0; i < kBlockPixelCount; i += 4) {
      StoreRgbPixels(LoadBlock(rgba + 4 * (x + i)), output + 3 * i);
    }
  });
}

}  // namespace dvpp::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dvpp::codec {

HWY_EXPORT(UnfilterPngRow);
HWY_EXPORT(ExpandGrayRow);
HWY_EXPORT(DropAlphaFromRow);

void UnfilterPngRow(PngFilter filter, int pixel_size, const uint8_t* filtered_row,
                    const uint8_t* previous_row, int64_t size, uint8_t* row) {
  HWY_DYNAMIC_DISPATCH(UnfilterPngRow)(filter, pixel_size, filtered_row, previous_row, size, row);
}

void ExpandGrayRow(const uint8_t* gray, int64_t pixel_count, uint8_t* rgb) {
  HWY_DYNAMIC_DISPATCH(ExpandGrayRow)(gray, pixel_count, rgb);
}

void DropAlphaFromRow(const uint8_t* rgba, int64_t pixel_count, uint8_t* rgb) {
  HWY_DYNAMIC_DISPATCH(DropAlphaFromRow)(rgba, pixel_count, rgb);
}

}  // namespace dvpp::codec
#endif
