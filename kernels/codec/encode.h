#pragma once

#include "kernels/base/tensor.h"

namespace dvpp::codec {

// Writes a baseline 4:2:0 JPEG of dense uint8 [H, W, 1 or 3] into the result of an Encode.
void EncodeJpeg(const TensorView& image, int64_t quality, const TensorView& result);

}  // namespace dvpp::codec
