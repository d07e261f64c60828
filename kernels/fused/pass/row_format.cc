#include "kernels/fused/pass/row_format.h"

namespace dvpp::fused {

RowFormat RowFormat::MakePlanar(DType dtype, int channels, int64_t width) {
  // Stores and byte shuffles access whole vectors, so each plane has a cache line of padding.
  const int64_t stride = RoundUp(width, kCacheLine) + kCacheLine / GetElementSize(dtype);
  RowFormat format{.dtype = dtype, .channels = channels, .width = width};
  for (int c = 0; c < kMaxChannels; ++c) format.channel_offsets[c] = c * stride;
  return format;
}

RowFormat RowFormat::MakePacked(DType dtype, int channels, int64_t width, bool is_interleaved) {
  if (!is_interleaved || channels == 1) return MakePlanar(dtype, channels, width);
  return {.dtype = dtype,
          .channels = channels,
          .width = width,
          .pixel_stride = channels,
          .channel_offsets = {0, 1, 2, 3}};
}

}  // namespace dvpp::fused
