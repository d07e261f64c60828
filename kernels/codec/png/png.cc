#include "kernels/codec/format.h"
#include "kernels/codec/png/chunks.h"
#include "kernels/codec/png/libpng_decoder.h"
#include "kernels/codec/png/row_decoder.h"

namespace dvpp::codec {
namespace {

// The rest of the signature detects corruption, which libpng reports.
bool IsPng(std::string_view file) { return file.starts_with(kPngSignature.substr(0, 4)); }

void DecodePng(std::string_view file, const TensorView& image) {
  const ImageHeader header = ReadPngHeader(file);
  const int64_t channel_count = image.shape[2];
  if (!header.is_streamable_png || IsLabelImage(image) ||
      (channel_count == 4 && !header.has_alpha)) {
    DecodeWithLibpng(file, image);
    return;
  }
  CheckImageSize(image, header.height, header.width);
  PngRowDecoder decoder(file,
                        {.header = header, .width = header.width, .channel_count = channel_count});
  for (int64_t y = 0; y < header.height; ++y) {
    decoder.ReadRow(y, image.as<uint8_t>() + y * image.strides[0]);
  }
  decoder.Finish();
}

}  // namespace

const ImageFormat kPng{
    .name = "PNG", .has_signature = IsPng, .read_header = ReadPngHeader, .decode = DecodePng};

}  // namespace dvpp::codec
