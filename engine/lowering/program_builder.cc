#include "engine/lowering/program_builder.h"

#include <algorithm>
#include <cstring>

#include "kernels/reference/evaluator.h"

namespace dvpp {
namespace {

// Loops and boxes are unrolled, so a small graph can expand to any number of values. Lowering
// kBaseValueLimit of them takes about a second.
constexpr size_t kBaseValueLimit = size_t{1} << 20;
constexpr size_t kValuesPerGraphValue = 16;
constexpr size_t kWorkPerValue = 16;

}  // namespace

ProgramBuilder::ProgramBuilder(const Limits& limits, size_t expected_values, SliceHoisting hoisting)
    : program_{.limits = limits},
      hoisting_(hoisting),
      max_value_count_(kBaseValueLimit + kValuesPerGraphValue * expected_values) {
  program_.values.reserve(expected_values);
}

void ProgramBuilder::ChargeUnrollBudget(size_t work) {
  unroll_work_ += work;
  if (unroll_work_ > kWorkPerValue * max_value_count_)
    ThrowError(ErrorCode::kLimit, "unrolled, the graph has more than {} values", max_value_count_);
}

ValueId ProgramBuilder::AddValue(const Value& value) {
  ChargeUnrollBudget(kWorkPerValue);
  // Throws if the element count overflows, so that shape inference and backends need not check.
  Shape min_shape;
  for (const Dim& dim : value.desc.dims) min_shape.push_back(dim.min);
  ComputeByteSize(DType::kUint8, min_shape);
  for (Dim& dim : program_.values.emplace_back(value).desc.dims) intervals_.AssignSymbol(dim);
  return static_cast<ValueId>(program_.values.size() - 1);
}

std::byte* ProgramBuilder::Allocate(int64_t bytes) {
  allocated_bytes_ += bytes;
  if (allocated_bytes_ > program_.limits.max_memory) {
    ThrowError(ErrorCode::kLimit, "constants need {} bytes, which is more than max_memory ({})",
               allocated_bytes_, program_.limits.max_memory);
  }
  return static_cast<std::byte*>(arena_.allocate(std::max<int64_t>(bytes, 1), sizeof(double)));
}

ValueId ProgramBuilder::AddConstant(const TensorView& tensor) {
  std::byte* data = Allocate(tensor.bytes());
  std::copy_n(tensor.data, tensor.bytes(), data);
  return AddValue({.desc = tensor.desc(), .data = data, .is_constant = true});
}

ValueId ProgramBuilder::AddSizes(Dims dims) {
  const auto rank = static_cast<int64_t>(dims.size());
  if (std::ranges::all_of(dims, &Dim::is_static)) {
    return AddConstant(TensorView::Dense(DType::kInt64, {rank}, GetMaxShape(dims).begin()));
  }
  const ValueId id =
      AddValue({.desc = {.dtype = DType::kInt64, .dims = {rank}}, .is_constant = true});
  for (Dim& dim : dims) intervals_.AssignSymbol(dim);
  intervals_.SetSizes(id, dims);
  return id;
}

ValueId ProgramBuilder::AddSequence(TensorDesc item_desc, std::span<const ValueId> items,
                                    bool has_dynamic_length) {
  ChargeUnrollBudget(items.size());
  std::vector<ValueId>& list = item_lists_.emplace_front(items.begin(), items.end());
  sequences_.push_front(
      {.list = &list, .count = list.size(), .has_dynamic_length = has_dynamic_length});
  return AddValue({.desc = item_desc, .sequence = &sequences_.front()});
}

ValueId ProgramBuilder::Append(ValueId sequence, ValueId item) {
  Sequence extended_sequence = *program_[sequence].sequence;
  if (extended_sequence.count < extended_sequence.list->size()) {
    ChargeUnrollBudget(extended_sequence.count);
    extended_sequence.list = &item_lists_.emplace_front(extended_sequence.items().begin(),
                                                        extended_sequence.items().end());
  }
  extended_sequence.list->push_back(item);
  ++extended_sequence.count;
  sequences_.push_front(extended_sequence);
  return AddValue({.desc = program_[item].desc, .sequence = &sequences_.front()});
}

const std::byte* ProgramBuilder::Evaluate(const Step& step, std::span<const ValueId> operands,
                                          TensorDesc& result) {
  operand_views_.clear();
  for (const ValueId id : operands) operand_views_.push_back(program_[id].View(program_[id].data));
  if (std::holds_alternative<Reshape>(step)) return operand_views_[0].data;
  const Shape shape = GetMaxShape(result.dims);
  std::byte* data = Allocate(ComputeByteSize(result.dtype, shape));
  const TensorView view = TensorView::Dense(result.dtype, shape, data);
  reference::RunStep(step, operand_views_, view,
                     Allocate(reference::GetScratchSize(step, operand_views_)), program_.limits);
  if (std::holds_alternative<Encode>(step)) result.dims = {GetEncodedLength(view)};
  return data;
}

ValueId ProgramBuilder::Emit(const Step& step, std::span<const ValueId> operands, int32_t node,
                             bool is_placeholder) {
  ChargeUnrollBudget(operands.size());
  operand_descs_.clear();
  bool is_constant = true;
  bool has_data = true;
  for (const ValueId id : operands) {
    operand_descs_.push_back(&program_[id].desc);
    is_constant &= program_[id].is_constant;
    has_data &= program_[id].data != nullptr;
  }
  Value result{.desc = InferResult(step, operand_descs_), .is_constant = is_constant};
  if (has_data && !is_placeholder && IsStatic(step))
    result.data = Evaluate(step, operands, result.desc);
  const ValueId id = AddValue(result);
  if (!is_constant) {
    program_.instructions.push_back(
        {.step = step, .operands = {operands.begin(), operands.end()}, .result = id, .node = node});
  } else if (result.data == nullptr && !is_placeholder) {
    intervals_.PropagateIntervals(program_, step, operands, id);
  }
  return id;
}

}  // namespace dvpp
