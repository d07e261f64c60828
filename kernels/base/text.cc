#include "kernels/base/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

namespace dvpp {
namespace {

size_t ComputeEditDistance(std::string_view source, std::string_view target) {
  std::vector<size_t> row(target.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char character : source) {
    size_t diagonal_distance = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t substitution_cost = diagonal_distance + (character == target[i - 1] ? 0 : 1);
      diagonal_distance =
          std::exchange(row[i], std::min({substitution_cost, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kWhitespaceCharacters = " \t\r\n";
  const size_t first_index = text.find_first_not_of(kWhitespaceCharacters);
  if (first_index == std::string_view::npos) return {};
  return text.substr(first_index, text.find_last_not_of(kWhitespaceCharacters) + 1 - first_index);
}

std::string ToLowerCase(std::string_view text) {
  std::string lowercase_text(text);
  for (char& character : lowercase_text) {
    if (character >= 'A' && character <= 'Z') character += 'a' - 'A';
  }
  return lowercase_text;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> fields;
  if (Trim(text).empty()) return fields;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    fields.push_back(Trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return fields;
}

std::optional<int64_t> ParseInt(std::string_view text) {
  text = Trim(text);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

double ToReal(std::string_view word) {
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size() || !std::isfinite(value)) {
    ThrowError("'{}' is not a number, expected a finite decimal value", word);
  }
  return value;
}

int64_t ToInt(std::string_view word) {
  if (const std::optional<int64_t> value = ParseInt(word)) return *value;
  const double value = ToReal(word);
  if (value != std::trunc(value) || std::abs(value) > 0x1p53)
    ThrowError("'{}' is not a whole number, expected a 64-bit integer", word);
  return static_cast<int64_t>(value);
}

bool ToBool(std::string_view word) {
  const std::string lowercase_text = ToLowerCase(word);
  if (lowercase_text != "true" && lowercase_text != "false" && lowercase_text != "1" &&
      lowercase_text != "0") {
    ThrowError("'{}' is neither true nor false", word);
  }
  return lowercase_text == "true" || lowercase_text == "1";
}

std::string ToPrintable(std::string_view text) {
  std::string printable_text(text);
  const auto is_control_character = [](unsigned char character) {
    return character < ' ' || character == '\x7f';
  };
  std::ranges::replace_if(printable_text, is_control_character, '?');
  return printable_text;
}

std::string FormatTable(const std::vector<std::vector<std::string>>& rows) {
  constexpr size_t kMaxColumnWidth = 120;  // Limits the padding caused by one long cell.
  std::vector<size_t> column_widths;
  for (const std::vector<std::string>& row : rows) {
    column_widths.resize(std::max(column_widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      column_widths[i] = std::clamp(row[i].size(), column_widths[i], kMaxColumnWidth);
  }
  std::string table;
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      line += StrFormat("{:{}}", ToPrintable(row[i]) + "  ", column_widths[i] + 2);
    table += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return table;
}

std::string_view FindClosestName(std::string_view word,
                                 const std::vector<std::string_view>& candidates) {
  const std::string lowercase_text = ToLowerCase(word);
  return std::ranges::min(candidates, {}, [&](std::string_view candidate) {
    return ComputeEditDistance(lowercase_text, ToLowerCase(candidate));
  });
}

}  // namespace dvpp
