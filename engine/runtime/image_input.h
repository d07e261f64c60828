#pragma once

// Converts an image (a file, decoded pixels or an array) to the declared type of a graph input.

#include "engine/lowering/program_builder.h"
#include "engine/runtime/input.h"
#include "engine/runtime/options.h"

namespace dvpp {

// Emits the Steps from `source`, the value of `argument`, to the tensor that `edge` declares:
// decoding, alpha, channel count, orientation, channel order, layout and value range. They fuse
// with the graph's Steps, so only the pixels that the graph reads are computed.
ValueId EmitImageConversion(ProgramBuilder& builder, ValueId source, const Argument& argument,
                            const Edge& edge, const ImageOptions& options);

}  // namespace dvpp
