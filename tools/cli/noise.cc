#include "tools/cli/noise.h"

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <random>

#include "proto/value_info.h"

namespace dvpp::cli {
namespace {

// The noise is upscaled, because a JPEG of white noise decodes far more slowly than a photograph.
Input MakeNoiseJpeg() {
  cv::Mat low_resolution_noise(1080 / 4, 1920 / 4, CV_8UC3);
  cv::randu(low_resolution_noise, 0, 256);
  cv::Mat image;
  cv::resize(low_resolution_noise, image, {1920, 1080});
  std::vector<uint8_t> file;
  cv::imencode(".jpg", image, file, {cv::IMWRITE_JPEG_QUALITY, 75});
  return {.tensor = Tensor::FromValues(DType::kUint8, {std::ssize(file)}, file),
          .is_image_file = true};
}

}  // namespace

Input MakeNoise(const proto::ValueInfo& input) {
  const TensorDesc desc = ReadDesc(input);
  if (desc.dtype == DType::kUint8 && desc.rank() == 1 && !desc.dims[0].is_static())
    return MakeNoiseJpeg();
  Shape shape(desc.rank(), 1);
  if (const std::optional<Layout> layout = InferImageLayout(desc)) {
    const ImageAxes axes = GetImageAxes(*layout, desc.rank());
    shape[axes.channel] = 3;
    shape[axes.height] = 1080;
    shape[axes.width] = 1920;
  } else if (!desc.has_rank || !CountElements(desc.dims).is_static()) {
    ThrowError("input '{}' is {}; pass a file for it, or its --shape", input.name(),
               ToString(desc));
  }
  for (size_t i = 0; i < desc.rank(); ++i)
    shape[i] = std::clamp(shape[i], desc.dims[i].min, desc.dims[i].max);
  const Tensor noise(desc.dtype, shape);
  std::minstd_rand random_generator(1);
  DispatchType(desc.dtype, [&]<typename T>(T) {
    std::generate_n(noise.view().as<T>(), noise.view().size(), [&] {
      return CastValue<T>(static_cast<double>(random_generator() % 256) / (kIsFloat<T> ? 255 : 1));
    });
  });
  return {.tensor = noise};
}

Tensor DecodeFile(const TensorView& file) {
  const cv::Mat pixels =
      cv::imdecode(cv::Mat(1, static_cast<int>(file.size()), CV_8U, file.data), cv::IMREAD_COLOR);
  if (pixels.empty())
    ThrowError("the result is not an image file: OpenCV cannot decode its {} bytes", file.size());
  return Tensor::FromBytes(DType::kUint8, {pixels.rows, pixels.cols, 3},
                           {pixels.ptr<char>(), pixels.total() * 3});
}

}  // namespace dvpp::cli
