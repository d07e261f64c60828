#pragma once

#include <string_view>

#include "kernels/base/tensor.h"

namespace dvpp::codec {

// Decodes any PNG file. `image` has the same requirements as in ImageFormat::decode.
void DecodeWithLibpng(std::string_view file, const TensorView& image);

}  // namespace dvpp::codec
