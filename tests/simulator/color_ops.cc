// The color and tone ops.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <opencv2/imgproc.hpp>

#include "tests/simulator/op.h"

namespace dvpp_sim {
namespace {

cv::Mat CastImage(const cv::Mat& x, int depth) {
  cv::Mat y;
  x.convertTo(y, depth);
  return y;
}

cv::Mat ConvertColor(const cv::Mat& x, int code) {
  cv::Mat y;
  cv::cvtColor(x, y, code);
  return y;
}

// Replaces each value of a continuous float image with f(value, channel).
template <typename F>
cv::Mat TransformValues(cv::Mat x, F f) {
  const size_t channels = x.channels(), count = x.total() * channels;
  float* values = x.ptr<float>();
  for (size_t i = 0; i < count; ++i) values[i] = f(values[i], i % channels);
  return x;
}

// Runs `kernel` on unscaled floats, then clamps the result and rounds it to the input's type.
Kernel MakeFloatKernel(const Kernel& kernel) {
  return [=](cv::Mat x) {
    const auto clamp_value = [max_value = GetMaxValue(x.depth())](float v, int) {
      return std::clamp(v, 0.f, max_value);
    };
    return CastImage(TransformValues(kernel(CastImage(x, CV_32F)), clamp_value), x.depth());
  };
}

// Computes factor * image + (1 - factor) * baseline(image).
Kernel MakeBlendKernel(float factor, const Kernel& baseline) {
  CheckArgument(factor >= 0, "the factor must not be negative, got {}", factor);
  return MakeFloatKernel([=](cv::Mat x) {
    cv::addWeighted(x, factor, baseline(x), 1.0 - factor, 0, x);
    return x;
  });
}

cv::Mat ConvertToGray(const cv::Mat& x, int channels) {
  const cv::Mat gray = x.channels() == 1 ? x : ConvertColor(x, cv::COLOR_RGB2GRAY);
  return channels == 1 ? gray : ConvertColor(gray, cv::COLOR_GRAY2RGB);
}

// Returns torchvision's baseline for sharpness, which leaves the border pixels unchanged.
cv::Mat SmoothInterior(const cv::Mat& x, int depth) {
  cv::Mat blurred_image, y = x.clone();
  cv::filter2D(x, blurred_image, -1, cv::Matx33f(1, 1, 1, 1, 5, 1, 1, 1, 1) * (1.f / 13));
  const cv::Rect interior_rect(1, 1, x.cols - 2, x.rows - 2);
  CastImage(CastImage(blurred_image(interior_rect), depth), CV_32F).copyTo(y(interior_rect));
  return y;
}

using Histogram = std::array<int64_t, 256>;

std::vector<Histogram> ComputeHistograms(const cv::Mat& x, float max_value) {
  std::vector<Histogram> histograms(x.channels());
  TransformValues(x, [&](float v, int c) {
    ++histograms[c][cv::saturate_cast<uint8_t>(v * (255 / max_value))];
    return v;
  });
  return histograms;
}

// Returns the minimum and maximum values after trimming the `cutoff` percentages from each end.
std::pair<int, int> FindValueRange(const Histogram& histogram, const std::vector<float>& cutoff) {
  const double pixel_count = std::accumulate(histogram.begin(), histogram.end(), 0.0);
  int low = 0, high = 255;
  for (int64_t remaining_count = pixel_count * cutoff[0] / 100;
       low < 255 && (remaining_count -= histogram[low]) >= 0;)
    ++low;
  for (int64_t remaining_count = pixel_count * cutoff[1] / 100;
       high > 0 && (remaining_count -= histogram[high]) >= 0;)
    --high;
  return {low, high};
}

// Returns Pillow's lookup table, whose step excludes the count of the maximum value.
Histogram MakeEqualizeTable(const Histogram& histogram) {
  const int64_t pixel_count = std::accumulate(histogram.begin(), histogram.end(), int64_t{0});
  const int64_t step = (pixel_count - histogram[FindValueRange(histogram, {0, 0}).second]) / 255;
  Histogram table;
  int64_t cumulative_count = step / 2;
  for (int pixel_value = 0; pixel_value < 256; cumulative_count += histogram[pixel_value++]) {
    table[pixel_value] = step == 0 ? pixel_value : cumulative_count / step;
  }
  return table;
}

void RequireUint8(const ImageOp& op) {
  CheckArgument(op.self.depth == CV_8U, "self must be UINT8, got {}", GetDtypeName(op.self.depth));
}

}  // namespace

extern "C" {

int32_t acldvppAdjustBrightnessGetWorkspaceSize(const aclTensor* self, float factor, aclTensor* out,
                                                uint64_t* workspace, aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [&](ImageOp&) {
    return MakeBlendKernel(factor,
                           [](cv::Mat x) { return cv::Mat(x.size(), x.type(), cv::Scalar()); });
  });
}

int32_t acldvppAdjustContrastGetWorkspaceSize(const aclTensor* self, float factor, aclTensor* out,
                                              uint64_t* workspace, aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [&](ImageOp&) {
    return MakeBlendKernel(factor, [](cv::Mat x) {
      return cv::Mat(x.size(), x.type(), cv::Scalar::all(cv::mean(ConvertToGray(x, 1))[0]));
    });
  });
}

int32_t acldvppAdjustSaturationGetWorkspaceSize(const aclTensor* self, float factor, aclTensor* out,
                                                uint64_t* workspace, aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [&](ImageOp&) {
    return MakeBlendKernel(factor, [](cv::Mat x) { return ConvertToGray(x, x.channels()); });
  });
}

int32_t acldvppAdjustSharpnessGetWorkspaceSize(const aclTensor* self, float factor, aclTensor* out,
                                               uint64_t* workspace, aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [&](ImageOp& op) {
    return MakeBlendKernel(factor,
                           [depth = op.self.depth](cv::Mat x) { return SmoothInterior(x, depth); });
  });
}

int32_t acldvppAdjustHueGetWorkspaceSize(const aclTensor* self, float factor, aclTensor* out,
                                         uint64_t* workspace, aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [&](ImageOp&) {
    CheckArgument(std::abs(factor) <= 0.5f, "the factor must be -0.5..0.5, got {}", factor);
    return MakeFloatKernel([=](cv::Mat x) {
      if (x.channels() == 1) return x;
      const auto rotate_hue = [&](float v, int c) {
        return c == 0 ? std::fmod(v + 360 * (1 + factor), 360.f) : v;
      };
      return ConvertColor(TransformValues(ConvertColor(x, cv::COLOR_RGB2HSV), rotate_hue),
                          cv::COLOR_HSV2RGB);
    });
  });
}

int32_t acldvppRgbToGrayscaleGetWorkspaceSize(const aclTensor* self, uint32_t channels,
                                              aclTensor* out, uint64_t* workspace,
                                              aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [&](ImageOp& op) {
    CheckArgument(op.self.channels == 3, "self must have 3 channels, got {}", op.self.channels);
    CheckArgument(channels == 1 || channels == 3, "channels is {}, expected 1 or 3", channels);
    op.result.channels = channels;
    const Kernel gray_kernel = [=](cv::Mat x) { return ConvertToGray(x, channels); };
    return op.self.depth == CV_8U ? gray_kernel : MakeFloatKernel(gray_kernel);
  });
}

int32_t acldvppConvertColorGetWorkspaceSize(const aclTensor* self, acldvppConvertMode mode,
                                            aclTensor* out, uint64_t* workspace,
                                            aclOpExecutor** executor) {
  Limits limits = kDefaultLimits;
  limits.allows_alpha = true;
  return PlanImageOp({__func__, self, out, workspace, executor}, limits, [&](ImageOp& op) {
    constexpr int kInputChannels[] = {3, 4, 3, 4, 3, 4, 3, 3, 1, 1, 4, 4};
    constexpr int kOutputChannels[] = {4, 3, 4, 3, 3, 4, 1, 1, 3, 4, 1, 1};
    const int code = mode;
    CheckArgument(code >= 0 && code < std::ssize(kInputChannels), "mode must be 0..11, got {}",
                  code);
    CheckArgument(op.self.format == ACL_FORMAT_NHWC, "self must be NHWC, got {}",
                  GetImageFormatName(op.self.format));
    CheckArgument(op.self.channels == kInputChannels[code],
                  "self has {} channels, expected {} for mode {}", op.self.channels,
                  kInputChannels[code], code);
    if (kInputChannels[code] == 4 || kOutputChannels[code] == 4) RequireUint8(op);
    op.result.channels = kOutputChannels[code];
    return [=](cv::Mat x) { return ConvertColor(x, code); };
  });
}

int32_t acldvppNormalizeGetWorkspaceSize(const aclTensor* self, const aclFloatArray* mean,
                                         const aclFloatArray* stddev, aclTensor* out,
                                         uint64_t* workspace, aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [&](ImageOp& op) {
    // For gray, the reference requires one item and the header requires three.
    const auto read_channel_values = [&](const aclFloatArray* array) {
      const std::vector<float> values = op.arguments.ReadFloats(array, Arguments::kAnySize);
      CheckArgument(values.size() == 3 || std::ssize(values) == op.self.channels,
                    "mean or stddev has {} values, expected 3 or the channel count {}",
                    values.size(), op.self.channels);
      return values;
    };
    op.result.depth = CV_32F;
    return [m = read_channel_values(mean), s = read_channel_values(stddev)](cv::Mat x) {
      return TransformValues(CastImage(x, CV_32F),
                             [&](float v, int c) { return (v - m[c]) / s[c]; });
    };
  });
}

int32_t acldvppImgToTensorGetWorkspaceSize(const aclTensor* self, aclTensor* out,
                                           uint64_t* workspace, aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [](ImageOp& op) {
    RequireUint8(op);
    op.result.depth = CV_32F;
    return [](cv::Mat x) {
      return TransformValues(CastImage(x, CV_32F), [](float v, int) { return v / 255; });
    };
  });
}

int32_t acldvppAutoContrastGetWorkspaceSize(const aclTensor* self, const aclFloatArray* cutoff,
                                            const aclIntArray* ignore, aclTensor* out,
                                            uint64_t* workspace, aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [&](ImageOp& op) {
    std::vector<float> percentages = {0, 0};
    std::vector<int64_t> ignored_values;
    if (cutoff) percentages = op.arguments.ReadFloats(cutoff, 2);
    if (ignore) ignored_values = op.arguments.ReadInts(ignore, Arguments::kAnySize);
    for (float p : percentages)
      CheckArgument(p >= 0 && p < 50, "a cutoff must be in [0, 50), got {}", p);
    for (int64_t pixel_value : ignored_values)
      CheckArgument(pixel_value >= 0 && pixel_value <= 255, "ignore must be 0..255, got {}",
                    pixel_value);
    CheckArgument(ignored_values.size() <= 256, "ignore has {} items, expected at most 256",
                  ignored_values.size());
    return MakeFloatKernel([=, max_value = GetMaxValue(op.self.depth)](cv::Mat x) {
      std::vector<std::pair<int, int>> value_ranges;
      for (Histogram& histogram : ComputeHistograms(x, max_value)) {
        for (int64_t pixel_value : ignored_values) histogram[pixel_value] = 0;
        value_ranges.push_back(FindValueRange(histogram, percentages));
      }
      return TransformValues(x, [&](float v, int c) {
        const auto [low, high] = value_ranges[c];
        return high <= low ? v : (v * 255 - low * max_value) / (high - low);
      });
    });
  });
}

int32_t acldvppEqualizeGetWorkspaceSize(const aclTensor* self, aclTensor* out, uint64_t* workspace,
                                        aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [](ImageOp& op) {
    RequireUint8(op);
    return MakeFloatKernel([](cv::Mat x) {
      std::vector<Histogram> tables = ComputeHistograms(x, 255);
      std::ranges::transform(tables, tables.begin(), MakeEqualizeTable);
      return TransformValues(x, [&](float v, int c) { return tables[c][static_cast<int>(v)]; });
    });
  });
}

int32_t acldvppInvertGetWorkspaceSize(const aclTensor* self, aclTensor* out, uint64_t* workspace,
                                      aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [](ImageOp& op) {
    return MakeFloatKernel([max_value = GetMaxValue(op.self.depth)](cv::Mat x) {
      return TransformValues(x, [&](float v, int) { return max_value - v; });
    });
  });
}

int32_t acldvppPosterizeGetWorkspaceSize(const aclTensor* self, int32_t bits, aclTensor* out,
                                         uint64_t* workspace, aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [&](ImageOp& op) {
    RequireUint8(op);
    CheckArgument(bits >= 0 && bits <= 8, "bits must be 0..8, got {}", bits);
    return [=](cv::Mat x) -> cv::Mat { return x & cv::Scalar::all((0xFF00 >> bits) & 0xFF); };
  });
}

int32_t acldvppSolarizeGetWorkspaceSize(const aclTensor* self, const aclFloatArray* threshold,
                                        aclTensor* out, uint64_t* workspace,
                                        aclOpExecutor** executor) {
  return PlanImageOp({__func__, self, out, workspace, executor}, kDefaultLimits, [&](ImageOp& op) {
    const std::vector<float> range = op.arguments.ReadFloats(threshold, 2);
    const float low = range[0], high = range[1], max_value = GetMaxValue(op.self.depth);
    CheckArgument(low >= 0 && low <= high && high <= max_value,
                  "the thresholds must satisfy 0 <= low <= high <= {}, got {}", max_value, range);
    CheckArgument(op.self.depth == CV_32F || (low == std::floor(low) && high == std::floor(high)),
                  "the thresholds must be integers for UINT8, got {}", range);
    // Equal thresholds mean that there is no upper one.
    return MakeFloatKernel([=](cv::Mat x) {
      return TransformValues(x, [&](float v, int) {
        return v >= low && (v <= high || low == high) ? max_value - v : v;
      });
    });
  });
}

DVPP_SIM_PHASE_2(acldvppAdjustBrightness);
DVPP_SIM_PHASE_2(acldvppAdjustContrast);
DVPP_SIM_PHASE_2(acldvppAdjustSaturation);
DVPP_SIM_PHASE_2(acldvppAdjustSharpness);
DVPP_SIM_PHASE_2(acldvppAdjustHue);
DVPP_SIM_PHASE_2(acldvppRgbToGrayscale);
DVPP_SIM_PHASE_2(acldvppConvertColor);
DVPP_SIM_PHASE_2(acldvppNormalize);
DVPP_SIM_PHASE_2(acldvppImgToTensor);
DVPP_SIM_PHASE_2(acldvppAutoContrast);
DVPP_SIM_PHASE_2(acldvppEqualize);
DVPP_SIM_PHASE_2(acldvppInvert);
DVPP_SIM_PHASE_2(acldvppPosterize);
DVPP_SIM_PHASE_2(acldvppSolarize);

}  // extern "C"
}  // namespace dvpp_sim
