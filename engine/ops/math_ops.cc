// Elementwise ops and reductions.

#include <algorithm>

#include "engine/lowering/lowering.h"
#include "engine/ops/image.h"
#include "engine/ops/op_table.h"

namespace dvpp {
namespace {

template <Arithmetic kOp>
void LowerUnary(LoweringContext& op) {
  op.SetOutput(op.Emit(Elementwise{kOp}, {op.x()}));
}

// Applies `kOp` to the inputs from left to right.
template <Arithmetic kOp>
void LowerVariadic(LoweringContext& op) {
  ValueId accumulator = op.x();
  if (op.inputs().size() == 1)
    accumulator = op.Emit(Reshape{op.GetDims(accumulator)}, {accumulator});
  for (const ValueId operand : op.inputs().subspan(1))
    accumulator = op.Emit(Elementwise{kOp}, {accumulator, operand});
  op.SetOutput(accumulator);
}

template <Arithmetic kOp>
void LowerReduce(LoweringContext& op) {
  const Dims input_dims = op.GetDims(op.x());
  AxisVector<size_t> axes = ResolveAxes(op.ReadParameter("axes"), input_dims.size());
  if (axes.empty() && op.GetAttribute<int64_t>("noop_with_empty_axes") == 0)
    axes = ListLeadingAxes(input_dims.size());
  const bool keeps_axes = op.GetAttribute<int64_t>("keepdims") != 0;
  // A long float sum is accumulated in float64 to limit rounding error.
  const DType dtype = op.GetDType(op.x());
  const bool uses_float64 =
      kOp == Arithmetic::kAdd && IsFloat(dtype) &&
      std::ranges::any_of(axes, [&](size_t axis) { return input_dims[axis].max > kMaxChannels; });
  ValueId accumulator = ConvertTo(op, op.x(), dtype == DType::kBool ? DType::kUint8 : dtype);
  Dims dims;
  for (size_t axis = 0; axis < input_dims.size(); ++axis) {
    const bool is_reduced = std::ranges::contains(axes, axis);
    if (is_reduced && input_dims[axis].Is(0)) {
      const double identity =
          kOp == Arithmetic::kAdd ? 0 : (kOp == Arithmetic::kMin ? INFINITY : -INFINITY);
      accumulator = op.Emit(Pad{{{.axis = axis, .after = 1}}},
                            {accumulator, op.AddScalar(op.GetDType(accumulator), identity)});
    }
    if (is_reduced)
      accumulator = op.Emit(Reduce{.axis = axis, .op = kOp, .wide = uses_float64}, {accumulator});
    if (!is_reduced || keeps_axes) dims.push_back(is_reduced ? 1 : input_dims[axis]);
  }
  op.SetOutput(op.Emit(Reshape{dims}, {ConvertTo(op, accumulator, dtype)}));
}

template <bool kIsMax>
void LowerArgReduce(LoweringContext& op) {
  const Dims input_dims = op.GetDims(op.x());
  const size_t axis = ResolveAxis(op.GetAttribute<int64_t>("axis"), input_dims.size());
  const ValueId y = op.Emit(ArgReduce{.axis = axis,
                                      .is_max = kIsMax,
                                      .last = op.GetAttribute<int64_t>("select_last_index") != 0},
                            {op.x()});
  op.SetOutput(op.GetAttribute<int64_t>("keepdims") != 0
                   ? y
                   : op.Emit(Reshape{RemoveAxis(input_dims, axis)}, {y}));
}

// The result is true where any relation that the template arguments enable holds.
template <bool kLess, bool kEqual, bool kGreater>
void LowerComparison(LoweringContext& op) {
  const auto to_numeric = [&](ValueId id) {
    return op.GetDType(id) == DType::kBool ? op.Emit(Convert{DType::kUint8}, {id}) : id;
  };
  const ValueId a = to_numeric(op.GetInput(kGreater ? "b" : "a"));
  const ValueId b = to_numeric(op.GetInput(kGreater ? "a" : "b"));
  const auto emit_comparison = [&](Arithmetic order) {
    return op.Emit(Elementwise{order}, {a, b});
  };
  ValueId y = emit_comparison(kLess || kGreater ? Arithmetic::kLess : Arithmetic::kEqual);
  if (kEqual && (kLess || kGreater))
    y = op.Emit(Elementwise{Arithmetic::kMax}, {y, emit_comparison(Arithmetic::kEqual)});
  op.SetOutput(op.Emit(Convert{DType::kBool}, {y}));
}

void LowerWhere(LoweringContext& op) {
  op.SetOutput(op.Emit(Select{}, {op.GetInput("a"), op.GetInput("b"), op.x()}));
}

void LowerReciprocal(LoweringContext& op) {
  op.SetOutput(
      op.Emit(Elementwise{Arithmetic::kDiv}, {op.AddScalar(op.GetDType(op.x()), 1), op.x()}));
}

void LowerClip(LoweringContext& op) {
  ValueId y = op.x();
  for (const auto& [port, limit] :
       {std::pair("min", Arithmetic::kMax), std::pair("max", Arithmetic::kMin)}) {
    const ValueId bound = op.GetInput(port);
    if (bound != LoweringContext::kAbsent)
      y = op.Emit(Elementwise{limit}, {y, op.Emit(Reshape{}, {bound})});
  }
  op.SetOutput(y != op.x() ? y : op.Emit(Reshape{op.GetDims(y)}, {y}));
}

void LowerCast(LoweringContext& op) {
  op.SetOutput(op.Emit(Convert{op.GetAttribute<DType>("to")}, {op.x()}));
}

OpDef DefineMathOp(std::string_view name, std::string_view doc, std::vector<Port> inputs,
                   void (*lower)(LoweringContext&), std::vector<AttrDef> attributes = {}) {
  return {.name = name,
          .doc = doc,
          .inputs = std::move(inputs),
          .outputs = {Data("y")},
          .attributes = std::move(attributes),
          .lower = lower};
}

}  // namespace

std::vector<OpDef> ListMathOps() {
  using enum Arithmetic;
  const std::vector unary_inputs = {Data("x")};
  const std::vector binary_inputs = {Data("a"), Data("b")};
  const std::vector variadic_inputs = {Data("x").Repeated()};
  const std::vector reduce_inputs = {Data("x"), Parameter("axes").Optional()};
  const std::vector<AttrDef> reduce_attributes = {{"keepdims", int64_t{1}},
                                                  {"noop_with_empty_axes", int64_t{0}}};
  const std::vector<AttrDef> arg_attributes = {
      {"axis", int64_t{0}}, {"keepdims", int64_t{1}}, {"select_last_index", int64_t{0}}};
  return {
      DefineMathOp("Add", "a + b, broadcast. Integers wrap.", binary_inputs, LowerVariadic<kAdd>),
      DefineMathOp("Sub", "a - b, broadcast. Integers wrap.", binary_inputs, LowerVariadic<kSub>),
      DefineMathOp("Mul", "a * b, broadcast. Integers wrap.", binary_inputs, LowerVariadic<kMul>),
      DefineMathOp("Div", "a / b, broadcast. Integer division truncates.", binary_inputs,
                   LowerVariadic<kDiv>),
      DefineMathOp("Min", "The minimum of the inputs, broadcast.", variadic_inputs,
                   LowerVariadic<kMin>),
      DefineMathOp("Max", "The maximum of the inputs, broadcast.", variadic_inputs,
                   LowerVariadic<kMax>),
      DefineMathOp("Neg", "-x.", unary_inputs, LowerUnary<kNeg>),
      DefineMathOp("Floor", "Rounds down.", unary_inputs, LowerUnary<kFloor>),
      DefineMathOp("Ceil", "Rounds up.", unary_inputs, LowerUnary<kCeil>),
      DefineMathOp("Round", "Rounds to nearest, halves to even.", unary_inputs, LowerUnary<kRound>),
      DefineMathOp("Sqrt", "The square root.", unary_inputs, LowerUnary<kSqrt>),
      DefineMathOp("Equal", "a == b, broadcast.", binary_inputs,
                   LowerComparison<false, true, false>),
      DefineMathOp("Less", "a < b, broadcast.", binary_inputs, LowerComparison<true, false, false>),
      DefineMathOp("LessOrEqual", "a <= b, broadcast.", binary_inputs,
                   LowerComparison<true, true, false>),
      DefineMathOp("Greater", "a > b, broadcast.", binary_inputs,
                   LowerComparison<false, false, true>),
      DefineMathOp("GreaterOrEqual", "a >= b, broadcast.", binary_inputs,
                   LowerComparison<false, true, true>),
      DefineMathOp("Where", "a where condition holds and b elsewhere, broadcast.",
                   {Data("condition"), Data("a"), Data("b")}, LowerWhere),
      DefineMathOp("Reciprocal", "1 / x.", unary_inputs, LowerReciprocal),
      DefineMathOp("Clip", "ONNX's Clip.",
                   {Data("x"), Data("min").Optional(), Data("max").Optional()}, LowerClip),
      DefineMathOp("Cast", "ONNX's Cast. A cast from float to integer truncates and saturates.",
                   unary_inputs, LowerCast, {Required<DType>("to")}),
      DefineMathOp("ReduceMin", "ONNX's ReduceMin.", reduce_inputs, LowerReduce<kMin>,
                   reduce_attributes),
      DefineMathOp("ReduceMax", "ONNX's ReduceMax.", reduce_inputs, LowerReduce<kMax>,
                   reduce_attributes),
      DefineMathOp("ReduceSum", "ONNX's ReduceSum.", reduce_inputs, LowerReduce<kAdd>,
                   reduce_attributes),
      DefineMathOp("ArgMax", "ONNX's ArgMax.", unary_inputs, LowerArgReduce<true>, arg_attributes),
      DefineMathOp("ArgMin", "ONNX's ArgMin.", unary_inputs, LowerArgReduce<false>, arg_attributes),
  };
}

}  // namespace dvpp
