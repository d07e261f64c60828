#pragma once

#include <string_view>

namespace dvpp::fuzz {

// Aborts if PngRowDecoder and libpng differ in their pixels or error status on a file derived from
// `bytes`.
void ComparePngDecoders(std::string_view bytes);

}  // namespace dvpp::fuzz
