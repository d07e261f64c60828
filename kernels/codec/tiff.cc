#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>
#include <vector>

#include "kernels/codec/byte_reader.h"
#include "kernels/codec/format.h"
#include "kernels/codec/orientation.h"
#include "kernels/codec/pixel_writer.h"

namespace dvpp::codec {
namespace {

using namespace std::string_view_literals;

bool IsTiff(std::string_view file) {
  constexpr std::array kSignatures = {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv};
  return std::ranges::contains(kSignatures, file.substr(0, 4));
}

// A libtiff handle on a file in memory, at its first directory. It records errors instead of
// printing them.
class TiffFile {
 public:
  explicit TiffFile(std::string_view file) : file_(file) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), HandleError, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), HandleWarning, this);
    tiff_.reset(TIFFClientOpenExt(
        "the file", "rm", this, ReadBytes, ReadBytes, SeekOffset, [](thandle_t) { return 0; },
        [](thandle_t self) -> toff_t { return FromHandle(self).file_.size(); }, nullptr, nullptr,
        options.get()));
    if (tiff_) error_message_ = {};  // libtiff has recovered from any invalid tag.
    CheckSuccess(tiff_ != nullptr);
  }
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  TIFF* get() const { return tiff_.get(); }

  // Returns the tag's default if it is absent, or 0 if it has none.
  template <typename T>
  T GetField(uint32_t tag) const {
    T value = 0;
    TIFFGetFieldDefaulted(get(), tag, &value);
    return value;
  }

  std::optional<uint16_t> FindShortField(uint32_t tag) const {
    uint16_t value = 0;
    return TIFFGetField(get(), tag, &value) != 0 ? std::optional(value) : std::nullopt;
  }

  // Throws unless `is_successful`, and also if libtiff has reported an error and continued.
  void CheckSuccess(bool is_successful) const {
    if (is_successful && error_message_[0] == 0) return;
    ThrowError("{}",
               error_message_[0] != 0 ? error_message_.data() : "the file is truncated or corrupt");
  }

 private:
  static TiffFile& FromHandle(void* self) { return *static_cast<TiffFile*>(self); }

  static tmsize_t ReadBytes(thandle_t self, void* bytes, tmsize_t count) {
    TiffFile& source = FromHandle(self);
    if (source.offset_ >= source.file_.size()) return 0;
    const size_t copied_count = source.file_.copy(static_cast<char*>(bytes), count, source.offset_);
    source.offset_ += copied_count;
    return static_cast<tmsize_t>(copied_count);
  }

  static toff_t SeekOffset(thandle_t self, toff_t offset, int whence) {
    TiffFile& source = FromHandle(self);
    if (whence == SEEK_CUR) offset += source.offset_;
    if (whence == SEEK_END) offset += source.file_.size();
    return source.offset_ = offset;
  }

  // Records the first message, which names the cause.
  static int HandleError(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                         va_list arguments) {
    auto& message = FromHandle(self).error_message_;
    if (message[0] == 0) std::ignore = vsnprintf(message.data(), message.size(), format, arguments);
    return 1;
  }

  // These codecs report corrupt data only as a warning, and substitute pixels.
  static int HandleWarning(TIFF* tiff, void* self, const char* module, const char* format,
                           va_list arguments) {
    const std::string_view source = module != nullptr ? module : "";
    const bool is_corrupt =
        source == "JPEGLib" || source == "PackBitsDecode" || source.starts_with("Fax");
    return is_corrupt ? HandleError(tiff, self, module, format, arguments) : 1;
  }

  std::string_view file_;
  toff_t offset_ = 0;
  std::array<char, 256> error_message_{};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

class TiffDecoder {
 public:
  explicit TiffDecoder(std::string_view file)
      : tiff_(file),
        height_(tiff_.GetField<uint32_t>(TIFFTAG_IMAGELENGTH)),
        width_(tiff_.GetField<uint32_t>(TIFFTAG_IMAGEWIDTH)),
        bit_depth_(tiff_.GetField<uint16_t>(TIFFTAG_BITSPERSAMPLE)),
        samples_per_pixel_(tiff_.GetField<uint16_t>(TIFFTAG_SAMPLESPERPIXEL)),
        color_model_(FindColorModel()) {}

  ImageHeader GetHeader() const {
    return {
        .height = height_,
        .width = width_,
        .orientation = GetOrientation(),
        .has_alpha = GetAlphaMode() != AlphaMode::kNone,
        .is_gray = color_model_ == ColorModel::kGray || color_model_ == ColorModel::kInvertedGray};
  }

  void DecodePixels(const TensorView& image) const {
    CheckImageSize(image, height_, width_);
    CheckSampleFormat();
    const Size block_size = GetBlockSize();
    if (color_model_) {
      DecodeBlocks(*color_model_, block_size, image);
    } else {
      DecodeThroughRgba(image);
    }
  }

 private:
  // A block is a tile or a strip.
  struct Size {
    int64_t height;
    int64_t width;
  };

  static constexpr int kMaxSamplesPerPixel = 16;

  bool is_tiled() const { return TIFFIsTiled(tiff_.get()) != 0; }

  // Returns nullopt for the color spaces that libtiff converts, such as YCbCr.
  std::optional<ColorModel> FindColorModel() const {
    if (tiff_.GetField<uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_OJPEG) return std::nullopt;
    switch (tiff_.FindShortField(TIFFTAG_PHOTOMETRIC).value_or(UINT16_MAX)) {
      case PHOTOMETRIC_MINISBLACK: return ColorModel::kGray;
      case PHOTOMETRIC_MINISWHITE: return ColorModel::kInvertedGray;
      case PHOTOMETRIC_PALETTE: return ColorModel::kPalette;
      case PHOTOMETRIC_RGB: return ColorModel::kRgb;
      case PHOTOMETRIC_CIELAB: return ColorModel::kLab;
      case PHOTOMETRIC_SEPARATED:
        if (tiff_.GetField<uint16_t>(TIFFTAG_INKSET) != INKSET_CMYK) return std::nullopt;
        return ColorModel::kCmyk;
      default: return std::nullopt;
    }
  }

  AlphaMode GetAlphaMode() const {
    if (!color_model_ || samples_per_pixel_ <= CountColorSamples(*color_model_)) {
      return AlphaMode::kNone;
    }
    uint16_t count = 0;
    const uint16_t* extra_sample_types = nullptr;
    if (TIFFGetField(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &extra_sample_types) == 0 ||
        count == 0) {
      // Some writers omit the tag from RGBA files.
      const bool is_rgba = color_model_ == ColorModel::kRgb && samples_per_pixel_ == 4;
      return is_rgba ? AlphaMode::kStraight : AlphaMode::kNone;
    }
    if (extra_sample_types[0] == EXTRASAMPLE_ASSOCALPHA) return AlphaMode::kPremultiplied;
    return extra_sample_types[0] == EXTRASAMPLE_UNASSALPHA ? AlphaMode::kStraight
                                                           : AlphaMode::kNone;
  }

  int GetOrientation() const {
    if (const auto orientation = tiff_.FindShortField(TIFFTAG_ORIENTATION)) return *orientation;
    uint32_t size = 0;
    const void* xmp = nullptr;
    TIFFGetField(tiff_.get(), TIFFTAG_XMLPACKET, &size, &xmp);
    return ReadOrientation({}, AsStringView(xmp, size));
  }

  void CheckSampleFormat() const {
    if (const auto format = tiff_.GetField<uint16_t>(TIFFTAG_SAMPLEFORMAT);
        format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) {
      ThrowError(
          "the samples are signed or floating-point: SampleFormat is {}, expected 1 (unsigned "
          "integers)",
          format);
    }
    if (bit_depth_ < 1 || bit_depth_ > 16) {
      ThrowError("BitsPerSample is {}, expected 1 to 16", bit_depth_);
    }
    const int min_count = color_model_ ? CountColorSamples(*color_model_) : 1;
    if (samples_per_pixel_ < min_count || samples_per_pixel_ > kMaxSamplesPerPixel) {
      ThrowError("SamplesPerPixel is {}, expected {} to {}", samples_per_pixel_, min_count,
                 kMaxSamplesPerPixel);
    }
  }

  // max_pixels has checked only the image size, and a tile may be larger than the image.
  Size GetBlockSize() const {
    if (!is_tiled()) {
      return {
          .height = std::clamp<int64_t>(tiff_.GetField<uint32_t>(TIFFTAG_ROWSPERSTRIP), 1, height_),
          .width = width_};
    }
    const Size size{.height = tiff_.GetField<uint32_t>(TIFFTAG_TILELENGTH),
                    .width = tiff_.GetField<uint32_t>(TIFFTAG_TILEWIDTH)};
    const int64_t max_pixel_count = std::max<int64_t>(4 * height_ * width_, 1 << 24);
    if (size.height == 0 || size.width == 0 || size.width > max_pixel_count / size.height) {
      ThrowError("the tile size is {}x{}, expected 1 to {} pixels", size.width, size.height,
                 max_pixel_count);
    }
    return size;
  }

  std::vector<Rgba> ReadPalette() const {
    const uint16_t* red = nullptr;
    const uint16_t* green = nullptr;
    const uint16_t* blue = nullptr;
    if (TIFFGetField(tiff_.get(), TIFFTAG_COLORMAP, &red, &green, &blue) == 0) {
      ThrowError("the palette image has no ColorMap, expected tag {}", TIFFTAG_COLORMAP);
    }
    std::vector<Rgba> palette(size_t{1} << bit_depth_);
    // Some writers store 8-bit values in the 16-bit entries. libtiff detects them in the same way.
    int combined_bits = 0;
    for (size_t i = 0; i < palette.size(); ++i) combined_bits |= red[i] | green[i] | blue[i];
    const int max_value = combined_bits > UINT8_MAX ? UINT16_MAX : UINT8_MAX;
    for (size_t i = 0; i < palette.size(); ++i) {
      palette[i] = {ScaleTo8Bits(red[i], max_value), ScaleTo8Bits(green[i], max_value),
                    ScaleTo8Bits(blue[i], max_value), 255};
    }
    return palette;
  }

  void ReadBlock(int64_t y, int64_t x, int plane, std::span<uint8_t> bytes) const {
    TIFF* tiff = tiff_.get();
    const tmsize_t size = std::ssize(bytes);
    const tmsize_t decoded_size =
        is_tiled()
            ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, plane), bytes.data(), size)
            : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, plane), bytes.data(), size);
    tiff_.CheckSuccess(decoded_size == size);
  }

  // libtiff returns 16-bit samples in native byte order, and other depths as a bit stream.
  void DecodeBlocks(ColorModel color_model, Size block_size, const TensorView& image) const {
    PixelWriter writer(
        {.color_model = color_model,
         .alpha_mode = GetAlphaMode(),
         .samples_per_pixel = samples_per_pixel_,
         .max_value = (1 << bit_depth_) - 1,
         .palette = color_model == ColorModel::kPalette ? ReadPalette() : std::vector<Rgba>()},
        height_, width_, image);
    const bool is_planar = tiff_.GetField<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    const int plane_count = is_planar ? samples_per_pixel_ : 1;
    const int64_t row_size =
        CeilDiv(block_size.width * (samples_per_pixel_ / plane_count) * bit_depth_, 8);
    const int64_t plane_size = row_size * block_size.height;
    std::vector<uint8_t> block(plane_size * plane_count);
    std::vector<uint16_t> plane_row(is_planar ? block_size.width : 0);
    std::vector<uint16_t> interleaved_row(plane_row.size() * plane_count);
    const auto write_row = [&](int64_t y, int64_t x, const uint8_t* bytes) {
      const int64_t pixel_count = std::min(block_size.width, width_ - x);
      if (!is_planar) {
        writer.WritePackedPixels(y, x, pixel_count, bytes, bit_depth_, std::endian::native);
        return;
      }
      for (int plane = 0; plane < plane_count; ++plane) {
        UnpackSamples(bytes + plane * plane_size, bit_depth_, std::endian::native, plane_row);
        for (int64_t i = 0; i < pixel_count; ++i) {
          interleaved_row[i * plane_count + plane] = plane_row[i];
        }
      }
      writer.WritePixels(y, x, pixel_count, interleaved_row.data());
    };
    for (int64_t y = 0; y < height_; y += block_size.height) {
      const int64_t row_count = std::min(block_size.height, height_ - y);
      const int64_t stored_size = is_tiled() ? plane_size : row_count * row_size;
      for (int64_t x = 0; x < width_; x += block_size.width) {
        for (int plane = 0; plane < plane_count; ++plane) {
          ReadBlock(y, x, plane, std::span(block).subspan(plane * plane_size, stored_size));
        }
        for (int64_t row = 0; row < row_count; ++row) write_row(y + row, x, &block[row * row_size]);
      }
    }
  }

  void DecodeThroughRgba(const TensorView& image) const {
    static_assert(std::endian::native == std::endian::little, "libtiff packs red in the low byte");
    const PixelWriter writer({.samples_per_pixel = 4}, height_, width_, image);
    std::vector<uint32_t> pixels(height_ * width_);
    // Requesting the file's own orientation leaves the pixels in their stored order.
    tiff_.CheckSuccess(TIFFReadRGBAImageOriented(tiff_.get(), width_, height_, pixels.data(),
                                                 tiff_.GetField<uint16_t>(TIFFTAG_ORIENTATION),
                                                 /*stop=*/1) != 0);
    writer.WriteImage(reinterpret_cast<const uint8_t*>(pixels.data()));
  }

  TiffFile tiff_;
  int64_t height_;
  int64_t width_;
  int bit_depth_;
  int samples_per_pixel_;
  std::optional<ColorModel> color_model_;
};

ImageHeader ReadTiffHeader(std::string_view file) { return TiffDecoder(file).GetHeader(); }

void DecodeTiff(std::string_view file, const TensorView& image) {
  TiffDecoder(file).DecodePixels(image);
}

}  // namespace

const ImageFormat kTiff{
    .name = "TIFF", .has_signature = IsTiff, .read_header = ReadTiffHeader, .decode = DecodeTiff};

}  // namespace dvpp::codec
