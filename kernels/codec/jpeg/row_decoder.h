#pragma once

#include <cstdint>

#include "kernels/codec/jpeg/coefficient_source.h"
#include "kernels/codec/jpeg/pixel_kernels.h"

namespace dvpp::codec::jpeg {

// The region that a RowDecoder decodes.
struct PixelRegion {
  IndexRange rows;
  IndexRange columns;
};

inline void CheckRowIndex(int64_t y, const IndexRange& remaining_rows) {
  if (y < remaining_rows.begin || y >= remaining_rows.end) {
    ThrowError("the JPEG row index is {}, expected {} to {}", y, remaining_rows.begin,
               remaining_rows.end - 1);
  }
}

// Decodes a region of a JPEG file one row at a time, with the same pixels as a full decode by
// libjpeg-turbo. After an Error, it can only be destroyed.
class RowDecoder {
 public:
  virtual ~RowDecoder() = default;
  // Writes exactly the region's columns of row `y`, which must not decrease between calls.
  virtual void ReadRow(int64_t y, const OutputRow& output) = 0;
  // Parses the rest of the file, and throws if any part of it is corrupt.
  virtual void Finish() = 0;
};

}  // namespace dvpp::codec::jpeg
