#include "kernels/codec/pixel_writer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/codec/format.h"

namespace dvpp::codec {
namespace {

// Copies 8-bit RGB or BGR pixels without converting their values. `red_index` is 0 or 2.
template <typename Sample>
void CopyRgbPixels(const Sample* samples, int samples_per_pixel, int red_index, int64_t pixel_count,
                   uint8_t* rgb) {
  if (samples_per_pixel == 3 && red_index == 0) {
    std::copy_n(samples, pixel_count * 3, rgb);
    return;
  }
  for (int64_t i = 0; i < pixel_count; ++i, samples += samples_per_pixel, rgb += 3) {
    rgb[0] = samples[red_index];
    rgb[1] = samples[1];
    rgb[2] = samples[2 - red_index];
  }
}

// Converts TIFF's CIELAB to sRGB: `lightness` spans 0 to 100, `a` and `b` are signed, and white is
// D50.
Rgba ConvertLabPixel(uint8_t lightness, int8_t a, int8_t b) {
  // The matrix from XYZ to linear sRGB, with Bradford's adaptation from D50 to D65.
  constexpr std::array<std::array<double, 3>, 3> kXyzToRgb = {{{3.1338561, -1.6168667, -0.4906146},
                                                               {-0.9787684, 1.9161415, 0.0334540},
                                                               {0.0719453, -0.2289914, 1.4052427}}};
  const auto linearize_component = [](double t) {
    return t > 6.0 / 29 ? t * t * t : (116 * t - 16) * 27 / 24389;
  };
  const double f_y = (lightness * 100.0 / 255 + 16) / 116;
  const std::array xyz = {0.96422 * linearize_component(f_y + a / 500.0), linearize_component(f_y),
                          0.82521 * linearize_component(f_y - b / 200.0)};
  Rgba pixel = {0, 0, 0, 255};
  for (int c = 0; c < 3; ++c) {
    const double linear_value =
        std::clamp(std::inner_product(xyz.begin(), xyz.end(), kXyzToRgb[c].begin(), 0.0), 0.0, 1.0);
    pixel[c] = std::lrint(255 * (linear_value <= 0.0031308
                                     ? 12.92 * linear_value
                                     : 1.055 * std::pow(linear_value, 1 / 2.4) - 0.055));
  }
  return pixel;
}

}  // namespace

uint8_t ScaleTo8Bits(int64_t value, int64_t max_value) {
  if (max_value >= 255) return value * 256 / (max_value + 1);
  // Ties round to even, as in Pillow's PNM decoder.
  return std::lrint(static_cast<double>(value) / static_cast<double>(max_value) * 255);
}

void UnpackSamples(const uint8_t* bytes, int bit_depth, std::endian byte_order,
                   std::span<uint16_t> samples) {
  if (bit_depth == 16) {
    const int high_index = byte_order == std::endian::big ? 0 : 1;
    for (uint16_t& sample : samples) {
      sample = bytes[high_index] << 8 | bytes[1 - high_index];
      bytes += 2;
    }
    return;
  }
  uint32_t bit_buffer = 0;
  int bit_count = 0;
  for (uint16_t& sample : samples) {
    for (; bit_count < bit_depth; bit_count += 8) bit_buffer = bit_buffer << 8 | *bytes++;
    bit_count -= bit_depth;
    sample = bit_buffer >> bit_count & ((1U << bit_depth) - 1);
  }
}

PixelWriter::PixelWriter(PixelFormat format, int64_t height, int64_t width, const TensorView& image)
    : format_(std::move(format)), image_(image), scale_table_(format_.max_value + 1) {
  CheckImageSize(image, height, width);
  if (IsLabelImage(image) && CountColorSamples(format_.color_model) > 1) ThrowColorLabelsError();
  for (int value = 0; value <= format_.max_value; ++value) {
    scale_table_[value] = ScaleTo8Bits(value, format_.max_value);
  }
  if (format_.color_model == ColorModel::kPalette) {
    format_.palette.resize(scale_table_.size(), {0, 0, 0, 255});
  }
}

template <typename Sample>
__attribute__((always_inline)) inline Rgba PixelWriter::ConvertPixel(const Sample* samples) const {
  const auto read_sample = [&](int index) {
    return std::min<int>(samples[index], format_.max_value);
  };
  const auto scale_sample = [&](int index) { return scale_table_[read_sample(index)]; };
  Rgba pixel = {0, 0, 0, 255};
  switch (format_.color_model) {
    case ColorModel::kGray: std::fill_n(pixel.begin(), 3, scale_sample(0)); break;
    case ColorModel::kInvertedGray: std::fill_n(pixel.begin(), 3, 255 - scale_sample(0)); break;
    case ColorModel::kPalette: pixel = format_.palette[read_sample(0)]; break;
    case ColorModel::kRgb: pixel = {scale_sample(0), scale_sample(1), scale_sample(2), 255}; break;
    case ColorModel::kBgr: pixel = {scale_sample(2), scale_sample(1), scale_sample(0), 255}; break;
    case ColorModel::kLab:
      pixel = ConvertLabPixel(scale_sample(0), static_cast<int8_t>(scale_sample(1)),
                              static_cast<int8_t>(scale_sample(2)));
      break;
    case ColorModel::kCmyk:
      for (int c = 0; c < 3; ++c) {
        pixel[c] = ((255 - scale_sample(c)) * (255 - scale_sample(3)) + 127) / 255;
      }
      break;
  }
  if (format_.alpha_mode == AlphaMode::kNone) return pixel;
  pixel[3] = scale_sample(CountColorSamples(format_.color_model));
  if (format_.alpha_mode == AlphaMode::kPremultiplied) {
    for (int c = 0; c < 3; ++c) {
      pixel[c] = pixel[3] == 0 ? 0 : std::min(pixel[c] * 255 / pixel[3], 255);
    }
  }
  return pixel;
}

template <typename Sample>
void PixelWriter::WritePixels(int64_t y, int64_t x, int64_t pixel_count,
                              const Sample* samples) const {
  const int64_t channel_count = image_.shape[2];
  const int64_t offset = y * image_.strides[0] + x * channel_count;
  const int samples_per_pixel = format_.samples_per_pixel;
  if (IsLabelImage(image_)) {
    const bool is_inverted = format_.color_model == ColorModel::kInvertedGray;
    uint16_t* labels = image_.as<uint16_t>() + offset;
    for (int64_t i = 0; i < pixel_count; ++i, samples += samples_per_pixel) {
      labels[i] = is_inverted ? format_.max_value - *samples : *samples;
    }
    return;
  }
  uint8_t* output = image_.as<uint8_t>() + offset;
  const bool is_rgb =
      format_.color_model == ColorModel::kRgb || format_.color_model == ColorModel::kBgr;
  if (channel_count == 3 && is_rgb && format_.max_value == 255 &&
      format_.alpha_mode != AlphaMode::kPremultiplied) {
    const int red_index = format_.color_model == ColorModel::kBgr ? 2 : 0;
    CopyRgbPixels(samples, samples_per_pixel, red_index, pixel_count, output);
    return;
  }
  for (int64_t i = 0; i < pixel_count; ++i, samples += samples_per_pixel, output += channel_count) {
    const Rgba pixel = ConvertPixel(samples);
    for (int c = 0; c < 3; ++c) output[c] = pixel[c];
    if (channel_count == 4) output[3] = pixel[3];
  }
}

template void PixelWriter::WritePixels(int64_t, int64_t, int64_t, const uint8_t*) const;
template void PixelWriter::WritePixels(int64_t, int64_t, int64_t, const uint16_t*) const;

void PixelWriter::WritePackedPixels(int64_t y, int64_t x, int64_t pixel_count, const uint8_t* bytes,
                                    int bit_depth, std::endian byte_order) {
  if (bit_depth == 8) {
    WritePixels(y, x, pixel_count, bytes);
    return;
  }
  unpacked_samples_.resize(pixel_count * format_.samples_per_pixel);
  UnpackSamples(bytes, bit_depth, byte_order, unpacked_samples_);
  WritePixels(y, x, pixel_count, unpacked_samples_.data());
}

void PixelWriter::WriteImage(const uint8_t* samples) const {
  const int64_t width = image_.shape[1];
  for (int64_t y = 0; y < image_.shape[0]; ++y) {
    WritePixels(y, 0, width, samples + y * width * format_.samples_per_pixel);
  }
}

}  // namespace dvpp::codec
