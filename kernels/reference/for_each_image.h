#pragma once

#include <opencv2/core.hpp>
#include <vector>

#include "kernels/reference/mat_batch.h"
#include "kernels/reference/steps.h"

namespace dvpp::reference {

// Calls `body(in, out, index)` for each image of a Step's operand and result, both interleaved.
// Planar images are interleaved before the call and deinterleaved after it.
template <typename Body>
void ForEachImage(Layout layout, const StepArguments& args, const Body& body) {
  const TensorView& input = args.operands[0];
  const ImageAxes axes = GetImageAxes(layout, input.rank());
  const std::optional<MatBatch> input_images = MatBatch::FromTensor(input, axes.height);
  const std::optional<MatBatch> output_images = MatBatch::FromTensor(args.result, axes.height);
  if (!input_images || !output_images || input.shape[axes.channel] > 4) {
    ThrowError(ErrorCode::kUnsupported,
               "input is {} and output is {}; each image must be non-empty, have at most 4 "
               "channels and be under 2 GiB",
               ToString(input.desc()), ToString(args.result.desc()));
  }
  const int64_t image_count = input.rank() == 4 ? input.shape[0] : 1;
  const auto list_planes = [&](const MatBatch& images, int64_t image) {
    std::vector<cv::Mat> planes(images.count() / image_count);
    for (int64_t c = 0; c < std::ssize(planes); ++c)
      planes[c] = images[image * std::ssize(planes) + c];
    return planes;
  };
  cv::Mat merged_image;
  cv::Mat result;
  for (int64_t i = 0; i < image_count; ++i) {
    if (layout == Layout::kNhwc) {
      body((*input_images)[i], (*output_images)[i], i);
      continue;
    }
    std::vector<cv::Mat> output_planes = list_planes(*output_images, i);
    cv::merge(list_planes(*input_images, i), merged_image);
    result.create(output_images->size(),
                  CV_MAKETYPE(merged_image.depth(), static_cast<int>(output_planes.size())));
    body(std::as_const(merged_image), std::as_const(result), i);
    cv::split(result, output_planes.data());
  }
}

inline cv::Mat AsFloats(const cv::Mat& image) {
  if (image.depth() == CV_32F) return image;
  cv::Mat float_image;
  image.convertTo(float_image, CV_32F);
  return float_image;
}

}  // namespace dvpp::reference
