#include "kernels/codec/jpeg/jpeg.h"

#include "kernels/codec/jpeg/libjpeg_decoder.h"
#include "kernels/codec/jpeg/markers.h"
#include "kernels/codec/jpeg/simd_decoder.h"

namespace dvpp::codec {
namespace {

std::string_view GetNonBaselineReason(const jpeg::MarkerParser& parser) {
  const jpeg::Frame& frame = parser.frame();
  if (frame.is_progressive) return "progressive";
  if (frame.is_arithmetic) return "arithmetic-coded";
  if (frame.is_lossless) return "lossless";
  if (frame.component_count != 1 && !frame.is_ycbcr) return "CMYK or RGB, not YCbCr";
  if (parser.scan().component_count != frame.component_count) return "stored in several scans";
  if (!jpeg::HasCommonSampling(frame) || frame.max_horizontal_factor > 2 ||
      frame.max_vertical_factor > 2) {
    return "sampled other than 4:4:4, 4:2:2, 4:2:0 or 4:4:0";
  }
  return parser.HasEndMarker() ? "" : "truncated";
}

}  // namespace

ImageHeader ReadJpegHeader(std::string_view file) {
  const jpeg::MarkerParser parser(file);
  return {.height = parser.frame().height,
          .width = parser.frame().width,
          .is_jpeg = true,
          .is_gray = parser.frame().component_count == 1,
          .non_baseline_reason = GetNonBaselineReason(parser)};
}

void ValidateJpeg(std::string_view file, const Limits& limits) {
  const jpeg::MarkerParser parser(file);
  if (parser.frame().is_huffman_dct()) return jpeg::ValidateHuffmanScans(parser, limits);
  MakeJpegDecoder({.header = ReadJpegHeader(file)}, file, limits, {{0, 1}, {0, 1}})->Finish();
}

std::unique_ptr<jpeg::RowDecoder> MakeJpegDecoder(const Decode& step, std::string_view file,
                                                  const Limits& limits,
                                                  const jpeg::PixelRegion& region,
                                                  BackgroundWorker* worker) {
  const jpeg::MarkerParser parser(file);
  const jpeg::Frame& frame = parser.frame();
  if (!step.header || frame.height != step.header->height || frame.width != step.header->width) {
    ThrowError("the JPEG changed after its header was read: its size is {}x{}, expected {}x{}",
               frame.width, frame.height, step.header ? step.header->width : 0,
               step.header ? step.header->height : 0);
  }
  if (step.min_decoded_fraction && !parser.HasEndMarker()) {
    // An interrupted download may be filled with zeros, which would decode as pixels.
    file = file.substr(0, file.find_last_not_of('\0') + 1);
    return jpeg::MakeLibjpegDecoder(step, file, limits, region, jpeg::Integrity::kTruncated);
  }
  parser.RequireEndMarker();
  if (!frame.is_huffman_dct())
    return jpeg::MakeLibjpegDecoder(step, file, limits, region, jpeg::Integrity::kUnchecked);
  if (step.reduction == 1 && step.fancy_upsampling && !step.fast_dct) {
    const auto channel_count = static_cast<int>(step.channels.max);
    if (auto decoder = jpeg::MakeSimdDecoder(parser, limits, channel_count, region, worker))
      return decoder;
  }
  jpeg::ValidateHuffmanScans(parser, limits);
  return jpeg::MakeLibjpegDecoder(step, file, limits, region, jpeg::Integrity::kValidated);
}

}  // namespace dvpp::codec
