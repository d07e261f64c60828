#include "kernels/base/dim.h"

#include "kernels/base/text.h"

namespace dvpp {
namespace {

constexpr int64_t kUnbounded = Dim::kUnbounded;

int64_t AddSaturating(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) return a > 0 ? kUnbounded : -kUnbounded;
  return sum;
}

int64_t MultiplySaturating(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kUnbounded : product;
}

int64_t NegateSaturating(int64_t value) { return value < -kUnbounded ? kUnbounded : -value; }

}  // namespace

Dim operator+(const Dim& a, const Dim& b) {
  if (a.Is(0)) return b;
  if (b.Is(0)) return a;
  if (a.is_static() && b.is_static()) return AddSaturating(a.min, b.min);
  return {std::min(a.min, b.min) <= -kUnbounded ? -kUnbounded : AddSaturating(a.min, b.min),
          std::max(a.max, b.max) == kUnbounded ? kUnbounded : AddSaturating(a.max, b.max)};
}

Dim operator-(const Dim& a, const Dim& b) {
  return a.IsAlwaysEqual(b) ? Dim(0) : a + Dim(NegateSaturating(b.max), NegateSaturating(b.min));
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.Is(1)) return b;
  if (b.Is(1)) return a;
  return {MultiplySaturating(a.min, b.min), MultiplySaturating(a.max, b.max)};
}

Dim CountElements(const Dims& dims) {
  Dim element_count = 1;
  for (const Dim& dim : dims) element_count = element_count * dim;
  return element_count;
}

std::string ToString(const Dim& dim) {
  if (dim.is_static()) return StrFormat("{}", dim.min);
  if (dim.max != kUnbounded) return StrFormat("{}~{}", dim.min, dim.max);
  return dim.min > 1 ? StrFormat("{}~", dim.min) : "?";
}

std::string ToString(const Dims& dims) {
  return StrFormat("[{}]", Join(dims, [](const Dim& dim) { return ToString(dim); }));
}

}  // namespace dvpp
