#pragma once

// ONNX's Resize cannot reproduce the rounding errors that decide which pixel a library's nearest
// filter reads, so an exported model computes the indices in a model-local function. Any runtime
// can inline the function, and the ONNX importer translates a call back to the engine's Resize.

#include "engine/recipe/graph_builder.h"

namespace dvpp::recipe {

// Adds a call that resizes an NHWC `image` to `shape` with the engine's `nearest_mode`.
ValueRef CallNearestFunction(std::string_view nearest_mode, const ValueRef& image,
                             const ValueRef& shape);
// Returns whether `op` is the name of a function that CallNearestFunction calls.
bool IsNearestFunction(std::string_view op);
// Adds the inputs, nodes and output of the function `op` to an empty `builder`.
void BuildNearestFunction(std::string_view op, GraphBuilder& builder);

// Returns [0, 1, ..., count - 1] for a `count` that has one element.
ValueRef AddIndexRange(const ValueRef& count);

}  // namespace dvpp::recipe
