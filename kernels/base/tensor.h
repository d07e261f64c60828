#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "kernels/base/axis_vector.h"
#include "kernels/base/tensor_desc.h"

namespace dvpp {

using Shape = AxisVector<int64_t>;
using Strides = AxisVector<int64_t>;  // Strides count elements, and may be zero or negative.

// Returns the largest shape within `dims`.
Shape GetMaxShape(const Dims& dims);
Strides ComputeDenseStrides(const Shape& shape);
// Throws for a negative size, and for a shape whose offsets would overflow.
int64_t ComputeByteSize(DType dtype, const Shape& shape);
std::string ToString(const Shape& shape);

// A non-owning, strided view of a tensor.
struct TensorView {
  static TensorView Dense(DType dtype, const Shape& shape, const void* data);

  size_t rank() const { return shape.size(); }
  int64_t size() const;
  int64_t bytes() const { return size() * GetElementSize(dtype); }
  bool dense() const;
  TensorDesc desc() const { return {.dtype = dtype, .dims = {shape.begin(), shape.end()}}; }
  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
  // Returns element `i` of a dense tensor, cast to T.
  template <typename T>
  T At(int64_t i) const {
    return DispatchType(dtype, [&]<typename From>(From) { return CastValue<T>(as<From>()[i]); });
  }
  // Selects the indices start, start + step, ... along `axis`, with `count` indices in total.
  TensorView Slice(size_t axis, int64_t start, int64_t count, int64_t step = 1) const;

  DType dtype = DType::kUnknown;
  Shape shape;
  Strides strides;
  std::byte* data = nullptr;
};

inline constexpr int64_t kCacheLine = 64;

constexpr int64_t CeilDiv(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr int64_t RoundUp(int64_t value, int64_t unit) { return CeilDiv(value, unit) * unit; }

// Returns uninitialized memory that is aligned to a cache line.
std::shared_ptr<std::byte> AllocateBytes(int64_t bytes);

// A dense tensor that owns its elements. Copies share the element storage.
class Tensor {
 public:
  Tensor() = default;
  Tensor(DType dtype, const Shape& shape);
  // Throws unless the size of `bytes` matches `dtype` and `shape`.
  static Tensor FromBytes(DType dtype, const Shape& shape, std::string_view bytes);
  // Casts `values` to `dtype`. Their count must equal the element count of `shape`.
  template <typename Values>
  static Tensor FromValues(DType dtype, const Shape& shape, const Values& values) {
    CheckByteSize(dtype, shape, std::ssize(values) * GetElementSize(dtype));
    Tensor tensor(dtype, shape);
    DispatchType(dtype, [&]<typename T>(T) {
      T* next_element = tensor.view_.as<T>();
      for (const auto value : values) *next_element++ = CastValue<T>(value);
    });
    return tensor;
  }

  const TensorView& view() const { return view_; }

 private:
  static void CheckByteSize(DType dtype, const Shape& shape, int64_t bytes);

  std::shared_ptr<std::byte> storage_;
  TensorView view_;
};

// Returns the bytes of a dense tensor.
inline std::string_view AsBytes(const TensorView& tensor) {
  return {tensor.as<const char>(), static_cast<size_t>(tensor.bytes())};
}

}  // namespace dvpp
