#include "tools/cli/single_op.h"

#include <algorithm>

#include "kernels/base/text.h"
#include "proto/value_info.h"

namespace dvpp::cli {
namespace {

std::vector<double> ReadNumbers(std::string_view list) {
  std::vector<double> numbers;
  for (const std::string_view item : Split(list, ',')) numbers.push_back(ToReal(item));
  return numbers;
}

void ReadInts(std::string_view list, proto::Ints& ints) {
  for (const std::string_view item : Split(list, ',')) ints.add_values(ToInt(item));
}

void ReadAttribute(std::string_view type, std::string_view text, proto::Attribute& attribute) {
  if (type == "Int") return attribute.set_int_value(ToInt(text));
  if (type == "Float") return attribute.set_float_value(ToReal(text));
  if (type == "Bool") return attribute.set_bool_value(ToBool(text));
  if (type == "DataType")
    return attribute.set_dtype_value(static_cast<proto::DataType>(DTypeFromName(text)));
  if (type == "ListInt") return ReadInts(text, *attribute.mutable_ints());
  if (type == "ListFloat") {
    for (const double number : ReadNumbers(text)) attribute.mutable_floats()->add_values(number);
  } else if (type == "ListListInt") {
    for (const std::string_view list : Split(text, '/'))
      ReadInts(list, *attribute.mutable_int_lists()->add_values());
  } else {
    attribute.set_string_value(text);
  }
}

bool IsParameter(const proto::Op::Port& port) { return port.kind() == proto::Op::Port::PARAMETER; }

// A parameter gets a type that the chip supports, so that the node can run on the device.
void ReadConstant(const proto::Op::Port& port, DType data_type, std::string_view text,
                  proto::Tensor& constant) {
  if (port.kind() == proto::Op::Port::SHAPE) {
    Shape shape;
    for (const std::string_view size : Split(text, ',')) shape.push_back(ToInt(size));
    const std::string zeros(ComputeByteSize(data_type, shape), '\0');
    return WriteTensor(port.name(), TensorView::Dense(data_type, shape, zeros.data()), constant);
  }
  const std::vector<double> numbers = ReadNumbers(text);
  DType dtype = data_type;
  if (IsParameter(port)) dtype = !text.contains('.') ? DType::kInt64 : DType::kFloat32;
  if (IsParameter(port) && !port.chip_types().empty()) {
    const bool supports_float32 = std::ranges::contains(port.chip_types(), proto::FLOAT32);
    dtype = supports_float32 ? DType::kFloat32 : DTypeFromNumber(port.chip_types(0));
  }
  WriteTensor(port.name(), Tensor::FromValues(dtype, {std::ssize(numbers)}, numbers).view(),
              constant);
}

}  // namespace

const proto::Op& FindOp(const google::protobuf::RepeatedPtrField<proto::Op>& ops,
                        std::string_view name) {
  std::vector<std::string_view> names;
  for (const proto::Op& op : ops) {
    if (ToLowerCase(op.name()) == ToLowerCase(name)) return op;
    names.push_back(op.name());
  }
  ThrowError("there is no op '{}'; the closest name is {}", name, FindClosestName(name, names));
}

proto::Graph BuildSingleOpGraph(const proto::Op& op, DType dtype, std::string_view settings) {
  proto::Graph graph;
  proto::Node& node = *graph.add_nodes();
  node.set_name(op.name());
  node.set_op(op.name());
  for (const proto::Op::Port& port : op.outputs()) {
    node.add_outputs(port.name());
    graph.add_outputs(port.name());
  }
  for (int i = 0; i < op.inputs_size(); ++i) node.add_inputs("");

  for (const std::string_view setting : Split(settings, ';')) {
    const std::vector<std::string_view> name_and_value = Split(setting, '=');
    if (name_and_value.size() != 2) ThrowError("--with: '{}' is not NAME=VALUE", setting);
    const auto port = std::ranges::find(op.inputs(), name_and_value[0], &proto::Op::Port::name);
    const auto attribute =
        std::ranges::find(op.attributes(), name_and_value[0], &proto::Op::Attribute::name);
    WithErrorContext(
        [&] { return StrFormat("--with {}", name_and_value[0]); },
        [&] {
          if (port != op.inputs().end()) {
            node.set_inputs(static_cast<int>(port - op.inputs().begin()), port->name());
            return ReadConstant(*port, dtype, name_and_value[1], *graph.add_constants());
          }
          if (attribute == op.attributes().end())
            ThrowError("{0} has no such input or attribute; see dvpp ops {0}", op.name());
          proto::Attribute& value = *node.add_attributes();
          value.set_name(name_and_value[0]);
          ReadAttribute(attribute->type(), name_and_value[1], value);
        });
  }

  // Every unbound data port reads the graph's only input, so Add computes input + input.
  proto::ValueInfo& input = *graph.add_inputs();
  input.set_name("input");
  input.set_dtype(static_cast<proto::DataType>(dtype));
  for (int i = op.inputs_size(); i-- > 0;) {
    const proto::Op::Port& port = op.inputs(i);
    if (!node.inputs(i).empty() || port.optional() || IsParameter(port)) continue;
    node.set_inputs(i, input.name());
    if (port.repeated()) {
      node.add_inputs(input.name());
      std::rotate(node.mutable_inputs()->begin() + i, node.mutable_inputs()->end() - 1,
                  node.mutable_inputs()->end());
    }
  }
  return graph;
}

}  // namespace dvpp::cli
