#include "engine/preload/variant.h"

#include "engine/ops/op_table.h"
#include "kernels/base/text.h"
#include "proto/value_info.h"

namespace dvpp::preload {

Variant::Variant(const Entry& entry)
    : choices{{"output_shape", Join(entry.outputs[0].shape)},
              {"output_type", std::string(GetName(entry.outputs[0].dtype))}} {
  for (size_t i = 0; i < entry.inputs.size(); ++i)
    WriteValueInfo(StrFormat("x{}", i), entry.inputs[i].desc(), *graph.add_inputs());
}

std::string Variant::AddScalarInput(ScalarInput scalar) {
  WriteValueInfo(scalar.name, {.dtype = scalar.dtype}, *graph.add_inputs());
  return scalars.emplace_back(std::move(scalar)).name;
}

std::string Variant::AddConstant(const Tensor& tensor) {
  std::string name = StrFormat("constant{}", graph.constants_size());
  WriteTensor(name, tensor.view(), *graph.add_constants());
  return name;
}

proto::Node& Variant::AddNode(std::string_view op, const std::vector<std::string>& inputs,
                              size_t outputs) {
  proto::Node& node = *graph.add_nodes();
  node.set_op(op);
  node.mutable_inputs()->Add(inputs.begin(), inputs.end());
  for (size_t i = 0; i < outputs; ++i) node.add_outputs(StrFormat("y{}_{}", graph.nodes_size(), i));
  *graph.mutable_outputs() = node.outputs();
  return node;
}

std::vector<Variant> BuildVariants(const Entry& entry) {
  constexpr std::string_view kEnginePrefix = "dvpp.";
  const std::string name = ToLowerCase(entry.op);
  std::vector<std::string_view> names = ListSdkOpNames();
  if (const auto sdk_op_name = std::ranges::find(names, name, ToLowerCase);
      sdk_op_name != names.end())
    return BuildSdkVariants(sdk_op_name - names.begin(), entry);
  const std::string unprefixed_name =
      name.substr(name.starts_with(kEnginePrefix) ? kEnginePrefix.size() : 0);
  for (const OpDef& def : GetAllOps()) {
    if (ToLowerCase(def.name) == unprefixed_name) return {BuildEngineVariant(def.name, entry)};
    names.push_back(def.name);
  }
  ThrowError("no such op; the nearest is {}", FindClosestName(unprefixed_name, names));
}

}  // namespace dvpp::preload
