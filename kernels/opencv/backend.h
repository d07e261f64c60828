#pragma once

#include "kernels/ir/backend.h"

namespace dvpp::opencv {

// Claims every Step, one at a time. It calls OpenCV where one function computes the Step, and
// kernels/reference otherwise.
const Backend& GetBackend();

}  // namespace dvpp::opencv
