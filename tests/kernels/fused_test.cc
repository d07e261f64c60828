// Compares the fused backend with the OpenCV backend, on every SIMD target of this CPU.

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

#include <hwy/targets.h>

#include "kernels/codec/decode.h"
#include "kernels/codec/encode.h"
#include "kernels/fused/backend.h"
#include "kernels/opencv/backend.h"
#include "tests/kernels/random_chain_runner.h"

namespace dvpp {
namespace {

constexpr uint32_t kChainCount = 5000;

class FusedTest : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  // Each target uses different seeds. --gtest_random_seed selects others.
  static uint32_t GetSeed(uint32_t index) {
    return index + kChainCount *
                       (std::countr_zero<uint64_t>(GetParam()) + 64 * GTEST_FLAG_GET(random_seed));
  }

  static void CompareWithOpenCv(RandomChainRunner& runner, size_t step_count) {
    TensorView expected;
    for (size_t k = 0; k < step_count; ++k) expected = runner.RunStep(opencv::GetBackend(), k);
    ASSERT_NO_THROW(runner.CheckSegment(fused::GetBackend(), step_count, expected.data));
  }

  static void CheckImageInputChains(const ImageInput& input, uint32_t chain_count) {
    for (uint32_t i = 0; i < chain_count && !HasFatalFailure(); ++i) {
      RandomChainRunner runner(GetSeed(i), input);
      const size_t claimed_count = runner.CountClaimedSteps(fused::GetBackend());
      // A file may be oriented in a separate pass before the resize. An array is always one pass.
      const bool has_second_pass = !input.file.empty() && claimed_count < runner.size();
      const size_t second_count =
          has_second_pass ? runner.CountClaimedSteps(fused::GetBackend(), claimed_count) : 0;
      ASSERT_EQ(claimed_count + second_count, runner.size()) << runner.description();
      CompareWithOpenCv(runner, claimed_count);
    }
  }
};

TEST_P(FusedTest, AgreesWithOpenCvOnRandomChains) {
  size_t step_count = 0;
  size_t fused_step_count = 0;
  for (uint32_t i = 0; i < kChainCount && !HasFatalFailure(); ++i) {
    RandomChainRunner runner(GetSeed(i));
    const size_t claimed_count = runner.CountClaimedSteps(fused::GetBackend());
    step_count += runner.size();
    fused_step_count += claimed_count;
    if (claimed_count > 0) CompareWithOpenCv(runner, claimed_count);
  }
  // The comparison alone would pass if the backend claimed nothing.
  EXPECT_GT(fused_step_count, step_count * 2 / 3);
}

TEST_P(FusedTest, FusesAlphaAndEveryOrientationOfArrays) { CheckImageInputChains({}, 1500); }

TEST_P(FusedTest, FusesEveryOrientationOfAJpegFile) {
  const Shape shape = {91, 150, 3};
  std::mt19937 random(0);
  std::vector<double> noise(shape[0] * shape[1] * shape[2]);
  std::ranges::generate(noise, [&] { return 255 * (random() % 2); });
  const Tensor jpeg_buffer(DType::kUint8, {2 * std::ssize(noise)});
  codec::EncodeJpeg(Tensor::FromValues(DType::kUint8, shape, noise).view(), 95, jpeg_buffer.view());
  const std::string_view file =
      AsBytes(jpeg_buffer.view()).substr(0, GetEncodedLength(jpeg_buffer.view()));
  CheckImageInputChains({.file = file, .header = codec::ReadHeader(file, {})}, 400);
}

INSTANTIATE_TEST_SUITE_P(Targets, FusedTest, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace dvpp
