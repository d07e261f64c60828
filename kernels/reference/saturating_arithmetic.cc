#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "kernels/reference/steps.h"

namespace dvpp::reference {
namespace {

using Scalars = std::array<double, 3>;

// cv::exp and cv::log are accurate only in [low, high], so `function` recomputes other inputs.
void RecomputeOutOfRange(const cv::Mat& a, float min_input, float max_input,
                         float (*function)(float), cv::Mat& output) {
  const auto* input_data = a.ptr<float>();
  const auto is_out_of_range = [=](float x) {
    return static_cast<int>(!(x >= min_input)) | static_cast<int>(x > max_input);
  };
  int has_out_of_range = 0;
  for (int i = 0; i < a.cols; ++i) has_out_of_range |= is_out_of_range(input_data[i]);
  for (int i = 0; has_out_of_range != 0 && i < a.cols; ++i) {
    if (is_out_of_range(input_data[i]) != 0) output.at<float>(i) = function(input_data[i]);
  }
}

void EvaluateRow(SaturatingArithmetic::Kind kind, const cv::Mat& a, const cv::Mat& b,
                 const Scalars& scalars, cv::Mat& output) {
  using enum SaturatingArithmetic::Kind;
  const auto [alpha, beta, gamma] = scalars;
  switch (kind) {
    case kAdd: return cv::add(a, b, output);
    case kSubtract: return cv::subtract(a, b, output);
    case kAbsDiff: return cv::absdiff(a, b, output);
    case kMultiply: return cv::multiply(a, b, output, alpha);
    case kDivide: return cv::divide(a, b, output);
    case kAddWeighted: return cv::addWeighted(a, alpha, b, beta, gamma, output);
    case kAnd: return cv::bitwise_and(a, b, output);
    case kOr: return cv::bitwise_or(a, b, output);
    case kXor: return cv::bitwise_xor(a, b, output);
    case kEqual: return cv::compare(a, b, output, cv::CMP_EQ);
    case kGreater: return cv::compare(a, b, output, cv::CMP_GT);
    case kGreaterOrEqual: return cv::compare(a, b, output, cv::CMP_GE);
    case kLess: return cv::compare(a, b, output, cv::CMP_LT);
    case kLessOrEqual: return cv::compare(a, b, output, cv::CMP_LE);
    case kNotEqual:
      // cv::CMP_NE is false for NaN on some processors.
      cv::compare(a, b, output, cv::CMP_EQ);
      return cv::bitwise_not(output, output);
    case kPow:
      std::transform(a.ptr<float>(), a.ptr<float>() + a.cols, b.ptr<float>(), output.ptr<float>(),
                     powf);
      return;
    case kAbs:
      if (a.depth() == CV_8U) return a.copyTo(output);
      std::transform(a.ptr<float>(), a.ptr<float>() + a.cols, output.ptr<float>(),
                     [](float x) { return std::abs(x); });
      return;
    case kRescale: return a.convertTo(output, -1, alpha, beta);
    case kThreshold: cv::threshold(a, output, alpha, beta, cv::THRESH_BINARY); return;
    case kExp: cv::exp(a, output); return RecomputeOutOfRange(a, -87, 87, expf, output);
    case kLog: cv::log(a, output); return RecomputeOutOfRange(a, FLT_MIN, FLT_MAX, logf, output);
    case kSqrt: return cv::sqrt(a, output);
  }
}

}  // namespace

void EvaluateStep(const SaturatingArithmetic& step, const StepArguments& args) {
  Scalars scalars;
  for (size_t i = 0; i < scalars.size(); ++i) scalars[i] = args.operands[2 + i].At<double>(0);
  // OpenCV rounds through int32, and a value that overflows int32 becomes 0 instead of 255.
  const bool may_overflow =
      args.operands[0].dtype == DType::kUint8 &&
      std::ranges::any_of(scalars, [](double x) { return std::abs(x) > 1e4; });
  constexpr int64_t kBlockSize = 1 << 20;
  for (int64_t start = 0, size = args.result.size(); start < size; start += kBlockSize) {
    const auto as_row = [&](const TensorView& tensor) {
      return cv::Mat(1, static_cast<int>(std::min(kBlockSize, size - start)),
                     tensor.dtype == DType::kUint8 ? CV_8U : CV_32F,
                     tensor.data + start * GetElementSize(tensor.dtype));
    };
    cv::Mat output = as_row(args.result);
    if (!may_overflow) {
      EvaluateRow(step.kind, as_row(args.operands[0]), as_row(args.operands[1]), scalars, output);
      continue;
    }
    cv::Mat float_result;
    EvaluateRow(step.kind, cv::Mat1f(as_row(args.operands[0])), cv::Mat1f(as_row(args.operands[1])),
                scalars, float_result);
    cv::Mat(cv::min(float_result, 255)).convertTo(output, CV_8U);
  }
}

}  // namespace dvpp::reference
