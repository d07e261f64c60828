#include "engine/import/single_op/reader.h"

#include <algorithm>
#include <set>

#include "engine/cann/names.h"
#include "engine/import/ge/translator.h"
#include "engine/json/json.h"
#include "engine/ops/op_table.h"
#include "kernels/base/text.h"
#include "proto/value_info.h"

namespace dvpp {
namespace {

using json::Json;
using json::Read;

const Json& AsArray(const Json& value) {
  if (!value.is_array()) ThrowError("is a JSON {}, needs an array", value.type_name());
  return value;
}

Ints ReadInts(const Json& list) {
  Ints values;
  std::ranges::transform(json::AsTokens(list), std::back_inserter(values), ToInt);
  return values;
}

Reals ReadReals(const Json& list) {
  Reals values;
  for (const std::string& token : json::AsTokens(list))
    values.push_back(token == "true" ? 1 : (token == "false" ? 0 : ToReal(token)));
  return values;
}

IntLists ReadIntLists(const Json& lists) {
  IntLists values;
  std::ranges::transform(AsArray(lists), std::back_inserter(values), ReadInts);
  return values;
}

GeTensor ReadTensorDesc(const Json& tensor) {
  json::AsObject(tensor, {"shape", "format", "type", "name", "shape_range", "origin_shape",
                          "origin_format", "dynamic_input", "is_const", "const_value"});
  return {Read(tensor, "type", json::AsToken), Read(tensor, "format", json::AsToken),
          Read(tensor, "shape", ReadInts),
          tensor.contains("shape_range") ? Read(tensor, "shape_range", ReadIntLists) : IntLists()};
}

void ReadAttribute(const Json& entry, proto::Attribute& attribute) {
  json::AsObject(entry, {"name", "type", "value"});
  attribute.set_name(Read(entry, "name", json::AsToken));
  const std::string type = Read(entry, "type", [](const Json& name) {
    return cann::ParseAttributeType(json::AsToken(name));
  });
  Read(entry, "value", [&](const Json& value) {
    const auto append_values = [](const auto& values, auto* list) {
      list->mutable_values()->Add(values.begin(), values.end());
    };
    if (type == "ListInt") return append_values(ReadInts(value), attribute.mutable_ints());
    if (type == "ListFloat") return append_values(ReadReals(value), attribute.mutable_floats());
    if (type == "ListListInt") {
      for (const Ints& list : ReadIntLists(value))
        append_values(list, attribute.mutable_int_lists()->add_values());
    }
    if (type.starts_with("List")) return;  // No engine op has another list type.
    const std::string token = json::AsToken(value);
    if (type == "Bool") return attribute.set_bool_value(ToBool(token));
    if (type == "Float") return attribute.set_float_value(ToReal(token));
    if (type == "String") return attribute.set_string_value(token);
    if (type == "Int" || ParseInt(token)) return attribute.set_int_value(ToInt(token));
    attribute.set_dtype_value(static_cast<proto::DataType>(cann::ParseDataType(token).value));
  });
}

class SingleOpReader {
 public:
  proto::Graph ReadAll(const Json& root) && {
    has_single_entry_ = std::ranges::count_if(AsArray(root), [](const Json& entry) {
                          return entry.contains("op");
                        }) == 1;
    for (size_t i = 0; i < root.size(); ++i) {
      WithErrorContext([&] { return StrFormat("entry {}", i); }, [&] { AddEntry(root[i], i); });
    }
    return std::move(graph_);
  }

 private:
  // Calls `read` with each item of the array `key`, which is optional.
  template <typename Reader>
  static void ForEachItem(const Json& entry, std::string_view key, const Reader& read) {
    if (!entry.contains(key)) return;
    const Json& items = *Read(entry, key, [](const Json& list) { return &AsArray(list); });
    for (size_t i = 0; i < items.size(); ++i) {
      WithErrorContext([&] { return StrFormat("{}[{}]", key, i); }, [&] { read(items[i], i); });
    }
  }

  std::string MakeUniqueName(const std::string& base_name) {
    std::string name = base_name;
    while (!used_names_.insert(name).second)
      name = StrFormat("{}_{}", base_name, used_names_.size());
    return name;
  }

  // Uses the tensor's name or else the port's, prefixed by the node's if the file has several
  // entries.
  std::string MakeTensorName(const proto::Node& node, const Json& tensor,
                             std::span<const Port> ports, size_t i) {
    std::string name = i < ports.size() ? std::string(ports[i].name) : StrFormat("{}", i);
    if (tensor.contains("name")) name = Read(tensor, "name", json::AsToken);
    return MakeUniqueName(
        has_single_entry_ && !name.empty() ? name : StrFormat("{}.{}", node.name(), name));
  }

  void AddInput(const std::string& name, const Json& tensor, const TensorDesc& desc) {
    const auto is_true = [](const Json& flag) { return ToBool(json::AsToken(flag)); };
    if (!tensor.contains("is_const") || !Read(tensor, "is_const", is_true))
      return WriteValueInfo(name, desc, *graph_.add_inputs());
    if (!desc.has_rank || !CountElements(desc.dims).is_static())
      ThrowError("a constant needs a static shape, not {}", ToString(desc));
    Read(tensor, "const_value", [&](const Json& values) {
      const Shape shape = GetMaxShape(desc.dims);
      const bool is_integer = !IsFloat(desc.dtype) && desc.dtype != DType::kBool;
      const Tensor constant = is_integer ? Tensor::FromValues(desc.dtype, shape, ReadInts(values))
                                         : Tensor::FromValues(desc.dtype, shape, ReadReals(values));
      WriteTensor(name, constant.view(), *graph_.add_constants());
    });
    WriteValueInfo(name, desc, *graph_.add_declared());
  }

  void AddEntry(const Json& entry, size_t index) {
    json::AsObject(entry, {"op", "name", "input_desc", "output_desc", "attr", "compile_flag"});
    if (entry.size() == 1 && entry.contains("compile_flag"))
      return;  // Only atc reads compile_flag.
    proto::Node node;
    node.set_op(Read(entry, "op", json::AsToken));
    node.set_name(entry.contains("name") ? Read(entry, "name", json::AsToken)
                                         : StrFormat("{}_{}", node.op(), index));
    const OpDef* def = FindOp(node.op());
    const OpDef ports = def != nullptr ? *def : OpDef();
    std::vector<GeTensor> inputs;
    std::vector<GeTensor> outputs;
    ForEachItem(entry, "input_desc", [&](const Json& tensor, size_t i) {
      // The type UNDEFINED marks an omitted optional input.
      if (ToLowerCase(Read(tensor, "type", json::AsToken)).ends_with("undefined"))
        return node.add_inputs("");
      const GeTensor& input = inputs.emplace_back(ReadTensorDesc(tensor));
      node.add_inputs(MakeTensorName(node, tensor, ports.inputs, i));
      AddInput(node.inputs(static_cast<int>(i)), tensor, input.desc);
    });
    ForEachItem(entry, "output_desc", [&](const Json& tensor, size_t i) {
      outputs.push_back(ReadTensorDesc(tensor));
      node.add_outputs(MakeTensorName(node, tensor, ports.outputs, i));
      graph_.add_outputs(node.outputs(static_cast<int>(i)));
    });
    ForEachItem(entry, "attr", [&](const Json& attribute, size_t /*i*/) {
      ReadAttribute(attribute, *node.add_attributes());
    });
    TranslateGeNode(std::move(node), inputs, outputs, /*is_strict=*/true, graph_);
  }

  proto::Graph graph_;
  std::set<std::string> used_names_;
  bool has_single_entry_ = false;
};

}  // namespace

proto::Graph ReadSingleOps(std::string_view text) {
  return SingleOpReader().ReadAll(json::Parse(text));
}

proto::Attribute ReadSingleOpAttribute(std::string_view name, std::string_view type,
                                       std::string_view value) {
  const bool has_rows = cann::ParseAttributeType(type) == "ListListInt";
  proto::Attribute attribute;
  ReadAttribute(
      {{"name", name}, {"type", type}, {"value", has_rows ? Json(Split(value, '/')) : Json(value)}},
      attribute);
  return attribute;
}

}  // namespace dvpp
