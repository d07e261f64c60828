// The geometric ops and the blur.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <opencv2/geometry.hpp>
#include <opencv2/imgproc.hpp>

#include "tests/simulator/op.h"

namespace dvpp_sim {
namespace {

constexpr Limits DisableWorkspace(Limits limits) {
  limits.needs_workspace = false;
  return limits;
}

int ToInterpolationFlag(uint32_t mode, uint32_t max_mode) {
  constexpr int kModes[] = {cv::INTER_LINEAR, cv::INTER_NEAREST, cv::INTER_CUBIC};
  CheckArgument(mode <= max_mode, "the interpolation mode is {}, expected 0 to {}", mode, max_mode);
  return kModes[mode];
}

int ToBorderType(uint32_t mode, uint32_t max_mode) {
  constexpr int kModes[] = {cv::BORDER_CONSTANT, cv::BORDER_REPLICATE, cv::BORDER_REFLECT_101,
                            cv::BORDER_REFLECT};
  CheckArgument(mode <= max_mode, "the padding mode is {}, expected 0 to {}", mode, max_mode);
  return kModes[mode];
}

cv::Scalar ReadFillValue(ImageOp& op, const aclFloatArray* fill) {
  const std::vector<float> values = op.arguments.ReadFloats(fill, 3);
  return {values[0], values[1], values[2]};
}

cv::Rect CheckBox(const Image& image, int64_t top, int64_t left, int64_t height, int64_t width) {
  CheckArgument(height > 0 && width > 0,
                "the box is empty: height {}, width {}, expected positive values", height, width);
  CheckArgument(
      top + height <= image.size.height && left + width <= image.size.width,
      "the box exceeds the image bounds: it ends at row {}, column {}, expected at most {}, {}",
      top + height, left + width, image.size.height, image.size.width);
  return cv::Rect(left, top, width, height);
}

Kernel MakeResizeKernel(ImageOp& op, cv::Rect box, uint32_t interpolation) {
  const int flags = ToInterpolationFlag(interpolation, 2);
  const cv::Size size = op.result.size = op.out.size;
  CheckArgument(size.width <= 4096 || (box.width > 128 && box.height > 16),
                "an output wider than 4096 needs an input larger than 128x16, got output width {} "
                "and input {}x{}",
                size.width, box.width, box.height);
  return [=](cv::Mat x) {
    cv::Mat y;
    cv::resize(x(box), y, size, 0, 0, flags);
    return y;
  };
}

Kernel MakeFlipKernel(int axis) {
  return [=](cv::Mat x) {
    cv::flip(x, x, axis);
    return x;
  };
}

cv::Mat ReadMatrix(ImageOp& op, const aclFloatArray* matrix, int rows) {
  return cv::Mat(op.arguments.ReadFloats(matrix, rows * 3), true).reshape(1, rows);
}

// A 2x3 `matrix` maps source to destination, and a 3x3 one maps destination to source.
Kernel MakeWarpKernel(ImageOp& op, const cv::Mat& matrix, uint32_t interpolation, uint32_t padding,
                      const aclFloatArray* fill) {
  CheckArgument(cv::checkRange(matrix),
                "the matrix must be finite, but it has a NaN or an infinity");
  const int flags = ToInterpolationFlag(interpolation, 1), border = ToBorderType(padding, 1);
  const cv::Scalar value = ReadFillValue(op, fill);
  return [=, size = op.result.size](cv::Mat x) {
    cv::Mat y;
    if (matrix.rows == 2) {
      cv::warpAffine(x, y, matrix, size, flags, border, value);
    } else {
      cv::warpPerspective(x, y, matrix, size, flags | cv::WARP_INVERSE_MAP, border, value);
    }
    return y;
  };
}

cv::Size ComputeExpandedSize(cv::Size size, double degrees) {
  // Rounding makes right angles exact.
  const auto round_magnitude = [](double v) { return std::abs(std::round(v * 1e15) / 1e15); };
  const double radians = degrees * std::numbers::pi / 180;
  const double cos = round_magnitude(std::cos(radians)), sin = round_magnitude(std::sin(radians));
  const auto compute_extent = [&](double extent, double other_extent) {
    const double half_extent = (extent * cos + other_extent * sin) / 2;
    return static_cast<int>(std::ceil(extent / 2 + half_extent) -
                            std::floor(extent / 2 - half_extent));
  };
  return {compute_extent(size.width, size.height), compute_extent(size.height, size.width)};
}

Kernel MakeTransposeKernel(ImageOp& op, aclFormat source, aclFormat destination) {
  CheckArgument(op.self.format == source, "self has format {}, expected {}",
                GetImageFormatName(op.self.format), GetImageFormatName(source));
  op.result.format = destination;
  return [](cv::Mat x) { return x; };
}

}  // namespace

extern "C" {

int32_t acldvppResizeGetWorkspaceSize(const aclTensor* self, uint32_t interpolation, aclTensor* out,
                                      uint64_t* workspace, aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kExtendedLimits, [&](ImageOp& op) {
    return MakeResizeKernel(op, cv::Rect({}, op.self.size), interpolation);
  });
}

int32_t acldvppCropGetWorkspaceSize(const aclTensor* self, uint32_t top, uint32_t left,
                                    uint32_t height, uint32_t width, aclTensor* out,
                                    uint64_t* workspace, aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, DisableWorkspace(kExtendedLimits),
                     [&](ImageOp& op) {
                       const cv::Rect box = CheckBox(op.self, top, left, height, width);
                       op.result.size = box.size();
                       return [=](cv::Mat x) { return x(box); };
                     });
}

int32_t acldvppCropAndResizeGetWorkspaceSize(const aclTensor* self, uint32_t top, uint32_t left,
                                             uint32_t height, uint32_t width,
                                             const aclIntArray* size, uint32_t interpolation,
                                             aclTensor* out, uint64_t* workspace,
                                             aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kExtendedLimits, [&](ImageOp& op) {
    const std::vector<int64_t> target = op.arguments.ReadInts(size, 2);
    CheckArgument(target[0] == op.out.size.height && target[1] == op.out.size.width,
                  "size is {}, expected out's height and width [{}, {}]", target,
                  op.out.size.height, op.out.size.width);
    CheckArgument(height >= 4 && width >= 6,
                  "the box must be at least 6 wide and 4 high, got width {}, height {}", width,
                  height);
    return MakeResizeKernel(op, CheckBox(op.self, top, left, height, width), interpolation);
  });
}

int32_t acldvppPadGetWorkspaceSize(const aclTensor* self, const aclIntArray* padding, uint32_t mode,
                                   const aclFloatArray* fill, aclTensor* out, uint64_t* workspace,
                                   aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kExtendedLimits, [&](ImageOp& op) {
    const std::vector<int64_t> pads = op.arguments.ReadInts(padding, 4);
    for (int64_t pad : pads)
      CheckArgument(pad >= 0 && pad < 2048, "padding must be 0..2047, got {}", pads);
    const int left = pads[0], top = pads[1], right = pads[2], bottom = pads[3];
    const int border = ToBorderType(mode, 3);
    const cv::Scalar value = ReadFillValue(op, fill);
    op.result.size += cv::Size(left + right, top + bottom);
    return [=](cv::Mat x) {
      cv::Mat y;
      cv::copyMakeBorder(x, y, top, bottom, left, right, border, value);
      return y;
    };
  });
}

int32_t acldvppHorizontalFlipGetWorkspaceSize(const aclTensor* self, aclTensor* out,
                                              uint64_t* workspace, aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, DisableWorkspace(kDefaultLimits),
                     [](ImageOp&) { return MakeFlipKernel(1); });
}

int32_t acldvppVerticalFlipGetWorkspaceSize(const aclTensor* self, aclTensor* out,
                                            uint64_t* workspace, aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, DisableWorkspace(kDefaultLimits),
                     [](ImageOp&) { return MakeFlipKernel(0); });
}

int32_t acldvppRotateGetWorkspaceSize(const aclTensor* self, float angle, uint32_t interpolation,
                                      bool expand, const aclIntArray* center, uint32_t padding,
                                      const aclFloatArray* fill, aclTensor* out,
                                      uint64_t* workspace, aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kExtendedLimits, [&](ImageOp& op) {
    CheckArgument(std::isfinite(angle), "the angle must be finite, got {}", angle);
    std::vector<int64_t> center_values;
    if (center) center_values = op.arguments.ReadInts(center, Arguments::kAnySize);
    CheckArgument(center_values.empty() || center_values.size() == 2,
                  "center must be empty or [x, y], got {}", center_values);
    const cv::Size size = op.self.size;
    cv::Point2f pivot((size.width - 1) / 2.f, (size.height - 1) / 2.f);
    if (!center_values.empty() && !expand) pivot = cv::Point2f(center_values[0], center_values[1]);
    if (expand) op.result.size = ComputeExpandedSize(size, angle);
    cv::Mat_<double> matrix = cv::getRotationMatrix2D(pivot, angle, 1);
    matrix(0, 2) += (op.result.size.width - size.width) / 2.0;
    matrix(1, 2) += (op.result.size.height - size.height) / 2.0;
    return MakeWarpKernel(op, matrix, interpolation, padding, fill);
  });
}

int32_t acldvppWarpAffineGetWorkspaceSize(const aclTensor* self, const aclFloatArray* matrix,
                                          uint32_t interpolation, uint32_t padding,
                                          const aclFloatArray* fill, aclTensor* out,
                                          uint64_t* workspace, aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kExtendedLimits, [&](ImageOp& op) {
    return MakeWarpKernel(op, ReadMatrix(op, matrix, 2), interpolation, padding, fill);
  });
}

int32_t acldvppWarpPerspectiveGetWorkspaceSize(const aclTensor* self, const aclFloatArray* matrix,
                                               uint32_t interpolation, uint32_t padding,
                                               const aclFloatArray* fill, aclTensor* out,
                                               uint64_t* workspace, aclOpExecutor** executor) {
  constexpr Limits kLimits{10, 6, 4096, 8192};  // The minimum is MindSpore's, which is stricter.
  return PlanImageOp({__func__, self, out, workspace, executor}, kLimits, [&](ImageOp& op) {
    return MakeWarpKernel(op, ReadMatrix(op, matrix, 3), interpolation, padding, fill);
  });
}

int32_t acldvppGaussianBlurGetWorkspaceSize(const aclTensor* self, const aclIntArray* kernel_size,
                                            const aclFloatArray* sigma, uint32_t padding,
                                            aclTensor* out, uint64_t* workspace,
                                            aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [&](ImageOp& op) {
    const std::vector<int64_t> kernel_sizes = op.arguments.ReadInts(kernel_size, 2);
    const std::vector<float> sigmas = op.arguments.ReadFloats(sigma, 2);
    for (int64_t k : kernel_sizes)
      CheckArgument(k == 1 || k == 3 || k == 5, "a kernel size must be 1, 3 or 5, got {}", k);
    for (float s : sigmas) CheckArgument(s > 0, "sigma must be positive, got {}", s);
    CheckArgument(padding != 1, "the padding mode is {}, expected 0 or 2", padding);
    return [=, border = ToBorderType(padding, 2)](cv::Mat x) {
      cv::Mat y;
      cv::GaussianBlur(x, y, cv::Size(kernel_sizes[0], kernel_sizes[1]), sigmas[0], sigmas[1],
                       border);
      return y;
    };
  });
}

int32_t acldvppHWC2CHWGetWorkspaceSize(const aclTensor* self, aclTensor* out, uint64_t* workspace,
                                       aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [](ImageOp& op) {
    return MakeTransposeKernel(op, ACL_FORMAT_NHWC, ACL_FORMAT_NCHW);
  });
}

int32_t acldvppCHW2HWCGetWorkspaceSize(const aclTensor* self, aclTensor* out, uint64_t* workspace,
                                       aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [](ImageOp& op) {
    return MakeTransposeKernel(op, ACL_FORMAT_NCHW, ACL_FORMAT_NHWC);
  });
}

int32_t acldvppEraseGetWorkspaceSize(const aclTensor* self, uint32_t top, uint32_t left,
                                     uint32_t height, uint32_t width, const aclFloatArray* value,
                                     aclTensor* out, uint64_t* workspace,
                                     aclOpExecutor** executor) {
  Limits limits = kDefaultLimits;
  limits.allows_in_place = true;
  return PlanImageOp({__func__, self, out, workspace, executor}, limits, [&](ImageOp& op) {
    const cv::Rect box = CheckBox(op.self, top, left, height, width);
    cv::Scalar color;
    if (value) std::ranges::copy(op.arguments.ReadFloats(value, op.self.channels), color.val);
    for (double v : color.val)
      CheckArgument(v >= 0 && v <= GetMaxValue(op.self.depth), "value is {}, expected 0 to {}", v,
                    GetMaxValue(op.self.depth));
    return [=](cv::Mat x) {
      x(box).setTo(color);
      return x;
    };
  });
}

DVPP_SIM_PHASE_2(acldvppResize);
DVPP_SIM_PHASE_2(acldvppCrop);
DVPP_SIM_PHASE_2(acldvppCropAndResize);
DVPP_SIM_PHASE_2(acldvppPad);
DVPP_SIM_PHASE_2(acldvppHorizontalFlip);
DVPP_SIM_PHASE_2(acldvppVerticalFlip);
DVPP_SIM_PHASE_2(acldvppRotate);
DVPP_SIM_PHASE_2(acldvppWarpAffine);
DVPP_SIM_PHASE_2(acldvppWarpPerspective);
DVPP_SIM_PHASE_2(acldvppGaussianBlur);
DVPP_SIM_PHASE_2(acldvppHWC2CHW);
DVPP_SIM_PHASE_2(acldvppCHW2HWC);
DVPP_SIM_PHASE_2(acldvppErase);

}  // extern "C"
}  // namespace dvpp_sim
