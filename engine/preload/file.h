#pragma once

// Reads the preload files of Huawei's Vision SDK.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/tensor.h"

namespace dvpp::preload {

// One item of an op's preload_list.
struct Entry {
  struct Attribute {
    std::string name;
    std::string type;
    std::string value;
  };

  std::string op;
  std::optional<size_t> index;     // The index in preload_list, if the op has that list.
  std::vector<TensorView> inputs;  // The input dtypes and shapes, without data.
  std::vector<TensorView> outputs;
  std::vector<Attribute> attributes;
  std::string missing_key;  // The missing attr_ key, if any. `attributes` is then empty.
  std::string error;        // The error message, if the entry is invalid.
};

// The size limit in bytes, which allows about 100,000 entries.
inline constexpr size_t kMaxFileSize = size_t{16} << 20;

// Throws only for an error outside the entries.
std::vector<Entry> ReadEntries(std::string_view text);

// Removes the sign and suffix that C allows in a literal: "+1.5f" becomes "1.5".
std::string_view StripCLiteral(std::string_view number);

// Returns a string such as "uint8 [4, 6], float32 [3]".
std::string ToString(std::span<const TensorView> tensors);

}  // namespace dvpp::preload
