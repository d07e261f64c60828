// Vector types and basic operations. This header is included once per SIMD target, so its include
// guard toggles.
#if defined(DVPP_FUSED_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DVPP_FUSED_VECTOR_INL_H
#undef DVPP_FUSED_VECTOR_INL_H
#else
#define DVPP_FUSED_VECTOR_INL_H
#endif

#include <type_traits>

#include <hwy/highway.h>

#include "kernels/fused/pass/row_format.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> df;
inline constexpr hn::ScalableTag<int32_t> di;
inline constexpr hn::ScalableTag<int16_t> di16;
inline constexpr hn::ScalableTag<uint16_t> du16;
inline constexpr hn::ScalableTag<uint8_t> du8;
using Floats = hn::Vec<decltype(df)>;
using Ints = hn::Vec<decltype(di)>;
using Shorts = hn::Vec<decltype(di16)>;
using Bytes = hn::Vec<decltype(du8)>;

// The build disables targets whose vector length is not a compile-time constant.
inline constexpr int64_t kLanes = hn::MaxLanes(df);
inline constexpr int64_t kVectorBytes = 4 * kLanes;
// Byte shuffles and interleaves work within blocks of 16 bytes.
inline constexpr int64_t kBlockBytes = 16;
inline constexpr int64_t kBlockCount = kVectorBytes / kBlockBytes;
static_assert(kLanes >= 4 && kLanes <= kMaxLanes);

// A window is the byte range that one shuffle can index: the whole vector with AVX-512 VBMI, and
// otherwise one block.
#undef DVPP_HAS_FULL_VECTOR_SHUFFLE
#define DVPP_HAS_FULL_VECTOR_SHUFFLE (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL)
inline constexpr int64_t kWindowBytes = DVPP_HAS_FULL_VECTOR_SHUFFLE ? kVectorBytes : kBlockBytes;

// SSE2 has no byte shuffle, and Highway emulates one with scalar code.
inline constexpr bool kHasByteShuffle = HWY_TARGET != HWY_SSE2;

// Calls `body` with `count`, from 1 to 4, as a compile-time constant.
template <typename Body>
HWY_INLINE decltype(auto) DispatchCount(int64_t count, const Body& body) {
  switch (count) {
    case 1: return body(std::integral_constant<int, 1>());
    case 2: return body(std::integral_constant<int, 2>());
    case 3: return body(std::integral_constant<int, 3>());
    default: return body(std::integral_constant<int, 4>());
  }
}

// Prefetches into L2. The hardware prefetcher does not predict accesses to later rows.
HWY_INLINE void PrefetchRow(const void* address) { __builtin_prefetch(address, 0, 2); }

// Block b of the result is `get_block(b)`.
template <typename GetBlock>
HWY_INLINE Bytes JoinBlocks(const GetBlock& get_block) {
  Bytes bytes = hn::ResizeBitCast(du8, get_block(0));
#if HWY_MAX_BYTES >= 32
  bytes = hn::InsertBlock<1>(bytes, get_block(1));
#endif
#if HWY_MAX_BYTES >= 64
  bytes = hn::InsertBlock<2>(bytes, get_block(2));
  bytes = hn::InsertBlock<3>(bytes, get_block(3));
#endif
  return bytes;
}

// Block b of the result is the 16 bytes at `get_address(b)`.
template <typename GetAddress>
HWY_INLINE Bytes LoadBlocks(const GetAddress& get_address) {
  return JoinBlocks([&](int b)
                        HWY_ATTR { return hn::LoadU(hn::Full128<uint8_t>(), get_address(b)); });
}

// Stores block b of `value` at `get_address(b)`.
template <typename V, typename GetAddress>
HWY_INLINE void StoreBlocks(V value, const GetAddress& get_address) {
  const hn::Full128<hn::TFromV<V>> d;
  hn::StoreU(hn::ExtractBlock<0>(value), d, get_address(0));
#if HWY_MAX_BYTES >= 32
  hn::StoreU(hn::ExtractBlock<1>(value), d, get_address(1));
#endif
#if HWY_MAX_BYTES >= 64
  hn::StoreU(hn::ExtractBlock<2>(value), d, get_address(2));
  hn::StoreU(hn::ExtractBlock<3>(value), d, get_address(3));
#endif
}

// The scalar emulation of TableLookupBytes is too large to inline.
inline HWY_NOINLINE Bytes EmulateByteShuffle(Bytes bytes, Bytes indices) {
  return hn::TableLookupBytes(bytes, indices);
}
HWY_INLINE Bytes ShuffleBytes(Bytes bytes, Bytes indices) {
  return kHasByteShuffle ? hn::TableLookupBytes(bytes, indices)
                         : EmulateByteShuffle(bytes, indices);
}

// Transposes the 4x4 matrix of 32-bit lanes in each block.
HWY_INLINE void TransposeBlocks(Ints (&v)[4]) {
  const hn::ScalableTag<int64_t> d64;
  const auto low01 = hn::BitCast(d64, hn::InterleaveLower(di, v[0], v[1]));
  const auto low23 = hn::BitCast(d64, hn::InterleaveLower(di, v[2], v[3]));
  const auto high01 = hn::BitCast(d64, hn::InterleaveUpper(di, v[0], v[1]));
  const auto high23 = hn::BitCast(d64, hn::InterleaveUpper(di, v[2], v[3]));
  v[0] = hn::BitCast(di, hn::InterleaveLower(d64, low01, low23));
  v[1] = hn::BitCast(di, hn::InterleaveUpper(d64, low01, low23));
  v[2] = hn::BitCast(di, hn::InterleaveLower(d64, high01, high23));
  v[3] = hn::BitCast(di, hn::InterleaveUpper(d64, high01, high23));
}

// Equivalents of LoadInterleaved3 and StoreInterleaved3. With a full-vector shuffle, each plane
// needs only two blends and one permute, because 3 and the lane count are coprime.
#if DVPP_HAS_FULL_VECTOR_SHUFFLE
// Lane i holds (i * factor + offset) % modulus.
template <typename D, int kFactor, int kOffset, int kModulus>
HWY_INLINE auto LoadModularIndices() {
  const hn::RebindToUnsigned<D> du;
  static constexpr auto kTable = [] {
    std::array<hn::TFromD<decltype(du)>, hn::MaxLanes(D())> table{};
    for (size_t i = 0; i < table.size(); ++i) table[i] = (i * kFactor + kOffset) % kModulus;
    return table;
  }();
  return hn::LoadU(du, kTable.data());
}

// Lane i of the result comes from v[(i * kFactor + kOffset) % 3].
template <int kFactor, int kOffset, typename D>
HWY_INLINE hn::Vec<D> BlendThreeVectors(D d, const hn::Vec<D>* v) {
  const hn::RebindToUnsigned<D> du;
  const auto selectors = LoadModularIndices<D, kFactor, kOffset, 3>();
  const auto partial_blend =
      hn::IfThenElse(hn::RebindMask(d, selectors == hn::Set(du, 1)), v[1], v[2]);
  return hn::IfThenElse(hn::RebindMask(d, selectors == hn::Zero(du)), v[0], partial_blend);
}

template <typename D>
HWY_INLINE void LoadTriples(D d, const hn::TFromD<D>* src, hn::Vec<D>* planes) {
  constexpr int kVectorLength = hn::MaxLanes(D());
  constexpr int kRemainder = kVectorLength % 3;  // The value is its own inverse modulo 3.
  const hn::Vec<D> v[] = {hn::LoadU(d, src), hn::LoadU(d, src + kVectorLength),
                          hn::LoadU(d, src + 2 * kVectorLength)};
  const auto extract_plane = [&]<int kChannel>() HWY_ATTR {
    const auto order = hn::IndicesFromVec(d, LoadModularIndices<D, 3, kChannel, kVectorLength>());
    planes[kChannel] =
        hn::TableLookupLanes(BlendThreeVectors<2 * kRemainder, kChannel * kRemainder>(d, v), order);
  };
  extract_plane.template operator()<0>();
  extract_plane.template operator()<1>();
  extract_plane.template operator()<2>();
}

template <typename D>
HWY_INLINE void StoreTriples(D d, const hn::Vec<D>* planes, hn::TFromD<D>* dst) {
  constexpr int kVectorLength = hn::MaxLanes(D());
  // The multiplicative inverse of 3 modulo kVectorLength.
  constexpr int kInverseOfThree =
      (kVectorLength % 3 == 1 ? 2 * kVectorLength + 1 : kVectorLength + 1) / 3;
  const auto permute_plane = [&]<int kChannel>() HWY_ATTR {
    const auto order =
        LoadModularIndices<D, kInverseOfThree, (kVectorLength - kChannel) * kInverseOfThree,
                           kVectorLength>();
    return hn::TableLookupLanes(planes[kChannel], hn::IndicesFromVec(d, order));
  };
  const hn::Vec<D> v[] = {permute_plane.template operator()<0>(),
                          permute_plane.template operator()<1>(),
                          permute_plane.template operator()<2>()};
  hn::StoreU(BlendThreeVectors<1, 0>(d, v), d, dst);
  hn::StoreU(BlendThreeVectors<1, kVectorLength>(d, v), d, dst + kVectorLength);
  hn::StoreU(BlendThreeVectors<1, 2 * kVectorLength>(d, v), d, dst + 2 * kVectorLength);
}
#else
template <typename D>
HWY_INLINE void LoadTriples(D d, const hn::TFromD<D>* src, hn::Vec<D>* planes) {
  hn::LoadInterleaved3(d, src, planes[0], planes[1], planes[2]);
}

template <typename D>
HWY_INLINE void StoreTriples(D d, const hn::Vec<D>* planes, hn::TFromD<D>* dst) {
  hn::StoreInterleaved3(planes[0], planes[1], planes[2], d, dst);
}
#endif

// Zero-extends the even or odd bytes to 16 bits.
HWY_INLINE Shorts WidenEvenBytes(Bytes bytes) {
  return hn::BitCast(di16, bytes) & hn::Set(di16, 0xFF);
}
HWY_INLINE Shorts WidenOddBytes(Bytes bytes) {
  return hn::BitCast(di16, hn::ShiftRight<8>(hn::BitCast(du16, bytes)));
}

// Accumulates products of 16-bit pairs in each 32-bit lane.
class PairSum {
 public:
  HWY_INLINE PairSum() : first_sum_(hn::Zero(di)), second_sum_(hn::Zero(di)) {}

  HWY_INLINE void AddTerm(Shorts values, Ints weights) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL && HWY_COMPILER_GCC_ACTUAL
    // With the intrinsic, GCC copies each accumulator between registers in every iteration.
    asm("vpdpwssd %2, %1, %0" : "+v"(first_sum_.raw) : "v"(weights.raw), "vm"(values.raw));
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2 && HWY_COMPILER_GCC_ACTUAL
    // With intrinsics, GCC schedules all multiplications first and spills the accumulators.
    Ints product;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+x"(first_sum_.raw), "=x"(product.raw)
        : "x"(weights.raw), "xm"(values.raw));
#else
    first_sum_ = hn::ReorderWidenMulAccumulate(di, values, hn::BitCast(di16, weights), first_sum_,
                                               second_sum_);
#endif
  }
  HWY_INLINE Ints GetTotal() const { return hn::RearrangeToOddPlusEven(first_sum_, second_sum_); }

 private:
  Ints first_sum_;
  Ints second_sum_;  // Only Arm targets use this accumulator.
};

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
