#pragma once

#include <array>
#include <cstdint>

#include "kernels/codec/jpeg/markers.h"

namespace dvpp::codec::jpeg {

// Quantized coefficients in row-major order.
struct alignas(64) CoefficientBlock {
  std::array<int16_t, kBlockSize> coefficients;
};

// Consecutive MCUs, each with its blocks in the order of an interleaved scan.
struct McuSpan {
  const int16_t* coefficients = nullptr;
  int64_t mcu_count = 0;
};

// The half-open range [begin, end).
struct IndexRange {
  int64_t size() const { return end - begin; }

  int64_t begin = 0;
  int64_t end = 0;
};

struct McuRegion {
  IndexRange rows;
  IndexRange columns;
};

// The output of entropy decoding.
class CoefficientSource {
 public:
  virtual ~CoefficientSource() = default;
  // Returns at least one MCU, starting at `row` and `column`. Calls must be in raster order, and
  // each invalidates the previous result.
  virtual McuSpan GetMcus(int64_t row, int64_t column) = 0;
  // Parses the rest of the file, and throws if it is corrupt.
  virtual void Finish() = 0;
};

}  // namespace dvpp::codec::jpeg
