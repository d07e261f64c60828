#pragma once

#include <cstdint>
#include <vector>

#include "kernels/fused/pass/fused_pass.h"
#include "kernels/fused/pass/row_format.h"

namespace dvpp::fused {

// The filter table of one axis. Output o is the sum over k < tap_count of weight(k, o) *
// input[first_input[o] + k]. No tap is out of bounds, and the weights sum to one. The last output
// is repeated up to `stride`, so vector loops need no tail.
struct FilterCoefficients {
  float weight(int tap_index, int64_t output_index) const {
    return weights[tap_index * stride + output_index];
  }
  // Returns whether output o is input o, for every o.
  bool IsIdentity() const;
  // Returns the smallest range that contains all taps.
  StridedRange GetInputRange() const;

  int tap_count = 1;
  int64_t output_count = 0;
  int64_t stride = 0;
  std::vector<int32_t> first_input;
  std::vector<float> weights;  // The vector is empty if tap_count is 1.
  bool is_mirrored = false;    // MirrorInput has reversed the order of the taps.
};

// Computes only the outputs in `axis.output_range`.
FilterCoefficients ComputeFilterCoefficients(const SpatialAxis& axis, const Resample* resample);

// Fills `taps.weights` for the linear or cubic filter. `centers` holds each output's input
// coordinate relative to its first tap.
void ComputeInterpolationWeights(const Resample& step, const AxisSampler& sampler,
                                 const float* centers, FilterCoefficients& taps);

// Adapts `taps` to an input of `length` pixels that is stored in reverse order.
void MirrorInput(FilterCoefficients& taps, int64_t length);

// Rebases the input indices to the first one that is read, and returns the range that is read.
StridedRange TrimUnreadInput(FilterCoefficients& taps);

// Weights in 16-bit fixed point, two per word for the pairwise multiply-add. The weights of one
// output sum to exactly 1 << shift, so a constant image stays constant.
struct FixedPointWeights {
  int pair_count = 0;
  int shift = 0;
  std::vector<int32_t> words;  // The index is pair * FilterCoefficients::stride + output.
};

// If `aligns_to_even_input` is set, an output with an odd first_input gets a leading zero weight. A
// mirrored filter gets the same fixed-point weights as the original, in reverse order.
FixedPointWeights QuantizeWeights(const FilterCoefficients& taps, bool aligns_to_even_input);

}  // namespace dvpp::fused
