#include <jxl/decode.h>
#include <jxl/decode_cxx.h>

#include <algorithm>

#include "kernels/codec/byte_reader.h"
#include "kernels/codec/format.h"
#include "kernels/codec/pixel_writer.h"

namespace dvpp::codec {
namespace {

bool IsJpegXl(std::string_view file) {
  const JxlSignature signature = JxlSignatureCheck(AsUint8(file), file.size());
  return signature == JXL_SIG_CODESTREAM || signature == JXL_SIG_CONTAINER;
}

// Reads the first frame. The constructor stops after the image header.
class JpegXlDecoder {
 public:
  explicit JpegXlDecoder(std::string_view file) : decoder_(JxlDecoderMake(nullptr)) {
    if (!decoder_) throw std::bad_alloc();
    CheckStatus(JxlDecoderSubscribeEvents(decoder_.get(), JXL_DEC_BASIC_INFO | JXL_DEC_FULL_IMAGE));
    CheckStatus(JxlDecoderSetKeepOrientation(decoder_.get(), JXL_TRUE));
    CheckStatus(JxlDecoderSetInput(decoder_.get(), AsUint8(file), file.size()));
    CheckStatus(JxlDecoderProcessInput(decoder_.get()), JXL_DEC_BASIC_INFO);
    CheckStatus(JxlDecoderGetBasicInfo(decoder_.get(), &basic_info_));
    if (basic_info_.exponent_bits_per_sample != 0) {
      ThrowError("the samples are floating-point with {} exponent bits, expected unsigned integers",
                 basic_info_.exponent_bits_per_sample);
    }
  }

  ImageHeader GetHeader() const {
    return {.height = basic_info_.ysize,
            .width = basic_info_.xsize,
            .orientation = static_cast<int>(basic_info_.orientation),
            .has_alpha = basic_info_.alpha_bits != 0,
            .is_gray = basic_info_.num_color_channels == 1};
  }

  void DecodePixels(const TensorView& image) {
    const ImageHeader header = GetHeader();
    const int bit_depth = std::clamp(static_cast<int>(basic_info_.bits_per_sample), 1, 16);
    const int samples_per_pixel = (header.is_gray ? 1 : 3) + (header.has_alpha ? 1 : 0);
    const AlphaMode alpha_mode = basic_info_.alpha_premultiplied == JXL_TRUE
                                     ? AlphaMode::kPremultiplied
                                     : AlphaMode::kStraight;
    PixelWriter writer({.color_model = header.is_gray ? ColorModel::kGray : ColorModel::kRgb,
                        .alpha_mode = header.has_alpha ? alpha_mode : AlphaMode::kNone,
                        .samples_per_pixel = samples_per_pixel,
                        .max_value = (1 << bit_depth) - 1},
                       header.height, header.width, image);

    const int sample_size = bit_depth > 8 ? 2 : 1;
    const JxlPixelFormat format{.num_channels = static_cast<uint32_t>(samples_per_pixel),
                                .data_type = sample_size == 2 ? JXL_TYPE_UINT16 : JXL_TYPE_UINT8,
                                .endianness = JXL_BIG_ENDIAN};
    const JxlBitDepth output_bit_depth{.type = JXL_BIT_DEPTH_CUSTOM,
                                       .bits_per_sample = static_cast<uint32_t>(bit_depth)};
    const Tensor buffer(DType::kUint8,
                        {header.height, header.width * samples_per_pixel * sample_size});
    const TensorView& rows = buffer.view();
    CheckStatus(JxlDecoderProcessInput(decoder_.get()), JXL_DEC_NEED_IMAGE_OUT_BUFFER);
    CheckStatus(JxlDecoderSetImageOutBuffer(decoder_.get(), &format, rows.data, rows.bytes()));
    CheckStatus(JxlDecoderSetImageOutBitDepth(decoder_.get(), &output_bit_depth));
    CheckStatus(JxlDecoderProcessInput(decoder_.get()), JXL_DEC_FULL_IMAGE);
    for (int64_t y = 0; y < header.height; ++y) {
      writer.WritePackedPixels(y, 0, header.width, rows.as<uint8_t>() + y * rows.strides[0],
                               8 * sample_size);
    }
  }

 private:
  static void CheckStatus(JxlDecoderStatus status, JxlDecoderStatus expected = JXL_DEC_SUCCESS) {
    if (status == expected) return;
    ThrowError("the file is {}: the libjxl status is {}, expected {}",
               status == JXL_DEC_NEED_MORE_INPUT ? "truncated" : "corrupt",
               static_cast<int>(status), static_cast<int>(expected));
  }

  JxlDecoderPtr decoder_;
  JxlBasicInfo basic_info_{.orientation = JXL_ORIENT_IDENTITY};
};

ImageHeader ReadJpegXlHeader(std::string_view file) { return JpegXlDecoder(file).GetHeader(); }

void DecodeJpegXl(std::string_view file, const TensorView& image) {
  JpegXlDecoder(file).DecodePixels(image);
}

}  // namespace

const ImageFormat kJpegXl{.name = "JPEG XL",
                          .has_signature = IsJpegXl,
                          .read_header = ReadJpegXlHeader,
                          .decode = DecodeJpegXl};

}  // namespace dvpp::codec
