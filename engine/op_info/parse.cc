#include <algorithm>

#include "engine/cann/names.h"
#include "engine/json/json.h"
#include "engine/op_info/op_info.h"
#include "kernels/base/text.h"

namespace dvpp {
namespace {

using json::Json;
using json::Read;

Dim ParseRange(std::string_view min, std::string_view max) {
  const Dim range(ToInt(min), ToInt(max));
  if (range.min > range.max)
    ThrowError("the minimum {} is above the maximum {}", range.min, range.max);
  return range;
}

AllowedValues<DType> ParseTypes(const Json& list) {
  AllowedValues<DType> types;
  types.text = Join(json::AsTokens(list), [&](const std::string& token) {
    const auto [dtype, name] = cann::ParseDataType(token);
    if (dtype != DType::kUnknown) types.values.push_back(dtype);
    return name;
  });
  return types;
}

AllowedValues<Layout> ParseLayouts(const Json& list) {
  AllowedValues<Layout> layouts;
  layouts.text = Join(json::AsTokens(list), [&](const std::string& token) {
    const auto [layout, name] = cann::ParseFormat(token);
    if (layout) layouts.values.push_back(*layout);
    return name;
  });
  return layouts;
}

std::vector<PortInfo> ParsePorts(const Json& entry, std::string_view direction) {
  std::vector<PortInfo> ports;
  for (std::string key; entry.contains(key = StrFormat("{}{}", direction, ports.size()));) {
    ports.push_back(Read(entry, key, [&](const Json& port) {
      json::AsObject(port, {"name", "type", "format"});
      PortInfo info{.name = port.contains("name") ? Read(port, "name", json::AsToken) : key};
      if (port.contains("type")) info.types = Read(port, "type", ParseTypes);
      info.accepts_string = std::ranges::contains(Split(info.types.text, ','), "string");
      if (port.contains("format")) info.layouts = Read(port, "format", ParseLayouts);
      return info;
    }));
  }
  return ports;
}

// Returns the element type of a list, or the type of a scalar.
std::string ParseElementType(const Json& type) {
  std::string token = ToLowerCase(cann::ParseAttributeType(json::AsToken(type)));
  while (token.starts_with("list")) token.erase(0, 4);
  return token;
}

// Adds one item of an attribute's value list, and returns its text for messages.
std::string AddAllowedValue(const std::string& token, std::string_view type, AttrInfo& info) {
  if (type == "int") {
    const std::vector<std::string_view> bounds = Split(token, '~');
    if (bounds.empty() || bounds.size() > 2)
      ThrowError("'{}' is neither a number nor a range a~b", token);
    return FormatRange(info.ranges.emplace_back(ParseRange(bounds.front(), bounds.back())));
  }
  if (type == "bool")
    return info.ranges.emplace_back(ToBool(token) ? 1 : 0).Is(1) ? "true" : "false";
  if (type == "datatype") {
    const auto [dtype, name] = cann::ParseDataType(token);
    info.allowed.values.emplace_back(dtype);
    return name;
  }
  info.allowed.values.push_back(type == "float" ? Attribute(ToReal(token)) : token);
  return token;
}

// The schema allows an attribute's type to be omitted.
std::string InferAttributeType(std::string_view token) {
  const std::string lower_case_token = ToLowerCase(token);
  if (lower_case_token == "true" || lower_case_token == "false") return "bool";
  if (lower_case_token.starts_with("dt_")) return "datatype";
  return ParseInt(token.substr(0, token.find('~'))) ? "int" : "string";
}

AttrInfo ParseAttribute(const std::string& name, const Json& attribute) {
  json::AsObject(attribute, {"type", "value"});
  const std::string type =
      attribute.contains("type") ? Read(attribute, "type", ParseElementType) : "";
  AttrInfo info{.name = name};
  info.allowed.text = Read(attribute, "value", [&](const Json& list) {
    return Join(json::AsTokens(list), [&](const std::string& token) {
      return AddAllowedValue(token, type.empty() ? InferAttributeType(token) : type, info);
    });
  });
  return info;
}

void ParseBounds(const Json& fields, OpInfo& info) {
  json::AsObject(
      fields, {"widthMin", "widthMax", "widthAlign", "heightMin", "heightMax", "heightAlign",
               "computeCost", "workspaceSize", "flagAsync", "flagPartial", "userDefined", "engine",
               "opKernelLib", "kernelSo", "functionName", "resource", "memoryType"});
  const auto read_size = [&](const std::string& key) {
    return Read(fields, key, [](const Json& field) {
      const int64_t value = ToInt(json::AsToken(field));
      if (value < 0) ThrowError("{} is negative, expected 0 or more", value);
      return value;
    });
  };
  for (const auto& [axis_name, range] :
       {std::pair("width", &info.width), std::pair("height", &info.height)}) {
    *range = {read_size(StrFormat("{}Min", axis_name)), read_size(StrFormat("{}Max", axis_name))};
    if (range->min > range->max)
      ThrowError("{0}Min {1} is above {0}Max {2}", axis_name, range->min, range->max);
  }
  // These affect no verdict, but a malformed value indicates a damaged file.
  for (const char* key : {"widthAlign", "heightAlign", "computeCost", "workspaceSize"}) {
    if (fields.contains(key)) read_size(key);
  }
  for (const char* key : {"flagAsync", "flagPartial", "userDefined"}) {
    if (fields.contains(key))
      Read(fields, key, [](const Json& flag) { return ToBool(json::AsToken(flag)); });
  }
}

OpInfo ParseEntry(const Json& entry) {
  OpInfo info{.inputs = ParsePorts(json::AsObject(entry), "input"),
              .outputs = ParsePorts(entry, "output")};
  // The next port index is included, so that the error for a gap in the numbering suggests it.
  std::vector<std::string> keys = {"attr", "opInfo"};
  for (size_t i = 0; i <= info.inputs.size(); ++i) keys.push_back(StrFormat("input{}", i));
  for (size_t i = 0; i <= info.outputs.size(); ++i) keys.push_back(StrFormat("output{}", i));
  json::AsObject(entry, std::vector<std::string_view>(keys.begin(), keys.end()));

  Read(entry, "opInfo", [&](const Json& fields) { ParseBounds(fields, info); });
  if (!entry.contains("attr")) return info;
  Read(entry, "attr", [&](const Json& attributes) {
    for (const auto& item : json::AsObject(attributes).items()) {
      const auto parse_attribute = [&](const Json& attribute) {
        return ParseAttribute(item.key(), attribute);
      };
      info.attributes.push_back(Read(attributes, item.key(), parse_attribute));
    }
  });
  return info;
}

}  // namespace

OpInfoTable ParseOpInfo(std::string_view text) {
  const Json root = json::Parse(text);
  OpInfoTable table;
  for (const auto& item : json::AsObject(root).items()) {
    table[item.key()] =
        WithErrorContext([&] { return item.key(); }, [&] { return ParseEntry(item.value()); });
  }
  return table;
}

}  // namespace dvpp
