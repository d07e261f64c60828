#include "engine/op_info/op_info.h"

#include <algorithm>

namespace dvpp {
namespace {

bool IsAllowed(const AttrInfo& info, int64_t value) {
  return std::ranges::any_of(info.ranges, [&](const Dim& range) { return range.Contains(value); });
}

bool IsAllowed(const AttrInfo& info, bool value) { return IsAllowed(info, int64_t{value ? 1 : 0}); }

bool IsAllowed(const AttrInfo& /*info*/, const Tensor& /*value*/) { return false; }

template <typename T>
bool IsAllowed(const AttrInfo& info, const T& value) {
  if constexpr (std::is_same_v<T, double>) {
    const auto integer = CastValue<int64_t>(value);
    if (static_cast<double>(integer) == value && IsAllowed(info, integer)) return true;
  }
  return std::ranges::any_of(info.allowed.values, [&](const Attribute& allowed) {
    return std::holds_alternative<T>(allowed) && std::get<T>(allowed) == value;
  });
}

template <typename T>
bool IsAllowed(const AttrInfo& info, const std::vector<T>& values) {
  return std::ranges::all_of(values, [&](const T& value) { return IsAllowed(info, value); });
}

}  // namespace

bool AttrInfo::Allows(const Attribute& value) const {
  return std::visit([&](const auto& alternative) { return IsAllowed(*this, alternative); }, value);
}

std::vector<std::string> OpInfo::DescribeConstraints() const {
  std::vector<std::string> lines;
  for (const auto* ports : {&inputs, &outputs}) {
    for (const PortInfo& port : *ports) {
      const std::string_view separator = port.layouts.text.empty() ? "" : "; ";
      lines.push_back(
          StrFormat("{}: {}{}{}", port.name, port.types.text, separator, port.layouts.text));
    }
  }
  for (const AttrInfo& attribute : attributes) {
    lines.push_back(StrFormat("{}: {}", attribute.name, attribute.allowed.text));
  }
  lines.push_back(StrFormat("width {}, height {}", FormatRange(width), FormatRange(height)));
  return lines;
}

std::string FormatRange(const Dim& range) {
  return range.is_static() ? StrFormat("{}", range.min) : StrFormat("{}..{}", range.min, range.max);
}

}  // namespace dvpp
