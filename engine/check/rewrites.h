#pragma once

#include <optional>
#include <span>

#include "engine/check/op_match.h"

namespace dvpp {

inline constexpr size_t kMaxRewriteLength = 3;

// Returns the DVPP op that is equivalent to a prefix of `chain`, in which each single-node match
// is the only consumer of the previous one.
std::optional<OpMatch> TryRewrite(const Program& program, std::span<const OpMatch* const> chain);

}  // namespace dvpp
