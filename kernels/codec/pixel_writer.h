#pragma once

// The conversion from a file's samples to a decoded image, shared by the formats.

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/base/tensor.h"

namespace dvpp::codec {

enum class ColorModel : uint8_t { kGray, kInvertedGray, kPalette, kRgb, kBgr, kLab, kCmyk };
enum class AlphaMode : uint8_t { kNone, kStraight, kPremultiplied };

using Rgba = std::array<uint8_t, 4>;

constexpr int CountColorSamples(ColorModel model) {
  if (model == ColorModel::kCmyk) return 4;
  return model == ColorModel::kRgb || model == ColorModel::kBgr || model == ColorModel::kLab ? 3
                                                                                             : 1;
}

// An interleaved pixel is its color samples, then alpha if any, then samples that are ignored.
struct PixelFormat {
  ColorModel color_model = ColorModel::kRgb;
  AlphaMode alpha_mode = AlphaMode::kNone;
  int samples_per_pixel = 3;
  int max_value = 255;        // The range is 1 to 65535.
  std::vector<Rgba> palette;  // An index past its end is opaque black.
};

// Scales 0..max_value to 0..255. A sample of more than 8 bits keeps its 8 high bits.
uint8_t ScaleTo8Bits(int64_t value, int64_t max_value);

// Splits a row into samples of 1 to 16 bits. They are packed from the most significant bit, except
// that 16-bit samples have `byte_order`.
void UnpackSamples(const uint8_t* bytes, int bit_depth, std::endian byte_order,
                   std::span<uint16_t> samples);

// Writes pixels to the `image` of ImageFormat::decode.
class PixelWriter {
 public:
  // Fails if `image` is not `height` by `width`, or if it holds labels and `format` is in color.
  PixelWriter(PixelFormat format, int64_t height, int64_t width, const TensorView& image);

  // `Sample` is uint8_t or uint16_t.
  template <typename Sample>
  void WritePixels(int64_t y, int64_t x, int64_t pixel_count, const Sample* samples) const;

  // Unpacks `bytes` as UnpackSamples does, and calls WritePixels.
  void WritePackedPixels(int64_t y, int64_t x, int64_t pixel_count, const uint8_t* bytes,
                         int bit_depth, std::endian byte_order = std::endian::big);

  // Writes the whole image from 8-bit rows without padding.
  void WriteImage(const uint8_t* samples) const;

 private:
  template <typename Sample>
  Rgba ConvertPixel(const Sample* samples) const;

  PixelFormat format_;
  TensorView image_;
  std::vector<uint8_t> scale_table_;  // The results of ScaleTo8Bits for 0..max_value.
  std::vector<uint16_t> unpacked_samples_;
};

}  // namespace dvpp::codec
