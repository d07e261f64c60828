// Converts coefficients to pixels, with the results of libjpeg-turbo's defaults: the accurate
// integer IDCT ("islow") and triangle-filter ("fancy") upsampling.

#pragma once

#include <array>
#include <cstdint>

namespace dvpp::codec::jpeg {

// The number of bytes before and after a row of samples that the kernels may access.
inline constexpr int64_t kSampleRowPadding = 128;

// Horizontally adjacent blocks of one component, spread over consecutive MCUs.
struct BlockRow {
  const int16_t* coefficients = nullptr;
  int64_t block_count = 0;
  int mcu_shift = 0;       // The base-2 logarithm of the row's blocks per MCU: 0 or 1.
  int64_t mcu_stride = 0;  // The distance between MCUs, in coefficients.
  const uint16_t* quantization = nullptr;
};

// Dequantizes and inverse-transforms `blocks` into 8 rows of `samples`. It may overwrite up to 24
// samples to their right.
void TransformBlocks(const BlockRow& blocks, uint8_t* samples, int64_t row_stride);

// A row of pixels: one pointer for each channel, or only the first if it is interleaved.
struct OutputRow {
  std::array<uint8_t*, 3> planes{};
  bool is_interleaved = true;
};

// The sample rows that one row of pixels depends on.
struct SampleRows {
  const uint8_t* luma = nullptr;
  // The Cb and Cr rows that contain the pixels, and their nearest vertical neighbors.
  // With no chroma rows the pixels are gray.
  std::array<const uint8_t*, 2> chroma{};
  std::array<const uint8_t*, 2> neighbor_chroma{};
  bool is_subsampled_horizontally = false;
  bool is_subsampled_vertically = false;
  bool is_odd_row = false;
};

// Writes exactly `width` RGB pixels, starting at column `first_column` of `samples`.
void ConvertRow(const SampleRows& samples, int64_t first_column, int64_t width,
                const OutputRow& output);

}  // namespace dvpp::codec::jpeg
