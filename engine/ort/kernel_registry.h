#pragma once

#include "engine/ort/api.h"

namespace dvpp::ort {

// Returns the kernels of the nodes that the provider claims without fusing them.
//
// ONNX Runtime does not pass a fused node the outer-scope values that its body captures. Such a
// Loop therefore stays unfused, with a fused body, and ONNX Runtime executes the iterations.
Ort::KernelRegistry CreateKernelRegistry();

}  // namespace dvpp::ort
