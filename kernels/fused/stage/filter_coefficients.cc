#include "kernels/fused/stage/filter_coefficients.h"

#include <algorithm>
#include <cmath>

namespace dvpp::fused {

namespace {

template <typename T>
void RepeatLastElement(std::vector<T>& values, int64_t output_count) {
  std::fill(values.begin() + output_count, values.end(), values[output_count - 1]);
}

// Returns true if interpolation reduces to a copy, for example in a downscale by exactly 3.
bool SamplesPixelCenters(const AxisSampler& sampler, const StridedRange& output_range) {
  if (sampler.filter_scale() != 1) return false;
  for (int64_t o = 0; o < output_range.count; ++o) {
    const double position = sampler.GetPosition(output_range[o]);
    if (position != std::floor(position)) return false;
  }
  return true;
}

void FillInterpolationTable(const Resample& step, const AxisSampler& sampler,
                            const StridedRange& output_range, FilterCoefficients& taps) {
  const auto support = static_cast<int64_t>(std::ceil(2 * sampler.radius()));
  taps.tap_count = static_cast<int>(std::min(support, sampler.length()));
  std::vector<float> centers(taps.stride);
  for (int64_t o = 0; o < output_range.count; ++o) {
    const double position = sampler.GetPosition(output_range[o]);
    const auto first_index = static_cast<int64_t>(std::max(position - sampler.radius() + 1, 0.0));
    taps.first_input[o] =
        static_cast<int32_t>(std::min(first_index, sampler.length() - taps.tap_count));
    centers[o] = static_cast<float>(position - taps.first_input[o]);
  }
  RepeatLastElement(centers, output_range.count);
  taps.weights.resize(taps.tap_count * taps.stride);
  ComputeInterpolationWeights(step, sampler, centers.data(), taps);
}

// Fills the table with scalar code, for filters other than nearest, linear and cubic.
void FillTableFromTaps(const AxisSampler& sampler, const StridedRange& output_range,
                       FilterCoefficients& taps) {
  std::vector<Tap> all_taps;
  std::vector<Tap> output_taps;
  std::vector<size_t> tap_ends(output_range.count);
  for (int64_t o = 0; o < output_range.count; ++o) {
    sampler.ListTaps(output_range[o], output_taps);
    const auto [min_tap, max_tap] = std::ranges::minmax(output_taps, {}, &Tap::position);
    taps.first_input[o] = static_cast<int32_t>(min_tap.position);
    taps.tap_count =
        std::max(taps.tap_count, static_cast<int>(max_tap.position - min_tap.position + 1));
    all_taps.insert(all_taps.end(), output_taps.begin(), output_taps.end());
    tap_ends[o] = all_taps.size();
  }
  if (taps.tap_count == 1) return;
  taps.weights.resize(taps.tap_count * taps.stride);
  for (int64_t o = 0; o < taps.stride; ++o) {
    const int64_t output_index = std::min(o, output_range.count - 1);
    taps.first_input[o] = std::min(taps.first_input[output_index],
                                   static_cast<int32_t>(sampler.length() - taps.tap_count));
    for (size_t i = output_index > 0 ? tap_ends[output_index - 1] : 0; i < tap_ends[output_index];
         ++i) {
      taps.weights[(all_taps[i].position - taps.first_input[o]) * taps.stride + o] +=
          static_cast<float>(all_taps[i].weight);
    }
  }
}

}  // namespace

bool FilterCoefficients::IsIdentity() const {
  if (tap_count > 1) return false;
  for (int64_t o = 0; o < output_count; ++o) {
    if (first_input[o] != o) return false;
  }
  return true;
}

StridedRange FilterCoefficients::GetInputRange() const {
  // first_input is monotonic, so its first and last elements are the extremes.
  const auto [min_tap, max_tap] = std::minmax(first_input.front(), first_input.back());
  return {.start = min_tap, .count = max_tap - min_tap + tap_count};
}

FilterCoefficients ComputeFilterCoefficients(const SpatialAxis& axis, const Resample* resample) {
  const StridedRange& output_range = axis.output_range;
  FilterCoefficients taps{.output_count = output_range.count,
                          .stride = RoundUp(output_range.count, kMaxLanes)};
  taps.first_input.resize(taps.stride);
  if (axis.resampled_axis == nullptr) {
    for (int64_t o = 0; o < output_range.count; ++o)
      taps.first_input[o] = static_cast<int32_t>(output_range[o]);
  } else if (const AxisSampler sampler(*resample, *axis.resampled_axis, axis.source_length);
             !IsNearestLinearOrCubic(resample->filter)) {
    FillTableFromTaps(sampler, output_range, taps);
  } else if (resample->filter == Filter::kNearest || sampler.length() == 1 ||
             SamplesPixelCenters(sampler, output_range)) {
    for (int64_t o = 0; o < output_range.count; ++o) {
      taps.first_input[o] = static_cast<int32_t>(sampler.GetNearestIndex(output_range[o]));
    }
  } else {
    FillInterpolationTable(*resample, sampler, output_range, taps);
  }
  RepeatLastElement(taps.first_input, output_range.count);
  return taps;
}

void MirrorInput(FilterCoefficients& taps, int64_t length) {
  taps.is_mirrored = !taps.is_mirrored;
  for (int32_t& first_index : taps.first_input)
    first_index = static_cast<int32_t>(length - taps.tap_count - first_index);
  for (int k = 0; k < taps.tap_count / 2; ++k) {
    const auto row = taps.weights.begin() + k * taps.stride;
    std::swap_ranges(row, row + taps.stride, taps.weights.end() - (k + 1) * taps.stride);
  }
}

StridedRange TrimUnreadInput(FilterCoefficients& taps) {
  const StridedRange range = taps.GetInputRange();
  for (int32_t& first_index : taps.first_input) first_index -= static_cast<int32_t>(range.start);
  return range;
}

}  // namespace dvpp::fused
