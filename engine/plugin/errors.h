#pragma once

// Conversion of C++ exceptions to the errors of the C ABI.

#include <cstdint>
#include <exception>

#include "engine/plugin/dvpp_plugin.h"

namespace dvpp {

// Never returns null: if allocation fails, the result is a static out-of-memory error.
DvppError* ToApiError(const std::exception_ptr& exception, int64_t item_index = -1) noexcept;

// Accepts null.
void ReleaseApiError(DvppError* error);

}  // namespace dvpp
