#pragma once

// Null checks for a C caller's pointers. `name` is the parameter name for the error message.

#include <span>
#include <string_view>

#include "kernels/base/error.h"

namespace dvpp {

template <typename T>
T& DerefNonNull(T* pointer, std::string_view name) {
  if (pointer == nullptr) ThrowError("{} is NULL", name);
  return *pointer;
}

template <typename T>
std::span<const T> MakeSpan(const T* data, size_t count, std::string_view name) {
  return {count == 0 ? data : &DerefNonNull(data, name), count};
}

inline std::string_view MakeStringView(const void* data, size_t size, std::string_view name) {
  return {MakeSpan(static_cast<const char*>(data), size, name).data(), size};
}

}  // namespace dvpp
