#include "kernels/codec/png/libpng_decoder.h"

#include <png.h>

#include <array>
#include <bit>
#include <csetjmp>

#include "kernels/codec/format.h"
#include "kernels/codec/png/chunks.h"

namespace dvpp::codec {
namespace {

class LibpngDecoder {
 public:
  explicit LibpngDecoder(std::string_view file)
      : unread_bytes_(RemoveEndChunk(file)),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, HandleError, HandleWarning)),
        info_(png_create_info_struct(png_)) {}
  ~LibpngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }
  LibpngDecoder(const LibpngDecoder&) = delete;
  LibpngDecoder& operator=(const LibpngDecoder&) = delete;

  void DecodePixels(const TensorView& image) {
    if (info_ == nullptr) throw std::bad_alloc();
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): libpng reports errors with longjmp.
    if (setjmp(png_jmpbuf(png_)) != 0) ThrowError("{}", error_message_.data());
    png_set_read_fn(png_, this, ReadBytes);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // max_pixels is the limit.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // Skips metadata.
    // Some encoders understate the window size, which zlib detects only for some buffer sizes.
    png_set_option(png_, PNG_MAXIMUM_INFLATE_WINDOW, PNG_OPTION_ON);
    png_read_info(png_, info_);
    CheckImageSize(image, png_get_image_height(png_, info_), png_get_image_width(png_, info_));
    if (IsLabelImage(image)) {
      SetLabelTransforms();
    } else {
      SetColorTransforms(/*should_keep_alpha=*/image.shape[2] == 4);
    }
    const int pass_count = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    const int64_t row_stride = image.strides[0] * GetElementSize(image.dtype);
    for (int pass = 0; pass < pass_count; ++pass) {
      for (int64_t y = 0; y < image.shape[0]; ++y) {
        png_read_row(png_, image.as<uint8_t>() + y * row_stride, nullptr);
      }
    }
    png_read_end(png_, nullptr);
    if (IsLabelImage(image) && png_get_bit_depth(png_, info_) == 8) WidenLabels(image);
  }

 private:
  // libpng requires IEND, so ReadBytes supplies one in place of the file's, which may be missing.
  static std::string_view RemoveEndChunk(std::string_view file) {
    PngChunkReader chunks(file);
    while (chunks.ReadChunk()) {
    }
    return file.substr(0, chunks.offset());
  }

  // Converts the 8-bit samples at the start of each row to uint16, in place.
  static void WidenLabels(const TensorView& image) {
    for (int64_t y = 0; y < image.shape[0]; ++y) {
      uint16_t* labels = image.as<uint16_t>() + y * image.strides[0];
      const auto* samples = reinterpret_cast<const uint8_t*>(labels);
      for (int64_t x = image.shape[1] - 1; x >= 0; --x) labels[x] = samples[x];
    }
  }

  void SetLabelTransforms() {
    const int color_type = png_get_color_type(png_, info_);
    if (color_type == PNG_COLOR_TYPE_RGB || color_type == PNG_COLOR_TYPE_RGBA) {
      ThrowColorLabelsError();
    }
    png_set_packing(png_);
    png_set_strip_alpha(png_);
    if constexpr (std::endian::native == std::endian::little) png_set_swap(png_);
  }

  void SetColorTransforms(bool should_keep_alpha) {
    png_set_expand(png_);
    png_set_strip_16(png_);
    png_set_gray_to_rgb(png_);
    if (should_keep_alpha) {
      png_set_add_alpha(png_, 255, PNG_FILLER_AFTER);
    } else {
      png_set_strip_alpha(png_);
    }
  }

  static void ReadBytes(png_structp png, png_bytep bytes, size_t count) {
    auto& decoder = *static_cast<LibpngDecoder*>(png_get_io_ptr(png));
    std::string_view& source =
        decoder.unread_bytes_.empty() ? decoder.unread_end_chunk_ : decoder.unread_bytes_;
    if (count > source.size()) png_error(png, "the file is truncated");
    source.remove_prefix(source.copy(reinterpret_cast<char*>(bytes), count));
  }

  static void HandleError(png_structp png, png_const_charp text) {
    auto& message = static_cast<LibpngDecoder*>(png_get_error_ptr(png))->error_message_;
    std::string_view(text).copy(message.data(), message.size() - 1);
    png_longjmp(png, 1);
  }

  // libpng only warns of a wrong Adler-32 if it reads the checksum after the last row.
  static void HandleWarning(png_structp png, png_const_charp text) {
    if (std::string_view(text) == "IDAT: incorrect data check") HandleError(png, text);
  }

  std::array<char, 256> error_message_{};
  std::string_view unread_bytes_;
  std::string_view unread_end_chunk_ = kPngEndChunk;
  png_structp png_;
  png_infop info_;
};

}  // namespace

void DecodeWithLibpng(std::string_view file, const TensorView& image) {
  LibpngDecoder(file).DecodePixels(image);
}

}  // namespace dvpp::codec
