// Ops on uint8, float16 or float32 whose uint8 results saturate, as OpenCV's do.

#include <algorithm>
#include <array>

#include "engine/lowering/lowering.h"
#include "engine/ops/image.h"
#include "engine/ops/op_table.h"

namespace dvpp {
namespace {

using SaturatingKind = SaturatingArithmetic::Kind;

// One choice of Calculate's attribute `function`.
struct CalculateFunction {
  std::string_view name;
  SaturatingKind kind;
  bool is_binary = true;
  int scalar_count = 0;           // The number of scalars (alpha, beta, gamma) that it reads.
  DType dtype = DType::kUnknown;  // The required dtype, if the Step supports only one.
};

constexpr auto kCalculateFunctions = std::to_array<CalculateFunction>({
    {.name = "add", .kind = SaturatingKind::kAdd},
    {.name = "subtract", .kind = SaturatingKind::kSubtract},
    {.name = "absdiff", .kind = SaturatingKind::kAbsDiff},
    {.name = "multiply", .kind = SaturatingKind::kMultiply, .scalar_count = 1},
    {.name = "divide", .kind = SaturatingKind::kDivide},
    {.name = "weigh", .kind = SaturatingKind::kAddWeighted, .scalar_count = 3},
    {.name = "and", .kind = SaturatingKind::kAnd, .dtype = DType::kUint8},
    {.name = "or", .kind = SaturatingKind::kOr, .dtype = DType::kUint8},
    {.name = "xor", .kind = SaturatingKind::kXor, .dtype = DType::kUint8},
    {.name = "eq", .kind = SaturatingKind::kEqual},
    {.name = "gt", .kind = SaturatingKind::kGreater},
    {.name = "ge", .kind = SaturatingKind::kGreaterOrEqual},
    {.name = "lt", .kind = SaturatingKind::kLess},
    {.name = "le", .kind = SaturatingKind::kLessOrEqual},
    {.name = "ne", .kind = SaturatingKind::kNotEqual},
    {.name = "pow", .kind = SaturatingKind::kPow, .dtype = DType::kFloat32},
    {.name = "abs", .kind = SaturatingKind::kAbs, .is_binary = false},
    {.name = "rescale", .kind = SaturatingKind::kRescale, .is_binary = false, .scalar_count = 2},
    {.name = "threshold",
     .kind = SaturatingKind::kThreshold,
     .is_binary = false,
     .scalar_count = 2},
    {.name = "exp", .kind = SaturatingKind::kExp, .is_binary = false, .dtype = DType::kFloat32},
    {.name = "log", .kind = SaturatingKind::kLog, .is_binary = false, .dtype = DType::kFloat32},
    {.name = "sqrt", .kind = SaturatingKind::kSqrt, .is_binary = false, .dtype = DType::kFloat32},
});

AttrDef MakeFunctionAttribute() {
  std::vector<std::string_view> names(kCalculateFunctions.size());
  std::ranges::transform(kCalculateFunctions, names.begin(), &CalculateFunction::name);
  return Choice("function", names);
}

DType GetPixelDType(const LoweringContext& op, ValueId id) {
  const DType dtype = op.GetDType(id);
  if (dtype != DType::kUint8 && dtype != DType::kFloat16 && dtype != DType::kFloat32)
    ThrowError("an input is {}, needs uint8, float16 or float32", GetName(dtype));
  return dtype;
}

void LowerCalculate(LoweringContext& op) {
  const CalculateFunction& function = *std::ranges::find(
      kCalculateFunctions, op.GetAttribute<std::string>("function"), &CalculateFunction::name);
  const bool has_b = op.GetInput("b") != LoweringContext::kAbsent;
  if (has_b != function.is_binary)
    ThrowError("{} {} input b", function.name, has_b ? "takes no" : "needs the");
  const ValueId b = has_b ? op.GetInput("b") : op.x();
  const DType result_dtype =
      std::ranges::max(GetPixelDType(op, op.x()), GetPixelDType(op, b), {}, GetElementSize);
  if (function.dtype == DType::kUint8 && result_dtype != DType::kUint8)
    ThrowError("an input is {}, and {} needs uint8", GetName(result_dtype), function.name);

  const auto read_scalar = [&](int index, std::string_view port, double default_value) {
    const ValueId id = op.GetInput(port);
    if (id == LoweringContext::kAbsent) return op.AddScalar(DType::kFloat64, default_value);
    if (index >= function.scalar_count) ThrowError("{} takes no input {}", function.name, port);
    return op.Emit(Reshape{}, {id});
  };
  const bool uses_floats = IsFloat(result_dtype) || IsFloat(function.dtype);
  const DType compute_dtype = uses_floats ? DType::kFloat32 : DType::kUint8;
  const ValueId a = ConvertTo(op, op.x(), compute_dtype);
  const double default_beta = function.kind == SaturatingKind::kRescale ? 0 : 1;
  const ValueId y =
      op.Emit(SaturatingArithmetic{function.kind},
              {a, b == op.x() ? a : ConvertTo(op, b, compute_dtype), read_scalar(0, "alpha", 1),
               read_scalar(1, "beta", default_beta), read_scalar(2, "gamma", 0)});
  op.SetOutput(ConvertTo(op, y, result_dtype));
}

void LowerSumAlong(LoweringContext& op) {
  const Dims dims = op.GetDims(op.x());
  const size_t axis = ResolveAxis(op.GetAttribute<int64_t>("axis"), dims.size());
  ValueId total = op.Emit(Reduce{.axis = axis, .op = Arithmetic::kAdd, .wide = true}, {op.x()});
  if (op.GetAttribute<bool>("mean")) {
    const ValueId count = ConvertTo(op, op.AddSizes({dims[axis]}), DType::kFloat64);
    total = op.Emit(Elementwise{Arithmetic::kDiv}, {total, count});
  }
  total = ConvertTo(op, total, GetPixelDType(op, op.x()));
  op.SetOutput(op.Emit(Reshape{RemoveAxis(dims, axis)}, {total}));
}

void LowerSortAlong(LoweringContext& op) {
  const DType dtype = GetPixelDType(op, op.x());
  const Sort step{.axis = ResolveAxis(op.GetAttribute<int64_t>("axis"), op.GetDims(op.x()).size()),
                  .descending = op.GetAttribute<bool>("descending"),
                  .positions = op.GetAttribute<bool>("positions")};
  const ValueId y =
      op.Emit(step, {ConvertTo(op, op.x(), IsFloat(dtype) ? DType::kFloat32 : dtype)});
  op.SetOutput(step.positions ? y : ConvertTo(op, y, dtype));
}

}  // namespace

std::vector<OpDef> ListSaturatingOps() {
  return {
      {.name = "Calculate",
       .doc =
           "OpenCV's arithmetic on tensors of equal shape, in the wider of their types. uint8 "
           "saturates. multiply is a * b * alpha, weigh is a * alpha + b * beta + gamma, rescale "
           "is a * alpha + beta, and threshold is beta where a > alpha. A comparison gives 255 "
           "or 0.",
       .inputs = {Data("a"), Data("b").Optional(), Data("alpha").Optional(),
                  Data("beta").Optional(), Data("gamma").Optional()},
       .outputs = {Data("y")},
       .attributes = {MakeFunctionAttribute()},
       .lower = LowerCalculate},
      {.name = "SumAlong",
       .doc = "The sum or the mean along axis, which it drops. uint8 rounds and saturates.",
       .inputs = {Data("x")},
       .outputs = {Data("y")},
       .attributes = {Required<int64_t>("axis"), {"mean", false}},
       .lower = LowerSumAlong},
      {.name = "SortAlong",
       .doc = "A stable sort along axis, with NaN as the greatest. positions gives int32 indices.",
       .inputs = {Data("x")},
       .outputs = {Data("y")},
       .attributes = {Required<int64_t>("axis"), {"descending", false}, {"positions", false}},
       .lower = LowerSortAlong},
  };
}

}  // namespace dvpp
