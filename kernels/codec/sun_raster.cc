// Decodes Sun raster files: eight big-endian 32-bit fields, a color map, and rows padded to 16
// bits.

#include <algorithm>
#include <vector>

#include "kernels/codec/byte_reader.h"
#include "kernels/codec/format.h"
#include "kernels/codec/pixel_writer.h"

namespace dvpp::codec {
namespace {

bool IsSunRaster(std::string_view file) { return file.starts_with("\x59\xA6\x6A\x95"); }

class SunRasterDecoder {
 public:
  explicit SunRasterDecoder(std::string_view file) : file_(file) {
    CheckFileSize(file, kHeaderSize);
    const ByteReader reader(file, std::endian::big);
    width_ = reader.ReadUint(4, 4);
    height_ = reader.ReadUint(8, 4);
    bit_depth_ = static_cast<int>(reader.ReadUint(12, 4));
    raster_type_ = reader.ReadUint(20, 4);
    color_map_size_ = reader.ReadUint(28, 4);
    if (bit_depth_ != 1 && bit_depth_ != 8 && bit_depth_ != 24 && bit_depth_ != 32) {
      ThrowError("the depth is {}, expected 1, 8, 24 or 32", bit_depth_);
    }
    if (raster_type_ > kRgbType) ThrowError("the raster type is {}, expected 0 to 3", raster_type_);
    offset_ = kHeaderSize + color_map_size_;
    CheckRasterSize(file, offset_, raster_type_ == kRunLengthType ? 0 : row_size(), height_);
  }

  ImageHeader GetHeader() const {
    return {.height = height_, .width = width_, .is_gray = bit_depth_ <= 8 && color_map_size_ == 0};
  }

  void DecodePixels(const TensorView& image) {
    PixelWriter writer(BuildPixelFormat(), height_, width_, image);
    std::vector<uint8_t> row(row_size());
    const int padding_size = bit_depth_ == 32 ? 1 : 0;  // A pixel starts with its unused byte.
    for (int64_t y = 0; y < height_; ++y) {
      for (uint8_t& byte : row)
        byte = raster_type_ == kRunLengthType ? ReadRunLengthByte() : ReadByte();
      writer.WritePackedPixels(y, 0, width_, row.data() + padding_size, std::min(bit_depth_, 8));
    }
  }

 private:
  static constexpr size_t kHeaderSize = 32;
  static constexpr uint32_t kRunLengthType = 2;
  static constexpr uint32_t kRgbType = 3;

  int64_t row_size() const { return RoundUp(width_ * bit_depth_, 16) / 8; }

  PixelFormat BuildPixelFormat() const {
    if (bit_depth_ > 8) {
      return {.color_model = raster_type_ == kRgbType ? ColorModel::kRgb : ColorModel::kBgr,
              .samples_per_pixel = bit_depth_ / 8};
    }
    PixelFormat format{
        .color_model = bit_depth_ == 1 ? ColorModel::kInvertedGray : ColorModel::kGray,
        .samples_per_pixel = 1,
        .max_value = (1 << bit_depth_) - 1};
    if (color_map_size_ != 0) format.color_model = ColorModel::kPalette;
    const uint8_t* planes = AsUint8(file_) + kHeaderSize;
    const size_t color_count = color_map_size_ / 3;
    for (size_t i = 0; i < std::min<size_t>(color_count, 256); ++i) {
      format.palette.push_back(
          {planes[i], planes[color_count + i], planes[2 * color_count + i], 255});
    }
    return format;
  }

  uint8_t ReadByte() {
    CheckFileSize(file_, offset_ + 1);
    return file_[offset_++];
  }

  // The escape byte is followed by 0 for itself, or by a repeat count and a value.
  uint8_t ReadRunLengthByte() {
    constexpr uint8_t kEscape = 0x80;
    if (repeat_count_ > 0) {
      --repeat_count_;
    } else if (run_value_ = ReadByte(); run_value_ == kEscape) {
      repeat_count_ = ReadByte();
      if (repeat_count_ > 0) run_value_ = ReadByte();
    }
    return run_value_;
  }

  std::string_view file_;
  int64_t height_ = 0;
  int64_t width_ = 0;
  int bit_depth_ = 0;
  uint32_t raster_type_ = 0;
  size_t color_map_size_ = 0;
  size_t offset_ = 0;
  int repeat_count_ = 0;
  uint8_t run_value_ = 0;
};

ImageHeader ReadSunRasterHeader(std::string_view file) {
  return SunRasterDecoder(file).GetHeader();
}

void DecodeSunRaster(std::string_view file, const TensorView& image) {
  SunRasterDecoder(file).DecodePixels(image);
}

}  // namespace

const ImageFormat kSunRaster{.name = "Sun raster",
                             .has_signature = IsSunRaster,
                             .read_header = ReadSunRasterHeader,
                             .decode = DecodeSunRaster};

}  // namespace dvpp::codec
