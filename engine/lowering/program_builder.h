#pragma once

#include <forward_list>
#include <memory_resource>
#include <span>
#include <unordered_set>

#include "engine/lowering/interval_analysis.h"
#include "kernels/base/limits.h"
#include "kernels/ir/program.h"

namespace dvpp {

// Selects whether a crop is hoisted above a value that several nodes read (see slice_hoisting.h). A
// device places each node by its own Steps, so it needs kWithinNodes, which hoists only an op's
// boxes.
enum class SliceHoisting : uint8_t { kWithinNodes, kAcrossNodes };

// Collects Steps into a Program. Steps with constant operands, such as shape arithmetic, are
// constant-folded. The builder owns the memory of the folded results.
class ProgramBuilder {
 public:
  ProgramBuilder(const Limits& limits, size_t expected_values,
                 SliceHoisting hoisting = SliceHoisting::kWithinNodes);

  const Program& program() const { return program_; }
  Program& mutable_program() { return program_; }
  int64_t allocated_bytes() const { return allocated_bytes_; }
  SliceHoisting hoisting() const { return hoisting_; }
  Dim GetRange(ValueId id, int64_t i) const { return intervals_.GetRange(id, i); }

  // Adds `work` to the unroll counter. Throws above the limit, which terminates an infinite loop.
  void ChargeUnrollBudget(size_t work);

  ValueId AddValue(const Value& value);
  // Copies the elements of the dense `tensor`.
  ValueId AddConstant(const TensorView& tensor);
  // Adds `dims` as an int64 tensor of rank 1.
  ValueId AddSizes(Dims dims);
  // `item_desc` describes the items, even if there are none.
  ValueId AddSequence(TensorDesc item_desc, std::span<const ValueId> items,
                      bool has_dynamic_length = false);
  ValueId Append(ValueId sequence, ValueId item);
  // With `is_placeholder`, `step` has placeholders for unknown parameters, and is never evaluated.
  ValueId Emit(const Step& step, std::span<const ValueId> operands, int32_t node,
               bool is_placeholder);

  // Records that several Steps read `id`, which enables slice hoisting.
  void MarkShared(ValueId id) { shared_values_.insert(id); }
  bool IsShared(ValueId id) const { return shared_values_.contains(id); }

  void AssignSymbol(Dim& dim) { intervals_.AssignSymbol(dim); }
  TensorDesc& GetMutableDesc(ValueId id) { return program_.values[id].desc; }

 private:
  std::byte* Allocate(int64_t bytes);
  const std::byte* Evaluate(const Step& step, std::span<const ValueId> operands,
                            TensorDesc& result);

  Program program_;
  IntervalAnalysis intervals_;
  SliceHoisting hoisting_;
  size_t max_value_count_;
  size_t unroll_work_ = 0;
  std::unordered_set<ValueId> shared_values_;

  std::forward_list<std::vector<ValueId>> item_lists_;
  std::forward_list<Sequence> sequences_;
  int64_t allocated_bytes_ = 0;
  std::pmr::monotonic_buffer_resource arena_{4096};
  // These buffers are reused between calls to avoid allocations.
  std::vector<const TensorDesc*> operand_descs_;
  std::vector<TensorView> operand_views_;
};

}  // namespace dvpp
