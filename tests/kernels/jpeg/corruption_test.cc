// Tests which JPEG files are rejected, and that every decoding path gives the same error.

#include <gtest/gtest.h>

#include <functional>

#include "kernels/base/thread_pool.h"
#include "kernels/codec/jpeg/jpeg.h"
#include "tests/kernels/guarded_buffer.h"
#include "tests/kernels/jpeg/libjpeg_oracle.h"

namespace dvpp::codec::jpeg {
namespace {

// Returns the message of the Error that `body` throws, or an empty string.
std::string CatchError(const std::function<void()>& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

// Reads the last row of `region`, and finishes the decoder.
std::vector<uint8_t> DecodeLastRow(std::string_view file, Decode step, const PixelRegion& region,
                                   BackgroundWorker* worker = nullptr) {
  step.header = ReadJpegHeader(file);
  std::vector<uint8_t> row(3 * region.columns.size());
  const auto decoder = MakeJpegDecoder(step, file, {}, region, worker);
  decoder->ReadRow(region.rows.end - 1, {.planes = {row.data()}});
  decoder->Finish();
  return row;
}

// Returns the offset of each restart marker, and of the marker that ends each scan.
std::vector<size_t> FindIntervalEnds(std::string_view file) {
  std::vector<size_t> offsets;
  bool is_in_scan = false;
  for (size_t i = 2; i + 1 < file.size(); ++i) {
    const int code = static_cast<uint8_t>(file[i + 1]);
    if (file[i] != '\xFF' || code == 0) continue;
    if (is_in_scan) offsets.push_back(i);
    if (code >= 0xD0 && code <= 0xD9) continue;
    is_in_scan = code == 0xDA;
    i += 1 + (static_cast<uint8_t>(file[i + 2]) << 8 | static_cast<uint8_t>(file[i + 3]));
  }
  return offsets;
}

std::string PadIntervals(std::string file, const std::function<std::string()>& make_padding) {
  const std::vector<size_t> offsets = FindIntervalEnds(file);
  for (size_t i = offsets.size(); i-- > 0;) file.insert(offsets[i], make_padding());
  return file;
}

class JpegCorruptionTest : public testing::Test {
 protected:
  // Returns ValidateJpeg's error. Decoding a corner, the last row, or at half size must match it.
  std::string GetError(std::string_view unguarded_file) {
    const GuardedBuffer buffer(std::ssize(unguarded_file), false);
    std::memcpy(buffer.data(), unguarded_file.data(), unguarded_file.size());
    const std::string_view file(reinterpret_cast<char*>(buffer.data()), unguarded_file.size());
    std::string error = CatchError([&] { ValidateJpeg(file, {}); });
    const PixelRegion corner{{0, 1}, {0, 1}};
    EXPECT_EQ(error, CatchError([&] { DecodeLastRow(file, {}, corner); }));
    EXPECT_EQ(error, CatchError([&] {
                BackgroundWorker::Run(pool_, [&](BackgroundWorker& worker) {
                  const ImageHeader header = ReadJpegHeader(file);
                  DecodeLastRow(file, {}, {{0, header.height}, {0, header.width}}, &worker);
                });
              }));
    EXPECT_EQ(error, CatchError([&] { DecodeLastRow(file, {.reduction = 2}, corner); }));
    return error;
  }

  void ExpectError(std::string_view file, std::string_view text) {
    const std::string error = GetError(file);
    EXPECT_TRUE(error.contains(text)) << "the error is '" << error << "', expected " << text;
  }

  void ExpectSamePixels(std::string_view padded_file, std::string_view file) {
    ASSERT_GT(padded_file.size(), file.size());
    ASSERT_EQ(GetError(padded_file), "");
    const Decode step{.header = ReadJpegHeader(file)};
    const auto make_decoder = [&](std::string_view guarded_file, const PixelRegion& region) {
      return MakeJpegDecoder(step, guarded_file, {}, region);
    };
    CheckRegions(padded_file, DecodeWithLibjpeg(file).image, make_decoder, 1, random_);
  }

  std::string EncodeImage(const Encoding& encoding) { return EncodeRandomImage(encoding, random_); }

  // Returns random bytes other than 0xFF, which would start a marker.
  std::string DrawBytes(size_t count) {
    std::string bytes(count, 0);
    for (char& byte : bytes) byte = static_cast<char>(random_() % 255);
    return bytes;
  }

  std::mt19937 random_{1};
  ThreadPool pool_{2};
};

TEST_F(JpegCorruptionTest, RejectsAFileTruncatedAtAnyByte) {
  using enum Coding;
  for (const Coding coding : {kSequential, kScanPerComponent, kProgressive, kArithmetic}) {
    const std::string file =
        EncodeImage({.height = 20, .width = 20, .coding = coding, .restart_interval = 2});
    EXPECT_EQ(GetError(file), "");
    for (size_t size = 2; size < file.size() && !HasFailure(); ++size)
      ExpectError(std::string_view(file).substr(0, size), "truncated");
  }
}

TEST_F(JpegCorruptionTest, RejectsAScanTruncatedAtAnyByteBeforeItsEndMarker) {
  for (const int restart_interval : {0, 1}) {
    const std::string file =
        EncodeImage({.height = 24, .width = 40, .restart_interval = restart_interval});
    for (size_t size = file.find("\xFF\xDA") + 14; size < file.size() - 3 && !HasFailure(); ++size)
      ExpectError(file.substr(0, size) + "\xFF\xD9", "corrupt data");
  }
}

TEST_F(JpegCorruptionTest, RejectsAZeroFilledDownload) {
  for (const Coding coding : {Coding::kSequential, Coding::kProgressive, Coding::kArithmetic}) {
    std::string file = EncodeImage({.height = 240, .width = 320, .coding = coding, .quality = 95});
    std::fill(file.begin() + std::ssize(file) / 2, file.end(), 0);
    ExpectError(file, "no end-of-image marker");
  }
}

TEST_F(JpegCorruptionTest, RejectsZerosThatOverwriteTheEndOfAScan) {
  std::string file = EncodeImage({.height = 64, .width = 320, .quality = 100});
  std::fill(file.begin() + std::ssize(file) / 4, file.end() - 2, 0);
  ExpectError(file, "corrupt data");
}

TEST_F(JpegCorruptionTest, RejectsAFileWithASpanRemoved) {
  for (const Coding coding : {Coding::kSequential, Coding::kProgressive}) {
    for (const int restart_interval : {0, 4, 100}) {
      const std::string file = EncodeImage({.height = 200,
                                            .width = 320,
                                            .coding = coding,
                                            .restart_interval = restart_interval,
                                            .noise_amplitude = 64});
      for (int i = 0; i < 30; ++i) {
        const size_t offset = DrawInteger(random_, 700, std::ssize(file) - 514);
        EXPECT_NE(GetError(std::string(file).erase(offset, 512)), "") << "offset " << offset;
      }
    }
  }
}

// A short gap can leave a valid file, or one that is valid except for a few bytes after its last
// block. Most of those bytes are distinguishable from padding. libjpeg reports both cases.
TEST_F(JpegCorruptionTest, RejectsMostShortGapsThatLibjpegReports) {
  const std::string file = EncodeImage({.height = 96, .width = 160, .noise_amplitude = 16});
  int reported_count = 0;
  int accepted_count = 0;
  for (int i = 0; i < 500; ++i) {
    const size_t offset = DrawInteger(random_, 700, std::ssize(file) * 3 / 4);
    const std::string corrupt_file = std::string(file).erase(offset, DrawInteger(random_, 1, 8));
    const LibjpegResult result = DecodeWithLibjpeg(corrupt_file);
    if (result.error.empty() && !result.has_extraneous_bytes) continue;
    ++reported_count;
    if (!CatchError([&] { ValidateJpeg(corrupt_file, {}); }).empty()) continue;
    ++accepted_count;
    EXPECT_EQ(result.error, "") << "offset " << offset;
  }
  EXPECT_GT(reported_count, 100);
  EXPECT_LT(accepted_count, reported_count / 8);
}

TEST_F(JpegCorruptionTest, RejectsFillBytesInsideAScan) {
  std::string file = EncodeImage({.height = 64, .width = 320, .quality = 100});
  ExpectError(file.insert(file.find(std::string_view("\xFF\0", 2), 700), "\xFF"), "corrupt data");
}

// With the standard tables, a mid-gray block is the code 00 (no DC difference), then 1010 (EOB).
TEST_F(JpegCorruptionTest, RejectsMoreMcusThanTheHeaderDeclares) {
  const std::string file = EncodeImage({.height = 8, .width = 8, .color_space = ColorSpace::kGray});
  const std::string header = file.substr(0, file.find("\xFF\xDA") + 10);
  EXPECT_EQ(GetError(header + "\x2B\xFF\xD9"), "");                            // 001010 11
  ExpectError(header + "\x28\xAF\xFF\xD9", "continues after the last block");  // 001010 001010 1111
}

TEST_F(JpegCorruptionTest, RejectsAMissingRestartInterval) {
  const std::string file = EncodeImage({.height = 64, .width = 64, .restart_interval = 1});
  const std::vector<size_t> ends = FindIntervalEnds(file);
  ExpectError(std::string(file).erase(ends[2], ends[3] - ends[2]), "marker RST2 is missing");
}

TEST_F(JpegCorruptionTest, RejectsAComponentWithoutAScan) {
  const std::string file =
      EncodeImage({.height = 16, .width = 16, .coding = Coding::kScanPerComponent});
  ExpectError(file.substr(0, FindIntervalEnds(file)[1]) + "\xFF\xD9", "component 2 has no scan");
}

TEST_F(JpegCorruptionTest, AcceptsZerosBeforeEachMarker) {
  for (const Coding coding : {Coding::kSequential, Coding::kProgressive, Coding::kArithmetic}) {
    for (const int restart_interval : {0, 3}) {
      const std::string file = EncodeImage(
          {.height = 48, .width = 80, .coding = coding, .restart_interval = restart_interval});
      for (const size_t count : {4, 240, 100'000})
        ExpectSamePixels(PadIntervals(file, [&] { return std::string(count, 0); }), file);
    }
  }
}

TEST_F(JpegCorruptionTest, AcceptsAFewArbitraryBytesBeforeEachMarker) {
  for (const Coding coding : {Coding::kSequential, Coding::kProgressive}) {
    for (const int restart_interval : {0, 1, 20}) {
      for (const ColorSpace color_space : {ColorSpace::kYcbcr, ColorSpace::kGray}) {
        const std::string file = EncodeImage({.height = 240,
                                              .width = 320,
                                              .color_space = color_space,
                                              .sampling = {2, 1, 1, 1},
                                              .coding = coding,
                                              .restart_interval = restart_interval});
        ExpectSamePixels(PadIntervals(file, [&] { return DrawBytes(1 + random_() % 17); }), file);
      }
    }
  }
}

// About 2% of these paddings are valid blocks by chance.
TEST_F(JpegCorruptionTest, AcceptsAnyShortPaddingAfterACompleteScan) {
  for (int i = 0; i < 500; ++i) {
    std::string file = EncodeImage({.height = 8, .width = 16, .color_space = ColorSpace::kGray});
    file.insert(file.size() - 2, DrawBytes(1 + i % 32));
    EXPECT_NO_THROW(ValidateJpeg(file, {})) << "iteration " << i;
  }
}

TEST_F(JpegCorruptionTest, RejectsHundredsOfArbitraryBytesBeforeEachMarker) {
  for (const Coding coding : {Coding::kSequential, Coding::kProgressive, Coding::kArithmetic}) {
    for (const int restart_interval : {0, 3}) {
      const std::string file = EncodeImage(
          {.height = 48, .width = 80, .coding = coding, .restart_interval = restart_interval});
      ExpectError(PadIntervals(file, [&] { return DrawBytes(200); }), "extraneous bytes");
    }
  }
}

TEST_F(JpegCorruptionTest, AcceptsFillBytesAndDataAfterTheEndMarker) {
  const std::string file = EncodeImage({.height = 48, .width = 80, .restart_interval = 3});
  ExpectSamePixels(PadIntervals(file, [] { return std::string(50, '\xFF'); }), file);
  ExpectSamePixels(file + DrawBytes(1000) + file, file);
}

TEST_F(JpegCorruptionTest, RecoversATruncatedFileOnRequest) {
  const std::string file = EncodeImage({.height = 96, .width = 40});
  const std::vector<uint8_t> pixels = DecodeWithLibjpeg(file).image.pixels;
  for (const size_t zero_count : {0, 5000}) {
    const std::string truncated_file =
        file.substr(0, file.size() * 3 / 4) + std::string(zero_count, 0);
    const auto decode_row = [&](int64_t y, double min_fraction) {
      return DecodeLastRow(truncated_file, {.min_decoded_fraction = min_fraction},
                           {{0, y + 1}, {0, 40}});
    };
    EXPECT_EQ(decode_row(1, 0.1), std::vector(&pixels[120], &pixels[240]));
    EXPECT_EQ(decode_row(95, 0.1), std::vector<uint8_t>(120));
    EXPECT_THROW(decode_row(1, 0.9), Error);
  }
}

}  // namespace
}  // namespace dvpp::codec::jpeg
