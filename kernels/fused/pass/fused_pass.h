#pragma once

// A chain of Steps after fusion: read, resample, apply pointwise operations, write, pad. Crops,
// flips, channel order and layout are represented only by offsets and strides.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/ir/program.h"
#include "kernels/ir/step.h"

namespace dvpp::fused {

template <typename T>
using PerChannel = std::array<T, kMaxChannels>;

// The indices start, start + step, start + 2 * step, ...
struct StridedRange {
  int64_t operator[](int64_t i) const { return start + i * step; }
  StridedRange Compose(const StridedRange& inner) const {
    return {.start = (*this)[inner.start], .step = step * inner.step, .count = inner.count};
  }

  int64_t start = 0;
  int64_t step = 1;
  int64_t count = 1;
};

// The height or width axis of a FusedPass. Strides are in elements.
struct SpatialAxis {
  int64_t source_stride = 0;
  int64_t source_length = 1;
  const ResampledAxis* resampled_axis = nullptr;
  StridedRange output_range;  // The indices that are written, after any resampling.
  int64_t pad_before = 0;
  int64_t pad_after = 0;
  int64_t target_stride = 1;
};

// Computes op(value, operand), or op(operand, value) if `is_reversed` is true.
struct PointwiseOp {
  Arithmetic op = Arithmetic::kAdd;
  bool is_reversed = false;
  PerChannel<float> operand{};
};

struct BatchAxis {
  int64_t count = 1;
  int64_t source_stride = 0;
  int64_t target_stride = 0;
};

class RowSource;
struct RowSourceParams;

// The image that a RowSource produces, which is the result of `instruction`. Axes that are not
// named here are batch axes.
struct RowSourceDesc {
  const Instruction* instruction = nullptr;
  std::unique_ptr<RowSource> (*create_source)(const RowSourceParams&) = nullptr;
  size_t height_axis = 0;  // The width axis is height_axis + 1.
  std::optional<size_t> channel_axis;
  int channels = 1;
  bool is_interleaved = false;
  bool supports_planar = false;       // Whether planar rows are as fast as interleaved ones.
  bool requires_whole_image = false;  // BeginImage is too expensive to repeat for each row band.
  bool is_sequential = false;         // Rows must be read in increasing order.
  int64_t column_alignment = 1;       // first_column and width are multiples of this.
};

// A CompositeAlpha step, which is applied before resampling.
struct AlphaCompositing {
  // The source offsets of R, G, B and A, which replace FusedPass::source_channels.
  PerChannel<int64_t> source_channels{};
  std::array<uint8_t, 3> background{};
};

struct FusedPass {
  // The target axis along which the source's rows are stacked, and the one along those rows.
  const SpatialAxis& row_axis() const { return is_transposed ? x : y; }
  const SpatialAxis& column_axis() const { return is_transposed ? y : x; }
  // A RowSource is always read from top to bottom, so a vertical flip before a resize mirrors the
  // filter instead.
  bool MirrorsVerticalFilter() const { return row_source && row_axis().source_stride < 0; }
  // Returns whether the pipeline's first row is the last one along row_axis() in the target.
  bool WritesRowsInReverse() const {
    return (row_axis().output_range.step < 0) != MirrorsVerticalFilter();
  }

  // With a row source, offsets and strides refer to a dense single-channel image, and
  // `source_channels` holds channel indices.
  std::optional<RowSourceDesc> row_source;
  DType source_type = DType::kUint8;  // The dtype is uint8 or float32.
  DType target_type = DType::kUint8;  // The dtype is uint8, float32 or float16.
  int64_t source_offset = 0;
  int64_t target_offset = 0;
  AxisVector<BatchAxis> batch;
  SpatialAxis y;
  SpatialAxis x;  // x.target_stride is 1 for a planar target, else the channel count.
  // The source's rows are the target's columns. The pipeline computes the result in the source's
  // orientation, and its last stage transposes it.
  bool is_transposed = false;

  std::optional<AlphaCompositing> alpha;
  int channels = 1;
  // The source offset for each target channel. With `alpha`, it is an index into the composited
  // RGB.
  PerChannel<int64_t> source_channels{};
  int64_t target_channel_stride = 0;
  bool is_source_view = false;     // The source tensor has explicit strides.
  bool has_channels_last = false;  // A dense copy of the source tensor would be interleaved.

  const Resample* resample = nullptr;
  bool resamples_bytes = false;  // The resampled values are rounded and clamped to uint8.
  std::vector<PointwiseOp> ops;  // The ops are applied in float32, after resampling.

  PadMode pad_mode = PadMode::kConstant;
  PerChannel<float> fill{};  // The stored value, which includes the ops after the Pad.
};

}  // namespace dvpp::fused
