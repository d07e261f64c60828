// The stages that the fused backend selects for common chains. They depend on the vector width, so
// the expectations are for AVX2 unless a test says otherwise.

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include <hwy/targets.h>

#include "kernels/fused/backend.h"
#include "kernels/fused/compile/pass_builder.h"
#include "kernels/fused/compile/pipeline_builder.h"
#include "tests/kernels/chain_builder.h"

namespace dvpp::fused {
namespace {

bool SelectTarget(int64_t target) {
  hwy::SetSupportedTargetsForTest(0);
  if (std::ranges::count(hwy::SupportedAndGeneratedTargets(), target) == 0) return false;
  hwy::SetSupportedTargetsForTest(target);
  return true;
}

class StageSelectionTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!SelectTarget(HWY_AVX2)) GTEST_SKIP() << "AVX2 is not available";
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  void AddFullHdSource(int64_t channels = 3, DType dtype = DType::kUint8) {
    chain_.AddSource(dtype, {1080, 1920, channels});
  }

  void AddFullHdJpeg() {
    chain_.AddSource(DType::kUint8, {1000});
    chain_.AddStep(Decode{.header = ImageHeader{.height = 1080, .width = 1920, .is_jpeg = true}});
  }

  void AddOrientation(int orientation) {
    for (const Step& step : ListOrientationSteps(orientation, chain_.current_desc().dims))
      chain_.AddStep(step);
  }

  void AddResize(int64_t height, int64_t width, Filter filter, bool antialias) {
    chain_.AddStep(Resample{.axes = {{.axis = 0, .size = height}, {.axis = 1, .size = width}},
                            .filter = filter,
                            .antialias = antialias});
  }

  void AddNormalizationToPlanes() {
    chain_.AddStep(Convert{DType::kFloat32});
    chain_.AddStep(Elementwise{Arithmetic::kSub},
                   {chain_.AddOperand(DType::kFloat32, {3}, {124, 116, 104})});
    chain_.AddStep(MakeLayoutPermute(Layout::kNhwc, Layout::kNchw, 3));
  }

  PipelineDesc DescribeChain() const {
    const Program& program = chain_.program();
    PassBuilder builder(program, program.instructions.front());
    for (const Instruction& instruction : program.instructions)
      EXPECT_TRUE(builder.TryFuseInstruction(instruction));
    EXPECT_TRUE(builder.CanBuild());
    EXPECT_FALSE(builder.NeedsOrientationPass());
    return DescribePipeline(program, builder.Build());
  }

  // Returns the stage names, separated by spaces.
  std::string ListStages() const {
    std::string names;
    for (const PipelineStage& entry : DescribeChain().stages)
      names.append(names.empty() ? "" : " ").append(entry.stage->name());
    return names;
  }

  ChainBuilder chain_;
};

TEST_F(StageSelectionTest, AntialiasedLinearDownscaleRunsTheVerticalPassFirst) {
  AddFullHdSource();
  AddResize(256, 455, Filter::kLinear, /*antialias=*/true);
  AddNormalizationToPlanes();
  EXPECT_EQ(ListStages(), "vertical_byte_resize horizontal_resize vertical_float_resize");
}

TEST_F(StageSelectionTest, AntialiasedCubicDownscaleClampsAfterTheHorizontalPass) {
  AddFullHdSource();
  AddResize(224, 398, Filter::kCubic, /*antialias=*/true);
  AddNormalizationToPlanes();
  EXPECT_EQ(ListStages(), "horizontal_resize vertical_pair_resize");
}

TEST_F(StageSelectionTest, BilinearDownscaleIsOneShuffleStage) {
  AddFullHdSource();
  AddResize(576, 1024, Filter::kLinear, /*antialias=*/false);
  AddNormalizationToPlanes();
  EXPECT_EQ(ListStages(), "shuffle_resize");
}

TEST_F(StageSelectionTest, Sse2UsesNoStageThatNeedsAByteShuffle) {
  if (!SelectTarget(HWY_SSE2)) GTEST_SKIP() << "SSE2 is not available";
  AddFullHdSource();
  AddResize(576, 1024, Filter::kLinear, /*antialias=*/false);
  EXPECT_EQ(ListStages(), "horizontal_resize vertical_float_resize");
}

TEST_F(StageSelectionTest, UpscaleIsTiled) {
  AddFullHdSource();
  AddResize(2000, 3000, Filter::kCubic, /*antialias=*/false);
  EXPECT_EQ(ListStages(), "tiled_resize");
}

TEST_F(StageSelectionTest, StrongDownscaleWithoutAntialiasingIsSparse) {
  AddFullHdSource();
  AddResize(224, 224, Filter::kLinear, /*antialias=*/false);
  EXPECT_EQ(ListStages(), "sparse_resize");
}

TEST_F(StageSelectionTest, NearestResizeOnlyGathers) {
  AddFullHdSource();
  AddResize(576, 1024, Filter::kNearest, /*antialias=*/false);
  EXPECT_EQ(ListStages(), "gather_pixels");
}

TEST_F(StageSelectionTest, LayoutChangeOnlyRepacks) {
  AddFullHdSource();
  chain_.AddStep(MakeLayoutPermute(Layout::kNhwc, Layout::kNchw, 3));
  EXPECT_EQ(ListStages(), "repack");
}

TEST_F(StageSelectionTest, ScaleAndBiasAreOneAffineStage) {
  AddFullHdSource(3, DType::kFloat32);
  chain_.AddStep(Elementwise{Arithmetic::kSub}, {chain_.AddOperand(DType::kFloat32, {}, {0.5})});
  chain_.AddStep(Elementwise{Arithmetic::kDiv},
                 {chain_.AddOperand(DType::kFloat32, {3}, {1, 2, 3})});
  EXPECT_EQ(ListStages(), "affine");
}

TEST_F(StageSelectionTest, NonAffineOperationRunsOnPlanes) {
  AddFullHdSource(3, DType::kFloat32);
  chain_.AddStep(Elementwise{Arithmetic::kSqrt});
  EXPECT_EQ(ListStages(), "deinterleave vertical_float_resize pointwise store");
}

TEST_F(StageSelectionTest, AlphaCompositingWritesTheTargetDirectly) {
  AddFullHdSource(4);
  chain_.AddStep(CompositeAlpha());
  EXPECT_EQ(ListStages(), "composite_alpha");
}

TEST_F(StageSelectionTest, VerticallyFlippedJpegIsDecodedIntoTheTarget) {
  AddFullHdJpeg();
  AddOrientation(4);
  EXPECT_EQ(ListStages(), "");
}

TEST_F(StageSelectionTest, RotatedJpegIsTransposedAfterTheResize) {
  AddFullHdJpeg();
  AddOrientation(6);
  AddResize(398, 224, Filter::kCubic, /*antialias=*/true);
  AddNormalizationToPlanes();
  EXPECT_EQ(ListStages(), "vertical_byte_resize horizontal_resize vertical_float_resize transpose");
}

TEST_F(StageSelectionTest, RotatedLinearDownscaleResizesTheUprightHeightFirst) {
  AddFullHdJpeg();
  AddOrientation(6);
  AddResize(455, 256, Filter::kLinear, /*antialias=*/true);
  EXPECT_EQ(ListStages(), "horizontal_resize vertical_pair_resize transpose");
}

TEST_F(StageSelectionTest, RotatedJpegIsOrientedBeforeAResizeWithFewTaps) {
  AddFullHdJpeg();
  AddOrientation(6);
  const size_t orientation_step_count = chain_.program().instructions.size();
  chain_.AddStep(Convert{DType::kFloat32});
  AddResize(224, 224, Filter::kLinear, /*antialias=*/false);
  EXPECT_EQ(GetBackend().Claim(chain_.program(), chain_.ListInstructions()).instruction_count,
            orientation_step_count);
}

TEST_F(StageSelectionTest, RotatedJpegStreamsThroughANearestResize) {
  AddFullHdJpeg();
  AddOrientation(6);
  AddResize(224, 224, Filter::kNearest, /*antialias=*/false);
  EXPECT_EQ(ListStages(), "gather_pixels transpose");
}

TEST_F(StageSelectionTest, TransposedViewIsReadInMemoryOrderForAnAntialiasedDownscale) {
  const Strides strides = {3, 3 * 1920, 1};
  chain_.AddSource(DType::kUint8, {1920, 1080, 3}, &strides);
  AddResize(224, 224, Filter::kLinear, /*antialias=*/true);
  EXPECT_EQ(ListStages(), "horizontal_resize vertical_pair_resize transpose");
}

TEST_F(StageSelectionTest, TransposedViewIsGatheredForAResizeWithFewTaps) {
  const Strides strides = {3, 3 * 1920, 1};
  chain_.AddSource(DType::kUint8, {1920, 1080, 3}, &strides);
  AddResize(224, 224, Filter::kLinear, /*antialias=*/false);
  EXPECT_EQ(ListStages(), "gather_pixels sparse_resize");
}

TEST_F(StageSelectionTest, EveryOrientationReadsAJpegFromTopToBottom) {
  for (int orientation = 1; orientation <= 8; ++orientation) {
    chain_ = {};
    AddFullHdJpeg();
    AddOrientation(orientation);
    AddResize(224, 224, Filter::kLinear, /*antialias=*/true);
    const PipelineDesc desc = DescribeChain();
    EXPECT_NE(desc.row_source, nullptr) << "orientation " << orientation;
    EXPECT_TRUE(std::ranges::is_sorted(desc.source_rows)) << "orientation " << orientation;
  }
}

}  // namespace
}  // namespace dvpp::fused
