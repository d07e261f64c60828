#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "kernels/ir/program.h"

namespace dvpp {

// Tracks the results of shape arithmetic while the input sizes are still ranges.
//
// Each unknown number has a symbol and an interval. A small tensor of unknowns is a tensor of
// symbols, on which data movement Steps run unchanged, so only arithmetic needs interval rules.
// A Dim therefore keeps its symbol through Shape, Slice, Concat and Reshape.
class IntervalAnalysis {
 public:
  // Assigns a new symbol to `dim`, unless it is static or already has one.
  void AssignSymbol(Dim& dim);
  // Records that the elements of value `id` are `dims`, whose symbols must be assigned.
  void SetSizes(ValueId id, const Dims& dims);
  // Computes the intervals of `result`. They stay unbounded for a large tensor or another Step.
  void PropagateIntervals(const Program& program, const Step& step,
                          std::span<const ValueId> operands, ValueId result);
  // Returns the range of element `i` of a value that has no data yet.
  Dim GetRange(ValueId id, int64_t i) const;

 private:
  struct Interval {
    double low;
    double high;
  };
  using Symbols = std::vector<int32_t>;

  int32_t AddSymbol(Interval interval);
  Symbols GetSymbols(const Program& program, ValueId id);
  int32_t ApplyArithmetic(Arithmetic op, DType dtype, int32_t left, int32_t right);
  int32_t ApplySelect(int32_t condition, int32_t if_true, int32_t if_false);
  int32_t ApplyCast(DType from, DType to, int32_t symbol);

  std::vector<Interval> intervals_;  // The index is symbol - 1.
  std::unordered_map<ValueId, Symbols> symbols_;
};

}  // namespace dvpp
