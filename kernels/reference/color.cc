#include <algorithm>
#include <cmath>
#include <numeric>
#include <opencv2/imgproc.hpp>

#include "kernels/reference/for_each_image.h"

namespace dvpp::reference {
namespace {

using Kind = AdjustColor::Kind;
using Histogram = std::array<int64_t, 256>;

double GetWhiteValue(const cv::Mat& image) { return image.depth() == CV_8U ? 255 : 1; }

void ClampFloats(const cv::Mat& image) {
  if (image.depth() != CV_32F) return;
  cv::Mat values = image.reshape(1);
  cv::min(values, 1.0, values);
  cv::max(values, 0.0, values);
}

// Computes factor * pixel + (1 - factor) * (targets * pixel). `targets` is an affine matrix with
// one row per channel, whose last column is the offset.
void BlendChannels(const cv::Mat& input_image, const cv::Mat& output_image, double factor,
                   const cv::Mat_<double>& targets) {
  cv::Mat blended_image;
  // Computes in float32, since the 8-bit cv::transform rounds its weights to 10 bits.
  cv::transform(AsFloats(input_image), blended_image,
                cv::Mat(factor * cv::Mat::eye(targets.size(), CV_64F) + (1 - factor) * targets));
  blended_image.convertTo(output_image, output_image.depth());
}

void AdjustContrast(const AdjustColor& step, const cv::Mat& input_image,
                    const cv::Mat& output_image) {
  const int channels = input_image.channels();
  cv::Scalar mean = cv::mean(input_image);
  if (step.kind == Kind::kContrast && channels == 3) {
    mean = cv::Scalar::all(mean.dot({kGrayWeights[0], kGrayWeights[1], kGrayWeights[2], 0}));
  }
  cv::Mat_<double> targets = cv::Mat::zeros(channels, channels + 1, CV_64F);
  for (int c = 0; c < channels; ++c) targets(c, channels) = mean[c];
  BlendChannels(input_image, output_image, step.amount, targets);
}

void AdjustSaturation(const AdjustColor& step, const cv::Mat& input_image,
                      const cv::Mat& output_image) {
  cv::Mat_<double> targets = cv::Mat::zeros(3, 4, CV_64F);
  for (int i = 0; i < 9; ++i) targets(i / 3, i % 3) = kGrayWeights[i % 3];
  BlendChannels(input_image, output_image, step.amount, targets);
}

// OpenCV's 8-bit HSV loses too much precision, and its float HSV does not support negative values.
void AdjustHsv(const AdjustColor& step, const cv::Mat& input_image, const cv::Mat& output_image) {
  cv::Mat_<cv::Vec3f> pixels;
  input_image.convertTo(pixels, CV_32F);
  const auto hue_shift =
      static_cast<float>(step.kind == Kind::kHue ? 6 * (step.amount - std::floor(step.amount)) : 0);
  const auto gain = static_cast<float>(step.amount);
  for (cv::Vec3f& pixel : std::span(pixels[0], pixels.total())) {
    const auto [r, g, b] = pixel.val;
    const float value = std::max({r, g, b});
    float chroma = value - std::min({r, g, b});
    if (chroma == 0) continue;
    const float hue_sector =
        hue_shift + (value == r ? 6 + (g - b) / chroma
                                : (value == g ? 2 + (b - r) / chroma : 4 + (r - g) / chroma));
    if (step.kind == Kind::kHsvSaturation)
      chroma = std::clamp(chroma * gain, 0.0F, std::max(value, 0.0F));
    for (int c = 0; c < 3; ++c) {
      float k = hue_sector + static_cast<float>(5 - 2 * c);
      k -= k >= 12 ? 12.0F : (k >= 6 ? 6.0F : 0.0F);
      pixel[c] = value - chroma * std::clamp(std::min(k, 4 - k), 0.0F, 1.0F);
    }
  }
  pixels.convertTo(output_image, output_image.depth());
}

// Matches Pillow's ImageEnhance.Sharpness, which leaves the border pixels unchanged.
void AdjustSharpness(const AdjustColor& step, const cv::Mat& input_image,
                     const cv::Mat& output_image) {
  input_image.copyTo(output_image);
  if (input_image.rows < 3 || input_image.cols < 3) return;
  const cv::Rect interior(1, 1, input_image.cols - 2, input_image.rows - 2);
  cv::Mat smoothed_image;
  cv::filter2D(input_image(interior), smoothed_image, -1,
               cv::Matx33f(1, 1, 1, 1, 5, 1, 1, 1, 1) * (1.0F / 13));
  const cv::Mat target = output_image(interior);
  cv::addWeighted(input_image(interior), step.amount, smoothed_image, 1 - step.amount, 0, target);
}

Histogram ComputeHistogram(const cv::Mat& plane) {
  cv::Mat_<uint8_t> bytes;
  plane.convertTo(bytes, CV_8U, 255 / GetWhiteValue(plane));
  // Adjacent pixels are often equal. Four tables avoid a dependency between successive increments.
  std::array<Histogram, 4> tables{};
  const std::span values(bytes[0], bytes.total());
#pragma GCC unroll 4
  for (size_t i = 0; i < values.size(); ++i) ++tables[i % 4][values[i]];
  Histogram histogram{};
  for (const Histogram& table : tables)
    std::ranges::transform(histogram, table, histogram.begin(), std::plus());
  return histogram;
}

template <typename Transform>
void ApplyLookupTable(const cv::Mat& input_image, const cv::Mat& output_image,
                      const Transform& transform) {
  std::array<uint8_t, 256> table{};
  for (int i = 0; i < 256; ++i) table[i] = CastValue<uint8_t>(static_cast<double>(transform(i)));
  cv::LUT(input_image, table, output_image);
}

void StretchPlane(const AdjustColor& step, const cv::Mat& plane) {
  double lower_limit = 0;
  double upper_limit = 0;
  cv::minMaxLoc(plane, &lower_limit, &upper_limit);
  if (step.range[0] != 0 || step.range[1] != 0 || step.ignored_levels.any()) {
    Histogram histogram = ComputeHistogram(plane);
    for (size_t i = 0; i < histogram.size(); ++i) histogram[i] *= step.ignored_levels[i] ? 0 : 1;
    const auto pixel_count = static_cast<double>(std::reduce(histogram.begin(), histogram.end()));
    const auto find_cutoff = [&](double percent, int value, int direction) {
      auto remaining_count = static_cast<int64_t>(pixel_count * percent / 100);
      while (value + direction >= 0 && value + direction < 256 &&
             (remaining_count -= histogram[value]) >= 0)
        value += direction;
      return value * GetWhiteValue(plane) / 255;
    };
    lower_limit = find_cutoff(step.range[0], 0, 1);
    upper_limit = find_cutoff(step.range[1], 255, -1);
  }
  if (upper_limit <= lower_limit) return;
  const double scale = GetWhiteValue(plane) / (upper_limit - lower_limit);
  if (plane.depth() == CV_8U)
    return ApplyLookupTable(plane, plane, [&](int i) { return i * scale - lower_limit * scale; });
  plane.convertTo(plane, CV_32F, scale, -lower_limit * scale);
  ClampFloats(plane);
}

// Matches Pillow's ImageOps.equalize, which differs from cv::equalizeHist.
void EqualizePlane(const cv::Mat& plane) {
  const Histogram histogram = ComputeHistogram(plane);
  const int64_t brightest_count =
      *std::find_if(histogram.rbegin(), histogram.rend(), [](int64_t n) { return n > 0; });
  const int64_t step = (static_cast<int64_t>(plane.total()) - brightest_count) / 255;
  if (step == 0) return;
  Histogram cumulative_counts{};
  std::exclusive_scan(histogram.begin(), histogram.end(), cumulative_counts.begin(), step / 2);
  ApplyLookupTable(plane, plane, [&](int i) { return cumulative_counts[i] / step; });
}

void AdjustByHistogram(const AdjustColor& step, const cv::Mat& input_image,
                       const cv::Mat& output_image) {
  std::vector<cv::Mat> planes;
  cv::split(input_image, planes);
  for (const cv::Mat& plane : planes)
    step.kind == Kind::kEqualize ? EqualizePlane(plane) : StretchPlane(step, plane);
  cv::merge(planes, output_image);
}

void ApplySolarize(const AdjustColor& step, const cv::Mat& input_image,
                   const cv::Mat& output_image) {
  const auto [lower_limit, upper_limit] = step.range;
  if (input_image.depth() == CV_8U)
    return ApplyLookupTable(input_image, output_image, [&](int i) {
      return i >= lower_limit && i <= upper_limit ? 255 - i : i;
    });
  cv::Mat mask;
  cv::inRange(input_image.reshape(1), lower_limit, upper_limit, mask);
  input_image.copyTo(output_image);
  const cv::Mat values = output_image.reshape(1);
  cv::subtract(1.0, values, values, mask);
}

void AdjustImage(const AdjustColor& step, const cv::Mat& input_image, const cv::Mat& output_image) {
  switch (step.kind) {
    case Kind::kBrightness:
      input_image.convertTo(output_image, -1, step.amount);
      return ClampFloats(output_image);
    case Kind::kContrast:
      AdjustContrast(step, input_image, output_image);
      return ClampFloats(output_image);
    case Kind::kChannelContrast: return AdjustContrast(step, input_image, output_image);
    case Kind::kSaturation:
      input_image.channels() == 1 ? input_image.copyTo(output_image)
                                  : AdjustSaturation(step, input_image, output_image);
      return ClampFloats(output_image);
    case Kind::kHsvSaturation:
    case Kind::kHue:
      return input_image.channels() == 1 ? input_image.copyTo(output_image)
                                         : AdjustHsv(step, input_image, output_image);
    case Kind::kSharpness:
      AdjustSharpness(step, input_image, output_image);
      return ClampFloats(output_image);
    case Kind::kAutoContrast:
    case Kind::kEqualize: return AdjustByHistogram(step, input_image, output_image);
    case Kind::kInvert:
      return input_image.convertTo(output_image, -1, -1, GetWhiteValue(input_image));
    case Kind::kPosterize:
      return ApplyLookupTable(input_image, output_image,
                              [&](int i) { return i & (0xFF00 >> static_cast<int>(step.amount)); });
    case Kind::kSolarize: return ApplySolarize(step, input_image, output_image);
  }
}

// `frame` is a Y plane above a plane of chroma pairs.
void ConvertFrame(const YuvToRgb& step, const cv::Mat& frame, cv::Mat rgb) {
  if (!step.bt709 && !step.full_range) {
    return cv::cvtColor(frame, std::as_const(rgb),
                        step.v_first ? cv::COLOR_YUV2RGB_NV21 : cv::COLOR_YUV2RGB_NV12);
  }
  const YuvToRgb::Weights weights = step.weights();
  constexpr int kShift = YuvToRgb::Weights::kShift;
  const int v_offset = step.v_first ? 0 : 1;
  for (int y = 0; y < rgb.rows; ++y) {
    const uint8_t* luma_row = frame.ptr(y);
    const uint8_t* chroma_row = frame.ptr(rgb.rows + y / 2);
    auto* pixels = rgb.ptr<cv::Vec3b>(y);
    for (int x = 0; x < rgb.cols; ++x) {
      const int luma =
          std::max(luma_row[x] - weights.black, 0) * weights.luma + (1 << (kShift - 1));
      const int u = chroma_row[(x | 1) - v_offset] - 128;
      const int v = chroma_row[(x & ~1) + v_offset] - 128;
      pixels[x] = cv::Vec3i((luma + v * weights.red_v) >> kShift,
                            (luma + u * weights.green_u + v * weights.green_v) >> kShift,
                            (luma + u * weights.blue_u) >> kShift);
    }
  }
}

}  // namespace

void EvaluateStep(const AdjustColor& step, const StepArguments& args) {
  ForEachImage(step.layout, args,
               [&](const cv::Mat& input_image, const cv::Mat& output_image, int64_t /*image*/) {
                 AdjustImage(step, input_image, output_image);
               });
}

void EvaluateStep(const ConvertColor& step, const StepArguments& args) {
  ForEachImage(step.layout, args,
               [&](const cv::Mat& input_image, const cv::Mat& output_image, int64_t /*image*/) {
                 cv::cvtColor(input_image, output_image, step.code);
               });
}

void EvaluateStep(const YuvToRgb& step, const StepArguments& args) {
  const size_t height = args.operands[0].rank() - 2;
  const std::optional<MatBatch> frames = MatBatch::FromTensor(args.operands[0], height);
  const std::optional<MatBatch> images = MatBatch::FromTensor(args.result, height);
  if (!frames || !images)
    ThrowError(ErrorCode::kLimit, "the RGB output is {}, but each frame must be under 2 GiB",
               ToString(args.result.desc()));
  for (int64_t i = 0; i < frames->count(); ++i) ConvertFrame(step, (*frames)[i], (*images)[i]);
}

void EvaluateStep(const CompositeAlpha& step, const StepArguments& args) {
  const auto* rgba = args.operands[0].as<const uint8_t>();
  auto* rgb = args.result.as<uint8_t>();
  for (int64_t i = args.result.size() / 3; i > 0; --i, rgba += 4, rgb += 3) {
    for (int c = 0; c < 3; ++c)
      rgb[c] = (rgba[c] * rgba[3] + step.background[c] * (255 - rgba[3]) + 127) / 255;
  }
}

}  // namespace dvpp::reference
