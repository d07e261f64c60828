// Stage factories. Each takes the formats that the stage reads and writes, and dispatches to the
// best SIMD target of this CPU.

#pragma once

#include <array>
#include <span>

#include "kernels/fused/stage/row_stage.h"

namespace dvpp::fused {

// Output pixel x is a copy of input pixel `pixels[x]`. The input may have any pixel stride, but an
// interleaved output requires an interleaved input.
StagePtr MakeGatherPixelsStage(const RowFormat& input, const RowFormat& output,
                               std::span<const int32_t> pixels);

// Copies between any planar or interleaved layouts.
StagePtr MakeRepackStage(const RowFormat& input, const RowFormat& output);

// Converts interleaved rows to planar ones. `output` has one plane per element of an input pixel.
StagePtr MakeDeinterleaveStage(const RowFormat& input, const RowFormat& output);

// Writes each input row as a target column, in the same layout. `out_row_stride` and
// `out_plane_stride` are in elements. It must be the last stage.
StagePtr MakeTransposeStage(const RowFormat& input, int64_t out_row_stride,
                            int64_t out_plane_stride);

// Composites uint8 RGBA over `background`, giving RGB. Each format is planar, or dense and
// interleaved with its channels in order.
StagePtr MakeCompositeAlphaStage(const RowFormat& input, const RowFormat& output,
                                 std::array<uint8_t, 3> background);

// Applies only the scale and bias of `epilogue`, and preserves the layout. A uint8 result is
// rounded half to even.
StagePtr MakeAffineStage(const RowFormat& input, const RowFormat& output, const Epilogue& epilogue);

// The shuffle, tiled and sparse resize stages need a byte shuffle instruction, so their factories
// return null on SSE2.
inline constexpr int kMaxShuffleTaps = 4;

// Computes the horizontal pass from uint8, for up to kMaxShuffleTaps. If `horizontal_filter` has at
// most 2 taps, `vertical_filter` may have 2, and otherwise it must be the identity. With 1
// horizontal tap, the output must be float32. An interleaved output requires an interleaved input
// and a uniform `epilogue`. Returns null if the taps do not fit a shuffle window, or the rows are
// shorter than one.
StagePtr MakeShuffleResizeStage(const RowFormat& input, const RowFormat& output,
                                const FilterCoefficients& horizontal_filter,
                                const FilterCoefficients& vertical_filter,
                                const Epilogue& epilogue);

// Computes both passes from uint8 or float32, for 2 to kMaxShuffleTaps per axis. It has the layout
// requirements of MakeShuffleResizeStage, and returns null in the same cases.
StagePtr MakeTiledResizeStage(const RowFormat& input, const RowFormat& output,
                              const FilterCoefficients& horizontal_filter,
                              const FilterCoefficients& vertical_filter, bool rounds_between_passes,
                              const Epilogue& epilogue);

// Computes both passes for 2x2 or 4x4 taps, from float32 or interleaved uint8 to any layout.
StagePtr MakeSparseResizeStage(const RowFormat& input, const RowFormat& output,
                               const FilterCoefficients& horizontal_filter,
                               const FilterCoefficients& vertical_filter, const Epilogue& epilogue);

// A pseudo-dtype for two rows in one: each 32-bit word holds two vertically adjacent 16-bit values
// with one fraction bit.
inline constexpr DType kRowPairs = DType::kInt32;
// Planar 16-bit values with one fraction bit, so each 32-bit word holds two adjacent columns.
inline constexpr DType kColumnPairs = DType::kInt16;

// Selects how kRowPairs represent a sum that is approximately halfway between two integers.
enum class TieRounding : uint8_t { kKeepHalf, kHalfUp };

// Computes the horizontal pass for any tap count, from `row_count` planar or interleaved rows to a
// float32 ring buffer. From uint8, it can instead round and clamp, and write kRowPairs.
StagePtr MakeHorizontalResizeStage(const RowFormat& input, const RowFormat& output,
                                   const FilterCoefficients& taps, int64_t row_count,
                                   TieRounding ties);

// The vertical passes preserve the layout. They read float32, kRowPairs and uint8 respectively.
StagePtr MakeVerticalFloatResizeStage(const RowFormat& input, const RowFormat& output,
                                      const FilterCoefficients& taps, const Epilogue& epilogue);
StagePtr MakeVerticalPairResizeStage(const RowFormat& input, const RowFormat& output,
                                     const FilterCoefficients& taps, const Epilogue& epilogue);
// Requires a width of at least kMinVerticalByteWidth. A uint8 output requires non-negative weights.
// A kColumnPairs output is rounded and clamped as with TieRounding::kKeepHalf.
inline constexpr int64_t kMinVerticalByteWidth = 4 * int64_t{kMaxLanes};
StagePtr MakeVerticalByteResizeStage(const RowFormat& input, const RowFormat& output,
                                     const FilterCoefficients& taps);

// Applies the operations that are not folded into an Epilogue to a planar float32 ring buffer.
StagePtr MakePointwiseStage(const RowFormat& format, std::span<const PointwiseOp> ops);

// Converts a float32 ring buffer to the type of `output`. It can also interleave planes.
StagePtr MakeStoreStage(const RowFormat& input, const RowFormat& output);

}  // namespace dvpp::fused
