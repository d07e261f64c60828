#pragma once

#include <string_view>

namespace dvpp::fuzz {

// Decodes `file` with the engine's JPEG decoder and with libjpeg-turbo. Throws std::logic_error if
// their pixels differ, or their errors differ in a way that the engine does not intend.
void CompareJpegDecoders(std::string_view file);

}  // namespace dvpp::fuzz
