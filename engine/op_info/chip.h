#pragma once

#include <string>
#include <string_view>

#include "engine/op_info/op_info.h"

namespace dvpp {

// An Ascend chip, and the limits of its DVPP unit.
struct Chip {
  std::string name;
  OpInfoTable ops;  // The table is empty if the chip has no DVPP image kernels.
  // Graph Engine's kernels take a batch of one, and require every input of an op-info entry.
  bool uses_ge_kernels = false;
};

bool HasDvpp(std::string_view soc);

// `soc` is a SoC name as CANN reports it, or "ascend910b" for that whole family. The prefix "ge:"
// selects that chip under Graph Engine's kernels.
Chip FindChip(std::string_view soc);

// The text of op_info/ascend910b.json, which the build embeds.
extern const std::string_view kAscend910bOpInfo;

}  // namespace dvpp
