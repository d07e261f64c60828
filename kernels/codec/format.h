#pragma once

// The interface of the formats other than JPEG. Each has its own source file or directory.

#include <string_view>

#include "kernels/base/tensor.h"
#include "kernels/ir/image_steps.h"

namespace dvpp::codec {

struct ImageFormat {
  std::string_view name;
  bool (*has_signature)(std::string_view file);
  // Decodes no pixels, and allocates nothing that grows with the image size.
  ImageHeader (*read_header)(std::string_view file);
  // Decodes the first frame in its stored orientation. The dense `image` selects the conversion:
  // uint8 [H, W, 3] for RGB, uint8 [H, W, 4] for straight RGBA, or uint16 [H, W, 1] for labels.
  void (*decode)(std::string_view file, const TensorView& image);
};

extern const ImageFormat kAvif;
extern const ImageFormat kBmp;
extern const ImageFormat kGif;
extern const ImageFormat kJpeg2000;
extern const ImageFormat kJpegXl;
extern const ImageFormat kPng;
extern const ImageFormat kPnm;
extern const ImageFormat kSunRaster;
extern const ImageFormat kTiff;
extern const ImageFormat kWebp;

template <typename Body>
auto CallWithFormatContext(const ImageFormat& format, const Body& body) {
  return WithErrorContext([&] { return StrFormat("cannot decode the {}", format.name); }, body);
}

inline bool IsLabelImage(const TensorView& image) { return image.dtype == DType::kUint16; }

[[noreturn]] inline void ThrowColorLabelsError() {
  ThrowError("the image is in color, expected a palette or grayscale image for labels");
}

// Every decoder calls this before it writes to `image`, which was sized by an earlier header read.
inline void CheckImageSize(const TensorView& image, int64_t height, int64_t width) {
  if (image.shape[0] != height || image.shape[1] != width) {
    ThrowError("the pixel data is {}x{}, expected {}x{} from the header", width, height,
               image.shape[1], image.shape[0]);
  }
}

inline void CheckFileSize(std::string_view file, uint64_t min_size) {
  if (file.size() < min_size) {
    ThrowError("the file is truncated: {} bytes, expected at least {}", file.size(), min_size);
  }
}

// Checks for `row_count` rows that start at `offset`. The check cannot overflow for any header
// values.
inline void CheckRasterSize(std::string_view file, uint64_t offset, uint64_t row_size,
                            uint64_t row_count) {
  CheckFileSize(file, offset);
  if (row_size != 0 && (file.size() - offset) / row_size < row_count) {
    ThrowError("the file is truncated: {} rows, expected {}", (file.size() - offset) / row_size,
               row_count);
  }
}

}  // namespace dvpp::codec
