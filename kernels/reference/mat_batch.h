#pragma once

#include <opencv2/core.hpp>
#include <optional>

#include "kernels/base/tensor.h"
#include "kernels/ir/image_steps.h"

namespace dvpp::reference {

// Returns nullopt unless all of OpenCV's image functions support `dtype`.
inline std::optional<int> ToCvDepth(DType dtype) {
  if (dtype == DType::kUint8) return CV_8U;
  if (dtype == DType::kFloat32) return CV_32F;
  return std::nullopt;
}

inline int ToCvBorder(PadMode mode) {
  switch (mode) {
    case PadMode::kEdge: return cv::BORDER_REPLICATE;
    case PadMode::kReflect: return cv::BORDER_REFLECT_101;
    case PadMode::kWrap: return cv::BORDER_WRAP;
    case PadMode::kSymmetric: return cv::BORDER_REFLECT;
    case PadMode::kConstant: break;
  }
  return cv::BORDER_CONSTANT;
}

// A view of a dense tensor as a batch of cv::Mat. Axis `height_axis` indexes rows, the next axis
// indexes columns, and all later axes are channels.
class MatBatch {
 public:
  // Returns nullopt if cv::Mat cannot represent the dtype, channel count or size.
  static std::optional<MatBatch> FromTensor(const TensorView& tensor, size_t height_axis) {
    if (!ToCvDepth(tensor.dtype) || height_axis + 1 >= tensor.rank() || tensor.size() == 0)
      return {};
    const int64_t rows = tensor.shape[height_axis];
    const int64_t columns = tensor.shape[height_axis + 1];
    int64_t channels = 1;
    for (size_t i = height_axis + 2; i < tensor.rank(); ++i) channels *= tensor.shape[i];
    const int64_t bytes = rows * columns * channels * GetElementSize(tensor.dtype);
    if (channels > kMaxChannels || bytes > INT_MAX) return {};
    MatBatch images;
    images.image_count_ = tensor.bytes() / bytes;
    images.image_size_ = cv::Size(static_cast<int>(columns), static_cast<int>(rows));
    images.cv_type_ = CV_MAKETYPE(ToCvDepth(tensor.dtype).value_or(0), static_cast<int>(channels));
    images.image_bytes_ = bytes;
    images.data_ = tensor.data;
    return images;
  }

  int64_t count() const { return image_count_; }
  cv::Size size() const { return image_size_; }
  int channels() const { return CV_MAT_CN(cv_type_); }
  // The result is const, so that OpenCV fails on a destination of the wrong size or type instead of
  // reallocating it.
  const cv::Mat operator[](int64_t i) const {  // NOLINT(readability-const-return-type)
    return {image_size_, cv_type_, data_ + i * image_bytes_};
  }

 private:
  MatBatch() = default;

  int64_t image_count_ = 0;
  cv::Size image_size_;
  int cv_type_ = 0;
  int64_t image_bytes_ = 0;
  std::byte* data_ = nullptr;
};

}  // namespace dvpp::reference
