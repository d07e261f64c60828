#pragma once

#include "kernels/fused/pass/fused_pass.h"
#include "kernels/fused/pipeline/pipeline.h"

namespace dvpp::fused {

// Returns the source region, stages and target rows for one image of `pass`, without its padding.
// The result depends only on the arguments and the SIMD target.
PipelineDesc DescribePipeline(const Program& program, const FusedPass& pass);

}  // namespace dvpp::fused
