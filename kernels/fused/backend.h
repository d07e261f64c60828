#pragma once

#include "kernels/ir/backend.h"

namespace dvpp::fused {

// Runs a chain of Steps on uint8 or float32 images as one SIMD pass over the rows.
const Backend& GetBackend();

}  // namespace dvpp::fused
