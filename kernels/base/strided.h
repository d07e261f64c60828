#pragma once

#include <array>
#include <utility>

#include "kernels/base/tensor.h"

namespace dvpp {

// Returns `view` broadcast to `shape` by NumPy's rules, without copying.
TensorView BroadcastTo(const TensorView& view, const Shape& shape);

// Requires equal dtypes and shapes. Both tensors may have any strides.
void Copy(const TensorView& source, const TensorView& destination);

// Calls `body` with `bytes`, as a compile-time constant if it is the size of a common pixel. That
// lets the compiler inline memcpy.
template <typename Body>
void DispatchPixelSize(int64_t bytes, const Body& body) {
  switch (bytes) {
    case 1: return body(std::integral_constant<int64_t, 1>());
    case 3: return body(std::integral_constant<int64_t, 3>());
    case 4: return body(std::integral_constant<int64_t, 4>());
    case 12: return body(std::integral_constant<int64_t, 12>());
    default: return body(bytes);
  }
}

// Iterates over tensors of equal shape in runs of constant stride, coalescing contiguous axes.
class StridedIterator {
 public:
  static constexpr size_t kMaxTensors = 3;
  using Offsets = std::array<int64_t, kMaxTensors>;  // The element offset in each tensor.

  StridedIterator(std::initializer_list<const TensorView*> tensors);

  int64_t run_length() const { return run_axis_.length; }
  const Offsets& run_strides() const { return run_axis_.strides; }
  // The offsets of the first element of the current run.
  const Offsets& offsets() const { return offsets_; }
  bool done() const { return is_done_; }
  void Advance();

 private:
  struct Axis {
    int64_t length = 1;
    int64_t position = 0;
    Offsets strides{};
  };

  Axis run_axis_;
  AxisVector<Axis> outer_axes_;
  Offsets offsets_{};
  bool is_done_ = false;
};

// Stores `transform` of each element of `source` in `destination`.
template <typename From, typename To, typename Transform>
void MapElements(const TensorView& source, const TensorView& destination,
                 const Transform& transform) {
  for (StridedIterator iterator({&source, &destination}); !iterator.done(); iterator.Advance()) {
    const From* input = source.as<From>() + iterator.offsets()[0];
    To* output = destination.as<To>() + iterator.offsets()[1];
    const auto [in_stride, out_stride, unused_stride] = iterator.run_strides();
    const int64_t length = iterator.run_length();
    for (int64_t i = 0; i < length; ++i) output[i * out_stride] = transform(input[i * in_stride]);
  }
}

}  // namespace dvpp
