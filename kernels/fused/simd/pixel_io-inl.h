// Loads and stores rows of pixels. This header is included once per SIMD target.

#include <algorithm>
#include <cstring>

#if defined(DVPP_FUSED_PIXEL_IO_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DVPP_FUSED_PIXEL_IO_INL_H
#undef DVPP_FUSED_PIXEL_IO_INL_H
#else
#define DVPP_FUSED_PIXEL_IO_INL_H
#endif

#include "kernels/fused/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

template <typename T>
using Vector = hn::Vec<hn::ScalableTag<T>>;
template <typename T>
inline constexpr int64_t kLaneCount = kVectorBytes / sizeof(T);
template <typename T>
inline constexpr int64_t kElementsPerCacheLine = kCacheLine / sizeof(T);

// The attributes of a lambda in an inner loop.
#undef DVPP_INLINE_LAMBDA
#define DVPP_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))

// Replaces the remaining element count in every block but the last, which selects the unmasked
// loads and stores at compile time.
struct FullVector {
  FullVector operator-(int64_t /*elements*/) const { return {}; }
  FullVector operator*(int64_t /*factor*/) const { return {}; }
};

inline int64_t ToElementCount(FullVector /*remaining_count*/, int64_t block_length) {
  return block_length;
}
inline int64_t ToElementCount(int64_t remaining_count, int64_t /*block_length*/) {
  return remaining_count;
}

template <int64_t kBlockLength, typename Body>
HWY_INLINE void ForEachBlock(int64_t length, const Body& body) {
  int64_t start = 0;
  for (; start + kBlockLength <= length; start += kBlockLength) body(start, FullVector());
  if (start < length) body(start, length - start);
}

// Without masked instructions, LoadN and StoreN expand to many branches, so they are not inlined.
template <typename D>
inline constexpr bool kHasMaskedAccess =
    HWY_ARCH_X86 &&
    (HWY_TARGET <= HWY_AVX3 || (HWY_TARGET == HWY_AVX2 && sizeof(hn::TFromD<D>) >= 4));

template <typename D>
HWY_NOINLINE hn::Vec<D> LoadLanesOutOfLine(const hn::TFromD<D>* src, int64_t count) {
  return hn::LoadN(D(), src, std::max<int64_t>(count, 0));
}
// Takes the lanes in memory: after a call with a vector argument, GCC omits the caller's
// vzeroupper, which slows the SSE code that follows.
template <typename D>
HWY_NOINLINE void StoreLanesOutOfLine(const hn::TFromD<D>* lanes, hn::TFromD<D>* dst,
                                      int64_t count) {
  std::memcpy(dst, lanes, std::clamp<int64_t>(count, 0, hn::MaxLanes(D())) * sizeof(*dst));
}

// These access at most `remaining_count` elements, which may be negative. Other lanes are loaded as
// zero.
template <typename D, typename Count>
HWY_INLINE hn::Vec<D> LoadPartial(D d, const hn::TFromD<D>* src, Count remaining_count) {
  if constexpr (std::is_same_v<Count, FullVector>) {
    return hn::LoadU(d, src);
  } else if constexpr (kHasMaskedAccess<D>) {
    return hn::LoadN(d, src, std::max<int64_t>(remaining_count, 0));
  } else {
    return LoadLanesOutOfLine<D>(src, remaining_count);
  }
}
template <typename D, typename Count>
HWY_INLINE void StorePartial(hn::Vec<D> value, D d, hn::TFromD<D>* dst, Count remaining_count) {
  if constexpr (std::is_same_v<Count, FullVector>) {
    hn::StoreU(value, d, dst);
  } else if constexpr (kHasMaskedAccess<D>) {
    hn::StoreN(value, d, dst, std::max<int64_t>(remaining_count, 0));
  } else {
    HWY_ALIGN hn::TFromD<D> lanes[hn::MaxLanes(D())];
    hn::Store(value, d, lanes);
    StoreLanesOutOfLine<D>(lanes, dst, remaining_count);
  }
}

// Loads one byte per lane of `d`, and zero-extends it.
template <typename D, typename Count>
HWY_INLINE hn::Vec<D> LoadWidenedBytes(D d, const uint8_t* src, Count remaining_count) {
  return hn::PromoteTo(d, LoadPartial(hn::Rebind<uint8_t, D>(), src, remaining_count));
}

template <typename T, typename Count>
HWY_INLINE Floats LoadFloats(const T* src, Count remaining_count) {
  if constexpr (std::is_same_v<T, float>) {
    return LoadPartial(df, src, remaining_count);
  } else {
    return hn::ConvertTo(df, LoadWidenedBytes(di, src, remaining_count));
  }
}

// Requires `channels` to be 2 to 4.
template <typename T>
HWY_INLINE void LoadInterleavedPixels(const T* src, int channels, Vector<T> (&v)[kMaxChannels]) {
  const hn::ScalableTag<T> d;
  if (channels == 3) return LoadTriples(d, src, v);
  channels == 2 ? hn::LoadInterleaved2(d, src, v[0], v[1])
                : hn::LoadInterleaved4(d, src, v[0], v[1], v[2], v[3]);
}
template <typename T>
HWY_INLINE void StoreInterleavedPixels(const Vector<T> (&v)[kMaxChannels], int channels, T* dst) {
  const hn::ScalableTag<T> d;
  if (channels == 3) return StoreTriples(d, v, dst);
  channels == 2 ? hn::StoreInterleaved2(v[0], v[1], d, dst)
                : hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, dst);
}

template <typename T>
HWY_NOINLINE void LoadInterleavedOutOfLine(const T* src, int channels, int64_t pixel_count,
                                           Vector<T> (&v)[kMaxChannels]) {
  if (pixel_count >= kLaneCount<T>) return LoadInterleavedPixels(src, channels, v);
  const hn::ScalableTag<T> d;
  HWY_ALIGN T padded_pixels[kMaxChannels * kLaneCount<T>];
  for (int64_t i = 0; i < channels * kLaneCount<T>; i += kLaneCount<T>)
    hn::Store(LoadPartial(d, src + i, pixel_count * channels - i), d, padded_pixels + i);
  LoadInterleavedPixels<T>(padded_pixels, channels, v);
}
template <typename T>
HWY_NOINLINE void StoreInterleavedOutOfLine(const Vector<T> (&v)[kMaxChannels], int channels,
                                            int64_t pixel_count, T* dst) {
  HWY_ALIGN T padded_pixels[kMaxChannels * kLaneCount<T>];
  const bool is_partial = pixel_count < kLaneCount<T>;
  StoreInterleavedPixels(v, channels, is_partial ? padded_pixels : dst);
  if (is_partial) std::memcpy(dst, padded_pixels, pixel_count * channels * sizeof(T));
}

// Loads one vector per channel, starting at pixel `x`. Lanes past `remaining_count` are zero.
template <typename T, typename Count>
HWY_INLINE void LoadPixels(const PixelRow& row, int64_t x, Count remaining_count,
                           Vector<T> (&v)[kMaxChannels]) {
  const hn::ScalableTag<T> d;
  v[1] = v[2] = v[3] = hn::Zero(d);
  if (!row.is_interleaved) {
    v[0] = LoadPartial(d, reinterpret_cast<const T*>(row.planes[0]) + x, remaining_count);
#pragma GCC unroll 4
    for (int c = 1; c < kMaxChannels; ++c) {
      if (c < row.channels)
        v[c] = LoadPartial(d, reinterpret_cast<const T*>(row.planes[c]) + x, remaining_count);
    }
    return;
  }
  const T* src = reinterpret_cast<const T*>(row.planes[0]) + x * row.channels;
  if constexpr (std::is_same_v<Count, FullVector> && kHasByteShuffle) {
    LoadInterleavedPixels(src, row.channels, v);
  } else {
    LoadInterleavedOutOfLine(src, row.channels, ToElementCount(remaining_count, kLaneCount<T>), v);
  }
}

template <typename T, typename Count>
HWY_INLINE void StorePixels(const Vector<T> (&v)[kMaxChannels], const PixelRow& row, int64_t x,
                            Count remaining_count) {
  if (!row.is_interleaved) {
#pragma GCC unroll 4
    for (int c = 0; c < kMaxChannels; ++c) {
      if (c < row.channels)
        StorePartial(v[c], hn::ScalableTag<T>(), reinterpret_cast<T*>(row.planes[c]) + x,
                     remaining_count);
    }
    return;
  }
  T* dst = reinterpret_cast<T*>(row.planes[0]) + x * row.channels;
  if constexpr (std::is_same_v<Count, FullVector> && kHasByteShuffle) {
    StoreInterleavedPixels(v, row.channels, dst);
  } else {
    StoreInterleavedOutOfLine(v, row.channels, ToElementCount(remaining_count, kLaneCount<T>), dst);
  }
}

// Extracts byte `k` of each 32-bit lane. This is the cheapest widening if lane order is irrelevant.
HWY_INLINE Ints ExtractLaneBytes(Ints lanes, int k) {
  const hn::RebindToUnsigned<decltype(di)> du;
  const Ints low_lanes = hn::BitCast(di, hn::ShiftRightSame(hn::BitCast(du, lanes), 8 * k));
  return k == 3 ? low_lanes : low_lanes & hn::Set(di, 0xFF);
}

// The inverse of ExtractLaneBytes, with saturation.
HWY_INLINE Bytes InterleaveLaneBytes(const Ints (&values)[4]) {
  if constexpr (!kHasByteShuffle) {
    const Shorts low_lanes =
        hn::ReorderDemote2To(di16, hn::InterleaveLower(di, values[0], values[1]),
                             hn::InterleaveLower(di, values[2], values[3]));
    const Shorts high_lanes =
        hn::ReorderDemote2To(di16, hn::InterleaveUpper(di, values[0], values[1]),
                             hn::InterleaveUpper(di, values[2], values[3]));
    // The 32-bit lanes now hold the byte pairs in the order 0, 2, 1, 3.
    const auto reorder_pairs = [](Shorts pairs) DVPP_INLINE_LAMBDA {
      return hn::BitCast(di16, hn::Per4LaneBlockShuffle<3, 1, 2, 0>(hn::BitCast(di, pairs)));
    };
    return hn::ReorderDemote2To(du8, reorder_pairs(low_lanes), reorder_pairs(high_lanes));
  }
  static constexpr uint8_t kShuffleIndices[] = {0, 4, 8,  12, 1, 5, 9,  13,
                                                2, 6, 10, 14, 3, 7, 11, 15};
  const Bytes packed_bytes =
      hn::ReorderDemote2To(du8, hn::ReorderDemote2To(di16, values[0], values[1]),
                           hn::ReorderDemote2To(di16, values[2], values[3]));
  return hn::TableLookupBytes(packed_bytes, hn::LoadDup128(du8, kShuffleIndices));
}

// Rounds half up and clamps to at most 255. Negative values are left for the saturating pack.
HWY_INLINE Ints RoundToByteRange(Floats value) {
  return hn::ConvertInRangeTo(di, hn::Min(value + hn::Set(df, 0.5F), hn::Set(df, 255)));
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
