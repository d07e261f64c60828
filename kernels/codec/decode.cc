#include "kernels/codec/decode.h"

#include <algorithm>

#include "kernels/codec/format.h"
#include "kernels/codec/jpeg/jpeg.h"
#include "kernels/codec/orientation.h"

namespace dvpp::codec {
namespace {

// Returns the name of a format that is recognized but not supported, or an empty view.
std::string_view IdentifyUnsupportedFormat(std::string_view file) {
  constexpr std::array<std::string_view, 8> kHeifBrands = {"ftypheic", "ftypheix", "ftypheim",
                                                           "ftypheis", "ftyphevc", "ftyphevx",
                                                           "ftypmif1", "ftypmsf1"};
  if (file.size() >= 12 && std::ranges::contains(kHeifBrands, file.substr(4, 8))) {
    return "HEIC (HEIF)";
  }
  // The floating-point formats have no defined white point to scale to 8 bits.
  if (file.starts_with("\x76\x2F\x31\x01")) return "OpenEXR";
  if (file.starts_with("#?RADIANCE") || file.starts_with("#?RGBE")) return "Radiance HDR";
  if (file.starts_with("PF\n") || file.starts_with("Pf\n")) return "PFM";
  return {};
}

const ImageFormat& DetectFormat(std::string_view file) {
  constexpr std::array kFormats = {&kPng,  &kWebp, &kGif,      &kAvif,   &kBmp,
                                   &kTiff, &kPnm,  &kJpeg2000, &kJpegXl, &kSunRaster};
  if (file.empty()) ThrowError("the image file is empty: 0 bytes, expected an encoded image");
  for (const ImageFormat* format : kFormats) {
    if (format->has_signature(file)) return *format;
  }
  std::string supported_format_names = "JPEG";
  for (const ImageFormat* format : kFormats)
    supported_format_names += StrFormat(", {}", format->name);
  const std::string_view name = IdentifyUnsupportedFormat(file);
  ThrowError("the image format is {}, expected one of {}", name.empty() ? "unknown" : name,
             supported_format_names);
}

ImageHeader ReadUncheckedHeader(std::string_view file) {
  if (IsJpeg(file)) {
    ImageHeader header = ReadJpegHeader(file);
    header.orientation = ReadJpegOrientation(file);
    return header;
  }
  const ImageFormat& format = DetectFormat(file);
  return CallWithFormatContext(format, [&] {
    const ImageHeader header = format.read_header(file);
    if (header.height == 0 || header.width == 0) {
      ThrowError("the image is {}x{}, expected at least 1x1", header.width, header.height);
    }
    return header;
  });
}

void DecodeJpegPixels(const Decode& step, std::string_view file, const Limits& limits,
                      const TensorView& image) {
  const auto decoder =
      MakeJpegDecoder(step, file, limits, {{0, image.shape[0]}, {0, image.shape[1]}});
  for (int64_t y = 0; y < image.shape[0]; ++y) {
    decoder->ReadRow(y, {.planes = {image.as<uint8_t>() + y * image.strides[0]}});
  }
  decoder->Finish();
}

void DecodeJpegLabels(const Decode& step, std::string_view file, const Limits& limits,
                      const TensorView& labels) {
  if (!step.header || !step.header->is_gray) ThrowColorLabelsError();
  const Tensor gray_image(DType::kUint8, labels.shape);
  DecodeJpegPixels({.header = step.header, .channels = 1}, file, limits, gray_image.view());
  std::copy_n(gray_image.view().as<uint8_t>(), labels.size(), labels.as<uint16_t>());
}

}  // namespace

ImageHeader ReadHeader(std::string_view file, const Limits& limits) {
  const ImageHeader header = ReadUncheckedHeader(file);
  if (header.height > 0 && header.width > limits.max_pixels / header.height) {
    ThrowError(ErrorCode::kLimit, "the image is {}x{}, which is more than max_pixels ({})",
               header.width, header.height, limits.max_pixels);
  }
  return header;
}

void DecodeInto(const Decode& step, std::string_view file, const Limits& limits,
                const TensorView& image) {
  if (IsJpeg(file)) {
    (step.as_labels ? DecodeJpegLabels : DecodeJpegPixels)(step, file, limits, image);
    return;
  }
  const ImageFormat& format = DetectFormat(file);
  CallWithFormatContext(format, [&] {
    if (!step.as_labels && image.shape[2] < 3) {
      ThrowError("channels is {}, expected 3 or 4", image.shape[2]);
    }
    format.decode(file, image);
  });
}

}  // namespace dvpp::codec
