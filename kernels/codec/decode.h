#pragma once

// The format is detected from the file's signature. Truncated or corrupt data is an error.

#include <string_view>

#include "kernels/base/limits.h"
#include "kernels/base/tensor.h"
#include "kernels/ir/image_steps.h"

namespace dvpp::codec {

// Decodes no pixels. Fails for an image that exceeds limits.max_pixels.
ImageHeader ReadHeader(std::string_view file, const Limits& limits);

// Executes `step` into the dense tensor `image`. step.header is the ReadHeader result for `file`.
void DecodeInto(const Decode& step, std::string_view file, const Limits& limits,
                const TensorView& image);

}  // namespace dvpp::codec
