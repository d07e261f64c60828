#include "engine/preload/file.h"

#include <array>
#include <set>

#include "engine/cann/names.h"
#include "engine/json/json.h"
#include "kernels/base/text.h"

namespace dvpp::preload {
namespace {

using json::Json;

// Returns the ';'-separated fields of `value`.
std::vector<std::string> SplitFields(const Json& value) {
  constexpr size_t kMaxLength = 1024;
  const std::string text = json::AsToken(value);
  if (text.size() > kMaxLength)
    ThrowError("length {} exceeds the maximum of {} characters", text.size(), kMaxLength);
  const std::vector<std::string_view> parts = Split(text, ';');
  if (std::ranges::contains(parts, ""))
    ThrowError("'{}' contains an empty ';'-separated field", text);
  return {parts.begin(), parts.end()};
}

Shape ReadShape(std::string_view text) {
  Shape shape;
  for (const std::string_view token : Split(text, ',')) {
    const int64_t size = ParseInt(token).value_or(0);
    if (size < 1) ThrowError("holds the size '{}', needs positive integers", token);
    shape.push_back(size);
  }
  return shape;
}

DType ReadType(std::string_view text) {
  const auto [dtype, name] = cann::ParseDataType(text);
  if (dtype == DType::kUnknown) ThrowError("the engine does not support the type {}", name);
  return dtype;
}

std::vector<TensorView> ReadTensors(const Json& entry, std::string_view prefix) {
  std::string shape_key = StrFormat("{}_shape", prefix);
  std::string type_key = StrFormat("{}_type", prefix);
  const std::vector<std::string> shapes = json::Read(entry, shape_key, SplitFields);
  const std::vector<std::string> types = json::Read(entry, type_key, SplitFields);
  if (shapes.empty()) ThrowError("{} is empty, needs at least 1 shape", shape_key);
  if (shapes.size() != types.size())
    ThrowError("{} lists {} and {} lists {}", shape_key, shapes.size(), type_key, types.size());
  std::vector<TensorView> tensors;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const DType dtype =
        WithErrorContext([&] { return type_key; }, [&] { return ReadType(types[i]); });
    WithErrorContext([&] { return shape_key; },
                     [&] {
                       const Shape shape = ReadShape(shapes[i]);
                       ComputeByteSize(dtype, shape);
                       tensors.push_back(TensorView::Dense(dtype, shape, nullptr));
                     });
  }
  return tensors;
}

void ReadAttributes(const Json& entry_json, Entry& entry) {
  constexpr std::array<std::string_view, 3> kAttributeKeys = {"attr_name", "attr_type", "attr_val"};
  std::array<std::vector<std::string>, kAttributeKeys.size()> lists;
  for (size_t i = 0; i < kAttributeKeys.size(); ++i) {
    if (entry_json.contains(kAttributeKeys[i]))
      lists[i] = json::Read(entry_json, kAttributeKeys[i], SplitFields);
  }
  const auto& [names, types, values] = lists;
  if (names.empty() && types.empty() && values.empty()) return;
  for (size_t i = 0; i < kAttributeKeys.size(); ++i) {
    if (lists[i].empty()) entry.missing_key = kAttributeKeys[i];
  }
  if (!entry.missing_key.empty()) return;
  if (types.size() != names.size() || values.size() != names.size()) {
    ThrowError("attr_name lists {}, attr_type {} and attr_val {}", names.size(), types.size(),
               values.size());
  }
  for (size_t i = 0; i < names.size(); ++i)
    entry.attributes.push_back(
        {.name = names[i], .type = ToLowerCase(types[i]), .value = values[i]});
}

Entry ReadEntry(const std::string& op, size_t index, const Json& entry_json) {
  Entry entry{.op = op, .index = index};
  try {
    json::AsObject(entry_json, {"input_shape", "input_type", "output_shape", "output_type",
                                "attr_name", "attr_type", "attr_val"});
    entry.inputs = ReadTensors(entry_json, "input");
    entry.outputs = ReadTensors(entry_json, "output");
    ReadAttributes(entry_json, entry);
  } catch (const Error& error) {
    entry.error = error.what();
  }
  return entry;
}

void ReadOperation(const Json& operation, std::set<std::string>& names,
                   std::vector<Entry>& entries) {
  constexpr size_t kMaxLength = 256;
  json::AsObject(operation, {"name", "preload_list", "type"});
  const std::string name = json::Read(operation, "name", json::AsToken);
  if (name.empty() || name.size() > kMaxLength)
    ThrowError("name has {} characters, needs 1..{}", name.size(), kMaxLength);
  if (!names.insert(ToLowerCase(name)).second)
    ThrowError("{} is listed twice; put its entries in one preload_list", name);
  const auto list = operation.find("preload_list");
  if (list == operation.end() || !list->is_array())
    return entries.push_back({.op = name, .error = "needs the array preload_list"});
  for (size_t i = 0; i < list->size(); ++i) entries.push_back(ReadEntry(name, i, (*list)[i]));
}

}  // namespace

std::vector<Entry> ReadEntries(std::string_view text) {
  if (text.size() > kMaxFileSize)
    ThrowError(ErrorCode::kLimit, "the preload file has {} bytes, but may have at most {} bytes",
               text.size(), kMaxFileSize);
  const Json root = json::Parse(text);
  const Json& operations = json::GetMember(json::AsObject(root, {"Operations"}), "Operations");
  if (!operations.is_array())
    ThrowError("Operations is a JSON {}, needs an array", operations.type_name());
  std::vector<Entry> entries;
  std::set<std::string> names;
  for (size_t i = 0; i < operations.size(); ++i) {
    WithErrorContext([&] { return StrFormat("Operations[{}]", i); },
                     [&] { ReadOperation(operations[i], names, entries); });
  }
  return entries;
}

std::string_view StripCLiteral(std::string_view number) {
  if (number.starts_with('+')) number.remove_prefix(1);
  const size_t last_digit = number.find_last_of("0123456789.");
  const bool has_suffix = last_digit != std::string_view::npos && last_digit + 2 == number.size() &&
                          (number.back() == 'f' || number.back() == 'F');
  return number.substr(0, number.size() - (has_suffix ? 1 : 0));
}

std::string ToString(std::span<const TensorView> tensors) {
  return Join(tensors, [](const TensorView& tensor) { return ToString(tensor.desc()); });
}

}  // namespace dvpp::preload
