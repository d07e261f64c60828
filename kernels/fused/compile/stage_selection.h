#pragma once

#include <vector>

#include "kernels/fused/pass/fused_pass.h"
#include "kernels/fused/pipeline/pipeline.h"

namespace dvpp::fused {

// The input and output rows of a pipeline. Horizontal and vertical refer to the source's
// orientation.
struct StageRequest {
  bool Interpolates() const {
    return horizontal_filter.tap_count > 1 || vertical_filter.tap_count > 1;
  }

  RowFormat input;
  int64_t input_row_count = 0;
  RowFormat output;
  FilterCoefficients horizontal_filter;
  FilterCoefficients vertical_filter;  // With one tap, it must be the identity.
  bool reverses_columns =
      false;  // `horizontal_filter` applies to the input pixels in reverse order.
};

// Returns whether the resize uses only integer stages whose arithmetic is the same along both axes
// and in both directions. Then a mirrored or transposed source gives exactly the upright result.
// The order of the two filters is irrelevant.
bool IsOrientationIndependent(const FusedPass& pass, const FilterCoefficients& horizontal_filter,
                              const FilterCoefficients& vertical_filter);

// Returns whether each output element is a copy of an input element, apart from alpha compositing.
bool IsCopy(const FusedPass& pass, const StageRequest& request);

// Returns the stages that compute `pass`, in order. The result depends only on the arguments and
// the SIMD target.
std::vector<PipelineStage> SelectStages(const FusedPass& pass, StageRequest request);

}  // namespace dvpp::fused
