#include <avif/avif.h>

#include <algorithm>
#include <array>
#include <memory>

#include "kernels/codec/byte_reader.h"
#include "kernels/codec/format.h"
#include "kernels/codec/orientation.h"
#include "kernels/codec/pixel_writer.h"

namespace dvpp::codec {
namespace {

using AvifDecoderPtr = std::unique_ptr<avifDecoder, decltype(&avifDecoderDestroy)>;

bool IsAvif(std::string_view file) {
  const avifROData data{.data = AsUint8(file), .size = file.size()};
  return avifPeekCompatibleFileType(&data) == AVIF_TRUE;
}

void CheckAvifResult(const avifDecoder& decoder, avifResult result) {
  if (result == AVIF_RESULT_OK) return;
  const std::string_view error_detail = decoder.diag.error;
  ThrowError("{}{}{}", avifResultToString(result), error_detail.empty() ? "" : ": ", error_detail);
}

AvifDecoderPtr ParseAvif(std::string_view file, int64_t max_frame_pixels) {
  AvifDecoderPtr decoder(avifDecoderCreate(), avifDecoderDestroy);
  if (!decoder) throw std::bad_alloc();
  decoder->imageSizeLimit = std::min<int64_t>(max_frame_pixels, decoder->imageSizeLimit);
  decoder->imageDimensionLimit = 0;
  decoder->strictFlags = AVIF_STRICT_DISABLED;  // Older encoders omit required properties.
  CheckAvifResult(*decoder, avifDecoderSetIOMemory(decoder.get(), AsUint8(file), file.size()));
  CheckAvifResult(*decoder, avifDecoderParse(decoder.get()));
  return decoder;
}

// The irot and imir properties override EXIF's orientation, even when both are absent.
int ReadAvifOrientation(const avifImage& image) {
  // The table is indexed by counterclockwise quarter rotations, then by the mirroring that follows:
  // none, top to bottom, left to right.
  constexpr std::array<std::array<int, 3>, 4> kOrientations = {
      {{1, 4, 2}, {8, 5, 7}, {3, 2, 4}, {6, 7, 5}}};
  const int rotation = (image.transformFlags & AVIF_TRANSFORM_IROT) != 0 ? image.irot.angle & 3 : 0;
  const int mirroring =
      (image.transformFlags & AVIF_TRANSFORM_IMIR) != 0 ? 1 + (image.imir.axis & 1) : 0;
  const int orientation = kOrientations[rotation][mirroring];
  if (orientation != 1 || FindExifOrientation(AsStringView(image.exif.data, image.exif.size))) {
    return orientation;
  }
  return ReadOrientation({}, AsStringView(image.xmp.data, image.xmp.size));
}

ImageHeader ReadAvifHeader(std::string_view file) {
  const AvifDecoderPtr decoder = ParseAvif(file, INT64_MAX);
  const avifImage& image = *decoder->image;
  return {.height = image.height,
          .width = image.width,
          .orientation = ReadAvifOrientation(image),
          .has_alpha = decoder->alphaPresent == AVIF_TRUE,
          .is_gray = image.yuvFormat == AVIF_PIXEL_FORMAT_YUV400};
}

void DecodeAvif(std::string_view file, const TensorView& image) {
  if (IsLabelImage(image))
    ThrowError(
        "the AVIF format is not supported for labels, expected a palette or grayscale format such "
        "as PNG");
  // An AV1 frame declares its own size, which max_pixels has not checked. The margin is for tiles
  // that extend past the image.
  const int64_t pixel_count = image.shape[0] * image.shape[1];
  const AvifDecoderPtr decoder = ParseAvif(file, 4 * pixel_count + (1 << 22));
  CheckAvifResult(*decoder, avifDecoderNextImage(decoder.get()));
  const avifImage* frame = decoder->image;
  CheckImageSize(image, frame->height, frame->width);

  // For an RGB destination libavif would multiply by alpha, so alpha is dropped afterwards.
  const bool should_drop_alpha = frame->alphaPlane != nullptr && image.shape[2] == 3;
  const Tensor rgba_tensor =
      should_drop_alpha ? Tensor(DType::kUint8, {frame->height, frame->width, 4}) : Tensor();
  const TensorView& destination = should_drop_alpha ? rgba_tensor.view() : image;
  avifRGBImage rgb_image;
  avifRGBImageSetDefaults(&rgb_image, frame);
  rgb_image.depth = 8;
  rgb_image.format = destination.shape[2] == 4 ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
  rgb_image.pixels = destination.as<uint8_t>();
  rgb_image.rowBytes = destination.strides[0];
  CheckAvifResult(*decoder, avifImageYUVToRGB(frame, &rgb_image));
  if (should_drop_alpha) {
    PixelWriter({.samples_per_pixel = 4}, frame->height, frame->width, image)
        .WriteImage(rgb_image.pixels);
  }
}

}  // namespace

const ImageFormat kAvif{
    .name = "AVIF", .has_signature = IsAvif, .read_header = ReadAvifHeader, .decode = DecodeAvif};

}  // namespace dvpp::codec
