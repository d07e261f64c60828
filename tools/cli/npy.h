#pragma once

#include <string>

#include "kernels/base/tensor.h"

namespace dvpp::cli {

bool IsNpy(const std::string& path);

// Reads either byte order, and both C and Fortran order.
Tensor ReadNpy(const std::string& path);
void WriteNpy(const std::string& path, const TensorView& tensor);

}  // namespace dvpp::cli
