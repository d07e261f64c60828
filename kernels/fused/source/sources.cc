// Compiles the row sources for each SIMD target. They share one translation unit because parsing
// Highway takes about a second per file and target. Each header below is included only here.

#include "kernels/fused/source/sources.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fused/source/sources.cc"
#include <hwy/foreach_target.h>

#include "kernels/fused/source/color_source-inl.h"
#include "kernels/fused/source/filter_source-inl.h"
#include "kernels/fused/source/tone_source-inl.h"
#include "kernels/fused/source/warp_source-inl.h"
#include "kernels/fused/source/yuv_source-inl.h"

#if HWY_ONCE
namespace dvpp::fused {

HWY_EXPORT(CreateBinaryOpSource);
HWY_EXPORT(CreateBlurSource);
HWY_EXPORT(CreateColorSource);
HWY_EXPORT(CreateCorrelationSource);
HWY_EXPORT(CreateSharpnessSource);
HWY_EXPORT(CreateToneSource);
HWY_EXPORT(CreateWarpSource);
HWY_EXPORT(CreateYuvSource);

RowSourcePtr MakeColorSource(const RowSourceParams& params) {
  return HWY_DYNAMIC_DISPATCH(CreateColorSource)(params);
}

RowSourcePtr MakeBlurSource(const RowSourceParams& params) {
  return HWY_DYNAMIC_DISPATCH(CreateBlurSource)(params);
}

RowSourcePtr MakeSharpnessSource(const RowSourceParams& params) {
  return HWY_DYNAMIC_DISPATCH(CreateSharpnessSource)(params);
}

RowSourcePtr MakeCorrelationSource(const RowSourceParams& params) {
  return HWY_DYNAMIC_DISPATCH(CreateCorrelationSource)(params);
}

RowSourcePtr MakeToneSource(const RowSourceParams& params) {
  return HWY_DYNAMIC_DISPATCH(CreateToneSource)(params);
}

RowSourcePtr MakeBinaryOpSource(const RowSourceParams& params) {
  return HWY_DYNAMIC_DISPATCH(CreateBinaryOpSource)(params);
}

RowSourcePtr MakeWarpSource(const RowSourceParams& params) {
  return HWY_DYNAMIC_DISPATCH(CreateWarpSource)(params);
}

RowSourcePtr MakeYuvSource(const RowSourceParams& params) {
  return HWY_DYNAMIC_DISPATCH(CreateYuvSource)(params);
}

}  // namespace dvpp::fused
#endif
