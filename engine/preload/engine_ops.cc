// Engine ops in a preload file. The entry's attributes hold their constant inputs too.

#include <set>

#include "engine/import/single_op/reader.h"
#include "engine/ops/op_table.h"
#include "engine/preload/variant.h"
#include "kernels/base/text.h"

namespace dvpp::preload {
namespace {

// An integer parameter becomes int32, which is the dtype that the chips accept.
Tensor ReadConstant(const Port& port, const proto::Attribute& value, DType data_type) {
  const auto to_reals = [](const auto& list_message) {
    return Reals(list_message.values().begin(), list_message.values().end());
  };
  Reals numbers;
  switch (value.value_case()) {
    case proto::Attribute::kIntValue: numbers = {static_cast<double>(value.int_value())}; break;
    case proto::Attribute::kFloatValue: numbers = {value.float_value()}; break;
    case proto::Attribute::kInts: numbers = to_reals(value.ints()); break;
    case proto::Attribute::kFloats: numbers = to_reals(value.floats()); break;
    default: ThrowError("is an input, so needs the type int, float, list_int or list_float");
  }
  const bool is_integer = value.has_int_value() || value.has_ints();
  // Data such as Add's b or Pad's fill must have the type of the first input.
  const bool has_data_dtype = port.kind != Port::Kind::kParameter && port.name != "indices" &&
                              (is_integer || IsFloat(data_type));
  const DType dtype = has_data_dtype ? data_type : (is_integer ? DType::kInt32 : DType::kFloat32);
  const Shape shape = value.has_ints() || value.has_floats() ? Shape{std::ssize(numbers)} : Shape{};
  const Tensor constant = Tensor::FromValues(dtype, shape, numbers);
  for (int64_t i = 0; !IsFloat(dtype) && i < std::ssize(numbers); ++i) {
    if (constant.view().At<double>(i) != numbers[i])
      ThrowError("holds {}, which {} cannot represent", numbers[i], GetName(dtype));
  }
  return constant;
}

proto::Attribute ReadValue(const Entry::Attribute& attribute) {
  const std::string type = attribute.type == "double" ? "float" : attribute.type;
  const std::string text =
      Join(Split(attribute.value, ','), type.ends_with("float") ? StripCLiteral : Trim);
  return ReadSingleOpAttribute(attribute.name, type, text);
}

}  // namespace

Variant BuildEngineVariant(std::string_view op, const Entry& entry) {
  const OpDef& def = *FindOp(op);
  if (def.has_dynamic_size || std::ranges::contains(def.inputs, Port::Kind::kFile, &Port::kind))
    ThrowError("it reads or writes an image file, so it cannot be compiled from shapes alone");
  if (!entry.missing_key.empty()) ThrowError("needs the key {}", entry.missing_key);
  Variant variant(entry);
  for (const AttrDef& item : def.attributes)
    variant.choices[std::string(item.name)] = dvpp::ToString(item.value);

  std::map<std::string_view, std::string> constants;
  std::vector<proto::Attribute> attributes;
  std::set<std::string_view> seen_names;
  for (const Entry::Attribute& attribute : entry.attributes) {
    if (!seen_names.insert(attribute.name).second)
      ThrowError("attr_name has {} twice", attribute.name);
    variant.choices[attribute.name] = attribute.value;
    WithErrorContext([&] { return StrFormat("attribute {}", attribute.name); },
                     [&] {
                       const proto::Attribute value = ReadValue(attribute);
                       const auto port = std::ranges::find(def.inputs, attribute.name, &Port::name);
                       if (port == def.inputs.end()) return attributes.push_back(value);
                       constants[port->name] =
                           variant.AddConstant(ReadConstant(*port, value, entry.inputs[0].dtype));
                     });
  }

  std::vector<std::string> inputs;
  int next_input_index = 0;
  const int input_count = variant.graph.inputs_size();
  for (const Port& port : def.inputs) {
    const bool is_parameter = port.kind == Port::Kind::kParameter;
    if (is_parameter && !port.optional && !constants.contains(port.name))
      ThrowError("needs the value of {}, as an attribute", port.name);
    if (constants.contains(port.name) || is_parameter || next_input_index == input_count) {
      inputs.push_back(constants[port.name]);
      continue;
    }
    for (const int end = port.repeated ? input_count : next_input_index + 1; next_input_index < end;
         ++next_input_index)
      inputs.push_back(variant.GetInputName(next_input_index));
  }
  if (next_input_index < input_count)
    ThrowError("has {} inputs, needs {}; pass the others as attributes", input_count,
               next_input_index);
  proto::Node& node = variant.AddNode(op, inputs, entry.outputs.size());
  node.mutable_attributes()->Add(attributes.begin(), attributes.end());
  return variant;
}

}  // namespace dvpp::preload
