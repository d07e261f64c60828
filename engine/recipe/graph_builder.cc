#include "engine/recipe/graph_builder.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace dvpp::recipe {
namespace {

ValueRef ToValue(const Operand& operand, const ValueRef& other_operand) {
  const auto* number = std::get_if<double>(&operand);
  return number != nullptr ? other_operand.builder->AddScalar(other_operand.dtype, *number)
                           : std::get<ValueRef>(operand);
}

ValueRef ApplyBinaryOp(std::string_view op, const ValueRef& a, const Operand& b) {
  return a.ApplyOp(op, {ToValue(b, a)});
}

}  // namespace

ValueRef ValueRef::ApplyOp(std::string_view op, const std::vector<ValueRef>& other_inputs,
                           const Attributes& attributes) const {
  GraphBuilder::Node node{.op = std::string(op), .inputs = {name}, .attributes = attributes};
  for (const ValueRef& input : other_inputs) node.inputs.push_back(input.name);
  if (op == "Where") return builder->AddNode(std::move(node), other_inputs.front().dtype);
  return builder->AddNode(std::move(node), op == "Shape" ? DType::kInt64 : dtype);
}

ValueRef ValueRef::CastTo(DType target_dtype) const {
  if (target_dtype == dtype) return *this;
  ValueRef result = ApplyOp("Cast", {}, {{"to", static_cast<int64_t>(target_dtype)}});
  result.dtype = target_dtype;
  return result;
}

ValueRef ValueRef::Gather(const Ints& indices, int64_t axis) const {
  return ApplyOp("Gather", {builder->AddInts(indices)}, {{"axis", axis}});
}

ValueRef ValueRef::Reshape(const Ints& shape) const {
  return ApplyOp("Reshape", {builder->AddInts(shape)});
}

ValueRef ValueRef::Transpose(const Ints& permutation) const {
  return ApplyOp("Transpose", {}, {{"perm", permutation}});
}

ValueRef GraphBuilder::AddInput(const Port& input) {
  if (std::ranges::contains(inputs_, input.name, &Port::name))
    ThrowError("'{}' is already an input", input.name);
  inputs_.push_back(input);
  return {.builder = this, .name = input.name, .dtype = input.desc.dtype};
}

void GraphBuilder::AddOutput(const std::string& name, const ValueRef& value, const Dims& dims,
                             bool is_first) {
  // Generated names contain a slash, so they cannot collide with an output name.
  if (name.empty() || name.contains('/'))
    ThrowError("name is '{}', needs a non-empty string without a slash", name);
  for (const std::vector<Port>* ports : {&inputs_, &outputs_}) {
    if (std::ranges::contains(*ports, name, &Port::name))
      ThrowError("name '{}' is already used by an input or an output", name);
  }
  nodes_.push_back({.op = "Identity", .inputs = {value.name}, .output = name});
  outputs_.insert(is_first ? outputs_.begin() : outputs_.end(),
                  {.name = name, .desc = {.dtype = value.dtype, .dims = dims}});
}

ValueRef GraphBuilder::AddNode(Node node, DType dtype, std::string_view label) {
  node.output = StrFormat("{}/{}_{}", scope_, label.empty() ? node.op : label, nodes_.size());
  return {.builder = this, .name = nodes_.emplace_back(std::move(node)).output, .dtype = dtype};
}

ValueRef GraphBuilder::AddEngineNode(const EngineNode& node) {
  Node new_node{.op = std::string(node.op), .attributes = node.attributes, .is_onnx_op = false};
  for (const ValueRef& input : node.inputs) new_node.inputs.push_back(input.name);
  return AddNode(std::move(new_node), node.inputs.front().dtype);
}

ValueRef GraphBuilder::AddInts(const Ints& values) {
  const Tensor tensor = Tensor::FromValues(DType::kInt64, {std::ssize(values)}, values);
  return AddNode({.op = "Constant", .attributes = {{"value", tensor}}}, DType::kInt64);
}

ValueRef GraphBuilder::AddConstant(DType dtype, const Reals& values,
                                   const std::optional<Shape>& shape) {
  const Tensor tensor =
      Tensor::FromValues(dtype, shape.value_or(Shape{std::ssize(values)}), values);
  return AddNode({.op = "Constant", .attributes = {{"value", tensor}}}, dtype);
}

std::vector<GraphBuilder::Node> GraphBuilder::ListLiveNodes() const {
  std::set<std::string_view> live_values;
  for (const Port& output : outputs_) live_values.insert(output.name);
  std::vector<Node> live_nodes;
  for (const Node& node : std::views::reverse(nodes_)) {
    if (!live_values.contains(node.output)) continue;
    live_values.insert(node.inputs.begin(), node.inputs.end());
    live_nodes.push_back(node);
  }
  std::ranges::reverse(live_nodes);
  return live_nodes;
}

ValueRef operator+(const ValueRef& a, const Operand& b) { return ApplyBinaryOp("Add", a, b); }
ValueRef operator-(const ValueRef& a, const Operand& b) { return ApplyBinaryOp("Sub", a, b); }
ValueRef operator*(const ValueRef& a, const Operand& b) { return ApplyBinaryOp("Mul", a, b); }
ValueRef operator/(const ValueRef& a, const Operand& b) { return ApplyBinaryOp("Div", a, b); }
ValueRef operator-(double a, const ValueRef& b) { return ToValue(a, b) - b; }
ValueRef operator/(double a, const ValueRef& b) { return ToValue(a, b) / b; }
ValueRef Min(const ValueRef& a, const Operand& b) { return ApplyBinaryOp("Min", a, b); }
ValueRef Max(const ValueRef& a, const Operand& b) { return ApplyBinaryOp("Max", a, b); }

ValueRef Clip(const ValueRef& x, double min_value, double max_value) {
  return x.ApplyOp("Clip", {ToValue(min_value, x), ToValue(max_value, x)});
}

ValueRef Concat(const std::vector<ValueRef>& parts, int64_t axis) {
  return parts.front().ApplyOp("Concat", {parts.begin() + 1, parts.end()}, {{"axis", axis}});
}

// One of the two products is zero, so the sum is exact.
ValueRef SelectIfPositive(const ValueRef& test, const ValueRef& if_true, const Operand& if_false) {
  const ValueRef is_positive = Ceil(Clip(test, 0, 1));
  const ValueRef true_term = is_positive * if_true;
  return true_term + (1 - is_positive) * if_false;
}

// ONNX has no assertion op, but an out-of-range Gather index is an error.
ValueRef AssertNotPositive(const ValueRef& test, std::string_view message) {
  const ValueRef zero = test.builder->AddConstant(test.dtype, {0});
  const ValueRef index = Ceil(Clip(test, 0, 1)).CastTo(DType::kInt64);
  return test.builder->AddNode({.op = "Gather", .inputs = {zero.name, index.name}}, test.dtype,
                               message);
}

}  // namespace dvpp::recipe
