#pragma once

#include <optional>
#include <string>

#include "kernels/base/tensor.h"

namespace dvpp::cli {

// Encodes a gray or RGB tensor as a PNG, with the images of a batch stacked vertically. Any type
// but uint8 is min-max normalized. Returns nullopt for other shapes.
std::optional<std::string> EncodePreviewPng(const TensorView& tensor, Layout layout);

}  // namespace dvpp::cli
