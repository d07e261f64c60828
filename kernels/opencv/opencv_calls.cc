#include "kernels/opencv/opencv_calls.h"

#include <algorithm>
#include <array>
#include <opencv2/imgproc.hpp>

#include "kernels/reference/mat_batch.h"

namespace dvpp::opencv {
namespace {

using reference::MatBatch;
using Operands = std::span<const TensorView>;

// The operand and the result of a Step as images with the same height axis.
struct ImagePair {
  MatBatch in;
  MatBatch out;
  size_t height_axis;

  template <typename Function>
  bool ForEachPair(const Function& function) const {
    for (int64_t i = 0; i < in.count(); ++i) function(in[i], out[i]);
    return true;
  }
};

// `axes` lists the axes that the Step modifies, in ascending order.
template <typename Axes>
std::optional<ImagePair> AsImagePair(const Axes& axes, const TensorView& in,
                                     const TensorView& out) {
  if (axes.empty()) return {};
  // If the last modified axis is not the width, it is the height.
  for (const size_t height_axis : {axes.back().axis - 1, axes.back().axis}) {
    if (height_axis > axes[0].axis) continue;
    const auto from = MatBatch::FromTensor(in, height_axis);
    const auto to = MatBatch::FromTensor(out, height_axis);
    if (from && to) return ImagePair{.in = *from, .out = *to, .height_axis = height_axis};
  }
  return {};
}

bool TryRunStep(const Slice& step, Operands operands, const TensorView& result) {
  const auto images = AsImagePair(step.axes, operands[0], result);
  if (!images) return false;
  std::array ranges = {cv::Range::all(), cv::Range::all()};
  std::array is_flipped = {false, false};
  for (const Slice::Axis& slice_axis : step.axes) {
    if (slice_axis.step != 1 && slice_axis.step != -1) return false;
    const auto count = static_cast<int>(slice_axis.count.min);
    const int first_index =
        static_cast<int>(slice_axis.start.min) - (slice_axis.step < 0 ? count - 1 : 0);
    ranges[slice_axis.axis - images->height_axis] = {first_index, first_index + count};
    is_flipped[slice_axis.axis - images->height_axis] = slice_axis.step < 0;
  }
  return images->ForEachPair([&](const cv::Mat& in, const cv::Mat& out) {
    const cv::Mat region = in(ranges[0], ranges[1]);
    if (!is_flipped[0] && !is_flipped[1]) return region.copyTo(out);
    cv::flip(region, out, static_cast<int>(is_flipped[1]) * (is_flipped[0] ? -1 : 1));
  });
}

bool TryRunStep(const Pad& step, Operands operands, const TensorView& result) {
  const auto images = AsImagePair(step.axes, operands[0], result);
  if (!images) return false;
  std::array<std::array<int, 2>, 2> widths{};
  for (const Pad::Axis& padding : step.axes) {
    widths[padding.axis - images->height_axis] = {static_cast<int>(padding.before.min),
                                                  static_cast<int>(padding.after.min)};
  }
  return images->ForEachPair([&](const cv::Mat& in, const cv::Mat& out) {
    cv::copyMakeBorder(in, out, widths[0][0], widths[0][1], widths[1][0], widths[1][1],
                       reference::ToCvBorder(step.mode),
                       cv::Scalar::all(operands[1].At<double>(0)));
  });
}

bool TryRunStep(const Resample& step, Operands operands, const TensorView& result) {
  if (step.filter == Filter::kNearest && step.rounding == Rounding::kOpenCv) {
    const auto images = AsImagePair(step.axes, operands[0], result);
    if (!images) return false;
    // OpenCV's AVX2 kernel loads 2-byte pixels with a 4-byte gather, which reads out of bounds.
    if (images->in.count() > 0 && images->in[0].elemSize() == 2) return false;
    return images->ForEachPair([&](const cv::Mat& in, const cv::Mat& out) {
      cv::resize(in, out, out.size(), 0, 0, cv::INTER_NEAREST);
    });
  }
  const bool is_cv_filter =
      step.filter == Filter::kLinear || (step.filter == Filter::kCubic && step.cubic_a == -0.75);
  const bool is_area_filter = step.filter == Filter::kArea && step.antialias;
  if (!is_area_filter && (!is_cv_filter || step.antialias || step.exclude_outside)) return false;
  for (const ResampledAxis& axis : step.axes) {
    // cv::resize computes coordinates in float32, whose error exceeds the tolerance on longer axes.
    const int64_t max_length = result.dtype == DType::kFloat32 ? 1024 : 16384;
    const int64_t length = operands[0].shape[axis.axis];
    if (length > max_length || !step.IsHalfPixel(axis) || !axis.ScalesTo(length)) return false;
  }
  const auto images = AsImagePair(step.axes, operands[0], result);
  return images && images->ForEachPair([&](const cv::Mat& in, const cv::Mat& out) {
    cv::resize(in, out, out.size(), 0, 0,
               is_area_filter
                   ? cv::INTER_AREA
                   : (step.filter == Filter::kLinear ? cv::INTER_LINEAR : cv::INTER_CUBIC));
  });
}

// Views a dense tensor as a single-row cv::Mat.
cv::Mat AsRow(const TensorView& tensor, int depth) {
  return {1, static_cast<int>(tensor.size()), depth, tensor.data};
}

// Supports only uint8 to float32, since OpenCV rounds where Convert truncates.
bool TryRunStep(const Convert& step, Operands operands, const TensorView& result) {
  if (operands[0].dtype != DType::kUint8 || step.to != DType::kFloat32) return false;
  if (result.bytes() > INT_MAX) return false;
  const cv::Mat out = AsRow(result, CV_32F);
  AsRow(operands[0], CV_8U).convertTo(out, CV_32F);
  return true;
}

// Returns false unless `step` only swaps two adjacent axes.
bool TrySwapHeightAndWidth(const Permute& step, const TensorView& input, const TensorView& result) {
  size_t height_axis = 0;
  while (height_axis < result.rank() && step.order[height_axis] == height_axis) ++height_axis;
  for (size_t i = height_axis + 2; i < result.rank(); ++i) {
    if (step.order[i] != i) return false;
  }
  const auto in = MatBatch::FromTensor(input, height_axis);
  const auto out = MatBatch::FromTensor(result, height_axis);
  if (!in || !out) return false;
  for (int64_t i = 0; i < in->count(); ++i) cv::transpose((*in)[i], (*out)[i]);
  return true;
}

// Supports a 2-D transpose, and conversions between channels-last and channels-first.
bool TryRunStep(const Permute& step, Operands operands, const TensorView& result) {
  if (TrySwapHeightAndWidth(step, operands[0], result)) return true;
  const size_t rank = result.rank();
  if (rank < 3) return false;
  const size_t first_index = rank - 3;
  for (size_t i = 0; i < first_index; ++i) {
    if (step.order[i] != i) return false;
  }
  const bool splits_channels =
      step.order[first_index] == first_index + 2 && step.order[first_index + 1] == first_index;
  const bool merges_channels =
      step.order[first_index] == first_index + 1 && step.order[first_index + 1] == first_index + 2;
  const auto interleaved_images =
      MatBatch::FromTensor(splits_channels ? operands[0] : result, first_index);
  const auto planar_images =
      MatBatch::FromTensor(splits_channels ? result : operands[0], first_index + 1);
  if (!(splits_channels || merges_channels) || !interleaved_images || !planar_images) return false;
  std::vector<cv::Mat> planes(interleaved_images->channels());
  for (int64_t i = 0; i < interleaved_images->count(); ++i) {
    for (int c = 0; c < interleaved_images->channels(); ++c)
      planes[c] = (*planar_images)[i * interleaved_images->channels() + c];
    splits_channels ? cv::split((*interleaved_images)[i], planes.data())
                    : cv::merge(planes, (*interleaved_images)[i]);
  }
  return true;
}

// Supports reordering interleaved channels.
bool TryRunStep(const Gather& step, Operands operands, const TensorView& result) {
  if (step.axis < 2 || step.axis + 1 != operands[0].rank() || operands[1].rank() != 1) return false;
  const auto in = MatBatch::FromTensor(operands[0], step.axis - 2);
  const auto out = MatBatch::FromTensor(result, step.axis - 2);
  if (!in || !out) return false;
  std::vector<int> channel_pairs;
  for (int c = 0; c < out->channels(); ++c) {
    const int64_t from = ResolveGatherIndex(operands[1].At<int64_t>(c), in->channels());
    channel_pairs.insert(channel_pairs.end(), {static_cast<int>(from), c});
  }
  for (int64_t i = 0; i < in->count(); ++i) cv::mixChannels((*in)[i], (*out)[i], channel_pairs);
  return true;
}

// Supports float32 operands of equal shape. OpenCV saturates integers, and broadcasts in float64.
bool TryRunStep(const Elementwise& step, Operands operands, const TensorView& result) {
  if (operands.size() != 2 || operands[0].shape != operands[1].shape) return false;
  if (result.dtype != DType::kFloat32 || result.bytes() > INT_MAX) return false;
  const cv::Mat a = AsRow(operands[0], CV_32F);
  const cv::Mat b = AsRow(operands[1], CV_32F);
  const cv::Mat out = AsRow(result, CV_32F);
  switch (step.op) {
    case Arithmetic::kAdd: cv::add(a, b, out); return true;
    case Arithmetic::kSub: cv::subtract(a, b, out); return true;
    case Arithmetic::kMul: cv::multiply(a, b, out); return true;
    default: return false;
  }
}

bool TryRunStep(const auto& /*step*/, Operands /*operands*/, const TensorView& /*result*/) {
  return false;
}

}  // namespace

bool TryRunOpenCvCall(const Step& step, Operands operands, const TensorView& result) {
  // For a tiny tensor, OpenCV's call overhead exceeds the cost of the reference loop.
  constexpr int64_t kMinElementCount = 16;
  if (result.size() <= kMinElementCount || !std::ranges::all_of(operands, &TensorView::dense))
    return false;
  return std::visit(
      [&](const auto& typed_step) { return TryRunStep(typed_step, operands, result); }, step);
}

}  // namespace dvpp::opencv
