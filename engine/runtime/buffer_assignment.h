#pragma once

#include <span>
#include <vector>

#include "engine/partition/segment.h"

namespace dvpp {

// The offset of each segment's result in one workspace. A buffer is reused after its last consumer.
struct BufferAssignment {
  static constexpr int64_t kCallerMemory = -1;  // The offset of a result that is a graph output.

  std::vector<int64_t> offsets;  // There is one offset for each segment.
  int64_t workspace_size = 0;
};

BufferAssignment AssignBuffers(const Program& program, std::span<const Segment> segments,
                               std::span<const ValueId> outputs);

}  // namespace dvpp
