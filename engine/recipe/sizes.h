#pragma once

// The output sizes of libraries' resizes. Each function repeats its library's arithmetic in the
// same order and in doubles, because the last bit can decide the rounding. Sizes are [H, W].

#include "engine/recipe/graph_builder.h"

namespace dvpp::recipe {

// Applies the rule of torchvision and transformers.
ValueRef ScaleShortestEdge(const ValueRef& size, double shortest_edge);
// Applies the rule of DETR, which also limits the longest edge.
ValueRef ScaleShortestEdgeWithLimit(const ValueRef& size, double shortest_edge,
                                    double longest_edge);
// Applies the rule of SAM.
ValueRef ScaleLongestEdge(const ValueRef& size, double longest_edge);
// Applies the rule of timm: the largest size inside `target`, or the smallest that covers it.
ValueRef ScaleToFit(const ValueRef& size, const ValueRef& target, bool covers_target);
// Returns the unrounded size of a letterbox, and of max_height and max_width in transformers.
ValueRef ScaleInside(const ValueRef& size, const ValueRef& target, bool allows_upscaling = true);
// Applies the rule of DPT. With `keeps_aspect_ratio`, both axes use the scale that is closer to 1.
ValueRef ScaleToMultiple(const ValueRef& size, const ValueRef& target, bool keeps_aspect_ratio,
                         double multiple);
// Applies the rule of Qwen2-VL.
ValueRef ScaleToArea(const ValueRef& size, double min_area, double max_area, double multiple);

}  // namespace dvpp::recipe
