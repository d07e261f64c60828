#include "tests/kernels/jpeg/region_check.h"

#include <cstring>
#include <stdexcept>

#include "kernels/codec/jpeg/simd_decoder.h"
#include "tests/kernels/guarded_buffer.h"

namespace dvpp::codec::jpeg {
namespace {

IndexRange DrawRange(std::mt19937& random, int64_t size) {
  const int64_t begin = DrawInteger(random, 0, size - 1);
  return {begin, DrawInteger(random, begin + 1, size)};
}

void CheckRegion(RowDecoder& decoder, const ExpectedImage& expected, const PixelRegion& region,
                 int max_row_gap, std::mt19937& random) {
  const int64_t width = region.columns.size();
  const int64_t channel_count = expected.channel_count;
  const GuardedBuffer buffer(width * channel_count, random() % 2 == 0);
  auto* row = reinterpret_cast<uint8_t*>(buffer.data());
  OutputRow output{.is_interleaved = random() % 2 == 0};
  for (int64_t c = 0; c < channel_count; ++c) output.planes[c] = row + c * width;
  const int64_t pixel_stride = output.is_interleaved ? channel_count : 1;
  const int64_t channel_stride = output.is_interleaved ? 1 : width;
  for (int64_t y = region.rows.begin; y < region.rows.end;) {
    decoder.ReadRow(y, output);
    const uint8_t* pixels =
        &expected.pixels[(y * expected.width + region.columns.begin) * channel_count];
    for (int64_t x = 0; x < width; ++x) {
      for (int64_t c = 0; c < channel_count; ++c) {
        const int actual = row[x * pixel_stride + c * channel_stride];
        if (actual == pixels[x * channel_count + c]) continue;
        throw std::logic_error(StrFormat(
            "row {}, column {}, channel {} is {}, expected {}; the region has columns {} to {}", y,
            region.columns.begin + x, c, actual, pixels[x * channel_count + c],
            region.columns.begin, region.columns.end - 1));
      }
    }
    y += max_row_gap == 0 || random() % 2 == 0 ? 1 : DrawInteger(random, 0, max_row_gap);
  }
  decoder.Finish();
}

}  // namespace

void CheckRegions(std::string_view file, const ExpectedImage& expected,
                  const DecoderFactory& make_decoder, int region_count, std::mt19937& random) {
  const GuardedBuffer guarded_file(std::ssize(file), random() % 4 == 0);
  std::memcpy(guarded_file.data(), file.data(), file.size());
  file = {reinterpret_cast<const char*>(guarded_file.data()), file.size()};
  for (int i = 0; i <= region_count; ++i) {
    PixelRegion region{.rows = {0, expected.height}, .columns = {0, expected.width}};
    if (i > 0) region = {DrawRange(random, expected.height), DrawRange(random, expected.width)};
    const std::unique_ptr<RowDecoder> decoder = make_decoder(file, region);
    if (decoder == nullptr)
      throw std::logic_error(
          StrFormat("make_decoder returned null for a {}x{} file, expected a decoder",
                    expected.width, expected.height));
    CheckRegion(*decoder, expected, region, i == 0 ? 0 : 1 << DrawInteger(random, 0, 6), random);
  }
}

void CheckSimdDecoder(std::string_view file, const ExpectedImage& expected, int region_count,
                      std::mt19937& random) {
  const auto make_decoder = [&](std::string_view guarded_file, const PixelRegion& region) {
    return MakeSimdDecoder(MarkerParser(guarded_file), {}, static_cast<int>(expected.channel_count),
                           region, nullptr);
  };
  CheckRegions(file, expected, make_decoder, region_count, random);
}

}  // namespace dvpp::codec::jpeg
