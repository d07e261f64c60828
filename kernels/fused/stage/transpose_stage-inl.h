// Writes each input row as a column of the target. It handles a block of rows at a time, so that
// each target row receives a contiguous range of pixels.

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/base/strided.h"
#include "kernels/fused/simd/vector-inl.h"
#include "kernels/fused/stage/stages.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

class TransposeStage final : public RowStage {
 public:
  TransposeStage(const RowFormat& input, int64_t out_row_stride, int64_t out_plane_stride)
      : RowStage("transpose"),
        input_format_(input),
        element_size_(GetElementSize(input.dtype)),
        out_row_bytes_(out_row_stride * element_size_),
        out_plane_bytes_(out_plane_stride * element_size_) {}

  int64_t block_row_count() const override { return kBlockRowCount; }

  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* /*scratch*/) const noexcept override {
    // Order the rows by ascending target column.
    const bool is_reversed = output.offsets[rows.begin] > output.offsets[rows.end - 1];
    const int64_t row_count = rows.end - rows.begin;
    const int64_t pixel_bytes = input_format_.pixel_stride * element_size_;
    for (int run = 0; run < input_format_.run_count(); ++run) {
      SourceRows src;
      for (int64_t i = 0; i < row_count; ++i)
        src[i] = input.At<uint8_t>(is_reversed ? rows.end - 1 - i : rows.begin + i) +
                 input_format_.run_start(run) * element_size_;
      uint8_t* dst =
          output.At<uint8_t>(is_reversed ? rows.end - 1 : rows.begin) + run * out_plane_bytes_;
      int64_t x = 0;
      if (pixel_bytes == 1) x = TransposeTiles<uint8_t>(src, row_count, dst);
      if (pixel_bytes == 2) x = TransposeTiles<uint16_t>(src, row_count, dst);
      if (pixel_bytes == 4) x = TransposeTiles<uint32_t>(src, row_count, dst);
      DispatchPixelSize(pixel_bytes,
                        [&](auto bytes) { CopyPixels(src, row_count, x, bytes, dst); });
    }
  }

 private:
  static constexpr int64_t kBlockRowCount = 32;
  using SourceRows = std::array<const uint8_t*, kBlockRowCount>;

  // Transposes tiles of one 128-bit vector per row, where a pixel is one T. Returns the number of
  // columns written, which is 0 if the block is smaller than a tile.
  template <typename T>
  int64_t TransposeTiles(const SourceRows& src, int64_t row_count, uint8_t* dst) const {
    constexpr int64_t kTileSize = kBlockBytes / sizeof(T);
    const hn::Full128<T> d;
    const hn::Full128<uint8_t> bytes;
    const int64_t width = input_format_.width;
    const int64_t out_row_bytes = out_row_bytes_;
    if (row_count < kTileSize || width < kTileSize) return 0;
    // The last tile in each direction overlaps the previous one.
    for (int64_t next_x = 0; next_x < width; next_x += kTileSize) {
      const int64_t x = std::min(next_x, width - kTileSize);
      for (int64_t next_y = 0; next_y < row_count; next_y += kTileSize) {
        const int64_t y = std::min(next_y, row_count - kTileSize);
        hn::Vec128<T> tile[kTileSize];
#pragma GCC unroll 16
        for (int64_t i = 0; i < kTileSize; ++i)
          tile[i] = hn::BitCast(d, hn::LoadU(bytes, src[y + i] + x * sizeof(T)));
        // log2(kTileSize) perfect shuffles of the rows are a transposition.
#pragma GCC unroll 4
        for (int64_t step = 1; step < kTileSize; step *= 2) {
          hn::Vec128<T> shuffled_rows[kTileSize];
#pragma GCC unroll 8
          for (int64_t i = 0; i < kTileSize / 2; ++i) {
            shuffled_rows[2 * i] = hn::InterleaveLower(d, tile[i], tile[i + kTileSize / 2]);
            shuffled_rows[2 * i + 1] = hn::InterleaveUpper(d, tile[i], tile[i + kTileSize / 2]);
          }
#pragma GCC unroll 16
          for (int64_t i = 0; i < kTileSize; ++i) tile[i] = shuffled_rows[i];
        }
#pragma GCC unroll 16
        for (int64_t i = 0; i < kTileSize; ++i)
          hn::StoreU(hn::BitCast(bytes, tile[i]), bytes,
                     dst + (x + i) * out_row_bytes + y * sizeof(T));
      }
    }
    return width;
  }

  template <typename PixelBytes>
  void CopyPixels(const SourceRows& src, int64_t row_count, int64_t first_column,
                  PixelBytes pixel_bytes, uint8_t* dst) const {
    for (int64_t x = first_column; x < input_format_.width; ++x) {
      uint8_t* out_row = dst + x * out_row_bytes_;
#pragma GCC unroll 4
      for (int64_t y = 0; y < row_count; ++y)
        std::memcpy(out_row + y * pixel_bytes, src[y] + x * pixel_bytes, pixel_bytes);
    }
  }

  RowFormat input_format_;
  int64_t element_size_;
  int64_t out_row_bytes_;
  int64_t out_plane_bytes_;
};

inline StagePtr CreateTransposeStage(const RowFormat& input, int64_t out_row_stride,
                                     int64_t out_plane_stride) {
  return std::make_unique<TransposeStage>(input, out_row_stride, out_plane_stride);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
