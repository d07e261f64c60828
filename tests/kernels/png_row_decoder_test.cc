// Compares PngRowDecoder with libpng, on every SIMD target of this CPU.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include <hwy/targets.h>

#include "tests/kernels/guarded_buffer.h"
#include "tests/kernels/png_files.h"

namespace dvpp::codec {
namespace {

int64_t DrawInteger(std::mt19937& random, int64_t min, int64_t max) {
  return std::uniform_int_distribution(min, max)(random);
}

// Any bytes are valid residuals. These are runs of noise, of small values, which cause ties in the
// Paeth predictor, and of zeros.
std::string GenerateFilteredRows(int64_t height, int64_t row_size, std::mt19937& random) {
  std::string rows(height * (1 + row_size), '\0');
  const int64_t noise_percentage = DrawInteger(random, 0, 40);
  for (size_t i = 0; i < rows.size();) {
    const int64_t percentile = DrawInteger(random, 0, 99);
    const size_t end = std::min<size_t>(i + DrawInteger(random, 1, 70), rows.size());
    for (; i < end; ++i) {
      if (percentile < 2 * noise_percentage) {
        rows[i] = static_cast<char>(percentile < noise_percentage ? random() : random() % 5 - 2);
      }
    }
  }
  for (int64_t y = 0; y < height; ++y) rows[y * (1 + row_size)] = static_cast<char>(random() % 5);
  return rows;
}

class PngRowDecoderTest : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

TEST_P(PngRowDecoderTest, EqualsLibpngOnRandomFiles) {
  for (uint32_t seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const bool is_large = seed % 100 == 0;  // A large image spans several inflate batches.
    const int64_t height = is_large ? DrawInteger(random, 200, 300) : DrawInteger(random, 1, 12);
    const int64_t width = is_large ? DrawInteger(random, 700, 800) : DrawInteger(random, 1, 90);
    const int64_t channel_count = std::array{1, 3, 4, 4}[random() % 4];
    const std::string stream = CompressWithZlib(
        GenerateFilteredRows(height, width * channel_count, random), static_cast<int>(seed % 7));
    const std::string bytes = WritePng(height, width, channel_count, stream,
                                       DrawInteger(random, 1, int64_t{2} << random() % 16));
    const bool has_front_guard = random() % 2 == 0;
    const GuardedBuffer file_buffer(std::ssize(bytes), has_front_guard);
    std::memcpy(file_buffer.data(), bytes.data(), bytes.size());
    const std::string_view file = AsStringView(file_buffer.data(), bytes.size());

    PngRowDecoder::Params params{.header = ReadPngHeader(file), .width = width};
    ASSERT_TRUE(params.header.is_streamable_png);
    if (random() % 2 == 0) {
      params.first_column = DrawInteger(random, 0, width - 1);
      params.width = DrawInteger(random, 1, width - params.first_column);
    }
    if (channel_count == 4 && random() % 2 == 0) params.channel_count = 4;

    const std::vector<uint8_t> expected = ComputeExpectedRows(file, params);
    const int64_t row_size = params.width * params.channel_count;
    const GuardedBuffer row(row_size, has_front_guard);
    PngRowDecoder decoder(file, params);
    const int64_t max_step = DrawInteger(random, 1, 4);
    for (int64_t y = max_step - 1; y < height; y += DrawInteger(random, 0, max_step)) {
      decoder.ReadRow(y, reinterpret_cast<uint8_t*>(row.data()));
      ASSERT_EQ(std::memcmp(row.data(), &expected[y * row_size], row_size), 0) << "row " << y;
    }
    decoder.Finish();
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, PngRowDecoderTest,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

// The files below have 1000 rows of 199 gray pixels, which is more than one batch.
constexpr size_t kFilteredRowSize = 200;

std::string MakeBlackRows(size_t row_count = 1000) {
  return std::string(row_count * kFilteredRowSize, '\0');  // NOLINT(*-braced-init-list)
}

std::string WriteGrayPng(std::string_view stream, size_t idat_size = 100) {
  return WritePng(1000, kFilteredRowSize - 1, 1, stream, idat_size);
}

// Reads only the first pixel. Returns the error message, or "valid".
std::string GetDecodeStatus(std::string_view file) {
  try {
    PngRowDecoder decoder(file, {.header = ReadPngHeader(file), .width = 1});
    std::array<uint8_t, 3> pixel{};
    decoder.ReadRow(0, pixel.data());
    decoder.Finish();
  } catch (const Error& error) {
    return error.what();
  }
  return "valid";
}

TEST(PngValidationTest, ChecksTheStreamOutsideTheRegion) {
  const std::string stream = CompressWithZlib(MakeBlackRows(), 6);
  EXPECT_EQ(GetDecodeStatus(WriteGrayPng(stream)), "valid");
  EXPECT_EQ(GetDecodeStatus(WriteGrayPng(stream.substr(0, stream.size() - 1))),
            "IDAT: the zlib stream is truncated");
  EXPECT_EQ(GetDecodeStatus(WriteGrayPng(CompressWithZlib(MakeBlackRows(999), 6))),
            "IDAT has 999 rows, expected 1000");

  std::string rows = MakeBlackRows();
  rows[999 * kFilteredRowSize] = 5;
  EXPECT_EQ(GetDecodeStatus(WriteGrayPng(CompressWithZlib(rows, 6))),
            "row 999 has filter type 5, expected 0 to 4");

  std::string file = WriteGrayPng(stream);
  ++file[file.size() - kPngEndChunk.size() - 1];
  EXPECT_TRUE(GetDecodeStatus(file).starts_with("IDAT: the CRC is"));
}

TEST(PngValidationTest, BothDecodersCheckAnAdler32InItsOwnChunk) {
  std::string stream = CompressWithZlib(MakeBlackRows(), 6);
  ++stream.back();
  const std::string file = WriteGrayPng(stream, stream.size() - 4);
  EXPECT_EQ(GetDecodeStatus(file), "IDAT: incorrect data check");
  EXPECT_THROW(ComputeExpectedRows(file, {.header = ReadPngHeader(file)}), Error);
}

TEST(PngValidationTest, IgnoresSurplusData) {
  EXPECT_EQ(GetDecodeStatus(WriteGrayPng(CompressWithZlib(MakeBlackRows(3000), 6))), "valid");
  EXPECT_EQ(GetDecodeStatus(WriteGrayPng(CompressWithZlib(MakeBlackRows(), 6) + "trailer")),
            "valid");
}

}  // namespace
}  // namespace dvpp::codec
