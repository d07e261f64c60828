#include <gif_lib.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "kernels/codec/format.h"
#include "kernels/codec/pixel_writer.h"

namespace dvpp::codec {
namespace {

bool IsGif(std::string_view file) {
  return file.starts_with("GIF87a") || file.starts_with("GIF89a");
}

// Reads the first frame. The constructor stops before its pixel data.
class GifDecoder {
 public:
  explicit GifDecoder(std::string_view file) : unread_bytes_(file) {
    int error = 0;
    gif_.reset(DGifOpen(&unread_bytes_, ReadBytes, &error));
    if (!gif_) ThrowGifError(error);
    for (GifRecordType type = UNDEFINED_RECORD_TYPE; type != IMAGE_DESC_RECORD_TYPE;) {
      const int status = DGifGetRecordType(gif_.get(), &type);
      // Extraneous bytes between records are skipped, as in Pillow.
      if (status == GIF_ERROR && gif_->Error == D_GIF_ERR_WRONG_RECORD) continue;
      CheckStatus(status);
      if (type == TERMINATE_RECORD_TYPE)
        ThrowError("the file has no frames before its trailer, expected at least 1");
      if (type == EXTENSION_RECORD_TYPE) ReadExtension();
    }
    CheckStatus(DGifGetImageDesc(gif_.get()));
  }
  GifDecoder(const GifDecoder&) = delete;
  GifDecoder& operator=(const GifDecoder&) = delete;

  // The canvas grows to contain a frame that exceeds the logical screen, as in Pillow.
  ImageHeader GetHeader() const {
    const GifImageDesc& frame = gif_->Image;
    return {.height = std::max(gif_->SHeight, frame.Top + frame.Height),
            .width = std::max(gif_->SWidth, frame.Left + frame.Width),
            .has_alpha = transparent_index_ != NO_TRANSPARENT_COLOR};
  }

  void DecodePixels(const TensorView& image) {
    const ImageHeader header = GetHeader();
    const PixelWriter writer(
        {.color_model = ColorModel::kPalette, .samples_per_pixel = 1, .palette = BuildPalette()},
        header.height, header.width, image);
    const GifImageDesc& frame = gif_->Image;
    if (frame.Width == 0 || frame.Height == 0) {
      ThrowError("the first frame is {}x{}, expected at least 1x1", frame.Width, frame.Height);
    }
    // Outside the frame, the canvas has the transparent index, else index 0.
    std::vector<uint8_t> indices(header.width, std::max(transparent_index_, 0));
    if (frame.Width != header.width || frame.Height != header.height) {
      for (int64_t y = 0; y < header.height; ++y) {
        writer.WritePixels(y, 0, header.width, indices.data());
      }
    }
    const auto decode_rows = [&](int first_row, int row_step) {
      for (int y = first_row; y < frame.Height; y += row_step) {
        CheckStatus(DGifGetLine(gif_.get(), indices.data(), frame.Width));
        writer.WritePixels(frame.Top + y, frame.Left, frame.Width, indices.data());
      }
    };
    if (frame.Interlace) {
      decode_rows(0, 8);
      for (const int row_step : {8, 4, 2}) decode_rows(row_step / 2, row_step);
    } else {
      decode_rows(0, 1);
    }
  }

 private:
  struct GifCloser {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  static int ReadBytes(GifFileType* gif, GifByteType* bytes, int count) {
    auto& unread_bytes = *static_cast<std::string_view*>(gif->UserData);
    const size_t copied_count = unread_bytes.copy(reinterpret_cast<char*>(bytes), count);
    unread_bytes.remove_prefix(copied_count);
    return static_cast<int>(copied_count);
  }

  [[noreturn]] void ThrowGifError(int error) const {
    if (unread_bytes_.empty())
      ThrowError("the file is truncated: giflib failed with error {} at the end of the data",
                 error);
    const char* message = GifErrorString(error);
    ThrowError("{} (giflib error {})", message != nullptr ? message : "the file is corrupt", error);
  }

  void CheckStatus(int status) const {
    if (status == GIF_ERROR) ThrowGifError(gif_->Error);
  }

  // The first byte of each sub-block is its length.
  void ReadExtension() {
    int extension_label = 0;
    GifByteType* block = nullptr;
    CheckStatus(DGifGetExtension(gif_.get(), &extension_label, &block));
    GraphicsControlBlock graphics_control_block;
    if (extension_label == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &graphics_control_block) == GIF_OK) {
      transparent_index_ = graphics_control_block.TransparentColor;
    }
    while (block != nullptr) CheckStatus(DGifGetExtensionNext(gif_.get(), &block));
  }

  // Without a color table, the indices are gray values.
  std::vector<Rgba> BuildPalette() const {
    const ColorMapObject* color_map =
        gif_->Image.ColorMap != nullptr ? gif_->Image.ColorMap : gif_->SColorMap;
    std::vector<Rgba> palette(256, {0, 0, 0, 255});
    for (int i = 0; i < 256; ++i) {
      if (color_map == nullptr) {
        std::fill_n(palette[i].begin(), 3, i);
      } else if (i < color_map->ColorCount) {
        palette[i] = {color_map->Colors[i].Red, color_map->Colors[i].Green,
                      color_map->Colors[i].Blue, 255};
      }
    }
    if (transparent_index_ != NO_TRANSPARENT_COLOR) palette[transparent_index_][3] = 0;
    return palette;
  }

  std::string_view unread_bytes_;
  std::unique_ptr<GifFileType, GifCloser> gif_;
  int transparent_index_ = NO_TRANSPARENT_COLOR;
};

ImageHeader ReadGifHeader(std::string_view file) { return GifDecoder(file).GetHeader(); }

void DecodeGif(std::string_view file, const TensorView& image) {
  GifDecoder(file).DecodePixels(image);
}

}  // namespace

const ImageFormat kGif{
    .name = "GIF", .has_signature = IsGif, .read_header = ReadGifHeader, .decode = DecodeGif};

}  // namespace dvpp::codec
