#include "engine/ops/boxes.h"

#include <algorithm>
#include <cmath>

#include "engine/lowering/slice_hoisting.h"
#include "engine/ops/image.h"

namespace dvpp {
namespace {

// Returns how many pixels one unit of box_start and box_end spans on an axis of `length` pixels.
double GetBoxUnit(const Resample& step, int64_t length) {
  return step.filter == Filter::kBins ? 1 : static_cast<double>(length - 1);
}

// Returns the input pixels that the box reads. They include a margin, so that only a sample which
// is outside the image is outside the region. Requires a `length` of at least 2.
Slice::Axis FindBoxRegion(const Resample& step, const ResampledAxis& axis, int64_t length) {
  const auto [low, high] = std::minmax(axis.box_start, axis.box_end);
  const double unit = GetBoxUnit(step, length);
  const int64_t begin = std::clamp<int64_t>(CastValue<int64_t>(low * unit - 1), 0, length - 2);
  const int64_t end = std::clamp(CastValue<int64_t>(high * unit + 3), begin + 2, length);
  return {.axis = axis.axis, .start = begin, .count = end - begin};
}

ResampledAxis TranslateBox(const Resample& step, ResampledAxis axis, int64_t length,
                           const Slice::Axis& region) {
  for (double* edge : {&axis.box_start, &axis.box_end}) {
    *edge = (*edge * GetBoxUnit(step, length) - static_cast<double>(region.start.min)) /
            GetBoxUnit(step, region.count.min);
  }
  return axis;
}

// Renormalizing a box changes its coordinates by a rounding error. That matters only at a tie of
// kNearest and at the edge of the image, so this compares both for every output.
bool SelectsSamePixels(const Resample& step, const ResampledAxis& axis, int64_t length,
                       const Slice::Axis& region) {
  if (step.filter == Filter::kBins) return true;
  constexpr int64_t kMaxComparedSize = 4096;  // The limit bounds the lowering time.
  if (!axis.size.is_static() || axis.size.min > kMaxComparedSize) return false;
  const ResampledAxis translated_axis = TranslateBox(step, axis, length, region);
  const AxisSampler original_sampler(step, axis, length);
  const AxisSampler translated_sampler(step, translated_axis, region.count.min);
  for (int64_t i = 0; i < axis.size.min; ++i) {
    if (original_sampler.IsOutside(i) != translated_sampler.IsOutside(i)) return false;
    if (step.filter == Filter::kNearest &&
        original_sampler.GetNearestIndex(i) !=
            translated_sampler.GetNearestIndex(i) + region.start.min)
      return false;
  }
  return true;
}

}  // namespace

ValueId ForEachBox(LoweringContext& op, ValueId batch, DType dtype, Dims box_dims,
                   const LowerBox& lower_box) {
  const Dims dims = op.GetDims(batch);
  const Dim image_count = dims.size() == 4 ? dims[0] : 1;
  const Dim count = CountElements(op.GetDims(op.GetInput("box_index")));
  const auto read_boxes = [&](std::string_view port, int64_t size_per_box) {
    return count.is_static()
               ? op.ReadParameter(port)
               : op.ReadParameter(op.AddUnknown(op.GetDType(op.GetInput(port)), {size_per_box}),
                                  port);
  };
  const ParameterValues indices = read_boxes("box_index", 1);
  const ParameterValues boxes = read_boxes("boxes", 4).ExpectSize(4 * indices.size());
  if (dims.size() == 3) indices.ExpectSize(1);
  if (indices.size() > 1) op.builder().MarkShared(batch);
  std::vector<ValueId> parts;
  for (int64_t box = 0; box < indices.size(); ++box) {
    const Dim index = indices.GetRange(box);
    if (!HasOverlap(index, {0, (image_count - 1).max}))
      ThrowError("box_index holds {}, which is out of range for the batch {}", ToString(index),
                 ToString(dims));
    const Dim start = IntersectRanges(index, {0, (image_count - 1).max});
    parts.push_back(lower_box(
        image_count.Is(1) ? batch : EmitSlice(op, batch, {{.axis = 0, .start = start, .count = 1}}),
        boxes, box));
  }
  box_dims[0] = 0;
  return parts.empty() ? op.Emit(Broadcast{box_dims}, {op.AddScalar(dtype, 0)})
                       : EmitConcatParts(op, parts, 0, dims.size() == 3 ? 1 : count);
}

ValueId CropToBox(LoweringContext& op, Resample& step, ValueId x) {
  if (!DependsOnSharedValue(op.builder(), x)) return x;
  const Dims dims = op.GetDims(x);
  AxisVector<Slice::Axis> regions;
  for (ResampledAxis& axis : step.axes) {
    const int64_t length = dims[axis.axis].min;
    if (!dims[axis.axis].is_static() || length < 2) continue;
    const Slice::Axis region = FindBoxRegion(step, axis, length);
    if (region.count.Is(length) || !SelectsSamePixels(step, axis, length, region)) continue;
    axis = TranslateBox(step, axis, length, region);
    regions.push_back(region);
  }
  return regions.empty() ? x : EmitSlice(op, x, regions);
}

}  // namespace dvpp
