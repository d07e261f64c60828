#pragma once

#include <memory>
#include <vector>

#include "kernels/ascend/call.h"
#include "kernels/ir/backend.h"

namespace dvpp::ascend {

// The kernel queues `calls` for each image of the segment's operand. Its result stays on the
// device, unless it is an encoded file.
std::unique_ptr<Kernel> CreateKernel(const Program& program, Chain segment,
                                     std::vector<Call> calls);

}  // namespace dvpp::ascend
