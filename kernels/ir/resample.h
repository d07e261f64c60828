#pragma once

#include <cstdint>
#include <vector>

#include "kernels/base/dim.h"

namespace dvpp {

enum class Filter : uint8_t {
  kNearest,
  kLinear,
  kCubic,
  // OpenCV's INTER_AREA, which ignores the CoordinateTransform. With `antialias`, it averages the
  // input pixels that each output covers. Otherwise, it blends two adjacent pixels, as OpenCV does
  // when either axis is upscaled.
  kArea,
  // Pillow's filters of the same names.
  kLanczos,
  kBox,
  kHamming,
  // RoiAlign's pooling, which ignores the CoordinateTransform. Each output is the mean of those
  // linear samples in its bin that lie within one pixel of the input.
  kBins,
};

inline bool IsNearestLinearOrCubic(Filter filter) {
  return filter == Filter::kNearest || filter == Filter::kLinear || filter == Filter::kCubic;
}

inline bool HasNegativeWeights(Filter filter) {
  return filter == Filter::kCubic || filter == Filter::kLanczos;
}

// Evaluates Keys's cubic kernel with coefficient `a` at a non-negative `distance`.
inline double ComputeCubicWeight(double a, double distance) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

// Maps output index o to an input coordinate, for input length I and output length O. The center
// of input pixel k has the coordinate k.
enum class CoordinateTransform : uint8_t {
  kHalfPixel,           // (o + 0.5) I/O - 0.5
  kHalfPixelSymmetric,  // Equals kHalfPixel, but is centered if I * scale is not an integer.
  kPytorchHalfPixel,    // Equals kHalfPixel, but gives 0 if O is 1.
  kAlignCorners,        // o (I-1)/(O-1)
  kAsymmetric,          // o I/O
  kHalfPixelUnshifted,  // (o + 0.5) I/O
  kBox,                 // Applies kAlignCorners to the input interval [box_start, box_end].
};

// The rule by which Filter::kNearest selects an input index.
enum class Rounding : uint8_t {
  // These round the exact coordinate, as ONNX specifies.
  kHalfDown,
  kHalfUp,
  kFloor,
  kCeil,
  // These reproduce a library's floating-point index computation, including its rounding errors
  // at ties. They ignore the CoordinateTransform and ResampledAxis::scale.
  kPillow,  // Starts at I/O / 2, adds I/O for each output, and truncates.
  kOpenCv,  // floor(o * (1 / (O/I)))
  kTorch,   // PyTorch's nearest-exact: floor((o + 0.5) * (I/O)) in float32.
};

struct ResampledAxis {
  // Returns whether `scale` is unset, or `length` * `scale` is exactly `size`.
  bool ScalesTo(int64_t length) const {
    return scale == 0 || scale * static_cast<double>(length) == static_cast<double>(size.min);
  }
  size_t axis = 0;
  Dim size;
  double scale = 0;      // Replaces O/I in the coordinate transform, unless zero.
  double box_start = 0;  // The box is in pixels for kBins, and otherwise normalized to [0, 1].
  double box_end = 1;
  int64_t samples = 1;  // The sample count per bin, for kBins.
};

// Interpolates along each listed axis, the last first. Integer results are rounded to nearest and
// clamped; with `antialias`, 8-bit data is rounded and clamped after each axis, as in Pillow.
struct Resample {
  // Returns whether `axis` is sampled at (o + 0.5) I/O - 0.5, as OpenCV and DVPP sample.
  bool IsHalfPixel(const ResampledAxis& axis) const {
    return coordinate_transform == CoordinateTransform::kHalfPixel ||
           coordinate_transform == CoordinateTransform::kHalfPixelSymmetric ||
           (coordinate_transform == CoordinateTransform::kPytorchHalfPixel && !axis.size.Is(1));
  }

  AxisVector<ResampledAxis> axes;  // The entries are sorted by axis.
  Filter filter = Filter::kLinear;
  CoordinateTransform coordinate_transform = CoordinateTransform::kHalfPixel;
  Rounding rounding = Rounding::kHalfDown;  // Only Filter::kNearest uses this.
  double cubic_a = -0.75;
  bool antialias = false;        // Widens the filter by the downscale factor.
  bool exclude_outside = false;  // Drops out-of-bounds taps, which are otherwise clamped.
  double outside_value = 0;      // The result at kBox coordinates outside the input.
};

struct Tap {
  int64_t position;
  double weight;
};

// Computes input coordinates and filter taps for one resampled axis of a known input length.
class AxisSampler {
 public:
  AxisSampler(const Resample& step, const ResampledAxis& axis, int64_t length);

  // Returns the input coordinate. Without a `scale`, all three terms are exact, and so are ties.
  double GetPosition(int64_t output_index) const {
    return (static_cast<double>(output_index) * numerator_ + offset_) / denominator_;
  }
  int64_t GetNearestIndex(int64_t output_index) const;
  // Returns whether the output is the step's outside_value.
  bool IsOutside(int64_t output_index) const;
  // Replaces `taps` with the taps of `output_index`, for any filter except kNearest. The weights
  // sum to one.
  void ListTaps(int64_t output_index, std::vector<Tap>& taps) const;
  // Returns the fraction of a kBins output's samples that are within one pixel of the input.
  double ComputeCoverage(int64_t output_index) const;

  int64_t length() const { return length_; }
  // The filter is evaluated at distance * filter_scale(), and is zero at distances >= radius().
  double filter_scale() const { return filter_scale_; }
  double radius() const { return radius_; }

 private:
  void ListKernelTaps(int64_t output_index, std::vector<Tap>& taps) const;
  void ListAreaTaps(int64_t output_index, std::vector<Tap>& taps) const;
  void ListUpscalingAreaTaps(int64_t output_index, std::vector<Tap>& taps) const;
  void ListBoxTaps(int64_t output_index, std::vector<Tap>& taps) const;
  void ListBinTaps(int64_t output_index, std::vector<Tap>& taps) const;

  const Resample& step_;
  const ResampledAxis& axis_;
  int64_t length_;
  double numerator_ = 0;
  double offset_ = 0;
  double denominator_ = 1;
  double filter_scale_ = 1;
  double radius_ = 0;
  std::vector<int64_t> pillow_indices_;  // The input index of each output, for Rounding::kPillow.
};

}  // namespace dvpp
