// Tests interval analysis through ProgramBuilder.

#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "engine/lowering/program_builder.h"

namespace dvpp {
namespace {

using Range = std::pair<int64_t, int64_t>;

constexpr int64_t kUnbounded = Dim::kUnbounded;

class IntervalAnalysisTest : public testing::Test {
 protected:
  ValueId AddSizes(const Dims& dims) { return builder_.AddSizes(dims); }

  ValueId AddConstant(DType dtype, double value) {
    return builder_.AddConstant(Tensor::FromValues(dtype, {1}, std::array{value}).view());
  }

  ValueId EmitStep(const Step& step, const std::vector<ValueId>& operands) {
    return builder_.Emit(step, operands, /*node=*/0, /*is_placeholder=*/false);
  }

  Dim GetDim(ValueId id, int64_t index = 0) const { return builder_.GetRange(id, index); }

  Range GetRange(ValueId id, int64_t index = 0) const {
    const Dim dim = GetDim(id, index);
    return {dim.min, dim.max};
  }

  Range ComputeRange(Arithmetic op, const Dim& a, const Dim& b) {
    return GetRange(EmitStep(Elementwise{op}, {AddSizes({a}), AddSizes({b})}));
  }

 private:
  ProgramBuilder builder_{Limits(), /*expected_values=*/16};
};

TEST_F(IntervalAnalysisTest, ArithmeticGivesTightBounds) {
  using enum Arithmetic;
  EXPECT_EQ(ComputeRange(kAdd, {10, 20}, {2, 4}), Range(12, 24));
  EXPECT_EQ(ComputeRange(kSub, {1, 20}, {2, 4}), Range(-3, 18));
  EXPECT_EQ(ComputeRange(kMul, {10, 20}, {2, 4}), Range(20, 80));
  EXPECT_EQ(ComputeRange(kDiv, {10, 21}, {2, 4}), Range(2, 10));
  EXPECT_EQ(ComputeRange(kMin, {10, 20}, 15), Range(10, 15));
  EXPECT_EQ(ComputeRange(kMax, {10, 20}, 15), Range(15, 20));
}

TEST_F(IntervalAnalysisTest, ComparisonIsStaticOnlyForDisjointRanges) {
  using enum Arithmetic;
  EXPECT_EQ(ComputeRange(kLess, {1, 5}, {6, 9}), Range(1, 1));
  EXPECT_EQ(ComputeRange(kLess, {1, 6}, {6, 9}), Range(0, 1));
  EXPECT_EQ(ComputeRange(kEqual, {1, 5}, {6, 9}), Range(0, 0));
  EXPECT_EQ(ComputeRange(kEqual, {1, 9}, 5), Range(0, 1));
}

TEST_F(IntervalAnalysisTest, IntegerDivisionExcludesZeroDivisor) {
  EXPECT_EQ(ComputeRange(Arithmetic::kDiv, 100, {0, 10}), Range(10, 100));
}

TEST_F(IntervalAnalysisTest, FloatDivisionByRangeWithZeroIsUnbounded) {
  const ValueId divisor = EmitStep(Convert{DType::kFloat32}, {AddSizes({Dim(0, 10)})});
  const ValueId dividend = AddConstant(DType::kFloat32, 100);
  EXPECT_EQ(GetRange(EmitStep(Elementwise{Arithmetic::kDiv}, {dividend, divisor})),
            Range(-kUnbounded, kUnbounded));
}

TEST_F(IntervalAnalysisTest, UnboundedSizeStaysUnboundedAfterDivision) {
  EXPECT_EQ(ComputeRange(Arithmetic::kDiv, {64, kUnbounded}, 32), Range(2, kUnbounded));
}

TEST_F(IntervalAnalysisTest, FollowsFloatScalingAndRounding) {
  const ValueId size = EmitStep(Convert{DType::kFloat32}, {AddSizes({Dim(5, 11)})});
  const ValueId half_size =
      EmitStep(Elementwise{Arithmetic::kMul}, {size, AddConstant(DType::kFloat32, 0.5)});
  EXPECT_EQ(GetRange(EmitStep(Convert{DType::kInt64}, {half_size})), Range(2, 5));
  const ValueId ceiling = EmitStep(Elementwise{Arithmetic::kCeil}, {half_size});
  EXPECT_EQ(GetRange(EmitStep(Convert{DType::kInt64}, {ceiling})), Range(3, 6));
}

TEST_F(IntervalAnalysisTest, CastThatMayWrapIsUnbounded) {
  const Convert to_uint8{DType::kUint8};
  EXPECT_EQ(GetRange(EmitStep(to_uint8, {AddSizes({Dim(1, 255)})})), Range(1, 255));
  EXPECT_EQ(GetRange(EmitStep(to_uint8, {AddSizes({Dim(1, 256)})})),
            Range(-kUnbounded, kUnbounded));
}

TEST_F(IntervalAnalysisTest, DataMovementPreservesSymbols) {
  const ValueId shape = AddSizes({Dim(1, 100), Dim(1, 100), 3});
  const ValueId height = EmitStep(Slice{{{.axis = 0, .start = 0, .count = 1}}}, {shape});
  const ValueId width = EmitStep(Gather{0}, {shape, AddConstant(DType::kInt64, -2)});
  const ValueId swapped_sizes =
      EmitStep(Convert{DType::kInt32}, {EmitStep(Concat{0}, {width, height})});
  EXPECT_TRUE(GetDim(swapped_sizes, 0).IsAlwaysEqual(GetDim(shape, 1)));
  EXPECT_TRUE(GetDim(swapped_sizes, 1).IsAlwaysEqual(GetDim(shape, 0)));
  EXPECT_FALSE(GetDim(swapped_sizes, 0).IsAlwaysEqual(GetDim(shape, 0)));
}

TEST_F(IntervalAnalysisTest, ReducesAlongAxis) {
  const ValueId shape = AddSizes({Dim(10, 50), Dim(20, 40)});
  EXPECT_EQ(GetRange(EmitStep(Reduce{.axis = 0, .op = Arithmetic::kMin}, {shape})), Range(10, 40));
  EXPECT_EQ(GetRange(EmitStep(Reduce{.axis = 0, .op = Arithmetic::kAdd}, {shape})), Range(30, 90));
}

TEST_F(IntervalAnalysisTest, SelectGivesUnionUnlessConditionIsStatic) {
  const ValueId a = AddSizes({Dim(1, 5)});
  const ValueId b = AddSizes({Dim(20, 30)});
  const ValueId unknown_condition = EmitStep(Convert{DType::kBool}, {AddSizes({Dim(0, 1)})});
  EXPECT_EQ(GetRange(EmitStep(Select{}, {a, b, unknown_condition})), Range(1, 30));
  EXPECT_EQ(GetRange(EmitStep(Select{}, {a, b, AddConstant(DType::kBool, 0)})), Range(20, 30));
}

}  // namespace
}  // namespace dvpp
