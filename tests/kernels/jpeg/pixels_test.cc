// Compares the pixels of both JPEG decoders with libjpeg-turbo's decode of the whole file.

#include <gtest/gtest.h>

#include <bit>

#include <hwy/targets.h>

#include "kernels/base/thread_pool.h"
#include "kernels/codec/jpeg/jpeg.h"
#include "tests/kernels/jpeg/libjpeg_oracle.h"

namespace dvpp::codec::jpeg {
namespace {

class JpegSimdTest : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  void CheckEncoding(const Encoding& encoding) {
    const std::string file = EncodeRandomImage(encoding, random_);
    const LibjpegResult expected =
        DecodeWithLibjpeg(file, {.channels = random_() % 5 == 0 ? 1 : 3});
    ASSERT_EQ(expected.error, "") << ToString(encoding);
    ASSERT_NO_THROW(CheckSimdDecoder(file, expected.image, 2, random_)) << ToString(encoding);
  }

  // Each target gets different files. --gtest_random_seed selects others.
  std::mt19937 random_{static_cast<uint32_t>(std::countr_zero<uint64_t>(GetParam()) +
                                             64 * GTEST_FLAG_GET(random_seed))};
};

TEST_P(JpegSimdTest, MatchesLibjpegAtEverySmallSize) {
  for (int height = 1; height <= 18; ++height) {
    for (int width = 1; width <= 18 && !HasFailure(); ++width) {
      Encoding encoding = DrawCommonEncoding(random_, 1);
      encoding.height = height;
      encoding.width = width;
      CheckEncoding(encoding);
    }
  }
}

TEST_P(JpegSimdTest, MatchesLibjpegOnRandomEncodings) {
  for (int i = 0; i < 300 && !HasFailure(); ++i) CheckEncoding(DrawCommonEncoding(random_, 150));
}

// These images span several batches, and several windows of the scan buffer.
TEST_P(JpegSimdTest, MatchesLibjpegOnLargeImages) {
  for (int i = 0; i < 30 && !HasFailure(); ++i) CheckEncoding(DrawCommonEncoding(random_, 1100));
}

TEST_P(JpegSimdTest, UsesTheStandardTablesForAMotionJpegFrame) {
  std::string file = EncodeRandomImage({.height = 80, .width = 96, .quality = 100}, random_);
  const LibjpegResult expected = DecodeWithLibjpeg(file);
  const size_t tables_offset = file.find("\xFF\xC4");
  file.erase(tables_offset, file.find("\xFF\xDA") - tables_offset);
  EXPECT_NO_THROW(CheckSimdDecoder(file, expected.image, 0, random_));
}

INSTANTIATE_TEST_SUITE_P(Targets, JpegSimdTest,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& test) { return hwy::TargetName(test.param); });

// Checks whichever decoder MakeJpegDecoder selects.
void CheckStep(std::string_view file, Decode step, std::mt19937& random,
               BackgroundWorker* worker = nullptr) {
  step.header = ReadJpegHeader(file);
  const auto make_decoder = [&](std::string_view guarded_file, const PixelRegion& region) {
    return MakeJpegDecoder(step, guarded_file, {}, region, worker);
  };
  CheckRegions(file, DecodeWithLibjpeg(file, step).image, make_decoder, 3, random);
}

TEST(JpegPixelsTest, MatchLibjpegForEveryKindOfFileAndOption) {
  constexpr std::array<std::array<int, 4>, 9> kSamplings = {{{1, 1, 1, 1},
                                                             {2, 1, 1, 1},
                                                             {2, 2, 1, 1},
                                                             {1, 2, 1, 1},
                                                             {4, 1, 1, 1},
                                                             {1, 4, 1, 1},
                                                             {3, 2, 1, 1},
                                                             {2, 2, 2, 1},
                                                             {1, 1, 2, 2}}};
  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  using enum ColorSpace;
  using enum Coding;
  for (const ColorSpace color_space : {kYcbcr, kGray, kRgb, kCmyk, kYcck}) {
    for (const auto& sampling : kSamplings) {
      for (const Coding coding :
           {kSequential, kScanPerComponent, kProgressive, kDcScanOnly, kArithmetic}) {
        const Encoding encoding{.height = DrawInteger(random, 1, 120),
                                .width = DrawInteger(random, 1, 140),
                                .color_space = color_space,
                                .sampling = sampling,
                                .coding = coding,
                                .restart_interval = random() % 2 == 0 ? 0 : 3};
        const std::string file = EncodeRandomImage(encoding, random);
        const bool has_key = color_space == kCmyk || color_space == kYcck;
        for (const int64_t reduction : {1, 2, 4, 8}) {
          const Decode step{.channels = !has_key && random() % 4 == 0 ? 1 : 3,
                            .reduction = reduction,
                            .fancy_upsampling = random() % 3 != 0};
          ASSERT_NO_THROW(CheckStep(file, step, random))
              << ToString(encoding) << ", reduction " << reduction;
        }
      }
    }
  }
}

TEST(JpegPixelsTest, DoNotDependOnTheBackgroundWorker) {
  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  for (const int thread_count : {1, 2, 3}) {
    ThreadPool pool(thread_count);
    for (const int restart_interval : {0, 5}) {
      const std::string file = EncodeRandomImage(
          {.height = 1000, .width = 1200, .restart_interval = restart_interval}, random);
      EXPECT_NO_THROW(BackgroundWorker::Run(
          pool, [&](BackgroundWorker& worker) { CheckStep(file, {}, random, &worker); }));
    }
  }
}

}  // namespace
}  // namespace dvpp::codec::jpeg
