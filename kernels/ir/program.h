#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernels/base/limits.h"
#include "kernels/base/tensor.h"
#include "kernels/ir/step.h"

namespace dvpp {

// An index into Program::values.
using ValueId = int32_t;

// The values in a sequence, which exists only while a graph is lowered.
struct Sequence {
  std::span<const ValueId> items() const { return std::span(*list).first(count); }

  std::vector<ValueId>* list = nullptr;  // Longer sequences with this prefix share the list.
  size_t count = 0;
  bool has_dynamic_length = false;  // If true, a single item represents all items.
};

struct Value {
  // Requires static dims. For the result of an Encode, the view has the maximum size.
  TensorView View(const std::byte* elements) const {
    TensorView view = TensorView::Dense(desc.dtype, GetMaxShape(desc.dims), elements);
    if (strides != nullptr) view.strides = *strides;
    return view;
  }

  // Throws if the size overflows.
  int64_t bytes() const { return ComputeByteSize(desc.dtype, GetMaxShape(desc.dims)); }
  // In a specialized Program, only the result of an Encode has a dynamic size.
  bool has_dynamic_size() const { return !CountElements(desc.dims).is_static(); }

  TensorDesc desc;
  // The dense elements, if they are known at compile time.
  const std::byte* data = nullptr;
  // Whether `data` is known once the Plan is specialized for input shapes and parameters.
  bool is_constant = false;
  // The strides of a graph input that is not dense, or null.
  const Strides* strides = nullptr;
  // The header of an input image file, or null. The Plan specializes on it, not on the bytes.
  const ImageHeader* header = nullptr;
  // The sequence, or null for a tensor. For a sequence, `desc` describes the items.
  const Sequence* sequence = nullptr;
};

struct Instruction {
  Step step;
  std::vector<ValueId> operands;
  ValueId result = 0;
  // The index of the graph node that it implements, or ~i if it converts an image for input i.
  int32_t node = 0;

  // Placement sets the following fields for device backends, whose calls process whole images.
  // The layout in which a node reads its first operand. It is set only for the node's first
  // instruction.
  std::optional<Layout> operand_layout;
  // A later instruction drops the result's fraction, so a rounding error can change it by 1.
  bool is_result_truncated = false;
};

inline bool IsConcat(const Instruction* instruction) {
  return std::holds_alternative<Concat>(instruction->step);
}

inline bool IsReshape(const Instruction* instruction) {
  return std::holds_alternative<Reshape>(instruction->step);
}

// A graph as Steps in topological order, after constant folding.
struct Program {
  const Value& operator[](ValueId id) const { return values[id]; }
  // Returns null for an input or a constant.
  const Instruction* FindProducer(ValueId id) const {
    const auto producer = std::ranges::lower_bound(instructions, id, {}, &Instruction::result);
    return producer != instructions.end() && producer->result == id ? &*producer : nullptr;
  }

  std::vector<Value> values;
  std::vector<Instruction> instructions;
  Limits limits;
};

}  // namespace dvpp
