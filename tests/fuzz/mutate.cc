#include "tests/fuzz/mutate.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "engine/json/json.h"
#include "engine/ops/op_table.h"

namespace dvpp::fuzz {
namespace {

using Field = google::protobuf::FieldDescriptor;
using google::protobuf::Message;

auto PickRandomItem(const auto& items, Random& random) {
  return items[random() % std::size(items)];
}

// Returns a small integer, or one within 1 of a power of two.
int64_t DrawBoundaryInteger(Random& random) {
  if (random() % 2 == 0) return static_cast<int64_t>(random() % 14) - 4;
  const uint64_t power =
      uint64_t{1} << PickRandomItem(std::array{4, 8, 10, 16, 20, 31, 32, 53, 62, 63}, random);
  return static_cast<int64_t>((random() % 4 == 0 ? -power : power) + random() % 3 - 1);
}

double DrawBoundaryReal(Random& random) {
  constexpr auto kBoundaryValues =
      std::to_array<double>({0, 0.3, 1e-7, 1e-42, 1e-300, 3e38, 1e300, INFINITY, NAN});
  if (random() % 2 == 0) return static_cast<double>(DrawBoundaryInteger(random));
  return PickRandomItem(kBoundaryValues, random) * (random() % 4 == 0 ? -1 : 1);
}

// Overwrites one element of a tensor's raw data. The dtype is unknown, so it is chosen at random.
void MutateElement(std::string& data, Random& random) {
  const auto store_element = [&](auto value) {
    if (data.size() < sizeof(value)) return;
    std::memcpy(&data[random() % (data.size() / sizeof(value)) * sizeof(value)], &value,
                sizeof(value));
  };
  switch (random() % 4) {
    case 0: return store_element(DrawBoundaryInteger(random));
    case 1: return store_element(static_cast<int32_t>(DrawBoundaryInteger(random)));
    case 2: return store_element(static_cast<float>(DrawBoundaryReal(random)));
    default: return store_element(DrawBoundaryReal(random));
  }
}

struct FieldRef {
  Message* message;
  const Field* field;
  int index;  // The element index, or -1 unless the field is repeated.

  std::string GetString() const {
    const auto* reflection = message->GetReflection();
    return index < 0 ? reflection->GetString(*message, field)
                     : reflection->GetRepeatedString(*message, field, index);
  }

  void SetValue(auto set_singular, auto set_repeated, auto value) const {
    const auto* reflection = message->GetReflection();
    index < 0 ? (reflection->*set_singular)(message, field, value)
              : (reflection->*set_repeated)(message, field, index, value);
  }
};

// NOLINTNEXTLINE(misc-no-recursion): the parser's nesting limit bounds the depth.
void CollectFields(Message& message, std::vector<FieldRef>& field_refs) {
  const auto* reflection = message.GetReflection();
  std::vector<const Field*> fields;
  reflection->ListFields(message, &fields);
  for (const Field* field : fields) {
    const int end = field->is_repeated() ? reflection->FieldSize(message, field) : 0;
    for (int i = field->is_repeated() ? 0 : -1; i < end; ++i) {
      field_refs.push_back({.message = &message, .field = field, .index = i});
      if (field->cpp_type() != Field::CPPTYPE_MESSAGE) continue;
      CollectFields(i < 0 ? *reflection->MutableMessage(&message, field)
                          : *reflection->MutableRepeatedMessage(&message, field, i),
                    field_refs);
    }
  }
}

void RemoveField(const FieldRef& field_ref) {
  const auto* reflection = field_ref.message->GetReflection();
  if (field_ref.index < 0) return reflection->ClearField(field_ref.message, field_ref.field);
  for (int i = field_ref.index + 1; i < reflection->FieldSize(*field_ref.message, field_ref.field);
       ++i)
    reflection->SwapElements(field_ref.message, field_ref.field, i - 1, i);
  reflection->RemoveLast(field_ref.message, field_ref.field);
}

void MutateString(const FieldRef& field_ref, const std::vector<FieldRef>& field_refs,
                  Random& random) {
  std::string text = field_ref.GetString();
  if (field_ref.field->name().ends_with("data")) {
    MutateElement(text, random);
  } else if (field_ref.field->name().starts_with("op")) {
    text = GetAllOps()[random() % GetAllOps().size()].name;
  } else if (const FieldRef other = PickRandomItem(field_refs, random);
             other.field->cpp_type() == Field::CPPTYPE_STRING) {
    text = other.GetString();
  }
  const auto* reflection = field_ref.message->GetReflection();
  field_ref.index < 0
      ? reflection->SetString(field_ref.message, field_ref.field, text)
      : reflection->SetRepeatedString(field_ref.message, field_ref.field, field_ref.index, text);
}

void MutateField(const FieldRef& field_ref, const std::vector<FieldRef>& field_refs,
                 Random& random) {
  using Reflection = google::protobuf::Reflection;
  const Reflection* reflection = field_ref.message->GetReflection();
  if (random() % 10 == 0) return RemoveField(field_ref);
  const int64_t integer = DrawBoundaryInteger(random);
  const double real = DrawBoundaryReal(random);
  switch (field_ref.field->cpp_type()) {
    case Field::CPPTYPE_INT32:
      return field_ref.SetValue(&Reflection::SetInt32, &Reflection::SetRepeatedInt32,
                                static_cast<int32_t>(integer));
    case Field::CPPTYPE_INT64:
      return field_ref.SetValue(&Reflection::SetInt64, &Reflection::SetRepeatedInt64, integer);
    case Field::CPPTYPE_FLOAT:
      return field_ref.SetValue(&Reflection::SetFloat, &Reflection::SetRepeatedFloat,
                                static_cast<float>(real));
    case Field::CPPTYPE_DOUBLE:
      return field_ref.SetValue(&Reflection::SetDouble, &Reflection::SetRepeatedDouble, real);
    case Field::CPPTYPE_BOOL:
      return field_ref.SetValue(&Reflection::SetBool, &Reflection::SetRepeatedBool,
                                integer % 2 == 0);
    case Field::CPPTYPE_STRING: return MutateString(field_ref, field_refs, random);
    case Field::CPPTYPE_ENUM: {
      const auto* type = field_ref.field->enum_type();
      return field_ref.SetValue(&Reflection::SetEnum, &Reflection::SetRepeatedEnum,
                                type->value(static_cast<int>(random() % type->value_count())));
    }
    case Field::CPPTYPE_MESSAGE:
      if (field_ref.index < 0) return;
      return reflection->AddMessage(field_ref.message, field_ref.field)
          ->CopyFrom(
              reflection->GetRepeatedMessage(*field_ref.message, field_ref.field, field_ref.index));
    default: return;
  }
}

}  // namespace

bool MutateMessage(Message&& message, std::string& bytes, Random& random) {
  std::vector<FieldRef> field_refs;
  if (message.ParseFromString(bytes)) CollectFields(message, field_refs);
  if (field_refs.empty()) return false;
  MutateField(PickRandomItem(field_refs, random), field_refs, random);
  bytes = message.SerializeAsString();
  return true;
}

bool MutateJson(std::string& bytes, Random& random) {
  using json::Json;
  Json root;
  try {
    root = json::Parse(bytes);
  } catch (const Error&) {
    return false;
  }
  std::vector<Json*> values = {&root};
  for (size_t i = 0; i < values.size(); ++i) {
    if (!values[i]->is_structured()) continue;
    for (Json& member : *values[i]) values.push_back(&member);
  }
  Json& value = *PickRandomItem(values, random);
  const Json other = *PickRandomItem(values, random);
  switch (random() % 6) {
    case 0: value = other; break;
    case 1: value = DrawBoundaryReal(random); break;  // NaN and infinity become null.
    case 2: value = std::to_string(DrawBoundaryInteger(random)); break;
    default:
      if (value.is_array() && !value.empty()) {
        value.push_back(PickRandomItem(value, random));
      } else if (value.is_object() && !value.empty()) {
        value.erase(std::next(value.begin(), static_cast<ptrdiff_t>(random() % value.size())));
      } else {
        value = DrawBoundaryInteger(random);
      }
  }
  bytes = root.dump();
  return true;
}

}  // namespace dvpp::fuzz
