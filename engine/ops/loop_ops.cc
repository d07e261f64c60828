// Loops and sequence ops. A Plan unrolls them for each actual input, so that every iteration can
// fuse. At compile time, one representative iteration is lowered.

#include <algorithm>

#include "engine/ops/image.h"
#include "engine/ops/op_table.h"

namespace dvpp {
namespace {

Sequence ExpectSequence(const LoweringContext& op, ValueId id) {
  const Sequence* sequence = op.GetSequence(id);
  if (sequence == nullptr) ThrowError("the input is a tensor, needs a sequence");
  return *sequence;
}

ValueId ExpectTensor(const LoweringContext& op, ValueId id) {
  if (op.GetSequence(id) != nullptr) ThrowError("the value is a sequence, needs a tensor");
  return id;
}

Dim CountItems(const Sequence& sequence) {
  return sequence.has_dynamic_length ? Dim::Any() : static_cast<int64_t>(sequence.count);
}

// Concatenates `parts` along a new axis.
ValueId EmitStack(LoweringContext& op, std::vector<ValueId> parts, size_t axis, const Dim& count) {
  for (ValueId& part : parts) {
    const Dims dims = op.GetDims(ExpectTensor(op, part));
    if (axis > dims.size())
      ThrowError("axis {} is out of range for a sequence item of shape {}", axis, ToString(dims));
    part = op.Emit(Reshape{InsertAxis(dims, axis, 1)}, {part});
  }
  if (!count.Is(0)) return EmitConcatParts(op, parts, axis, count);
  Dims empty_dims = op.GetDims(parts[0]);
  for (Dim& dim : empty_dims) dim = dim.is_static() ? dim : 0;
  empty_dims[axis] = 0;
  return op.Emit(Broadcast{empty_dims}, {op.AddScalar(op.GetDType(parts[0]), 0)});
}

// Returns the range of the scalar `id`, or `default_value` if the input is omitted.
Dim ReadScalarRange(LoweringContext& op, ValueId id, std::string_view name, int64_t default_value) {
  return id == LoweringContext::kAbsent
             ? default_value
             : op.ReadParameter(ExpectTensor(op, id), name).ExpectSize(1).GetRange(0);
}

void LowerLoop(LoweringContext& op) {
  // The iteration number, the condition, and the loop-carried values.
  std::vector<ValueId> state(op.inputs().begin(),
                             op.inputs().end() - static_cast<ptrdiff_t>(op.node().capture_count));
  const size_t carried_count = state.size() - 2;
  const bool has_condition = state[1] != LoweringContext::kAbsent;
  const Dim max_trip_count =
      Max(ReadScalarRange(op, state[0], "the trip count", Dim::kUnbounded), 0);
  if (!has_condition) state[1] = op.AddScalar(DType::kBool, 1);
  std::vector<std::vector<ValueId>> scans(op.output_count() - carried_count);
  const auto lower_iteration = [&](ValueId iteration) {
    state[0] = iteration;
    std::vector<ValueId> results = op.LowerBody(state);
    for (size_t i = 0; i < scans.size(); ++i) scans[i].push_back(results[1 + carried_count + i]);
    return results;
  };

  Dim count = 0;
  for (; count.is_static() && count.min < max_trip_count.max; count = count + 1) {
    const Dim condition = has_condition ? ReadScalarRange(op, state[1], "the condition", 1) : 1;
    if (condition.Is(0)) break;
    if (!condition.is_static() || !max_trip_count.is_static()) {
      if (carried_count > 0 || count.min > 0) throw DeferLowering();
      count = {0, max_trip_count.max};
      break;
    }
    std::copy_n(
        lower_iteration(op.AddScalar(DType::kInt64, static_cast<double>(count.min))).begin(),
        carried_count + 1, state.begin() + 1);
  }
  if (!scans.empty() && scans[0].empty()) lower_iteration(op.AddUnknown(DType::kInt64, {}));
  for (size_t i = 0; i < carried_count; ++i) op.SetOutput(state[2 + i], i);
  for (size_t i = 0; i < scans.size(); ++i)
    op.SetOutput(EmitStack(op, scans[i], 0, count), carried_count + i);
}

void LowerSequenceMap(LoweringContext& op) {
  const Sequence first = ExpectSequence(op, op.x());
  const std::span explicit_inputs = op.inputs().first(op.inputs().size() - op.node().capture_count);
  std::vector<std::vector<ValueId>> output_items(op.output_count());
  for (size_t k = 0; k < first.count; ++k) {
    std::vector<ValueId> items;
    for (const ValueId id : explicit_inputs) {
      const Sequence* sequence = op.GetSequence(id);
      if (sequence != nullptr && sequence->has_dynamic_length != first.has_dynamic_length)
        throw DeferLowering();
      if (sequence != nullptr && sequence->count != first.count)
        ThrowError("the input sequences have {} and {} items, need equal lengths", first.count,
                   sequence->count);
      items.push_back(sequence != nullptr ? sequence->items()[k] : id);
    }
    const std::vector<ValueId> results = WithErrorContext([&] { return StrFormat("item {}", k); },
                                                          [&] { return op.LowerBody(items); });
    for (size_t i = 0; i < output_items.size(); ++i)
      output_items[i].push_back(ExpectTensor(op, results[i]));
  }
  for (size_t i = 0; i < output_items.size(); ++i)
    op.SetOutput(
        op.builder().AddSequence(op.GetDesc(output_items[i].empty() ? op.x() : output_items[i][0]),
                                 output_items[i], first.has_dynamic_length),
        i);
}

void LowerConcatFromSequence(LoweringContext& op) {
  const Sequence sequence = ExpectSequence(op, op.x());
  if (sequence.count == 0) ThrowError("the sequence is empty, expected at least 1 item");
  const std::vector<ValueId> parts(sequence.items().begin(), sequence.items().end());
  const bool has_new_axis = op.GetAttribute<int64_t>("new_axis") != 0;
  const size_t axis = ResolveAxis(op.GetAttribute<int64_t>("axis"),
                                  op.GetDims(parts[0]).size() + (has_new_axis ? 1 : 0));
  const Dim count = Max(CountItems(sequence), 1);
  op.SetOutput(has_new_axis ? EmitStack(op, parts, axis, count)
                            : EmitConcatParts(op, parts, axis, count));
}

void LowerSequenceEmpty(LoweringContext& op) {
  op.SetOutput(op.builder().AddSequence({.dtype = op.GetAttribute<DType>("dtype")}, {}));
}

void LowerSequenceInsert(LoweringContext& op) {
  if (ExpectSequence(op, op.x()).has_dynamic_length) throw DeferLowering();
  op.SetOutput(op.builder().Append(op.x(), ExpectTensor(op, op.GetInput("item"))));
}

void LowerSequenceAt(LoweringContext& op) {
  const Sequence sequence = ExpectSequence(op, op.x());
  const Dim position = ReadScalarRange(op, op.GetInput("position"), "position", 0);
  if (!sequence.has_dynamic_length && !position.is_static()) throw DeferLowering();
  op.SetOutput(sequence.items()[sequence.has_dynamic_length
                                    ? 0
                                    : ResolveGatherIndex(position.min, CountItems(sequence).min)]);
}

void LowerSequenceLength(LoweringContext& op) {
  op.SetOutput(op.Emit(Reshape{}, {op.AddSizes({CountItems(ExpectSequence(op, op.x()))})}));
}

OpDef DefineSequenceOp(std::string_view name, std::string_view doc, std::vector<Port> inputs,
                       void (*lower)(LoweringContext&), std::vector<AttrDef> attributes = {}) {
  return {.name = name,
          .doc = doc,
          .inputs = std::move(inputs),
          .outputs = {Data("y")},
          .attributes = std::move(attributes),
          .lower = lower,
          .accepts_sequences = true};
}

OpDef AddBody(OpDef def) {
  def.outputs = {Data("y").Repeated()};
  def.has_body = true;
  return def;
}

}  // namespace

std::vector<OpDef> ListLoopOps() {
  const Port sequence = Data("sequence");
  return {
      AddBody(DefineSequenceOp("Loop", "ONNX's Loop, over the node's body.",
                               {Parameter("trip_count").Optional(),
                                Parameter("condition").Optional(), Data("initial").Repeated()},
                               LowerLoop)),
      AddBody(DefineSequenceOp("SequenceMap", "ONNX's SequenceMap, over the node's body.",
                               {Data("x").Repeated()}, LowerSequenceMap)),
      DefineSequenceOp("ConcatFromSequence", "ONNX's ConcatFromSequence.", {sequence},
                       LowerConcatFromSequence,
                       {Required<int64_t>("axis"), {"new_axis", int64_t{0}}}),
      DefineSequenceOp("SequenceEmpty", "A sequence with no items.", {}, LowerSequenceEmpty,
                       {{"dtype", DType::kFloat32}}),
      DefineSequenceOp("SequenceInsert", "Appends item to the sequence.", {sequence, Data("item")},
                       LowerSequenceInsert),
      DefineSequenceOp("SequenceAt", "The item at position.", {sequence, Parameter("position")},
                       LowerSequenceAt),
      DefineSequenceOp("SequenceLength", "The number of items.", {ShapeOnly("sequence")},
                       LowerSequenceLength),
  };
}

}  // namespace dvpp
