// RowSource factories. Each dispatches to the best SIMD target of this CPU.

#pragma once

#include "kernels/fused/source/row_source.h"

namespace dvpp::fused {

// Computes Warp and Remap.
RowSourcePtr MakeWarpSource(const RowSourceParams& params);
RowSourcePtr MakeBlurSource(const RowSourceParams& params);
RowSourcePtr MakeSharpnessSource(const RowSourceParams& params);
RowSourcePtr MakeCorrelationSource(const RowSourceParams& params);
// Computes the Steps that mix channels: ChannelMatMul, ConvertColor, saturation and hue.
RowSourcePtr MakeColorSource(const RowSourceParams& params);
// Computes the AdjustColor kinds that map each element independently.
RowSourcePtr MakeToneSource(const RowSourceParams& params);
// Computes an Elementwise of two images.
RowSourcePtr MakeBinaryOpSource(const RowSourceParams& params);
RowSourcePtr MakeYuvSource(const RowSourceParams& params);

RowSourcePtr MakeJpegSource(const RowSourceParams& params);
RowSourcePtr MakePngSource(const RowSourceParams& params);

}  // namespace dvpp::fused
