#pragma once

#include <vector>

#include "kernels/fused/pass/row_format.h"

namespace dvpp::fused {

// Writes the padding of one image of a FusedPass, around the pixels that its pipeline writes.
class PaddingWriter {
 public:
  explicit PaddingWriter(const FusedPass& pass);

  // Writes the padding that depends only on `rows`, which the pipeline must have written.
  void WriteBand(RowRange rows, std::byte* image) const noexcept;
  // Writes the remaining padding after all bands are complete. Does nothing in kConstant mode.
  void FinishImage(std::byte* image) const noexcept;

 private:
  // Returns row `y` of one plane of the padded image.
  std::byte* GetRow(std::byte* image, int plane, int64_t y) const {
    return image + plane * plane_bytes_ + y * row_stride_;
  }
  void PadRowEnds(int plane, std::byte* row) const;

  struct PixelCopy {
    int64_t dst_column;
    int64_t src_column;
  };

  SpatialAxis y_axis_;
  SpatialAxis x_axis_;
  bool is_transposed_;
  bool reverses_rows_;
  PadMode pad_mode_;
  int plane_count_;
  int64_t plane_bytes_;
  int64_t row_stride_;
  int64_t pixel_bytes_;
  int64_t row_bytes_;
  std::vector<std::byte> constant_rows_;  // One row of the fill value for each plane.
  std::vector<PixelCopy> pixel_copies_;
};

}  // namespace dvpp::fused
