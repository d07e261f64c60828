#pragma once

#include <functional>
#include <vector>

#include "kernels/base/tensor.h"

namespace dvpp::cli {

struct Timing {
  double median_us = 0;
  double min_us = 0;
};

// Times `candidates` with warm caches, in interleaved rounds, so that a change in the machine's
// speed affects all of them equally.
std::vector<Timing> TimeInterleavedCandidates(const std::vector<std::function<void()>>& candidates,
                                              int round_count = 15);

// Returns the maximum absolute difference of two dense tensors of one shape. NaN equals only NaN.
double ComputeMaxDifference(const TensorView& a, const TensorView& b);

}  // namespace dvpp::cli
