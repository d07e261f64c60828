// Compares a RowDecoder with expected pixels. It needs no libjpeg, so it also runs on Arm.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <string_view>
#include <vector>

#include "kernels/codec/jpeg/row_decoder.h"

namespace dvpp::codec::jpeg {

struct ExpectedImage {
  int64_t height = 0;
  int64_t width = 0;
  int64_t channel_count = 0;
  std::vector<uint8_t> pixels;  // The channels are interleaved.
};

using DecoderFactory =
    std::function<std::unique_ptr<RowDecoder>(std::string_view file, const PixelRegion& region)>;

// Returns a random integer from `min` to `max`, inclusive.
inline int DrawInteger(std::mt19937& random, int64_t min, int64_t max) {
  return static_cast<int>(min + random() % (max - min + 1));
}

// Decodes the whole image, then `region_count` random regions with gaps between their rows, in
// random layouts, with guard pages at the file and the output. Throws std::logic_error if a pixel
// differs or the factory returns null.
void CheckRegions(std::string_view file, const ExpectedImage& expected,
                  const DecoderFactory& make_decoder, int region_count, std::mt19937& random);

// Runs CheckRegions on the SIMD decoder.
void CheckSimdDecoder(std::string_view file, const ExpectedImage& expected, int region_count,
                      std::mt19937& random);

}  // namespace dvpp::codec::jpeg
