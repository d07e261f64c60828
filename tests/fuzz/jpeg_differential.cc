#include "tests/fuzz/jpeg_differential.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

#include "kernels/codec/jpeg/jpeg.h"
#include "kernels/codec/jpeg/markers.h"
#include "tests/kernels/jpeg/libjpeg_oracle.h"

namespace dvpp::fuzz {
namespace {

namespace jpeg = codec::jpeg;

constexpr Limits kLimits{.max_pixels = 1 << 18, .max_jpeg_scans = 20};

// Up to this sum of a block's magnitudes, no 16-bit intermediate of an IDCT overflows. Beyond it,
// even libjpeg-turbo's own SIMD and C versions differ.
constexpr int64_t kMaxComparableMagnitude = 5800;

// These errors report violations of the standard that libjpeg decodes without a warning.
constexpr auto kStricterErrors = std::to_array<std::string_view>({
    "a Huffman code is invalid",
    "an end-of-band run exceeds",
    "the data continues after the last block",
    "has no scan",
    "more than one sequential scan",
    "unknown or out of order",
    "out of sequence",
});

void CompareErrors(const std::string& error, const jpeg::LibjpegResult& expected) {
  const bool is_stricter = std::ranges::any_of(
      kStricterErrors, [&](std::string_view text) { return error.contains(text); });
  if (error.empty() ? expected.error.empty()
                    : !expected.error.empty() || expected.has_extraneous_bytes || is_stricter) {
    return;
  }
  throw std::logic_error(StrFormat("the error is '{}', libjpeg's is '{}'", error, expected.error));
}

}  // namespace

void CompareJpegDecoders(std::string_view file) {
  // Without a header, the size that libjpeg would allocate is unknown. That Error is not compared.
  const jpeg::Frame frame = jpeg::MarkerParser(file).frame();
  if (!frame.is_huffman_dct() || frame.height * frame.width > kLimits.max_pixels) return;
  std::string error;
  try {
    codec::ValidateJpeg(file, kLimits);
  } catch (const Error& caught_error) {
    if (caught_error.code() == ErrorCode::kLimit) return;
    error = caught_error.what();
  }
  const Decode step{.header = codec::ReadJpegHeader(file),
                    .channels = frame.is_ycbcr && file.size() % 4 == 0 ? 1 : 3};
  const jpeg::LibjpegResult expected = jpeg::DecodeWithLibjpeg(file, step);
  // libjpeg also accepts fill bytes before a stuffed zero, though it may then return wrong pixels.
  if (error.empty() || !file.contains(std::string_view("\xFF\xFF\0", 3)))
    CompareErrors(error, expected);

  const auto make_decoder = [&](std::string_view bytes, const jpeg::PixelRegion& region) {
    return codec::MakeJpegDecoder(step, bytes, kLimits, region);
  };
  std::string decoding_error;
  try {
    if (error.empty() && jpeg::FindMaxBlockMagnitude(file) <= kMaxComparableMagnitude) {
      std::mt19937 random(file.size());
      jpeg::CheckRegions(file, expected.image, make_decoder, 1, random);
    } else {
      const auto decoder = make_decoder(file, {{0, frame.height}, {0, frame.width}});
      std::vector<uint8_t> row(3 * frame.width);
      for (int64_t y = 0; y < frame.height; y += 7) decoder->ReadRow(y, {.planes = {row.data()}});
      decoder->Finish();
    }
  } catch (const Error& caught_error) {
    decoding_error = caught_error.what();
  }
  if (decoding_error != error) {
    throw std::logic_error(
        StrFormat("decoding gives the error '{}', validation '{}'", decoding_error, error));
  }
}

}  // namespace dvpp::fuzz
