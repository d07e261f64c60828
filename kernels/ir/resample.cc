#include "kernels/ir/resample.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace dvpp {
namespace {

double ComputeSinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

double ComputeKernelWeight(const Resample& step, double distance) {
  switch (step.filter) {
    case Filter::kCubic: return ComputeCubicWeight(step.cubic_a, distance);
    case Filter::kLanczos:
      return distance < 3 ? ComputeSinc(distance) * ComputeSinc(distance / 3) : 0;
    case Filter::kHamming:
      return distance < 1
                 ? ComputeSinc(distance) * (0.54 + 0.46 * std::cos(std::numbers::pi * distance))
                 : 0;
    default: return std::max(0.0, 1 - distance);
  }
}

// Pillow's ImagingScaleAffine accumulates the coordinate, so rounding errors decide ties.
std::vector<int64_t> ComputePillowIndices(int64_t length, int64_t size) {
  const double increment = static_cast<double>(length) / static_cast<double>(size);
  std::vector<int64_t> indices(size);
  double position = increment / 2;
  for (int64_t& index : indices) {
    index = std::min(static_cast<int64_t>(position), length - 1);
    position += increment;
  }
  return indices;
}

// cv::resize multiplies by the reciprocal of O/I, which can fall just below an integer coordinate.
int64_t ComputeOpenCvIndex(int64_t length, int64_t size, int64_t output_index) {
  const double inverse_scale = 1 / (static_cast<double>(size) / static_cast<double>(length));
  return std::min(static_cast<int64_t>(static_cast<double>(output_index) * inverse_scale),
                  length - 1);
}

// PyTorch rounds both I/O and the coordinate to float32.
int64_t ComputeTorchIndex(int64_t length, int64_t size, int64_t output_index) {
  const float scale = static_cast<float>(length) / static_cast<float>(size);
  const auto position = static_cast<float>((static_cast<double>(output_index) + 0.5) * scale);
  return std::min(static_cast<int64_t>(position), length - 1);
}

// The samples of one kBins output. Those in [begin, end) are within one pixel of the input.
struct Bin {
  Bin(const ResampledAxis& axis, int64_t length, int64_t output_index) {
    const double size = (axis.box_end - axis.box_start) / static_cast<double>(axis.size.min);
    const auto samples = static_cast<double>(axis.samples);
    spacing = std::abs(size) / samples;
    first = axis.box_start +
            size * static_cast<double>(size < 0 ? output_index + 1 : output_index) + spacing / 2;
    const auto count_samples_to = [&](double position) {
      return spacing > 0 ? (position - first) / spacing : (position < first ? -1 : samples);
    };
    begin = static_cast<int64_t>(
        std::clamp(first >= -1 ? 0 : std::ceil(count_samples_to(-1)), 0.0, samples));
    end = static_cast<int64_t>(
        std::clamp(std::floor(count_samples_to(static_cast<double>(length))) + 1, 0.0, samples));
  }

  double first;
  double spacing;
  int64_t begin;
  int64_t end;
};

}  // namespace

AxisSampler::AxisSampler(const Resample& step, const ResampledAxis& axis, int64_t length)
    : step_(step), axis_(axis), length_(length) {
  const auto input_length = static_cast<double>(length);
  const auto size = static_cast<double>(axis.size.min);
  // `unrounded_length` is the output length before rounding.
  const double scale_numerator = axis.scale != 0 ? axis.scale : size;
  const double scale_denominator = axis.scale != 0 ? 1 : input_length;
  const double unrounded_length = axis.scale != 0 ? axis.scale * input_length : size;

  switch (step.coordinate_transform) {
    case CoordinateTransform::kPytorchHalfPixel:
      if (size == 1) break;
      [[fallthrough]];
    case CoordinateTransform::kHalfPixel:
    case CoordinateTransform::kHalfPixelSymmetric:
      numerator_ = 2 * scale_denominator;
      offset_ = scale_denominator - scale_numerator;
      denominator_ = 2 * scale_numerator;
      if (step.coordinate_transform == CoordinateTransform::kHalfPixelSymmetric)
        offset_ += scale_denominator * (unrounded_length - size);
      break;
    case CoordinateTransform::kHalfPixelUnshifted: offset_ = scale_denominator / 2; [[fallthrough]];
    case CoordinateTransform::kAsymmetric:
      numerator_ = scale_denominator;
      denominator_ = scale_numerator;
      break;
    case CoordinateTransform::kAlignCorners:
      if (size <= 1) break;
      numerator_ = input_length - 1;
      denominator_ = size - 1;
      break;
    case CoordinateTransform::kBox:
      if (size <= 1) {
        offset_ = (axis.box_start + axis.box_end) * (input_length - 1) / 2;
        break;
      }
      numerator_ = (axis.box_end - axis.box_start) * (input_length - 1);
      denominator_ = size - 1;
      offset_ = axis.box_start * (input_length - 1) * denominator_;
      break;
  }
  if (step.antialias) filter_scale_ = std::min(scale_numerator / scale_denominator, 1.0);
  radius_ = (step.filter == Filter::kLanczos ? 3 : (step.filter == Filter::kCubic ? 2 : 1)) /
            filter_scale_;
  if (step.filter == Filter::kNearest && step.rounding == Rounding::kPillow)
    pillow_indices_ = ComputePillowIndices(length, axis.size.min);
}

int64_t AxisSampler::GetNearestIndex(int64_t output_index) const {
  const double position =
      std::clamp(GetPosition(output_index), 0.0, static_cast<double>(length_ - 1));
  const auto lower_index = static_cast<int64_t>(position);
  const double fraction = position - static_cast<double>(lower_index);
  switch (step_.filter == Filter::kNearest ? step_.rounding : Rounding::kHalfDown) {
    case Rounding::kPillow: return pillow_indices_[output_index];
    case Rounding::kOpenCv: return ComputeOpenCvIndex(length_, axis_.size.min, output_index);
    case Rounding::kTorch: return ComputeTorchIndex(length_, axis_.size.min, output_index);
    case Rounding::kHalfDown: return lower_index + (fraction > 0.5 ? 1 : 0);
    case Rounding::kHalfUp: return lower_index + (fraction >= 0.5 ? 1 : 0);
    case Rounding::kCeil: return lower_index + (fraction > 0 ? 1 : 0);
    case Rounding::kFloor: break;
  }
  return lower_index;
}

bool AxisSampler::IsOutside(int64_t output_index) const {
  // Box coordinates are float32, so a position on the edge can be rounded this far outside it.
  const double tolerance = static_cast<double>(length_) * 0x1p-24;
  return step_.coordinate_transform == CoordinateTransform::kBox &&
         (GetPosition(output_index) < -tolerance ||
          GetPosition(output_index) > static_cast<double>(length_ - 1) + tolerance);
}

void AxisSampler::ListKernelTaps(int64_t output_index, std::vector<Tap>& taps) const {
  const double center = GetPosition(output_index);
  const auto last_index = static_cast<int64_t>(std::floor(center + radius_));
  for (auto i = static_cast<int64_t>(std::ceil(center - radius_)); i <= last_index; ++i) {
    const int64_t clamped_index = std::clamp<int64_t>(i, 0, length_ - 1);
    const double weight =
        ComputeKernelWeight(step_, std::abs(static_cast<double>(i) - center) * filter_scale_);
    if (!step_.exclude_outside || clamped_index == i)
      taps.push_back({.position = clamped_index, .weight = weight});
  }
}

// Coordinates are in units of 1 / size pixels, which makes them integers.
void AxisSampler::ListAreaTaps(int64_t output_index, std::vector<Tap>& taps) const {
  const int64_t size = axis_.size.min;
  const int64_t begin = output_index * length_;
  const int64_t end = begin + length_;
  for (int64_t i = begin / size; i * size < end; ++i) {
    const auto covered_length =
        static_cast<double>(std::min(end, (i + 1) * size) - std::max(begin, i * size));
    taps.push_back({.position = i, .weight = covered_length});
  }
}

// Uses the same floating-point precision as cv::resize. Where `index` is one below the exact index,
// `overhang` is about 1, and its fractional part selects one of the two pixels.
void AxisSampler::ListUpscalingAreaTaps(int64_t output_index, std::vector<Tap>& taps) const {
  const int64_t index = ComputeOpenCvIndex(length_, axis_.size.min, output_index);
  const double scale = static_cast<double>(axis_.size.min) / static_cast<double>(length_);
  const auto overhang = static_cast<float>(static_cast<double>(output_index + 1) -
                                           static_cast<double>(index + 1) * scale);
  const double weight = overhang > 0 && index + 1 < length_ ? overhang - std::floor(overhang) : 0;
  taps.push_back({.position = index, .weight = 1 - weight});
  if (weight > 0) taps.push_back({.position = index + 1, .weight = weight});
}

// Each weight is 0 or 1, so rounding errors determine whether a pixel on the edge of the box is
// included. The order of operations is that of Pillow's precompute_coeffs.
void AxisSampler::ListBoxTaps(int64_t output_index, std::vector<Tap>& taps) const {
  const double scale = static_cast<double>(length_) / static_cast<double>(axis_.size.min);
  const double width = step_.antialias ? std::max(scale, 1.0) : 1;
  const double center = (static_cast<double>(output_index) + 0.5) * scale;
  const int64_t end = std::min(static_cast<int64_t>(std::floor(center + width / 2 + 0.5)), length_);
  for (auto i = static_cast<int64_t>(std::max(center - width / 2 + 0.5, 0.0)); i < end; ++i) {
    const double offset = (static_cast<double>(i) - center + 0.5) * (1 / width);
    if (offset > -0.5 && offset <= 0.5) taps.push_back({.position = i, .weight = 1});
  }
}

void AxisSampler::ListBinTaps(int64_t output_index, std::vector<Tap>& taps) const {
  const Bin bin(axis_, length_, output_index);
  const auto get_sample_position = [&](int64_t sample) {
    return std::clamp(bin.first + bin.spacing * static_cast<double>(sample), 0.0,
                      static_cast<double>(length_ - 1));
  };
  if (bin.begin >= bin.end)
    return taps.push_back({.position = static_cast<int64_t>(get_sample_position(0)), .weight = 1});
  for (int64_t sample = bin.begin; sample < bin.end; ++sample) {
    const double position = get_sample_position(sample);
    const auto lower_index = static_cast<int64_t>(position);
    const double fraction = position - static_cast<double>(lower_index);
    taps.push_back({.position = lower_index, .weight = 1 - fraction});
    taps.push_back({.position = std::min(lower_index + 1, length_ - 1), .weight = fraction});
  }
}

double AxisSampler::ComputeCoverage(int64_t output_index) const {
  const Bin bin(axis_, length_, output_index);
  return static_cast<double>(std::max<int64_t>(bin.end - bin.begin, 0)) /
         static_cast<double>(axis_.samples);
}

void AxisSampler::ListTaps(int64_t output_index, std::vector<Tap>& taps) const {
  taps.clear();
  if (IsOutside(output_index)) return;
  switch (step_.filter) {
    case Filter::kArea:
      step_.antialias ? ListAreaTaps(output_index, taps)
                      : ListUpscalingAreaTaps(output_index, taps);
      break;
    case Filter::kBox: ListBoxTaps(output_index, taps); break;
    case Filter::kBins: ListBinTaps(output_index, taps); break;
    default: ListKernelTaps(output_index, taps);
  }
  if (taps.empty()) taps.push_back({.position = GetNearestIndex(output_index), .weight = 1});
  double weight_sum = 0;
  for (const Tap& tap : taps) weight_sum += tap.weight;
  for (Tap& tap : taps) tap.weight /= weight_sum;
}

}  // namespace dvpp
