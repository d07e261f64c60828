#pragma once

#include <cstdint>
#include <string>

#include "engine/check/op_match.h"
#include "engine/op_info/chip.h"

namespace dvpp {

enum class Verdict : uint8_t { kUnsupported, kSupported, kDepends };

struct CheckResult {
  Verdict verdict = Verdict::kSupported;
  std::string reason;  // The actual and the allowed values, unless the verdict is kSupported.
};

// Checks a valid node against the chip's op-info entry for its op. A batch is checked per image.
CheckResult CheckOp(const Chip& chip, const OpMatch& match);

}  // namespace dvpp
