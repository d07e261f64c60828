// Generates seeded random JPEG files, and decodes them with libjpeg-turbo.

#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>

#include "kernels/ir/image_steps.h"
#include "tests/kernels/jpeg/region_check.h"

namespace dvpp::codec::jpeg {

enum class ColorSpace : uint8_t { kYcbcr, kGray, kRgb, kCmyk, kYcck };
enum class Coding : uint8_t {
  kSequential,
  kScanPerComponent,
  kProgressive,
  kDcScanOnly,  // The file is progressive, and the decoder smooths its blocks.
  kArithmetic
};
enum class Tables : uint8_t {
  kStandard,
  kOptimized,
  kShared,        // All components use the luminance tables.
  kRandomLengths  // Frequent symbols have long codes too.
};

struct Encoding {
  int height = 0;
  int width = 0;
  ColorSpace color_space = ColorSpace::kYcbcr;
  // The horizontal and vertical sampling factors of components 0 and 1.
  std::array<int, 4> sampling = {2, 2, 1, 1};
  Coding coding = Coding::kSequential;
  Tables tables = Tables::kStandard;
  int quality = 75;
  int restart_interval = 0;
  // The image is gradients, with rectangles of noise of up to this amplitude.
  int noise_amplitude = 256;
};

std::string ToString(const Encoding& encoding);

// Returns an encoding that the SIMD decoder supports, of at most max_size x max_size pixels.
Encoding DrawCommonEncoding(std::mt19937& random, int max_size);

std::string EncodeRandomImage(const Encoding& encoding, std::mt19937& random);

struct LibjpegResult {
  ExpectedImage image;
  // The first error, or warning of lost data, if any. Then `image` is meaningless.
  std::string error;
  bool has_extraneous_bytes = false;  // Only bytes after the header count.
};

// Decodes the whole file with the options of `step`. CMYK is converted to RGB.
LibjpegResult DecodeWithLibjpeg(std::string_view file, const Decode& step = {});

// Returns the largest sum, over a block, of the magnitudes of its dequantized coefficients.
int64_t FindMaxBlockMagnitude(std::string_view file);

}  // namespace dvpp::codec::jpeg
