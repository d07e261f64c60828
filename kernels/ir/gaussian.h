#pragma once

#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

namespace dvpp {

// Returns the weights of a normalized Gaussian kernel of odd `size`, from the center outward.
inline std::vector<double> ComputeGaussianHalfKernel(int64_t size, double sigma) {
  std::vector<double> weights(size / 2 + 1);
  for (size_t k = 0; k < weights.size(); ++k)
    weights[k] = std::exp(-0.5 * std::pow(static_cast<double>(k) / sigma, 2));
  const double weight_sum = 2 * std::reduce(weights.begin(), weights.end()) - 1;
  for (double& weight : weights) weight /= weight_sum;
  return weights;
}

}  // namespace dvpp
