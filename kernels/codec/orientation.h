#pragma once

// Orientations are numbered 1 to 8, as in EXIF. The precedence is that of Pillow's exif_transpose.

#include <optional>
#include <string_view>

namespace dvpp::codec {

// Returns the Orientation tag of EXIF data, if present. An invalid value gives 1.
std::optional<int> FindExifOrientation(std::string_view exif);

// Returns the orientation from `exif`, else from `xmp`, else 1. Either may be empty or malformed.
int ReadOrientation(std::string_view exif, std::string_view xmp);

int ReadJpegOrientation(std::string_view file);

}  // namespace dvpp::codec
