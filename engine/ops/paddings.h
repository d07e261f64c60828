#pragma once

#include <vector>

#include "engine/graph/graph.h"
#include "kernels/ir/step.h"

namespace dvpp {

// Parses the attribute `paddings` of a PadV3D node into one entry for each of `rank` axes.
std::vector<Pad::Axis> ReadPaddings(const Node& node, size_t rank);

}  // namespace dvpp
