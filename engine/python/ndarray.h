#pragma once

// Helpers for nanobind's arrays.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <span>

#include "engine/plugin/dvpp_plugin.h"

namespace dvpp::python {

namespace nb = nanobind;

struct ElementType {
  nb::dlpack::dtype ToDlpack() const {
    return {.code = static_cast<uint8_t>(code), .bits = bits, .lanes = 1};
  }

  int32_t api_dtype;  // A DvppDataType.
  nb::dlpack::dtype_code code;
  uint8_t bits;
  const char* name;
};

inline constexpr auto kElementTypes = [] {
  using enum nb::dlpack::dtype_code;
  return std::to_array<ElementType>({
      {DVPP_UINT8, UInt, 8, "uint8"},
      {DVPP_FLOAT32, Float, 32, "float32"},
      {DVPP_INT8, Int, 8, "int8"},
      {DVPP_UINT16, UInt, 16, "uint16"},
      {DVPP_INT16, Int, 16, "int16"},
      {DVPP_INT32, Int, 32, "int32"},
      {DVPP_INT64, Int, 64, "int64"},
      {DVPP_BOOL, Bool, 8, "bool"},
      {DVPP_FLOAT16, Float, 16, "float16"},
      {DVPP_FLOAT64, Float, 64, "float64"},
      {DVPP_UINT32, UInt, 32, "uint32"},
      {DVPP_UINT64, UInt, 64, "uint64"},
  });
}();

// Makes `array` a zero-copy view of `value`, and returns its element type. Returns null unless
// `value` is an array in host memory with a supported type.
template <typename Array>
const ElementType* TryImportArray(nb::handle value, Array& array) {
  if (!nb::try_cast(value, array, /*convert=*/false) || !array.is_valid()) return nullptr;
  const auto* type = std::ranges::find(kElementTypes, array.dtype(), &ElementType::ToDlpack);
  const bool is_on_host = array.device_type() == nb::device::cpu::value ||
                          array.device_type() == nb::device::cuda_host::value;
  return type != kElementTypes.end() && is_on_host ? type : nullptr;
}

template <typename Array>
std::span<const int64_t> GetShape(const Array& array) {
  return {array.shape_ptr(), array.ndim()};
}

// The half-open range of the addresses that an array spans.
struct AddressRange {
  template <typename Array>
  explicit AddressRange(const Array& array)
      : begin(reinterpret_cast<intptr_t>(array.data())),
        end(begin + static_cast<intptr_t>(array.itemsize())) {
    for (size_t axis = 0; axis < array.ndim(); ++axis) {
      const int64_t last_offset = (GetShape(array)[axis] - 1) * array.stride(axis);
      (last_offset < 0 ? begin : end) += last_offset * static_cast<int64_t>(array.itemsize());
    }
  }
  bool Overlaps(const AddressRange& other) const { return begin < other.end && other.begin < end; }

  intptr_t begin;
  intptr_t end;
};

}  // namespace dvpp::python
