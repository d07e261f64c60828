#include "kernels/codec/encode.h"

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "kernels/ir/step.h"

namespace dvpp::codec {

void EncodeJpeg(const TensorView& image, int64_t quality, const TensorView& result) {
  const cv::Mat source(static_cast<int>(image.shape[0]), static_cast<int>(image.shape[1]),
                       CV_8UC(static_cast<int>(image.shape[2])), image.data);
  cv::Mat pixels;
  if (image.shape[2] == 3) {
    cv::cvtColor(source, pixels, cv::COLOR_RGB2BGR);
  } else {
    pixels = source;
  }
  std::vector<uint8_t> file;
  if (!cv::imencode(".jpg", pixels, file, {cv::IMWRITE_JPEG_QUALITY, static_cast<int>(quality)})) {
    ThrowError("cannot encode an image of shape {} as a JPEG", ToString(image.shape));
  }
  SetEncodedLength(result, std::ssize(file));
  std::ranges::copy(file, result.as<uint8_t>());
}

}  // namespace dvpp::codec
