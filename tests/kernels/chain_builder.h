#pragma once

#include <algorithm>
#include <vector>

#include "kernels/ir/program.h"

namespace dvpp {

// Builds a Program whose instructions form one chain, starting at value 0.
class ChainBuilder {
 public:
  const Program& program() const { return program_; }
  ValueId current() const { return current_; }
  const TensorDesc& current_desc() const { return program_[current_].desc; }

  std::vector<const Instruction*> ListInstructions() const {
    std::vector<const Instruction*> chain;
    chain.reserve(program_.instructions.size());
    for (const Instruction& instruction : program_.instructions) chain.push_back(&instruction);
    return chain;
  }

  // Call this first. `strides` is null for a dense source, and must outlive the Program.
  void AddSource(DType dtype, const Shape& shape, const Strides* strides = nullptr) {
    program_.values.push_back(
        {.desc = {.dtype = dtype, .dims = {shape.begin(), shape.end()}}, .strides = strides});
  }

  // Without `is_constant`, backends treat the value as a second input.
  ValueId AddOperand(DType dtype, const Shape& shape, const std::vector<double>& values,
                     bool is_constant = true) {
    const TensorView& view =
        operands_.emplace_back(Tensor::FromValues(dtype, shape, values)).view();
    program_.values.push_back({.desc = view.desc(), .data = view.data, .is_constant = is_constant});
    return static_cast<ValueId>(program_.values.size() - 1);
  }

  // The current value becomes the first operand, unless `operands` already contains it.
  void AddStep(const Step& step, std::vector<ValueId> operands = {}) {
    if (std::ranges::count(operands, current_) == 0) operands.insert(operands.begin(), current_);
    std::vector<const TensorDesc*> descs;
    descs.reserve(operands.size());
    for (const ValueId id : operands) descs.push_back(&program_[id].desc);
    const TensorDesc result = InferResult(step, descs);
    current_ = static_cast<ValueId>(program_.values.size());
    program_.values.push_back({.desc = result});
    program_.instructions.push_back({.step = step, .operands = operands, .result = current_});
  }

 private:
  Program program_;
  std::vector<Tensor> operands_;
  ValueId current_ = 0;
};

// Returns the Steps that apply an EXIF `orientation` to an [H, W, C] image.
inline std::vector<Step> ListOrientationSteps(int orientation, const Dims& dims) {
  const bool is_transposed = orientation >= 5;
  const bool is_axis_flipped[] = {
      orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8,
      orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7};
  std::vector<Step> steps;
  if (is_transposed) steps.emplace_back(Permute{{1, 0, 2}});
  Slice slice;
  for (const size_t axis : {0, 1}) {
    const int64_t length = dims[is_transposed ? 1 - axis : axis].min;
    if (is_axis_flipped[axis])
      slice.axes.push_back({.axis = axis, .start = length - 1, .count = length, .step = -1});
  }
  if (!slice.axes.empty()) steps.emplace_back(slice);
  return steps;
}

}  // namespace dvpp
