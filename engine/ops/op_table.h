#pragma once

#include <string_view>
#include <vector>

#include "engine/graph/op_def.h"

namespace dvpp {

// Returns the ops sorted by name.
const std::vector<OpDef>& GetAllOps();
// Returns null if no op has this `name`.
const OpDef* FindOp(std::string_view name);
std::string_view FindClosestOpName(std::string_view name);

// Each of these is defined in its own source file.
std::vector<OpDef> ListResizeOps();
std::vector<OpDef> ListCropOps();
std::vector<OpDef> ListPadOps();
std::vector<OpDef> ListWarpOps();
std::vector<OpDef> ListSampleOps();
std::vector<OpDef> ListFilterOps();
std::vector<OpDef> ListColorOps();
std::vector<OpDef> ListCodecOps();
std::vector<OpDef> ListShapeOps();
std::vector<OpDef> ListMathOps();
std::vector<OpDef> ListSaturatingOps();
std::vector<OpDef> ListLoopOps();

}  // namespace dvpp
