#include "tools/cli/preview.h"

#include <cmath>
#include <opencv2/imgcodecs.hpp>

namespace dvpp::cli {

std::optional<std::string> EncodePreviewPng(const TensorView& tensor, Layout layout) {
  TensorView view = tensor;
  if (tensor.rank() == 2) {
    view = TensorView::Dense(tensor.dtype, {tensor.shape[0], tensor.shape[1], 1}, tensor.data);
  }
  TensorDesc desc = view.desc();
  desc.layout = layout;
  const std::optional<Layout> image_layout = InferImageLayout(desc);
  if (!image_layout || view.size() == 0 || view.size() > INT_MAX) return {};
  const ImageAxes axes = GetImageAxes(*image_layout, view.rank());
  const auto channels = static_cast<int>(view.shape[axes.channel]);
  if (channels != 1 && channels != 3) return {};

  double min_value = 0;
  double max_value = 255;
  if (view.dtype != DType::kUint8) {
    min_value = INFINITY;
    max_value = -INFINITY;
    for (int64_t i = 0, size = view.size(); i < size; ++i) {
      const auto value = view.At<double>(i);
      if (!std::isfinite(value)) continue;
      min_value = std::min(min_value, value);
      max_value = std::max(max_value, value);
    }
  }
  const int64_t height = view.shape[axes.height];
  const int64_t width = view.shape[axes.width];
  const int64_t image_size = height * width * channels;
  cv::Mat image(static_cast<int>(view.size() / image_size * height), static_cast<int>(width),
                CV_8UC(channels));
  uint8_t* sample = image.data;
  for (int64_t y = 0; y < image.rows; ++y) {
    const int64_t row = y / height * image_size + y % height * view.strides[axes.height];
    for (int64_t x = 0; x < width; ++x) {
      // The channels are reversed, because OpenCV encodes from BGR.
      for (int c = channels; c-- > 0;) {
        const auto value =
            view.At<double>(row + x * view.strides[axes.width] + c * view.strides[axes.channel]);
        *sample++ = CastValue<uint8_t>((value - min_value) / (max_value - min_value) * 255 + 0.5);
      }
    }
  }
  std::vector<uint8_t> png;
  if (!cv::imencode(".png", image, png)) return {};
  return std::string(png.begin(), png.end());
}

}  // namespace dvpp::cli
