#include "kernels/base/tensor.h"

#include <sys/mman.h>

#include <new>

#include "kernels/base/text.h"

namespace dvpp {

Shape GetMaxShape(const Dims& dims) {
  Shape shape;
  for (const Dim& dim : dims) shape.push_back(dim.max);
  return shape;
}

Strides ComputeDenseStrides(const Shape& shape) {
  Strides strides = shape;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

int64_t ComputeByteSize(DType dtype, const Shape& shape) {
  constexpr int64_t kMaxBytes = int64_t{1} << 48;  // The size of the virtual address space.
  int64_t bytes = GetElementSize(dtype);
  bool is_empty = false;
  for (const int64_t size : shape) {
    if (size < 0)
      ThrowError("shape {} has a negative size {}, expected at least 0", ToString(shape), size);
    is_empty |= size == 0;
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes) || bytes > kMaxBytes) {
      ThrowError(ErrorCode::kLimit, "shape {} is too large to address, expected at most {} bytes",
                 ToString(shape), kMaxBytes);
    }
  }
  return is_empty ? 0 : bytes;
}

std::string ToString(const Shape& shape) { return StrFormat("[{}]", Join(shape)); }

TensorView TensorView::Dense(DType dtype, const Shape& shape, const void* data) {
  return {.dtype = dtype,
          .shape = shape,
          .strides = ComputeDenseStrides(shape),
          .data = static_cast<std::byte*>(const_cast<void*>(data))};
}

int64_t TensorView::size() const {
  int64_t count = 1;
  for (const int64_t length : shape) count *= length;
  return count;
}

bool TensorView::dense() const {
  int64_t stride = 1;
  for (size_t axis = rank(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != stride) return false;
    stride *= shape[axis];
  }
  return true;
}

TensorView TensorView::Slice(size_t axis, int64_t start, int64_t count, int64_t step) const {
  TensorView slice = *this;
  slice.shape[axis] = count;
  if (count > 0) slice.data += start * strides[axis] * GetElementSize(dtype);
  if (count > 1) slice.strides[axis] *= step;
  return slice;
}

std::shared_ptr<std::byte> AllocateBytes(int64_t bytes) {
  static constexpr std::align_val_t kAlignment{kCacheLine};
  auto* memory = static_cast<std::byte*>(::operator new(bytes, kAlignment));
  // With 4 KiB pages, the page faults of a large image cost more than most operations on it.
  constexpr int64_t kHugePageSize = int64_t{2} << 20;
  if (const int64_t padding_size = -reinterpret_cast<intptr_t>(memory) & (kHugePageSize - 1);
      bytes >= 2 * kHugePageSize)
    madvise(memory + padding_size, (bytes - padding_size) / kHugePageSize * kHugePageSize,
            MADV_HUGEPAGE);
  return {memory, [](std::byte* block) { ::operator delete(block, kAlignment); }};
}

Tensor::Tensor(DType dtype, const Shape& shape)
    : storage_(AllocateBytes(ComputeByteSize(dtype, shape))),
      view_(TensorView::Dense(dtype, shape, storage_.get())) {}

Tensor Tensor::FromBytes(DType dtype, const Shape& shape, std::string_view bytes) {
  CheckByteSize(dtype, shape, std::ssize(bytes));
  Tensor tensor(dtype, shape);
  if (dtype == DType::kBool) {
    std::ranges::copy(bytes, tensor.view_.as<bool>());  // A nonzero byte becomes true.
  } else {
    std::ranges::copy(bytes, tensor.view_.as<char>());
  }
  return tensor;
}

void Tensor::CheckByteSize(DType dtype, const Shape& shape, int64_t bytes) {
  const int64_t expected_bytes = ComputeByteSize(dtype, shape);
  if (bytes != expected_bytes) {
    ThrowError("has {} bytes of data, but {} {} needs {}", bytes, GetName(dtype), ToString(shape),
               expected_bytes);
  }
}

}  // namespace dvpp
