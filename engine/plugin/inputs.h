#pragma once

// Conversion of a C caller's tensors to the inputs of a Plan.

#include <span>
#include <vector>

#include "engine/plugin/dvpp_plugin.h"
#include "engine/runtime/plan.h"

namespace dvpp {

// Reads each DVPP_IMAGE_PATH input, and adds the paths to the message of any error.
void RunOnHost(const Plan& plan, std::span<const DvppTensor> inputs,
               const AllocateOutput& allocate);

// Throws for a DVPP_IMAGE_PATH.
std::vector<Input> ReadInputsInMemory(std::span<const DvppTensor> inputs);

}  // namespace dvpp
