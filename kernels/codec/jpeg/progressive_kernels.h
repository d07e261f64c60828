// Entropy decoding of one progressive Huffman scan (T.81, G.2), compiled for each SIMD target.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/codec/jpeg/coefficient_source.h"
#include "kernels/codec/jpeg/scan_buffer.h"

namespace dvpp::codec::jpeg {

// The state that the scans of a progressive file accumulate for one component.
struct ComponentBlocks {
  // Returns null for a block outside the stored region.
  int16_t* FindBlock(int64_t row, int64_t column) const {
    const uint64_t y = row - rows.begin;
    const uint64_t x = column - columns.begin;
    if (y >= static_cast<uint64_t>(rows.size()) || x >= static_cast<uint64_t>(columns.size()))
      return nullptr;
    const uint64_t block_in_mcu =
        ((y & vertical_shift) << horizontal_shift) + (x & horizontal_shift);
    return coefficients + (y >> vertical_shift) * mcu_row_stride +
           (x >> horizontal_shift) * mcu_stride + block_in_mcu * kBlockSize;
  }

  // For each block of the image, bit i indicates whether coefficient i in zigzag order is nonzero.
  // These masks are sufficient to parse a refinement scan.
  std::vector<uint64_t> nonzero_masks;
  // The stored region, in blocks.
  IndexRange rows;
  IndexRange columns;
  int16_t* coefficients = nullptr;
  int horizontal_shift = 0;  // The base-2 logarithms of the sampling factors: 0 or 1.
  int vertical_shift = 0;
  int64_t mcu_stride = 0;  // The distance between MCUs, in coefficients.
  int64_t mcu_row_stride = 0;
};

// `components` holds all components of the frame. The parameters of `scan` must have been checked.
void DecodeProgressiveScan(const Scan& scan, ScanBuffer& input,
                           std::span<ComponentBlocks> components);

}  // namespace dvpp::codec::jpeg
