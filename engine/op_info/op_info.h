#pragma once

// An op-info file, in the schema of Huawei's CANN toolkit, as typed constraints.

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/attribute.h"

namespace dvpp {

// The values that a constraint allows, and their text for messages.
template <typename T>
struct AllowedValues {
  std::vector<T> values;
  std::string text;
};

struct PortInfo {
  std::string name;
  AllowedValues<DType> types;
  bool accepts_string = false;    // CANN passes the bytes of a file as a string.
  AllowedValues<Layout> layouts;  // An empty `text` allows any layout.
};

struct AttrInfo {
  bool Allows(const Attribute& value) const;

  std::string name;
  // Integers and booleans are held as ranges, the rest as single values.
  std::vector<Dim> ranges;
  AllowedValues<Attribute> allowed;
};

struct OpInfo {
  // Returns one line for each constraint.
  std::vector<std::string> DescribeConstraints() const;

  std::vector<PortInfo> inputs;
  std::vector<PortInfo> outputs;
  std::vector<AttrInfo> attributes;
  Dim width;
  Dim height;
};

using OpInfoTable = std::map<std::string, OpInfo, std::less<>>;

// Throws for an invalid token, number or range, and names its JSON path.
OpInfoTable ParseOpInfo(std::string_view text);

// Formats `range` as, for example, "6..4096".
std::string FormatRange(const Dim& range);

}  // namespace dvpp
