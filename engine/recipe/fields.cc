#include "engine/recipe/fields.h"

#include <algorithm>
#include <cmath>

#include "kernels/base/text.h"

namespace dvpp::recipe {

bool ReadFlag(const Json& value) { return ToBool(json::AsToken(value)); }

int64_t ReadInteger(const Json& value) {
  // The limit is larger than any image size, and exactly representable as a double.
  constexpr int64_t kMaxMagnitude = int64_t{1} << 40;
  const int64_t number = ToInt(json::AsToken(value));
  if (number < -kMaxMagnitude || number > kMaxMagnitude)
    ThrowError("is {0}, needs an integer from -{1} to {1}", number, kMaxMagnitude);
  return number;
}

int64_t ReadCount(const Json& value) {
  const int64_t count = ReadInteger(value);
  if (count < 1) ThrowError("is {}, needs 1 or more", count);
  return count;
}

double ReadReal(const Json& value) {
  const double number = ToReal(json::AsToken(value));
  if (!std::isfinite(number)) ThrowError("is {}, needs a finite number", number);
  return number;
}

double ReadPositive(const Json& value) {
  const double number = ReadReal(value);
  if (number <= 0) ThrowError("is {}, needs a positive number", number);
  return number;
}

std::vector<double> ReadNumbers(const Json& value) {
  if (!value.is_array()) return {ReadReal(value)};
  std::vector<double> numbers;
  for (const Json& row : value) {
    for (const Json& item : row.is_array() ? row : Json::array({row}))
      numbers.push_back(ReadReal(item));
  }
  return numbers;
}

Size ReadSize(const Json& value) {
  if (!value.is_array()) return {ReadCount(value), ReadCount(value)};
  if (value.size() != 2) ThrowError("has {} values, needs [height, width]", value.size());
  return {ReadCount(value[0]), ReadCount(value[1])};
}

std::string_view Fields::GetChoice(std::string_view key,
                                   const std::vector<std::string_view>& choices,
                                   std::string_view default_choice) {
  const std::optional<std::string> token = Find(key, json::AsToken);
  if (!token) return default_choice.empty() ? choices.front() : default_choice;
  const auto choice = std::ranges::find(choices, ToLowerCase(*token), ToLowerCase);
  if (choice == choices.end())
    ThrowError("{} is '{}', needs one of {}", key, *token, Join(choices));
  return *choice;
}

void Fields::CheckNoUnknownKeys() const {
  for (const auto& [key, value] : object_.items()) {
    if (value.is_null() || key.starts_with('_') || std::ranges::contains(known_keys_, key))
      continue;
    ThrowError("the key '{}' is unknown here, and might affect the pixels; the nearest is {}", key,
               FindClosestName(key, known_keys_));
  }
}

}  // namespace dvpp::recipe
