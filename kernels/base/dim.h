#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>

#include "kernels/base/axis_vector.h"

namespace dvpp {

// A size or an index in the interval [min, max]. A static size has min == max, so the same shape
// inference runs at compile time and when a graph is specialized for an input.
struct Dim {
  static constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();

  Dim() = default;
  Dim(int64_t value) : min(value), max(value) {}  // NOLINT(google-explicit-constructor)
  Dim(int64_t low, int64_t high) : min(low), max(high) {}
  static Dim Any() { return {0, kUnbounded}; }

  bool is_static() const { return min == max; }
  bool Is(int64_t value) const { return is_static() && min == value; }
  bool Contains(int64_t value) const { return min <= value && value <= max; }
  // Returns whether this dim and `other` are equal for every input.
  bool IsAlwaysEqual(const Dim& other) const {
    return is_static() ? other.Is(min) : symbol != 0 && symbol == other.symbol;
  }

  int64_t min = 0;
  int64_t max = 0;
  int32_t symbol = 0;  // Dims with the same nonzero symbol are equal at run time.
};

using Dims = AxisVector<Dim>;

// These operators use interval arithmetic. They saturate on overflow, and an unbounded endpoint
// stays unbounded.
Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator*(const Dim& a, const Dim& b);  // Requires non-negative operands.

inline Dim Min(const Dim& a, const Dim& b) {
  if (a.max <= b.min) return a;
  if (b.max <= a.min) return b;
  return {std::min(a.min, b.min), std::min(a.max, b.max)};
}

inline Dim Max(const Dim& a, const Dim& b) {
  if (a.min >= b.max) return a;
  if (b.min >= a.max) return b;
  return {std::max(a.min, b.min), std::max(a.max, b.max)};
}

inline bool HasOverlap(const Dim& a, const Dim& b) { return a.min <= b.max && b.min <= a.max; }
inline Dim UnionRanges(const Dim& a, const Dim& b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max)};
}

// Requires HasOverlap(a, b). The result keeps the symbol of `a`.
inline Dim IntersectRanges(Dim a, const Dim& b) {
  a.min = std::max(a.min, b.min);
  a.max = std::min(a.max, b.max);
  return a;
}

// Applies the non-decreasing function `transform` to both bounds of a size range.
Dim MapRange(const Dim& dim, const auto& transform) {
  return {transform(dim.min), dim.max == Dim::kUnbounded ? Dim::kUnbounded : transform(dim.max)};
}

Dim CountElements(const Dims& dims);

// Returns text such as "3", "32~4096", "32~" or "?".
std::string ToString(const Dim& dim);
std::string ToString(const Dims& dims);

}  // namespace dvpp
