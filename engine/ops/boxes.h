#pragma once

// Helpers for the ops that crop or resample a list of boxes.

#include <functional>

#include "engine/lowering/lowering.h"

namespace dvpp {

// Emits the result for the box at index `box` of `boxes`.
using LowerBox = std::function<ValueId(ValueId image, const ParameterValues& boxes, int64_t box)>;

// Lowers each box on the image of `batch` that the input box_index selects, and concatenates the
// results into a batch. `box_dims` is the shape of one result, which is used if there is no box.
ValueId ForEachBox(LoweringContext& op, ValueId batch, DType dtype, Dims box_dims,
                   const LowerBox& lower_box);

// `step` must sample a box of `x`. If other Steps also read `x`, this crops it to the pixels
// that the box needs, and translates the box in `step` to match. Returns the operand for `step`.
ValueId CropToBox(LoweringContext& op, Resample& step, ValueId x);

}  // namespace dvpp
