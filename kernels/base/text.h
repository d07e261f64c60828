#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/error.h"

namespace dvpp {

std::string_view Trim(std::string_view text);
std::string ToLowerCase(std::string_view text);

// Returns the trimmed fields between separators. Blank text has no fields.
std::vector<std::string_view> Split(std::string_view text, char separator);

std::optional<int64_t> ParseInt(std::string_view text);

// These throw if `word` does not parse. ToInt accepts "6.0", and ToBool accepts "0" and "1".
int64_t ToInt(std::string_view word);
double ToReal(std::string_view word);
bool ToBool(std::string_view word);

// Returns "a, b, c", with each item converted by `format_item`.
template <typename Items, typename FormatItem>
std::string Join(const Items& items, const FormatItem& format_item) {
  std::string text;
  std::string_view separator;
  for (const auto& item : items) {
    text += StrFormat("{}{}", separator, format_item(item));
    separator = ", ";
  }
  return text;
}

template <typename Items>
std::string Join(const Items& items) {
  return Join(items, [](const auto& item) { return item; });
}

// Replaces each control character with '?', so that the text has no terminal escape sequences.
std::string ToPrintable(std::string_view text);

// Formats one row per line, in aligned columns and without control characters.
std::string FormatTable(const std::vector<std::vector<std::string>>& rows);

// Returns the candidate with the smallest case-insensitive edit distance to `word`.
std::string_view FindClosestName(std::string_view word,
                                 const std::vector<std::string_view>& candidates);

}  // namespace dvpp
