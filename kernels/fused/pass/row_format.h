#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/base/tensor.h"
#include "kernels/fused/pass/fused_pass.h"

namespace dvpp::fused {

// The maximum number of 32-bit lanes of any SIMD target.
inline constexpr int kMaxLanes = 16;

// The memory layout of one row. Offsets and strides are in elements.
struct RowFormat {
  // Returns a ring buffer format whose planes are aligned to a cache line, and padded for whole
  // vectors past `width`.
  static RowFormat MakePlanar(DType dtype, int channels, int64_t width);
  // Returns the format of MakePlanar, or an interleaved one with the channels in order.
  static RowFormat MakePacked(DType dtype, int channels, int64_t width, bool is_interleaved);

  std::span<const int64_t> offsets() const { return std::span(channel_offsets).first(channels); }
  // The element count from the lowest channel of the first pixel to the highest of the last.
  int64_t extent() const { return std::ranges::max(offsets()) + (width - 1) * pixel_stride + 1; }
  bool is_planar() const { return pixel_stride == 1; }
  bool is_interleaved() const {
    return !is_planar() && pixel_stride <= kMaxChannels &&
           std::ranges::max(offsets()) < pixel_stride;
  }

  // A run is a contiguous range of elements. An interleaved row is one run, and any other row has
  // one run per channel.
  int run_count() const { return is_interleaved() ? 1 : channels; }
  int64_t run_start(int run) const { return is_interleaved() ? 0 : channel_offsets[run]; }
  int64_t run_length() const {
    return is_interleaved() ? extent() : (width - 1) * pixel_stride + 1;
  }

  DType dtype = DType::kUint8;
  int channels = 1;
  int64_t width = 0;
  int64_t pixel_stride = 1;
  PerChannel<int64_t> channel_offsets{};
};

// Pointers to one dense row. If it is interleaved, only planes[0] is used.
struct PixelRow {
  // Runs are defined as in RowFormat.
  int run_count() const { return is_interleaved ? 1 : channels; }
  int elements_per_pixel() const { return is_interleaved ? channels : 1; }

  PerChannel<std::byte*> planes{};
  int channels = 1;
  bool is_interleaved = false;
};

// Rows::offsets has this many entries past the last row, so prefetches need no bounds check.
inline constexpr int64_t kPrefetchRowCount = 2 * int64_t{kMaxLanes};

// The rows of the source, of the target, or of a ring buffer between two stages.
struct Rows {
  template <typename T>
  T* At(int64_t y) const {
    return reinterpret_cast<T*>(base + offsets[y]);
  }

  std::byte* base = nullptr;
  const int64_t* offsets = nullptr;  // The byte offset of each row from `base`.
};

struct RowRange {
  int64_t begin = 0;
  int64_t end = 0;
};

}  // namespace dvpp::fused
