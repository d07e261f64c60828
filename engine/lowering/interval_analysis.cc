#include "engine/lowering/interval_analysis.h"

#include <algorithm>
#include <cmath>

#include "kernels/reference/evaluator.h"

namespace dvpp {
namespace {

constexpr int64_t kMaxElementCount = 64;

bool IsSmall(const TensorDesc& desc) {
  return std::ranges::all_of(desc.dims, &Dim::is_static) &&
         CountElements(desc.dims).max <= kMaxElementCount;
}

// Rounds to a value of `dtype`, toward zero for an integer. It saturates, since real sizes are far
// too small to wrap.
double RoundToDType(DType dtype, double value) {
  return DispatchType(dtype,
                      [&]<typename T>(T) { return static_cast<double>(CastValue<T>(value)); });
}

TensorView AsTensor(const TensorDesc& desc, const std::vector<int32_t>& symbols) {
  return TensorView::Dense(DType::kInt32, GetMaxShape(desc.dims), symbols.data());
}

bool IsDataMovement(const Step& step) {
  return std::holds_alternative<Slice>(step) || std::holds_alternative<Permute>(step) ||
         std::holds_alternative<Reshape>(step) || std::holds_alternative<Broadcast>(step) ||
         std::holds_alternative<Concat>(step);
}

}  // namespace

int32_t IntervalAnalysis::AddSymbol(Interval interval) {
  intervals_.push_back(interval);
  return static_cast<int32_t>(intervals_.size());
}

void IntervalAnalysis::AssignSymbol(Dim& dim) {
  if (dim.is_static() || dim.symbol != 0) return;
  dim.symbol = AddSymbol({static_cast<double>(dim.min), static_cast<double>(dim.max)});
}

void IntervalAnalysis::SetSizes(ValueId id, const Dims& dims) {
  Symbols& symbols = symbols_[id];
  for (const Dim& dim : dims) {
    const auto size = static_cast<double>(dim.min);
    symbols.push_back(dim.is_static() ? AddSymbol({size, size}) : dim.symbol);
  }
}

Dim IntervalAnalysis::GetRange(ValueId id, int64_t i) const {
  const auto entry = symbols_.find(id);
  if (entry == symbols_.end()) return {-Dim::kUnbounded, Dim::kUnbounded};
  const int32_t symbol = entry->second[i];
  const auto [low, high] = intervals_[symbol - 1];
  if (low == high) return CastValue<int64_t>(low);
  // An unbounded end is still unbounded after a division by a realistic size.
  constexpr double kUnboundedThreshold = 0x1p40;
  Dim dim(low < -kUnboundedThreshold ? -Dim::kUnbounded : CastValue<int64_t>(low),
          high > kUnboundedThreshold ? Dim::kUnbounded : CastValue<int64_t>(high));
  dim.symbol = symbol;
  return dim;
}

IntervalAnalysis::Symbols IntervalAnalysis::GetSymbols(const Program& program, ValueId id) {
  if (const auto entry = symbols_.find(id); entry != symbols_.end()) return entry->second;
  const Value& value = program[id];
  const TensorView view = value.View(value.data);
  Symbols symbols(view.size());
  for (int64_t i = 0; i < view.size(); ++i) {
    const double element = value.data != nullptr ? view.At<double>(i) : NAN;
    symbols[i] =
        AddSymbol(std::isnan(element) ? Interval{-INFINITY, INFINITY} : Interval{element, element});
  }
  return symbols;
}

// Every operation but kEqual is monotonic in each operand, so the extremes lie at the corners.
int32_t IntervalAnalysis::ApplyArithmetic(Arithmetic op, DType dtype, int32_t left, int32_t right) {
  const Interval a = intervals_[left - 1];
  Interval b = intervals_[right - 1];
  const Interval unbounded_interval{-INFINITY, INFINITY};
  if (op == Arithmetic::kEqual && (a.low < a.high || b.low < b.high))
    return AddSymbol({0, a.low <= b.high && b.low <= a.high ? 1.0 : 0.0});
  if (op == Arithmetic::kDiv && b.low == 0 && b.high > 0 && !IsFloat(dtype)) b.low = 1;
  if (op == Arithmetic::kDiv && b.low <= 0 && b.high >= 0) return AddSymbol(unbounded_interval);
  Interval result{INFINITY, -INFINITY};
  for (const double x : {a.low, a.high}) {
    for (const double y : {b.low, b.high}) {
      const double corner = Apply(op, x, y);
      const bool may_wrap = !IsFloat(dtype) && RoundToDType(dtype, corner) != std::trunc(corner) &&
                            dtype != DType::kInt64 && dtype != DType::kInt32;
      if (std::isnan(corner) || may_wrap) return AddSymbol(unbounded_interval);
      result = {std::min(result.low, RoundToDType(dtype, corner)),
                std::max(result.high, RoundToDType(dtype, corner))};
    }
  }
  return AddSymbol(result);
}

int32_t IntervalAnalysis::ApplyCast(DType from, DType to, int32_t symbol) {
  const auto is_size = [](DType dtype) { return dtype == DType::kInt64 || dtype == DType::kInt32; };
  if (from == to || (is_size(from) && is_size(to))) return symbol;
  const Interval interval = intervals_[symbol - 1];
  if (to == DType::kBool && interval.low < interval.high) return AddSymbol({0, 1});
  return ApplyArithmetic(Arithmetic::kMin, to, symbol, symbol);
}

int32_t IntervalAnalysis::ApplySelect(int32_t condition, int32_t if_true, int32_t if_false) {
  const Interval condition_interval = intervals_[condition - 1];
  if (condition_interval.low == condition_interval.high)
    return condition_interval.low != 0 ? if_true : if_false;
  const Interval a = intervals_[if_true - 1];
  const Interval b = intervals_[if_false - 1];
  return AddSymbol({std::min(a.low, b.low), std::max(a.high, b.high)});
}

void IntervalAnalysis::PropagateIntervals(const Program& program, const Step& step,
                                          std::span<const ValueId> operands, ValueId result) {
  const TensorDesc& desc = program[result].desc;
  const auto is_small = [&](ValueId id) { return IsSmall(program[id].desc); };
  if (!IsStatic(step) || !is_small(result) || !std::ranges::all_of(operands, is_small)) return;
  Symbols output_symbols(CountElements(desc.dims).max);
  std::vector<Symbols> input_symbols;
  std::vector<TensorView> views;
  for (const ValueId id : operands) {
    views.push_back(
        AsTensor(program[id].desc, input_symbols.emplace_back(GetSymbols(program, id))));
  }
  const auto move_symbols = [&](const Step& movement_step, std::span<const TensorView> from) {
    Symbols moved_symbols(output_symbols.size());
    reference::RunStep(movement_step, from, AsTensor(desc, moved_symbols));
    return moved_symbols;
  };

  if (const auto* elementwise = std::get_if<Elementwise>(&step)) {
    const Symbols left = move_symbols(Broadcast{}, {&views.front(), 1});
    const Symbols right = move_symbols(Broadcast{}, {&views.back(), 1});
    for (size_t i = 0; i < output_symbols.size(); ++i) {
      output_symbols[i] = ApplyArithmetic(elementwise->op, desc.dtype, left[i], right[i]);
    }
  } else if (std::holds_alternative<Select>(step)) {
    const Symbols if_true = move_symbols(Broadcast{}, {views.data(), 1});
    const Symbols if_false = move_symbols(Broadcast{}, {&views[1], 1});
    const Symbols conditions = move_symbols(Broadcast{}, {&views[2], 1});
    for (size_t i = 0; i < output_symbols.size(); ++i)
      output_symbols[i] = ApplySelect(conditions[i], if_true[i], if_false[i]);
  } else if (const auto* reduce = std::get_if<Reduce>(&step)) {
    for (int64_t k = 0; k < views[0].shape[reduce->axis]; ++k) {
      const Symbols slice_symbols =
          move_symbols(Slice{{{.axis = reduce->axis, .start = k, .count = 1}}}, views);
      for (size_t i = 0; i < output_symbols.size(); ++i) {
        output_symbols[i] =
            k == 0 ? slice_symbols[i]
                   : ApplyArithmetic(reduce->op, desc.dtype, output_symbols[i], slice_symbols[i]);
      }
    }
  } else if (std::holds_alternative<Convert>(step)) {
    const DType from = program[operands[0]].desc.dtype;
    for (size_t i = 0; i < output_symbols.size(); ++i)
      output_symbols[i] = ApplyCast(from, desc.dtype, input_symbols[0][i]);
  } else if (std::holds_alternative<Gather>(step)) {
    const Value& indices = program[operands[1]];
    if (indices.data == nullptr) return;
    views[1] = indices.View(indices.data);
    output_symbols = move_symbols(step, views);
  } else if (IsDataMovement(step)) {
    output_symbols = move_symbols(step, views);
  } else {
    return;
  }
  symbols_[result] = std::move(output_symbols);
}

}  // namespace dvpp
