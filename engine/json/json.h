#pragma once

// Lenient reading of manually edited JSON: comments are allowed, and scalars may be quoted.

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/error.h"

namespace dvpp::json {

using Json = nlohmann::ordered_json;

// Throws for a duplicate key, because the intended value is ambiguous.
Json Parse(std::string_view text);

// Throws unless `value` is an object whose keys are all in `known_keys`. An empty list allows any
// key.
const Json& AsObject(const Json& value, std::span<const std::string_view> known_keys = {});
inline const Json& AsObject(const Json& value, std::initializer_list<std::string_view> known_keys) {
  return AsObject(value, std::span(known_keys));
}
const Json& GetMember(const Json& object, std::string_view key);

// Reads a member, and names it in any error.
template <typename Reader>
auto Read(const Json& object, std::string_view key, const Reader& reader) {
  const Json& member = GetMember(object, key);
  return WithErrorContext([&] { return key; }, [&] { return reader(member); });
}

// Returns a string, a number or a boolean as trimmed text.
std::string AsToken(const Json& value);
// Returns the items of an array or of a comma-separated string.
std::vector<std::string> AsTokens(const Json& value);

}  // namespace dvpp::json
