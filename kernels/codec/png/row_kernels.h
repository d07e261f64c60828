#pragma once

// SIMD kernels for PNG rows of 8-bit samples. They depend only on Highway.

#include <cstdint>

namespace dvpp::codec {

// The filter types of the PNG specification, section 9.2.
enum class PngFilter : uint8_t { kNone, kSub, kUp, kAverage, kPaeth };

// The kernels may access this many bytes past the end of each row, except `rgb`.
inline constexpr int64_t kPngRowPadding = 128;

// Reverses `filter` for `size` bytes. `pixel_size` is 1, 3 or 4. `previous_row` holds the result
// for the row above, or zeros for the first row. The three rows must not overlap.
void UnfilterPngRow(PngFilter filter, int pixel_size, const uint8_t* filtered_row,
                    const uint8_t* previous_row, int64_t size, uint8_t* row);

// Each of these writes exactly 3 * pixel_count bytes.
void ExpandGrayRow(const uint8_t* gray, int64_t pixel_count, uint8_t* rgb);
void DropAlphaFromRow(const uint8_t* rgba, int64_t pixel_count, uint8_t* rgb);

}  // namespace dvpp::codec
