#pragma once

#include <span>
#include <vector>

#include "engine/partition/segment.h"

namespace dvpp {

// Merges each Concat with the segments that produce its operands and consume its result, where a
// host backend supports that. Each operand is then written directly into the concatenated tensor.
void FuseConcats(const Program& program, std::span<const ValueUses> uses,
                 const BackendList& backends, std::vector<Segment>& segments);

}  // namespace dvpp
