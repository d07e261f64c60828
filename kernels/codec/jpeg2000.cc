#include <openjpeg.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "kernels/base/text.h"
#include "kernels/codec/byte_reader.h"
#include "kernels/codec/format.h"
#include "kernels/codec/orientation.h"
#include "kernels/codec/pixel_writer.h"

namespace dvpp::codec {
namespace {

using namespace std::string_view_literals;

bool IsRawCodestream(std::string_view file) { return file.starts_with("\xFF\x4F\xFF\x51"); }

bool IsJpeg2000(std::string_view file) {
  return IsRawCodestream(file) || file.starts_with("\0\0\0\x0CjP  "sv);
}

// Returns the payload of the first JP2 box whose type and first payload bytes are `prefix`, or an
// empty view. A box is a length, a type and a payload.
std::string_view FindJp2Box(std::string_view boxes, std::string_view prefix) {
  constexpr size_t kBoxHeaderSize = 8;
  for (;;) {
    const size_t length = ByteReader(boxes, std::endian::big).ReadUint(0, 4);
    if (length < kBoxHeaderSize || length > boxes.size()) return {};
    const std::string_view box = boxes.substr(0, length);
    if (box.substr(4).starts_with(prefix)) return box.substr(kBoxHeaderSize);
    boxes.remove_prefix(length);
  }
}

class Jpeg2000Decoder {
 public:
  // Without `should_apply_palette`, a palette image decodes to its indices.
  Jpeg2000Decoder(std::string_view file, bool should_apply_palette)
      : file_(file),
        stream_(opj_stream_create(kBufferSize, OPJ_TRUE), opj_stream_destroy),
        codec_(opj_create_decompress(IsRawCodestream(file) ? OPJ_CODEC_J2K : OPJ_CODEC_JP2),
               opj_destroy_codec) {
    if (!stream_ || !codec_) throw std::bad_alloc();
    opj_stream_set_user_data(stream_.get(), this, nullptr);
    opj_stream_set_user_data_length(stream_.get(), file.size());
    opj_stream_set_read_function(stream_.get(), ReadBytes);
    opj_stream_set_skip_function(stream_.get(), SkipBytes);
    opj_stream_set_seek_function(stream_.get(), SeekOffset);
    opj_set_error_handler(codec_.get(), HandleError, this);
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    if (!should_apply_palette) parameters.flags |= OPJ_DPARAMETERS_IGNORE_PCLR_CMAP_CDEF_FLAG;
    CheckSuccess(opj_setup_decoder(codec_.get(), &parameters));
    opj_image_t* image = nullptr;
    const OPJ_BOOL is_successful = opj_read_header(stream_.get(), codec_.get(), &image);
    image_.reset(image);
    CheckSuccess(is_successful);
    CheckComponentCount();
  }
  Jpeg2000Decoder(const Jpeg2000Decoder&) = delete;
  Jpeg2000Decoder& operator=(const Jpeg2000Decoder&) = delete;

  const opj_image_t& image() const { return *image_; }
  int64_t height() const { return image_->y1 - image_->y0; }
  int64_t width() const { return image_->x1 - image_->x0; }

  void DecodeComponents() {
    // OpenJPEG leaves missing tiles black, so require an EOC marker after the last SOT marker.
    if (file_.find("\xFF\xD9", file_.rfind("\xFF\x90\0\x0A"sv)) == std::string_view::npos) {
      ThrowError("the file is truncated at {} bytes, expected an EOC marker after the last tile",
                 file_.size());
    }
    CheckSuccess(opj_decode(codec_.get(), stream_.get(), image_.get()));
    CheckSuccess(opj_end_decompress(codec_.get(), stream_.get()));
    CheckComponentCount();  // A palette changes the component count.
    for (const opj_image_comp_t& component : std::span(image_->comps, image_->numcomps)) {
      if (component.data == nullptr || component.w == 0 || component.h == 0) {
        ThrowError("component {} of size {}x{} has no data", &component - image_->comps,
                   component.w, component.h);
      }
      if (component.prec < 1 || component.prec > 31) {
        ThrowError("a component has {} bits, expected 1 to 31", component.prec);
      }
    }
  }

 private:
  static constexpr size_t kBufferSize = 1 << 14;

  void CheckSuccess(OPJ_BOOL is_successful) const {
    if (is_successful != OPJ_FALSE && error_message_[0] == 0) return;
    ThrowError("{}", error_message_[0] != 0 ? Trim(error_message_.data())
                                            : "the file is truncated or corrupt");
  }

  void CheckComponentCount() const {
    if (image_->numcomps < 1 || image_->numcomps > 4) {
      ThrowError("the image has {} components, expected 1 to 4", image_->numcomps);
    }
  }

  static Jpeg2000Decoder& FromHandle(void* self) { return *static_cast<Jpeg2000Decoder*>(self); }

  static OPJ_SIZE_T ReadBytes(void* bytes, OPJ_SIZE_T count, void* self) {
    Jpeg2000Decoder& decoder = FromHandle(self);
    if (decoder.offset_ >= std::ssize(decoder.file_)) return static_cast<OPJ_SIZE_T>(-1);
    const size_t copied_count =
        decoder.file_.copy(static_cast<char*>(bytes), count, decoder.offset_);
    decoder.offset_ += static_cast<OPJ_OFF_T>(copied_count);
    return copied_count;
  }

  static OPJ_BOOL SeekOffset(OPJ_OFF_T offset, void* self) {
    if (offset < 0 || offset > std::ssize(FromHandle(self).file_)) return OPJ_FALSE;
    FromHandle(self).offset_ = offset;
    return OPJ_TRUE;
  }

  static OPJ_OFF_T SkipBytes(OPJ_OFF_T count, void* self) {
    return SeekOffset(FromHandle(self).offset_ + count, self) != OPJ_FALSE ? count : -1;
  }

  // Records the first message, which names the cause.
  static void HandleError(const char* text, void* self) {
    auto& message = FromHandle(self).error_message_;
    if (message[0] == 0) std::string_view(text).copy(message.data(), message.size() - 1);
  }

  std::string_view file_;
  OPJ_OFF_T offset_ = 0;
  std::array<char, 256> error_message_{};
  std::unique_ptr<opj_stream_t, decltype(&opj_stream_destroy)> stream_;
  std::unique_ptr<opj_codec_t, decltype(&opj_destroy_codec)> codec_;
  std::unique_ptr<opj_image_t, decltype(&opj_image_destroy)> image_{nullptr, opj_image_destroy};
};

PixelFormat InferPixelFormat(int component_count, OPJ_COLOR_SPACE color_space) {
  PixelFormat format{.color_model = component_count < 3 ? ColorModel::kGray : ColorModel::kRgb,
                     .samples_per_pixel = component_count};
  if (color_space == OPJ_CLRSPC_CMYK && component_count == 4)
    format.color_model = ColorModel::kCmyk;
  if (component_count > CountColorSamples(format.color_model)) {
    format.alpha_mode = AlphaMode::kStraight;
  }
  return format;
}

// A raw codestream declares no color space, but only chroma is ever subsampled.
bool IsYcbcr(const opj_image_t& image) {
  return image.color_space == OPJ_CLRSPC_SYCC || image.color_space == OPJ_CLRSPC_EYCC ||
         image.comps[1].dx != image.comps[0].dx;
}

void ConvertYcbcrPixel(uint16_t* pixel) {
  const auto round_sample = [](double value) { return std::clamp(std::lround(value), 0L, 255L); };
  const int luma = pixel[0];
  const int cb = pixel[1] - 128;
  const int cr = pixel[2] - 128;
  pixel[0] = round_sample(luma + 1.402 * cr);
  pixel[1] = round_sample(luma - 0.344136 * cb - 0.714136 * cr);
  pixel[2] = round_sample(luma + 1.772 * cb);
}

// Interleaves row `y` of the components as unsigned samples, which are scaled to 8 bits unless they
// are labels. Subsampled components are upsampled by replication.
void InterleaveComponents(const opj_image_t& image, int64_t y, bool as_labels,
                          std::span<uint16_t> samples) {
  for (uint32_t c = 0; c < image.numcomps; ++c) {
    const opj_image_comp_t& component = image.comps[c];
    const OPJ_INT32* row =
        component.data + std::min<int64_t>(y / component.dy, component.h - 1) * component.w;
    const int64_t max_value = (int64_t{1} << component.prec) - 1;
    const int64_t bias = component.sgnd != 0 ? (max_value + 1) / 2 : 0;
    for (uint32_t x = 0; x < samples.size() / image.numcomps; ++x) {
      const int64_t value = std::clamp<int64_t>(
          row[std::min(x / component.dx, component.w - 1)] + bias, 0, max_value);
      samples[size_t{x} * image.numcomps + c] = as_labels ? value : ScaleTo8Bits(value, max_value);
    }
  }
}

ImageHeader ReadJpeg2000Header(std::string_view file) {
  constexpr std::string_view kXmpBox =
      "uuid\xBE\x7A\xCF\xCB\x97\xA9\x42\xE8\x9C\x71\x99\x94\x91\xE3\xAF\xAC";
  const Jpeg2000Decoder decoder(file, /*should_apply_palette=*/true);
  // OpenJPEG expands a palette only while decoding. The box's third byte is its column count.
  const std::string_view palette = FindJp2Box(FindJp2Box(file, "jp2h"), "pclr");
  const uint32_t component_count =
      palette.size() > 2 ? AsUint8(palette)[2] : decoder.image().numcomps;
  const PixelFormat format =
      InferPixelFormat(static_cast<int>(component_count), decoder.image().color_space);
  return {.height = decoder.height(),
          .width = decoder.width(),
          .orientation = ReadOrientation({}, FindJp2Box(file, kXmpBox)),
          .has_alpha = format.alpha_mode != AlphaMode::kNone,
          .is_gray = format.color_model == ColorModel::kGray};
}

void DecodeJpeg2000(std::string_view file, const TensorView& image) {
  const bool as_labels = IsLabelImage(image);
  Jpeg2000Decoder decoder(file, /*should_apply_palette=*/!as_labels);
  CheckImageSize(image, decoder.height(), decoder.width());
  decoder.DecodeComponents();
  const opj_image_t& decoded_image = decoder.image();
  const PixelFormat format =
      InferPixelFormat(static_cast<int>(decoded_image.numcomps), decoded_image.color_space);
  const PixelWriter writer(format, decoder.height(), decoder.width(), image);
  if (as_labels && decoded_image.comps[0].prec > 16) {
    ThrowError("the samples have {} bits, expected at most 16 for labels",
               decoded_image.comps[0].prec);
  }
  const bool is_ycbcr = format.color_model == ColorModel::kRgb && IsYcbcr(decoded_image);
  std::vector<uint16_t> samples(decoder.width() * decoded_image.numcomps);
  for (int64_t y = 0; y < decoder.height(); ++y) {
    InterleaveComponents(decoded_image, y, as_labels, samples);
    if (is_ycbcr) {
      for (size_t i = 0; i < samples.size(); i += decoded_image.numcomps)
        ConvertYcbcrPixel(&samples[i]);
    }
    writer.WritePixels(y, 0, decoder.width(), samples.data());
  }
}

}  // namespace

const ImageFormat kJpeg2000{.name = "JPEG 2000",
                            .has_signature = IsJpeg2000,
                            .read_header = ReadJpeg2000Header,
                            .decode = DecodeJpeg2000};

}  // namespace dvpp::codec
