#pragma once

// Parses CANN's names of dtypes and formats. They are case-insensitive, and the prefix is optional.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/base/tensor_desc.h"

namespace dvpp::cann {

template <typename T>
struct Named {
  T value;
  std::string name;  // The spelling for error messages.
};

// Parses a name such as "DT_UINT8". A dtype that the engine does not support is DType::kUnknown. A
// name that CANN does not define is an error that suggests the closest one.
Named<DType> ParseDataType(std::string_view token);

// Parses a name such as "FORMAT_NHWC". A format that the engine does not support has no value.
Named<std::optional<Layout>> ParseFormat(std::string_view token);

bool IsDataType(std::string_view token);
bool IsFormat(std::string_view token);

// Returns the canonical spelling, such as "ListInt" for the "list_int" of single-op files.
std::string ParseAttributeType(std::string_view token);

}  // namespace dvpp::cann
