// Decodes Windows and OS/2 bitmaps. Where decoders differ in alpha handling and rounding, this
// decoder matches Pillow.

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "kernels/codec/byte_reader.h"
#include "kernels/codec/format.h"
#include "kernels/codec/pixel_writer.h"

namespace dvpp::codec {
namespace {

bool IsBmp(std::string_view file) { return file.starts_with("BM"); }

// One channel of a 16-bit or 32-bit pixel.
class BitField {
 public:
  explicit BitField(uint32_t mask)
      : bit_shift_(mask == 0 ? 0 : std::max<int>(std::countr_zero(mask), std::bit_width(mask) - 8)),
        max_value_(mask >> bit_shift_) {
    for (uint32_t value = 1; value <= max_value_; ++value)
      uint8_lookup_table_[value] = value * 255 / max_value_;
  }

  uint8_t ExtractSample(uint32_t pixel) const {
    return uint8_lookup_table_[pixel >> bit_shift_ & max_value_];
  }

 private:
  int bit_shift_;  // A field of more than 8 bits keeps its 8 high bits.
  uint32_t max_value_;
  std::array<uint8_t, 256> uint8_lookup_table_{};
};

class BmpDecoder {
 public:
  explicit BmpDecoder(std::string_view file)
      : file_(file), reader_(file, std::endian::little), header_size_(reader_.ReadUint(14, 4)) {
    CheckFileSize(file, kFileHeaderSize + std::max(header_size_, kCoreHeaderSize));
    if (!is_core_header() && header_size_ < kInfoHeaderSize) {
      ThrowError("the header size is {}, expected 12 or at least 40", header_size_);
    }
    const size_t field_size = is_core_header() ? 2 : 4;
    width_ = static_cast<int32_t>(reader_.ReadUint(18, field_size));
    height_ = static_cast<int32_t>(reader_.ReadUint(18 + field_size, field_size));
    is_top_down_ = height_ < 0;
    height_ = std::abs(height_);
    if (width_ < 0) ThrowError("the width is {}, expected a positive number", width_);
    bit_count_ = static_cast<int>(reader_.ReadUint(20 + 2 * field_size, 2));
    compression_ = is_core_header() ? kUncompressed : reader_.ReadUint(30, 4);
    CheckEncoding();
    if (bit_count_ > 8) ReadMasks();

    // Some encoders omit the palette size from the pixel offset, or write an offset of 0.
    pixel_offset_ = reader_.ReadUint(10, 4);
    if (pixel_offset_ <= palette_offset()) {
      pixel_offset_ = palette_offset() + GetPaletteSize() * palette_entry_size();
    }
    CheckRasterSize(file, pixel_offset_, is_run_length_encoded() ? 0 : row_size(), height_);
  }

  ImageHeader GetHeader() const {
    return {.height = height_, .width = width_, .has_alpha = channel_masks_[3] != 0};
  }

  void DecodePixels(const TensorView& image) const {
    if (bit_count_ <= 8) {
      DecodeIndices(image);
    } else if (channel_masks_ == kBgrMasks && bit_count_ >= 24) {
      const PixelWriter writer(
          {.color_model = ColorModel::kBgr, .samples_per_pixel = bit_count_ / 8}, height_, width_,
          image);
      for (int64_t row = 0; row < height_; ++row) {
        writer.WritePixels(ToImageRow(row), 0, width_, GetRowData(row));
      }
    } else {
      DecodeBitFields(image);
    }
  }

 private:
  using Masks = std::array<uint32_t, 4>;  // The order is red, green, blue, alpha.

  static constexpr size_t kFileHeaderSize = 14;
  static constexpr size_t kCoreHeaderSize = 12;
  static constexpr size_t kInfoHeaderSize = 40;
  static constexpr size_t kAlphaMaskHeaderSize = 56;
  static constexpr uint32_t kUncompressed = 0;
  static constexpr uint32_t kRle8 = 1;
  static constexpr uint32_t kRle4 = 2;
  static constexpr uint32_t kBitFields = 3;
  static constexpr Masks kBgrMasks = {0xFF0000, 0xFF00, 0xFF, 0};
  static constexpr Masks kRgb555Masks = {0x7C00, 0x3E0, 0x1F, 0};

  bool is_core_header() const { return header_size_ == kCoreHeaderSize; }
  bool is_run_length_encoded() const { return compression_ == kRle8 || compression_ == kRle4; }
  int64_t row_size() const { return RoundUp(width_ * bit_count_, 32) / 8; }
  size_t palette_entry_size() const { return is_core_header() ? 3 : 4; }
  // The masks follow a header that has no fields for them.
  size_t palette_offset() const {
    return kFileHeaderSize + std::max(header_size_, compression_ == kBitFields ? size_t{52} : 0);
  }

  size_t GetPaletteSize() const {
    if (bit_count_ > 8) return 0;
    const uint32_t color_count = is_core_header() ? 0 : reader_.ReadUint(46, 4);
    return color_count == 0 ? 1U << bit_count_ : std::min(color_count, 256U);
  }

  int64_t ToImageRow(int64_t row) const { return is_top_down_ ? row : height_ - 1 - row; }

  const uint8_t* GetRowData(int64_t row) const {
    return AsUint8(file_) + pixel_offset_ + row * row_size();
  }

  void CheckEncoding() const {
    if (!std::ranges::contains(std::array{1, 2, 4, 8, 16, 24, 32}, bit_count_)) {
      ThrowError("the bit count is {}, expected 1, 2, 4, 8, 16, 24 or 32", bit_count_);
    }
    if (compression_ == kUncompressed || (compression_ == kRle8 && bit_count_ == 8) ||
        (compression_ == kRle4 && bit_count_ == 4) ||
        (compression_ == kBitFields && bit_count_ > 8)) {
      return;
    }
    ThrowError(
        "compression {} is not supported with a bit count of {}, expected 0 (none), 1 (RLE8, 8 "
        "bits), 2 (RLE4, 4 bits) or 3 (bit fields, over 8 bits)",
        compression_, bit_count_);
  }

  void ReadMasks() {
    channel_masks_ = bit_count_ == 16 ? kRgb555Masks : kBgrMasks;
    if (compression_ != kBitFields) return;
    const size_t mask_count = header_size_ >= kAlphaMaskHeaderSize && bit_count_ != 24 ? 4 : 3;
    for (size_t i = 0; i < mask_count; ++i) {
      channel_masks_[i] = reader_.ReadUint(kFileHeaderSize + kInfoHeaderSize + 4 * i, 4);
    }
    if (bit_count_ == 32 && channel_masks_ == Masks{})
      channel_masks_ = {0xFF0000, 0xFF00, 0xFF, 0xFF000000};
    // Pillow reads 5-5-5 and 5-6-5 pixels as opaque.
    if (bit_count_ == 16 && channel_masks_[2] == kRgb555Masks[2]) channel_masks_[3] = 0;
  }

  void DecodeBitFields(const TensorView& image) const {
    const PixelWriter writer(
        {.alpha_mode = channel_masks_[3] != 0 ? AlphaMode::kStraight : AlphaMode::kNone,
         .samples_per_pixel = 4},
        height_, width_, image);
    const std::array bit_fields = {BitField(channel_masks_[0]), BitField(channel_masks_[1]),
                                   BitField(channel_masks_[2]), BitField(channel_masks_[3])};
    const int64_t pixel_size = bit_count_ / 8;
    std::vector<uint8_t> rgba_row(width_ * 4);
    for (int64_t row = 0; row < height_; ++row) {
      const ByteReader row_reader(AsStringView(GetRowData(row), row_size()), std::endian::little);
      for (int64_t x = 0; x < width_; ++x) {
        const uint32_t pixel = row_reader.ReadUint(x * pixel_size, pixel_size);
        for (int c = 0; c < 4; ++c) rgba_row[x * 4 + c] = bit_fields[c].ExtractSample(pixel);
      }
      writer.WritePixels(ToImageRow(row), 0, width_, rgba_row.data());
    }
  }

  void DecodeIndices(const TensorView& image) const {
    std::vector<Rgba> palette(GetPaletteSize());
    CheckRasterSize(file_, palette_offset(), palette_entry_size(), palette.size());
    for (size_t i = 0; i < palette.size(); ++i) {
      const uint8_t* bgr_entry = AsUint8(file_) + palette_offset() + i * palette_entry_size();
      palette[i] = {bgr_entry[2], bgr_entry[1], bgr_entry[0], 255};
    }
    PixelWriter writer({.color_model = ColorModel::kPalette,
                        .samples_per_pixel = 1,
                        .palette = std::move(palette)},
                       height_, width_, image);
    if (is_run_length_encoded()) {
      DecodeRunLengths(writer);
      return;
    }
    for (int64_t row = 0; row < height_; ++row) {
      writer.WritePackedPixels(ToImageRow(row), 0, width_, GetRowData(row), bit_count_);
    }
  }

  // A code is a run length and a value, or 0 and an escape. Skipped pixels have index 0, and
  // pixels past the end of a row are dropped.
  void DecodeRunLengths(const PixelWriter& writer) const {
    constexpr int kEndOfLine = 0;
    constexpr int kEndOfBitmap = 1;
    constexpr int kDelta = 2;
    size_t offset = pixel_offset_;
    const auto read_bytes = [&](size_t count) {
      CheckFileSize(file_, offset + count);
      return AsUint8(file_) + std::exchange(offset, offset + count);
    };
    std::vector<uint16_t> indices(width_ + UINT8_MAX);  // The margin fits the longest run.
    int64_t row = 0;
    int64_t x = 0;
    const auto flush_rows = [&](int64_t count) {
      for (; count > 0 && row < height_; --count) {
        writer.WritePixels(ToImageRow(row++), 0, width_, indices.data());
        std::ranges::fill(indices, 0);
      }
    };
    while (row != height_ - 1 || x < width_) {
      const uint8_t* code = read_bytes(2);
      const int run_length = code[0];
      const int value = code[1];
      if (run_length == 0 && value == kEndOfBitmap) break;
      if (row == height_)
        ThrowError("the run-length data has no end-of-bitmap code after {} rows, at byte {}",
                   height_, offset - 2);
      if (run_length != 0) {
        for (int i = 0; i < run_length; ++i) {
          indices[x + i] = bit_count_ == 8 ? value : value >> (i % 2 == 0 ? 4 : 0) & 15;
        }
        x += run_length;
      } else if (value == kEndOfLine) {
        flush_rows(1);
        x = 0;
      } else if (value == kDelta) {
        const uint8_t* delta = read_bytes(2);
        x += delta[0];
        flush_rows(delta[1]);
      } else {
        UnpackSamples(read_bytes(RoundUp(int64_t{value} * bit_count_, 16) / 8), bit_count_,
                      std::endian::big, std::span(indices).subspan(x, value));
        x += value;
      }
      x = std::min(x, width_);
    }
    flush_rows(height_);
  }

  std::string_view file_;
  ByteReader reader_;
  size_t header_size_;
  int64_t height_ = 0;
  int64_t width_ = 0;
  bool is_top_down_ = false;
  int bit_count_ = 0;
  uint32_t compression_ = kUncompressed;
  Masks channel_masks_{};
  size_t pixel_offset_ = 0;
};

ImageHeader ReadBmpHeader(std::string_view file) { return BmpDecoder(file).GetHeader(); }

void DecodeBmp(std::string_view file, const TensorView& image) {
  BmpDecoder(file).DecodePixels(image);
}

}  // namespace

const ImageFormat kBmp{
    .name = "BMP", .has_signature = IsBmp, .read_header = ReadBmpHeader, .decode = DecodeBmp};

}  // namespace dvpp::codec
