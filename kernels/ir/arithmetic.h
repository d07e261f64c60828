#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernels/base/dtype.h"

namespace dvpp {

enum class Arithmetic : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMin,
  kMax,
  // Unary operations.
  kNeg,
  kFloor,
  kCeil,
  kRound,  // Rounds half to even.
  kSqrt,
  // Comparisons, which give 1 for true and 0 for false.
  kLess,
  kEqual,
};

inline bool IsUnary(Arithmetic op) {
  using enum Arithmetic;
  return op == kNeg || op == kFloor || op == kCeil || op == kRound || op == kSqrt;
}

inline bool IsComparison(Arithmetic op) {
  return op == Arithmetic::kLess || op == Arithmetic::kEqual;
}

// Returns whether `op` with a constant second operand is an affine function of the first.
inline bool IsAffineArithmetic(Arithmetic op) {
  using enum Arithmetic;
  return op == kAdd || op == kSub || op == kMul || op == kDiv;
}

// Calls `visitor` with `op` as a compile-time constant, so that loops need no switch inside.
template <typename Visitor>
decltype(auto) DispatchArithmetic(Arithmetic op, const Visitor& visitor) {
  using enum Arithmetic;
  switch (op) {
    case kAdd: return visitor(std::integral_constant<Arithmetic, kAdd>());
    case kSub: return visitor(std::integral_constant<Arithmetic, kSub>());
    case kMul: return visitor(std::integral_constant<Arithmetic, kMul>());
    case kDiv: return visitor(std::integral_constant<Arithmetic, kDiv>());
    case kMin: return visitor(std::integral_constant<Arithmetic, kMin>());
    case kMax: return visitor(std::integral_constant<Arithmetic, kMax>());
    case kNeg: return visitor(std::integral_constant<Arithmetic, kNeg>());
    case kFloor: return visitor(std::integral_constant<Arithmetic, kFloor>());
    case kCeil: return visitor(std::integral_constant<Arithmetic, kCeil>());
    case kSqrt: return visitor(std::integral_constant<Arithmetic, kSqrt>());
    case kLess: return visitor(std::integral_constant<Arithmetic, kLess>());
    case kEqual: return visitor(std::integral_constant<Arithmetic, kEqual>());
    case kRound: break;
  }
  return visitor(std::integral_constant<Arithmetic, kRound>());
}

// Defines each operation, in the operand type. Integers wrap and integer division truncates. NaN
// propagates through kMin and kMax.
template <Arithmetic kOp, typename T>
T Apply(T a, T b) {
  using enum Arithmetic;
  using Wide = std::conditional_t<std::is_same_v<T, Half>, float,
                                  std::conditional_t<kIsFloat<T>, T, uint64_t>>;
  const auto x = static_cast<Wide>(a);
  const auto y = static_cast<Wide>(b);
  if constexpr (kOp == kAdd) return static_cast<T>(x + y);
  if constexpr (kOp == kSub) return static_cast<T>(x - y);
  if constexpr (kOp == kMul) return static_cast<T>(Wide{x * y});
  if constexpr (kOp == kNeg) return static_cast<T>(-x);
  if constexpr (kOp == kLess) return static_cast<T>(a < b ? 1 : 0);
  if constexpr (kOp == kEqual) return static_cast<T>(a == b ? 1 : 0);
  if constexpr (kIsFloat<T>) {
    if constexpr (kOp == kSqrt) return static_cast<T>(std::sqrt(x));
    if constexpr (kOp == kDiv) return static_cast<T>(x / y);
    if constexpr (kOp == kMin) return y < x || std::isnan(y) ? b : a;
    if constexpr (kOp == kMax) return y > x || std::isnan(y) ? b : a;
    if constexpr (kOp == kFloor) return static_cast<T>(std::floor(x));
    if constexpr (kOp == kCeil) return static_cast<T>(std::ceil(x));
    if constexpr (kOp == kRound) return static_cast<T>(std::rint(x));
  } else {
    if constexpr (kOp == kMin) return b < a ? b : a;
    if constexpr (kOp == kMax) return b > a ? b : a;
    if constexpr (kOp == kDiv) {
      if (b == 0) ThrowError("integer division by zero");
      // Dividing the minimum value by -1 would trap.
      return static_cast<T>(std::is_signed_v<T> && y + 1 == 0 ? -x : static_cast<Wide>(a / b));
    }
  }
  return a;
}

template <typename T>
T Apply(Arithmetic op, T a, T b) {
  return DispatchArithmetic(op, [&](auto static_op) { return Apply<static_op()>(a, b); });
}

}  // namespace dvpp
