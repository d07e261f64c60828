// Compiles the stages for each SIMD target. They share one translation unit because parsing
// Highway takes about a second per file and target. Each header below is included only here.

#include "kernels/fused/stage/stages.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fused/stage/stages.cc"
#include <hwy/foreach_target.h>

#include "kernels/fused/stage/affine_stage-inl.h"
#include "kernels/fused/stage/composite_alpha_stage-inl.h"
#include "kernels/fused/stage/deinterleave_stage-inl.h"
#include "kernels/fused/stage/filter_weights-inl.h"
#include "kernels/fused/stage/gather_pixels_stage-inl.h"
#include "kernels/fused/stage/horizontal_resize_stage-inl.h"
#include "kernels/fused/stage/pointwise_stage-inl.h"
#include "kernels/fused/stage/repack_stage-inl.h"
#include "kernels/fused/stage/shuffle_resize_stage-inl.h"
#include "kernels/fused/stage/sparse_resize_stage-inl.h"
#include "kernels/fused/stage/store_stage-inl.h"
#include "kernels/fused/stage/tiled_resize_stage-inl.h"
#include "kernels/fused/stage/transpose_stage-inl.h"
#include "kernels/fused/stage/vertical_resize_stage-inl.h"

#if HWY_ONCE
namespace dvpp::fused {

HWY_EXPORT(ComputeWeightVectors);
HWY_EXPORT(CreateAffineStage);
HWY_EXPORT(CreateCompositeAlphaStage);
HWY_EXPORT(CreateDeinterleaveStage);
HWY_EXPORT(CreateGatherPixelsStage);
HWY_EXPORT(CreateHorizontalResizeStage);
HWY_EXPORT(CreatePointwiseStage);
HWY_EXPORT(CreateRepackStage);
HWY_EXPORT(CreateShuffleResizeStage);
HWY_EXPORT(CreateSparseResizeStage);
HWY_EXPORT(CreateStoreStage);
HWY_EXPORT(CreateTiledResizeStage);
HWY_EXPORT(CreateTransposeStage);
HWY_EXPORT(CreateVerticalByteResizeStage);
HWY_EXPORT(CreateVerticalFloatResizeStage);
HWY_EXPORT(CreateVerticalPairResizeStage);
HWY_EXPORT(QuantizeWeightVectors);

void ComputeInterpolationWeights(const Resample& step, const AxisSampler& sampler,
                                 const float* centers, FilterCoefficients& taps) {
  HWY_DYNAMIC_DISPATCH(ComputeWeightVectors)(step, sampler, centers, taps);
}

FixedPointWeights QuantizeWeights(const FilterCoefficients& taps, bool aligns_to_even_input) {
  return HWY_DYNAMIC_DISPATCH(QuantizeWeightVectors)(taps, aligns_to_even_input);
}

StagePtr MakeAffineStage(const RowFormat& input, const RowFormat& output,
                         const Epilogue& epilogue) {
  return HWY_DYNAMIC_DISPATCH(CreateAffineStage)(input, output, epilogue);
}

StagePtr MakeCompositeAlphaStage(const RowFormat& input, const RowFormat& output,
                                 std::array<uint8_t, 3> background) {
  return HWY_DYNAMIC_DISPATCH(CreateCompositeAlphaStage)(input, output, background);
}

StagePtr MakeTransposeStage(const RowFormat& input, int64_t out_row_stride,
                            int64_t out_plane_stride) {
  return HWY_DYNAMIC_DISPATCH(CreateTransposeStage)(input, out_row_stride, out_plane_stride);
}

StagePtr MakeDeinterleaveStage(const RowFormat& input, const RowFormat& output) {
  return HWY_DYNAMIC_DISPATCH(CreateDeinterleaveStage)(input, output);
}

StagePtr MakeGatherPixelsStage(const RowFormat& input, const RowFormat& output,
                               std::span<const int32_t> pixels) {
  return HWY_DYNAMIC_DISPATCH(CreateGatherPixelsStage)(input, output, pixels);
}

StagePtr MakeHorizontalResizeStage(const RowFormat& input, const RowFormat& output,
                                   const FilterCoefficients& taps, int64_t row_count,
                                   TieRounding ties) {
  return HWY_DYNAMIC_DISPATCH(CreateHorizontalResizeStage)(input, output, taps, row_count, ties);
}

StagePtr MakePointwiseStage(const RowFormat& format, std::span<const PointwiseOp> ops) {
  return HWY_DYNAMIC_DISPATCH(CreatePointwiseStage)(format, ops);
}

StagePtr MakeRepackStage(const RowFormat& input, const RowFormat& output) {
  return HWY_DYNAMIC_DISPATCH(CreateRepackStage)(input, output);
}

StagePtr MakeShuffleResizeStage(const RowFormat& input, const RowFormat& output,
                                const FilterCoefficients& horizontal_filter,
                                const FilterCoefficients& vertical_filter,
                                const Epilogue& epilogue) {
  return HWY_DYNAMIC_DISPATCH(CreateShuffleResizeStage)(input, output, horizontal_filter,
                                                        vertical_filter, epilogue);
}

StagePtr MakeSparseResizeStage(const RowFormat& input, const RowFormat& output,
                               const FilterCoefficients& horizontal_filter,
                               const FilterCoefficients& vertical_filter,
                               const Epilogue& epilogue) {
  return HWY_DYNAMIC_DISPATCH(CreateSparseResizeStage)(input, output, horizontal_filter,
                                                       vertical_filter, epilogue);
}

StagePtr MakeStoreStage(const RowFormat& input, const RowFormat& output) {
  return HWY_DYNAMIC_DISPATCH(CreateStoreStage)(input, output);
}

StagePtr MakeTiledResizeStage(const RowFormat& input, const RowFormat& output,
                              const FilterCoefficients& horizontal_filter,
                              const FilterCoefficients& vertical_filter, bool rounds_between_passes,
                              const Epilogue& epilogue) {
  return HWY_DYNAMIC_DISPATCH(CreateTiledResizeStage)(
      input, output, horizontal_filter, vertical_filter, rounds_between_passes, epilogue);
}

StagePtr MakeVerticalFloatResizeStage(const RowFormat& input, const RowFormat& output,
                                      const FilterCoefficients& taps, const Epilogue& epilogue) {
  return HWY_DYNAMIC_DISPATCH(CreateVerticalFloatResizeStage)(input, output, taps, epilogue);
}

StagePtr MakeVerticalPairResizeStage(const RowFormat& input, const RowFormat& output,
                                     const FilterCoefficients& taps, const Epilogue& epilogue) {
  return HWY_DYNAMIC_DISPATCH(CreateVerticalPairResizeStage)(input, output, taps, epilogue);
}

StagePtr MakeVerticalByteResizeStage(const RowFormat& input, const RowFormat& output,
                                     const FilterCoefficients& taps) {
  return HWY_DYNAMIC_DISPATCH(CreateVerticalByteResizeStage)(input, output, taps);
}

}  // namespace dvpp::fused
#endif
