#include "kernels/base/strided.h"

#include <cstring>

namespace dvpp {
namespace {

template <typename Word>
void CopyWords(const TensorView& source, const TensorView& destination) {
  MapElements<Word, Word>(source, destination, [](Word word) { return word; });
}

}  // namespace

TensorView BroadcastTo(const TensorView& view, const Shape& shape) {
  TensorView broadcast_view{
      .dtype = view.dtype, .shape = shape, .strides = Strides(shape.size()), .data = view.data};
  for (size_t i = 0; i < view.rank(); ++i) {
    if (view.shape[i] != 1)
      broadcast_view.strides[shape.size() - view.rank() + i] = view.strides[i];
  }
  return broadcast_view;
}

void Copy(const TensorView& source, const TensorView& destination) {
  const int64_t element_size = GetElementSize(source.dtype);
  StridedIterator iterator({&source, &destination});
  if (iterator.run_length() == 1 ||
      (iterator.run_strides()[0] == 1 && iterator.run_strides()[1] == 1)) {
    for (; !iterator.done(); iterator.Advance()) {
      std::memcpy(destination.data + iterator.offsets()[1] * element_size,
                  source.data + iterator.offsets()[0] * element_size,
                  iterator.run_length() * element_size);
    }
    return;
  }
  switch (element_size) {
    case 1: return CopyWords<uint8_t>(source, destination);
    case 2: return CopyWords<uint16_t>(source, destination);
    case 4: return CopyWords<uint32_t>(source, destination);
    default: return CopyWords<uint64_t>(source, destination);
  }
}

StridedIterator::StridedIterator(std::initializer_list<const TensorView*> tensors) {
  const Shape& shape = (*tensors.begin())->shape;
  for (size_t i = 0; i < shape.size(); ++i) {
    is_done_ |= shape[i] == 0;
    if (shape[i] == 1) continue;
    Axis axis{.length = shape[i]};
    bool is_contiguous = !outer_axes_.empty();
    for (size_t t = 0; t < tensors.size(); ++t) {
      axis.strides[t] = tensors.begin()[t]->strides[i];
      is_contiguous =
          is_contiguous && outer_axes_.back().strides[t] == axis.strides[t] * axis.length;
    }
    if (is_contiguous) {
      axis.length *= outer_axes_.back().length;
      outer_axes_.pop_back();
    }
    outer_axes_.push_back(axis);
  }
  if (outer_axes_.empty()) return;
  run_axis_ = outer_axes_.back();
  outer_axes_.pop_back();
  // Loop overhead would dominate a run over the channels of one pixel, so use a longer axis.
  constexpr int64_t kMaxShortRunLength = 4;
  for (size_t i = outer_axes_.size(); run_axis_.length <= kMaxShortRunLength && i-- > 0;)
    std::swap(run_axis_, outer_axes_[i]);
}

void StridedIterator::Advance() {
  for (size_t i = outer_axes_.size(); i-- > 0;) {
    Axis& axis = outer_axes_[i];
    const int64_t step = axis.position + 1 < axis.length ? 1 : -axis.position;
    axis.position += step;
    for (size_t t = 0; t < kMaxTensors; ++t) offsets_[t] += step * axis.strides[t];
    if (step == 1) return;
  }
  is_done_ = true;
}

}  // namespace dvpp
