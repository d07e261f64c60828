#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "engine/json/json.h"

namespace dvpp::recipe {

using json::Json;
using Size = std::array<int64_t, 2>;  // The order is height, width.

// Each function reads one JSON value, and throws if its type or range is wrong.
bool ReadFlag(const Json& value);
int64_t ReadInteger(const Json& value);
int64_t ReadCount(const Json& value);  // Reads an integer of 1 or more.
double ReadReal(const Json& value);    // Reads a finite number.
double ReadPositive(const Json& value);
std::vector<double> ReadNumbers(const Json& value);  // Reads a number, a list or a list of rows.
Size ReadSize(const Json& value);                    // Reads a number or [height, width].

// Reads the members of a JSON object, and records the requested keys so that unknown ones can be
// reported. A null member counts as absent.
class Fields {
 public:
  explicit Fields(const Json& object) : object_(json::AsObject(object)) {}

  bool Has(std::string_view key) {
    known_keys_.push_back(key);
    return object_.contains(key) && !object_.at(key).is_null();
  }

  template <typename T>
  std::optional<T> Find(std::string_view key, T (*reader)(const Json&)) {
    return Has(key) ? std::optional(json::Read(object_, key, reader)) : std::nullopt;
  }

  template <typename T>
  T Get(std::string_view key, T (*reader)(const Json&)) {
    if (!Has(key)) ThrowError("needs the key {}", key);
    return json::Read(object_, key, reader);
  }

  template <typename T>
  T Get(std::string_view key, T (*reader)(const Json&),
        const std::type_identity_t<T>& default_value) {
    return Find(key, reader).value_or(default_value);
  }

  // Matches one of `choices` case-insensitively. An empty `default_choice` means the first.
  std::string_view GetChoice(std::string_view key, const std::vector<std::string_view>& choices,
                             std::string_view default_choice = {});

  void AllowKeys(const std::vector<std::string_view>& keys) { known_keys_.append_range(keys); }
  // Throws for a key that was neither requested nor allowed, unless it starts with an underscore.
  void CheckNoUnknownKeys() const;

  const Json& object() const { return object_; }

 private:
  const Json& object_;
  std::vector<std::string_view> known_keys_;
};

}  // namespace dvpp::recipe
