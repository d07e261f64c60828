#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "kernels/base/tensor.h"

namespace dvpp {

using Ints = std::vector<int64_t>;
using Reals = std::vector<double>;
using IntLists = std::vector<Ints>;
using Attribute =
    std::variant<int64_t, double, bool, std::string, DType, Ints, Reals, IntLists, Tensor>;

// Returns the op-info schema's name for the type of `value`, such as "ListInt".
std::string_view GetTypeName(const Attribute& value);
std::string ToString(const Attribute& value);

// Converts `value` to the type of `prototype` if that is lossless, as from 1 to true or 2 to 2.0.
std::optional<Attribute> CoerceAttribute(const Attribute& value, const Attribute& prototype);

}  // namespace dvpp
