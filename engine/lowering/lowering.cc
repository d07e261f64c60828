#include "engine/lowering/lowering.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/codec/decode.h"

namespace dvpp {

ParameterValues::ParameterValues(const ProgramBuilder& builder, ValueId id, std::string_view port,
                                 bool& is_placeholder)
    : builder_(builder), id_(id), port_(port), is_placeholder_(is_placeholder) {
  if (id == LoweringContext::kAbsent) return;
  const Value& value = builder.program()[id];
  const Dim count = CountElements(value.desc.dims);
  if (!count.is_static()) throw DeferLowering();
  size_ = count.min;
  view_.dtype = value.desc.dtype;
  view_.data = const_cast<std::byte*>(value.data);
}

const ParameterValues& ParameterValues::ExpectSize(int64_t count) const {
  if (size_ != count) ThrowError("{} has {} values, needs {}", port_, size_, count);
  return *this;
}

Dim ParameterValues::GetRange(int64_t i) const {
  if (IsFloat(view_.dtype))
    ThrowError("{} is {}, needs an integer type", port_, GetName(view_.dtype));
  return view_.data != nullptr ? view_.At<int64_t>(i) : builder_.GetRange(id_, i);
}

int64_t ParameterValues::GetInt(int64_t i) const {
  const Dim range = GetRange(i);
  if (!range.is_static()) throw DeferLowering();
  return range.min;
}

double ParameterValues::GetReal(int64_t i) const {
  if (view_.data == nullptr) throw DeferLowering();
  const auto value = view_.At<double>(i);
  if (!std::isfinite(value)) ThrowError("{} holds {}, needs finite numbers", port_, value);
  return value;
}

double ParameterValues::GetRealOr(int64_t i, double placeholder) const {
  if (view_.data != nullptr) return GetReal(i);
  is_placeholder_ = true;
  return placeholder;
}

std::optional<ImageHeader> LoweringContext::ReadHeader(std::string_view port) const {
  const Value& file = builder_.program()[GetInput(port)];
  if (file.desc.dtype != DType::kUint8 || file.desc.rank() != 1) {
    ThrowError("{} is {}, needs the bytes of a file, as uint8 at rank 1", port,
               ToString(file.desc));
  }
  if (file.header != nullptr) return *file.header;
  if (file.data == nullptr) return std::nullopt;
  return codec::ReadHeader(AsBytes(file.View(file.data)), builder_.program().limits);
}

ValueId LoweringContext::GetInput(std::string_view port) const {
  const std::vector<Port>& ports = node_.def->inputs;
  const auto matching_port = std::ranges::find(ports, port, &Port::name);
  const bool follows_repeated_port =
      std::any_of(ports.begin(), matching_port, std::mem_fn(&Port::repeated));
  return follows_repeated_port ? inputs_.end()[matching_port - ports.end()]
                               : inputs_[matching_port - ports.begin()];
}

void LoweringContext::LowerNode() {
  if (node_.def == nullptr) throw DeferLowering();
  builder_.ChargeUnrollBudget(1 + inputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i] == kAbsent) continue;
    if (!builder_.program()[inputs_[i]].desc.is_described()) throw DeferLowering();
    if (GetSequence(inputs_[i]) != nullptr && !node_.def->accepts_sequences)
      ThrowError("{} is a sequence, needs a tensor", node_.GetInputPort(i).name);
  }
  node_.def->lower(*this);
}

std::vector<ValueId> LoweringContext::LowerBody(std::span<const ValueId> inputs) {
  const Graph& body = *node_.body;
  builder_.ChargeUnrollBudget(body.edges.size());
  GraphScope scope(builder_, body);
  for (size_t i = 0; i < inputs_.size(); ++i)
    scope.BindEdge(body.inputs[i], i < inputs.size() ? inputs[i] : inputs_[i]);
  return scope.LowerNodes([&](int32_t node_index, auto node_inputs, auto node_outputs) {
    LoweringContext(builder_, body.nodes[node_index], node_index_, node_inputs, node_outputs)
        .LowerNode();
  });
}

size_t LoweringContext::FindChoiceIndex(std::string_view name) const {
  const auto& choices = std::ranges::find(node_.def->attributes, name, &AttrDef::name)->choices;
  return std::ranges::find(choices, GetAttribute<std::string>(name)) - choices.begin();
}

ValueId LoweringContext::AddScalar(DType dtype, double value) {
  return DispatchType(dtype, [&]<typename T>(T) {
    const T element = CastValue<T>(value);
    return AddConstant(TensorView::Dense(dtype, {}, &element));
  });
}

size_t ResolveAxis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) ThrowError("axis {} does not exist at rank {}", axis, rank);
  return axis < 0 ? axis + count : axis;
}

AxisVector<size_t> ResolveAxes(std::span<const int64_t> axes, size_t rank) {
  AxisVector<size_t> resolved_axes;
  for (const int64_t signed_axis : axes) {
    const size_t axis = ResolveAxis(signed_axis, rank);
    if (std::ranges::contains(resolved_axes, axis))
      ThrowError("axis {} is listed twice, expected distinct axes", axis);
    resolved_axes.push_back(axis);
  }
  return resolved_axes;
}

AxisVector<size_t> ResolveAxes(const ParameterValues& axes, size_t rank) {
  AxisVector<int64_t> signed_axes;
  for (int64_t i = 0; i < axes.size(); ++i) signed_axes.push_back(axes.GetInt(i));
  return ResolveAxes(signed_axes, rank);
}

AxisVector<size_t> ResolveAxesOrLeading(const ParameterValues& axes, size_t count, size_t rank) {
  if (!axes.empty()) return ResolveAxes(axes, rank);
  if (count > rank) ThrowError("has bounds for {} axes, but the input has {}", count, rank);
  return ListLeadingAxes(count);
}

AxisVector<size_t> ListLeadingAxes(size_t count) {
  AxisVector<size_t> axes;
  for (size_t axis = 0; axis < count; ++axis) axes.push_back(axis);
  return axes;
}

}  // namespace dvpp
