#include "kernels/fused/pipeline/padding_writer.h"

#include <cstring>

#include "kernels/base/strided.h"

namespace dvpp::fused {
namespace {

// Returns the index in the padded image of the i-th padding pixel along `axis`.
int64_t GetPaddingIndex(const SpatialAxis& axis, int64_t i) {
  return i < axis.pad_before ? i : i + axis.output_range.count;
}

// Returns the index in the padded image that is copied to `index`.
int64_t GetCopiedIndex(PadMode mode, const SpatialAxis& axis, int64_t index) {
  return axis.pad_before +
         GetPadSourceIndex(mode, index - axis.pad_before, axis.output_range.count);
}

}  // namespace

PaddingWriter::PaddingWriter(const FusedPass& pass)
    : y_axis_(pass.y),
      x_axis_(pass.x),
      is_transposed_(pass.is_transposed),
      reverses_rows_(pass.WritesRowsInReverse()),
      pad_mode_(pass.pad_mode),
      plane_count_(x_axis_.target_stride == 1 ? pass.channels : 1),
      plane_bytes_(pass.target_channel_stride * GetElementSize(pass.target_type)),
      row_stride_(y_axis_.target_stride * GetElementSize(pass.target_type)),
      pixel_bytes_(x_axis_.target_stride * GetElementSize(pass.target_type)),
      row_bytes_((x_axis_.pad_before + x_axis_.output_range.count + x_axis_.pad_after) *
                 pixel_bytes_) {
  for (int64_t i = 0; pad_mode_ != PadMode::kConstant && i < x_axis_.pad_before + x_axis_.pad_after;
       ++i) {
    const int64_t x = GetPaddingIndex(x_axis_, i);
    pixel_copies_.push_back({.dst_column = x, .src_column = GetCopiedIndex(pad_mode_, x_axis_, x)});
  }
  const int64_t total_padding =
      y_axis_.pad_before + y_axis_.pad_after + x_axis_.pad_before + x_axis_.pad_after;
  if (pad_mode_ != PadMode::kConstant || total_padding == 0) return;
  constant_rows_.resize(plane_count_ * row_bytes_);
  for (int plane = 0; plane < plane_count_; ++plane) {
    std::byte* row = &constant_rows_[plane * row_bytes_];
    DispatchType(pass.target_type, [&]<typename T>(T) {
      for (int64_t c = 0; c < x_axis_.target_stride; ++c) {
        reinterpret_cast<T*>(row)[c] = CastValue<T>(pass.fill[plane + c]);
      }
    });
    for (int64_t filled_bytes = pixel_bytes_; filled_bytes < row_bytes_; filled_bytes *= 2) {
      std::memcpy(row + filled_bytes, row, std::min(filled_bytes, row_bytes_ - filled_bytes));
    }
  }
}

void PaddingWriter::PadRowEnds(int plane, std::byte* row) const {
  const int64_t right_column = x_axis_.pad_before + x_axis_.output_range.count;
  if (pad_mode_ == PadMode::kConstant) {
    const std::byte* constant_row = &constant_rows_[plane * row_bytes_];
    std::memcpy(row, constant_row, x_axis_.pad_before * pixel_bytes_);
    std::memcpy(row + right_column * pixel_bytes_, constant_row, x_axis_.pad_after * pixel_bytes_);
    return;
  }
  DispatchPixelSize(pixel_bytes_, [&](auto bytes) {
    for (const auto [dst_column, src_column] : pixel_copies_)
      std::memcpy(row + dst_column * bytes, row + src_column * bytes, bytes);
  });
}

void PaddingWriter::WriteBand(RowRange rows, std::byte* image) const noexcept {
  const int64_t count = y_axis_.output_range.count;
  if (is_transposed_) {
    // The band is a range of target columns, so no row is complete. Constant padding reads no
    // pixels, and each band writes a proportional range of rows.
    if (pad_mode_ != PadMode::kConstant) return;
    rows = {.begin = count * rows.begin / x_axis_.output_range.count,
            .end = count * rows.end / x_axis_.output_range.count};
  }
  const int64_t constant_row_count =
      pad_mode_ == PadMode::kConstant ? y_axis_.pad_before + y_axis_.pad_after : 0;
  const int64_t top_row = y_axis_.pad_before + (reverses_rows_ ? count - rows.end : rows.begin);
  for (int plane = 0; plane < plane_count_; ++plane) {
    for (int64_t i = 0; x_axis_.pad_before + x_axis_.pad_after > 0 && i < rows.end - rows.begin;
         ++i) {
      PadRowEnds(plane, GetRow(image, plane, top_row + i));
    }
    const int64_t end = constant_row_count * rows.end / count;
    for (int64_t i = constant_row_count * rows.begin / count; i < end; ++i) {
      std::memcpy(GetRow(image, plane, GetPaddingIndex(y_axis_, i)),
                  &constant_rows_[plane * row_bytes_], row_bytes_);
    }
  }
}

void PaddingWriter::FinishImage(std::byte* image) const noexcept {
  if (pad_mode_ == PadMode::kConstant) return;
  for (int plane = 0; plane < plane_count_; ++plane) {
    for (int64_t y = 0; is_transposed_ && y < y_axis_.output_range.count; ++y)
      PadRowEnds(plane, GetRow(image, plane, y_axis_.pad_before + y));
    for (int64_t i = 0; i < y_axis_.pad_before + y_axis_.pad_after; ++i) {
      const int64_t y = GetPaddingIndex(y_axis_, i);
      const int64_t source = GetCopiedIndex(pad_mode_, y_axis_, y);
      std::memcpy(GetRow(image, plane, y), GetRow(image, plane, source), row_bytes_);
    }
  }
}

}  // namespace dvpp::fused
