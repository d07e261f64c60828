#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "kernels/codec/byte_reader.h"
#include "kernels/codec/format.h"
#include "kernels/codec/orientation.h"
#include "kernels/codec/pixel_writer.h"

namespace dvpp::codec {
namespace {

bool IsWebp(std::string_view file) {
  return file.starts_with("RIFF") && file.size() >= 12 && file.substr(8, 4) == "WEBP";
}

WebPBitstreamFeatures ReadWebpFeatures(std::string_view file) {
  CheckFileSize(file, uint64_t{ByteReader(file, std::endian::little).ReadUint(4, 4)} + 8);
  WebPBitstreamFeatures features;
  const VP8StatusCode status = WebPGetFeatures(AsUint8(file), file.size(), &features);
  if (status != VP8_STATUS_OK) {
    ThrowError("the header is corrupt: WebPGetFeatures failed with status {}",
               static_cast<int>(status));
  }
  return features;
}

// Returns an empty view if there is no such chunk.
std::string_view FindWebpChunk(const WebPDemuxer* demuxer, const char* fourcc) {
  WebPChunkIterator iterator;
  if (WebPDemuxGetChunk(demuxer, fourcc, 1, &iterator) == 0) return {};
  const std::string_view payload = AsStringView(iterator.chunk.bytes, iterator.chunk.size);
  WebPDemuxReleaseChunkIterator(&iterator);
  return payload;
}

ImageHeader ReadWebpHeader(std::string_view file) {
  const WebPBitstreamFeatures features = ReadWebpFeatures(file);
  const WebPData data{.bytes = AsUint8(file), .size = file.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> demuxer(WebPDemux(&data),
                                                                         WebPDemuxDelete);
  if (!demuxer)
    ThrowError("the RIFF container is corrupt: WebPDemux failed on {} bytes", file.size());
  return {.height = features.height,
          .width = features.width,
          .orientation = ReadOrientation(FindWebpChunk(demuxer.get(), "EXIF"),
                                         FindWebpChunk(demuxer.get(), "XMP ")),
          .has_alpha = features.has_alpha != 0};
}

// The first frame of an animation may cover only part of the canvas.
void DecodeFirstWebpFrame(std::string_view file, const TensorView& image) {
  const WebPData data{.bytes = AsUint8(file), .size = file.size()};
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo info;
  uint8_t* canvas = nullptr;
  int timestamp = 0;
  if (!decoder || WebPAnimDecoderGetInfo(decoder.get(), &info) == 0 ||
      WebPAnimDecoderGetNext(decoder.get(), &canvas, &timestamp) == 0) {
    ThrowError("the first frame is corrupt: WebPAnimDecoder failed on {} bytes", file.size());
  }
  PixelWriter({.alpha_mode = AlphaMode::kStraight, .samples_per_pixel = 4}, info.canvas_height,
              info.canvas_width, image)
      .WriteImage(canvas);
}

void DecodeWebp(std::string_view file, const TensorView& image) {
  if (IsLabelImage(image)) ThrowColorLabelsError();
  const WebPBitstreamFeatures features = ReadWebpFeatures(file);
  CheckImageSize(image, features.height, features.width);
  if (features.has_animation != 0) {
    DecodeFirstWebpFrame(file, image);
    return;
  }
  const auto decode_pixels = image.shape[2] == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  if (decode_pixels(AsUint8(file), file.size(), image.as<uint8_t>(), image.bytes(),
                    static_cast<int>(image.strides[0])) == nullptr) {
    ThrowError("the pixel data is corrupt: libwebp failed to decode {}x{} pixels", features.width,
               features.height);
  }
}

}  // namespace

const ImageFormat kWebp{
    .name = "WebP", .has_signature = IsWebp, .read_header = ReadWebpHeader, .decode = DecodeWebp};

}  // namespace dvpp::codec
