#pragma once

// The second phase of partitioning: chains of instructions become segments.

#include <span>
#include <vector>

#include "engine/partition/placement.h"
#include "engine/partition/segment.h"

namespace dvpp {

// Appends the segments of `chain`, each for the first enabled host backend that claims a prefix.
void SplitAmongHostBackends(const Program& program, Chain chain, const BackendList& backends,
                            std::vector<Segment>& segments);

// Returns the segments that `required_values` depend on, in topological order. Instructions that
// `placements` does not assign to a device run on the host backends.
std::vector<Segment> Partition(const Program& program, std::span<const ValueId> required_values,
                               std::span<const Placement> placements, const BackendList& backends);

// A value that is a graph input with another shape.
struct InputAlias {
  ValueId value;
  ValueId input;
};

// Removes the segments that would copy a dense input only to reshape it.
std::vector<InputAlias> ElideInputReshapes(const Program& program, std::span<const ValueId> outputs,
                                           std::vector<Segment>& segments);

}  // namespace dvpp
