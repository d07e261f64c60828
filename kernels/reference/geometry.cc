#include <cmath>
#include <opencv2/imgproc.hpp>

#include "kernels/reference/for_each_image.h"

namespace dvpp::reference {
namespace {

// The interpolation taps along one axis. A position of -1 selects the fill value.
template <int kTaps>
struct WarpTaps {
  WarpTaps(double coordinate, int64_t length, PadMode border) {
    constexpr double kMaxCoordinate =
        0x1p30;  // This limit also replaces the NaN of a zero divisor.
    coordinate = std::isnan(coordinate) ? kMaxCoordinate
                                        : std::clamp(coordinate, -kMaxCoordinate, kMaxCoordinate);
    const double base = std::floor(kTaps == 1 ? coordinate + 0.5 : coordinate);
    for (int k = 0; k < kTaps; ++k) {
      const int offset = k - (kTaps - 1) / 2;
      const int64_t position = static_cast<int64_t>(base) + offset;
      const bool is_in_bounds = position >= 0 && position < length;
      positions[k] =
          is_in_bounds
              ? position
              : (border == PadMode::kConstant ? -1 : GetPadSourceIndex(border, position, length));
      const double distance = std::abs(coordinate - base - offset);
      weights[k] = static_cast<float>(
          kTaps == 1 ? 1 : (kTaps == 2 ? 1 - distance : ComputeCubicWeight(-0.75, distance)));
    }
  }

  std::array<int64_t, kTaps> positions;
  std::array<float, kTaps> weights;
};

// Evaluates the exact formula. The results of cv::warpAffine differ between OpenCV versions.
template <typename T, int kTaps>
void WarpImage(const Warp& step, const Matrix3& m, const cv::Mat& input, cv::Mat output) {
  const int channels = input.channels();
  const std::vector<T> fill(channels, cv::saturate_cast<T>(step.fill));
  for (int y = 0; y < output.rows; ++y) {
    T* pixel = output.ptr<T>(y);
    for (int x = 0; x < output.cols; ++x, pixel += channels) {
      const double w = m[6] * x + m[7] * y + m[8];
      const WarpTaps<kTaps> x_taps((m[0] * x + m[1] * y + m[2]) / w, input.cols, step.border);
      const WarpTaps<kTaps> y_taps((m[3] * x + m[4] * y + m[5]) / w, input.rows, step.border);
      std::array<const T*, size_t{kTaps} * kTaps> taps;
      for (int i = 0; i < kTaps * kTaps; ++i) {
        const int64_t row = y_taps.positions[i / kTaps];
        const int64_t column = x_taps.positions[i % kTaps];
        taps[i] = row < 0 || column < 0 ? fill.data()
                                        : input.ptr<T>(static_cast<int>(row)) + column * channels;
      }
      for (int c = 0; c < channels; ++c) {
        float sum = 0;
        for (int i = 0; i < kTaps * kTaps; ++i) {
          sum += y_taps.weights[i / kTaps] * x_taps.weights[i % kTaps] *
                 static_cast<float>(taps[i][c]);
        }
        pixel[c] = cv::saturate_cast<T>(sum);
      }
    }
  }
}

template <typename T>
void WarpImage(const Warp& step, const Matrix3& matrix, const cv::Mat& input,
               const cv::Mat& output) {
  if (step.filter == Filter::kNearest) return WarpImage<T, 1>(step, matrix, input, output);
  if (step.filter == Filter::kCubic) return WarpImage<T, 4>(step, matrix, input, output);
  WarpImage<T, 2>(step, matrix, input, output);
}

template <int kTaps>
void RemapPlanes(const Remap& step, const StepArguments& args) {
  const TensorView& x = args.operands[0];
  const int64_t pixel_count = args.result.strides[1];
  const auto compute_taps = [&](float coordinate, int64_t length) {
    const float position = step.Position(coordinate, length);
    return WarpTaps<kTaps>(kTaps == 1 ? std::rint(position) : position, length, step.border);
  };
  const float* grid = args.operands[1].as<float>();
  for (int64_t i = 0; i < x.shape[0] * pixel_count; ++i) {
    const WarpTaps<kTaps> x_taps = compute_taps(grid[2 * i], x.shape[3]);
    const WarpTaps<kTaps> y_taps = compute_taps(grid[2 * i + 1], x.shape[2]);
    for (int64_t c = 0; c < x.shape[1]; ++c) {
      const int64_t plane = i / pixel_count * x.shape[1] + c;
      float sum = 0;
      for (int k = 0; k < kTaps * kTaps; ++k) {
        const int64_t row = y_taps.positions[k / kTaps];
        const int64_t column = x_taps.positions[k % kTaps];
        if (row < 0 || column < 0) continue;
        sum += y_taps.weights[k / kTaps] * x_taps.weights[k % kTaps] *
               x.as<float>()[plane * x.strides[1] + row * x.strides[2] + column];
      }
      args.result.as<float>()[plane * pixel_count + i % pixel_count] = sum;
    }
  }
}

template <typename T, typename Sum>
void CorrelatePlanes(const Correlate& step, const StepArguments& args) {
  const TensorView& x = args.operands[0];
  const TensorView& filter = args.operands[1];
  const Shape& shape = args.result.shape;
  std::fill_n(args.result.as<Sum>(), args.result.size(), 0);
  for (int64_t plane = 0; plane < x.shape[0] * x.shape[1]; ++plane) {
    const T* weights =
        filter.as<T>() + plane % (filter.shape[0] * filter.shape[1]) * filter.strides[1];
    Sum* sums = args.result.as<Sum>() +
                (step.sums_channels ? plane / x.shape[1] : plane) * shape[2] * shape[3];
    for (int64_t y = 0; y < shape[2]; ++y, sums += shape[3]) {
      for (int64_t k = 0; k < filter.strides[1]; ++k) {
        const T* input = x.as<T>() + plane * x.strides[1] + (y + k / filter.shape[3]) * x.shape[3] +
                         k % filter.shape[3];
        const auto weight = Sum{weights[k]};
        for (int64_t i = 0, width = shape[3]; i < width; ++i) {
          sums[i] = Apply<Arithmetic::kAdd>(sums[i], static_cast<Sum>(weight * input[i]));
        }
      }
    }
  }
}

}  // namespace

void EvaluateStep(const Warp& step, const StepArguments& args) {
  ForEachImage(step.layout, args, [&](const cv::Mat& input, const cv::Mat& output, int64_t image) {
    const Matrix3& matrix = step.matrices[step.matrices.size() > 1 ? image : 0];
    input.depth() == CV_8U ? WarpImage<uint8_t>(step, matrix, input, output)
                           : WarpImage<float>(step, matrix, input, output);
  });
}

void EvaluateStep(const Remap& step, const StepArguments& args) {
  if (step.filter == Filter::kNearest) return RemapPlanes<1>(step, args);
  step.filter == Filter::kCubic ? RemapPlanes<4>(step, args) : RemapPlanes<2>(step, args);
}

// Computes in float32, since OpenCV's 8-bit blur also rounds the weights to 8 bits.
void EvaluateStep(const Blur& step, const StepArguments& args) {
  const auto make_kernel = [&](size_t i) {
    return cv::getGaussianKernel(static_cast<int>(step.size[i]), step.sigma[i], CV_32F);
  };
  cv::Mat blurred_image;
  ForEachImage(step.layout, args,
               [&](const cv::Mat& input, const cv::Mat& output, int64_t /*image*/) {
                 cv::sepFilter2D(input, blurred_image, CV_32F, make_kernel(0), make_kernel(1),
                                 {-1, -1}, 0, ToCvBorder(step.border));
                 blurred_image.convertTo(output, output.depth());
               });
}

void EvaluateStep(const Erase& step, const StepArguments& args) {
  const auto [top, left, height, width] = step.box;
  cv::Scalar fill = cv::Scalar::all(step.values[0]);
  for (size_t c = 0; c < std::min<size_t>(step.values.size(), 4); ++c) fill.val[c] = step.values[c];
  const cv::Rect box(cv::Rect_<int64_t>(left, top, width, height));
  ForEachImage(step.layout, args,
               [&](const cv::Mat& input, const cv::Mat& output, int64_t /*image*/) {
                 input.copyTo(output);
                 if (!box.empty()) output(box).setTo(fill);
               });
}

// cv::matchTemplate uses a Fourier transform, which is not exact for integers.
void EvaluateStep(const Correlate& step, const StepArguments& args) {
  if (args.operands[0].dtype == DType::kInt8) return CorrelatePlanes<int8_t, int32_t>(step, args);
  CorrelatePlanes<float, float>(step, args);
}

}  // namespace dvpp::reference
