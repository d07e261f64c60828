#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

#include "kernels/base/error.h"

namespace dvpp {

// The values are those of ONNX's TensorProto.DataType, which the C ABI and dvpp.proto also use.
enum class DType : uint8_t {
  kUnknown = 0,
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUint32 = 12,
  kUint64 = 13,
};

#if defined(__aarch64__) && !defined(__clang__) && __GNUC__ < 13
using Half = __fp16;  // On Arm, older GCCs have _Float16 in C only.
#else
using Half = _Float16;
#endif

// Returns kUnknown if `number` is not the value of a supported DType.
DType DTypeFromNumber(int64_t number);
// Returns the NumPy name, such as "uint8".
std::string_view GetName(DType dtype);
// Ignores case. "float", "half" and "double" are aliases of float32, float16 and float64.
DType DTypeFromName(std::string_view name);

inline bool IsFloat(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat16 || dtype == DType::kFloat64;
}

template <typename T>
inline constexpr bool kIsFloat = std::is_floating_point_v<T> || std::is_same_v<T, Half>;

// Calls `visitor` with a zero of the C++ type of `dtype`.
template <typename Visitor>
decltype(auto) DispatchType(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::kFloat32: return visitor(float{});
    case DType::kUint8: return visitor(uint8_t{});
    case DType::kInt8: return visitor(int8_t{});
    case DType::kUint16: return visitor(uint16_t{});
    case DType::kInt16: return visitor(int16_t{});
    case DType::kInt32: return visitor(int32_t{});
    case DType::kInt64: return visitor(int64_t{});
    case DType::kBool: return visitor(bool{});
    case DType::kFloat16: return visitor(Half{});
    case DType::kFloat64: return visitor(double{});
    case DType::kUint32: return visitor(uint32_t{});
    case DType::kUint64: return visitor(uint64_t{});
    case DType::kUnknown: break;
  }
  ThrowError(ErrorCode::kUnsupported,
             "the element type is not a supported numeric dtype: its value is {}, expected 1 to 7 "
             "or 9 to 13",
             static_cast<int>(dtype));
}

inline int64_t GetElementSize(DType dtype) {
  return DispatchType(dtype, [](auto zero) { return int64_t{sizeof(zero)}; });
}

// Implements ONNX's Cast: floats are truncated and integers wrap. Where ONNX leaves the result
// undefined, an out-of-range float saturates and NaN becomes zero.
template <typename To, typename From>
To CastValue(From value) {
  if constexpr (kIsFloat<From> && !kIsFloat<To> && !std::is_same_v<To, bool>) {
    using Range = std::numeric_limits<To>;
    const auto double_value = static_cast<double>(value);
    if (std::isnan(double_value)) return 0;
    if (double_value <= static_cast<double>(Range::min())) return Range::min();
    if (double_value >= static_cast<double>(Range::max())) return Range::max();
  }
  return static_cast<To>(value);
}

}  // namespace dvpp
