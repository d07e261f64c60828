// Copies elements of any type, for flips, channel reordering and nearest-neighbor resizing. One
// byte shuffle copies all consecutive outputs whose inputs fit one window.

#include <cstring>
#include <vector>

#include "kernels/base/strided.h"
#include "kernels/fused/simd/pixel_io-inl.h"
#include "kernels/fused/stage/stages.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

class GatherPixelsStage final : public RowStage {
 public:
  GatherPixelsStage(const RowFormat& input, const RowFormat& output,
                    std::span<const int32_t> pixels)
      : RowStage("gather_pixels"),
        input_format_(input),
        output_format_(output),
        element_size_(GetElementSize(input.dtype)),
        run_count_(output.run_count()),
        out_bytes_(output.run_length() * element_size_) {
    in_bytes_ = (output.is_planar() ? (input.width - 1) * input.pixel_stride + 1 : input.extent()) *
                element_size_;
    std::vector<int64_t> source_offsets(output.run_length());
    bool is_identity = true;
    for (int64_t x = 0, i = 0; x < output.width; ++x) {
      for (int c = 0; c < output.pixel_stride; ++c, ++i) {
        source_offsets[i] =
            (pixels[x] * input.pixel_stride + (output.is_planar() ? 0 : input.channel_offsets[c])) *
            element_size_;
        is_identity &= source_offsets[i] == i * element_size_;
      }
    }
    if (is_identity) return;
    // With fewer than two pixels per window, scalar copies are faster than shuffles.
    const bool is_sparse =
        in_bytes_ / output.width * 2 > kWindowBytes && output.pixel_stride * element_size_ % 4 == 0;
    if (!is_sparse ||
        (!output.is_planar() && !std::ranges::equal(input.offsets(), output.offsets()))) {
      BuildShuffles(source_offsets);
      return;
    }
    for (int64_t x = 0; x < output.width; ++x)
      pixel_offsets_.push_back(source_offsets[x * output.pixel_stride]);
  }

  void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                   std::byte* /*scratch*/) const noexcept override {
    const int64_t prefetch_offset = input.offsets[rows.begin + 2] - input.offsets[rows.begin];
    for (int run = 0; run < run_count_; ++run) {
      const uint8_t* src =
          input.At<uint8_t>(rows.begin) +
          (output_format_.is_planar() ? input_format_.channel_offsets[run] * element_size_ : 0);
      uint8_t* dst =
          output.At<uint8_t>(rows.begin) + output_format_.channel_offsets[run] * element_size_;
      if (shuffles_.empty() && pixel_offsets_.empty()) std::memcpy(dst, src, out_bytes_);
      if (!pixel_offsets_.empty()) CopyPixels(src, dst);
      // Each store writes a full window, and the next store overwrites the excess.
      const uint8_t* indices = indices_.data();
#pragma GCC unroll 4
      for (const WindowShuffle& shuffle : std::span(shuffles_).first(full_shuffle_count_)) {
        PrefetchRow(src + shuffle.src + prefetch_offset);
        hn::StoreU(ShuffleWindow(hn::LoadU(kWindowTag, src + shuffle.src), indices), kWindowTag,
                   dst + shuffle.dst);
        indices += kWindowBytes;
      }
      for (const WindowShuffle& shuffle : std::span(shuffles_).subspan(full_shuffle_count_)) {
        const WindowBytes bytes =
            LoadPartial(kWindowTag, src + shuffle.src, in_bytes_ - shuffle.src);
        StorePartial(ShuffleWindow(bytes, indices), kWindowTag, dst + shuffle.dst,
                     out_bytes_ - shuffle.dst);
        indices += kWindowBytes;
      }
    }
  }

 private:
  static constexpr hn::CappedTag<uint8_t, kWindowBytes> kWindowTag{};
  using WindowBytes = hn::Vec<decltype(kWindowTag)>;

  struct WindowShuffle {
    int64_t src;
    int64_t dst;
  };

  static HWY_INLINE WindowBytes ShuffleWindow(WindowBytes bytes, const uint8_t* indices) {
    return hn::TableLookupLanes(bytes,
                                hn::IndicesFromVec(kWindowTag, hn::LoadU(kWindowTag, indices)));
  }

  void CopyPixels(const uint8_t* src, uint8_t* dst) const {
    const auto copy_pixels = [&](auto bytes) {
      uint8_t* next_pixel = dst;
      for (const int64_t offset : std::span(pixel_offsets_)) {
        std::memcpy(next_pixel, src + offset, bytes);
        next_pixel += bytes;
      }
    };
    const int64_t bytes = output_format_.pixel_stride * element_size_;
    bytes == kBlockBytes ? copy_pixels(std::integral_constant<int64_t, kBlockBytes>())
                         : DispatchPixelSize(bytes, copy_pixels);
  }

  void BuildShuffles(const std::vector<int64_t>& source_offsets) {
    const int64_t element_size = element_size_;
    const int64_t count = std::ssize(source_offsets);
    for (int64_t begin = 0, end = 0; begin < count; begin = end) {
      int64_t min_offset = source_offsets[begin];
      int64_t max_offset = min_offset;
      for (const int64_t max_end = std::min(count, begin + kWindowBytes / element_size);
           end < max_end; ++end) {
        if (std::max(max_offset, source_offsets[end]) - std::min(min_offset, source_offsets[end]) +
                element_size >
            kWindowBytes)
          break;
        min_offset = std::min(min_offset, source_offsets[end]);
        max_offset = std::max(max_offset, source_offsets[end]);
      }
      min_offset = std::max<int64_t>(std::min(min_offset, in_bytes_ - kWindowBytes), 0);
      shuffles_.push_back({.src = min_offset, .dst = begin * element_size});
      if (in_bytes_ >= kWindowBytes && begin * element_size + kWindowBytes <= out_bytes_)
        ++full_shuffle_count_;
      indices_.resize(indices_.size() + kWindowBytes);
      uint8_t* index = &indices_.end()[-kWindowBytes];
      for (int64_t i = begin; i < end; ++i) {
        for (int64_t byte = 0; byte < element_size; ++byte)
          *index++ = static_cast<uint8_t>(source_offsets[i] - min_offset + byte);
      }
    }
  }

  RowFormat input_format_;
  RowFormat output_format_;
  int64_t element_size_;
  int run_count_;
  int64_t out_bytes_;
  int64_t in_bytes_ = 0;
  std::vector<int64_t> pixel_offsets_;   // The input byte offset of each pixel for CopyPixels.
  std::vector<WindowShuffle> shuffles_;  // Both vectors are empty for a plain copy.
  size_t full_shuffle_count_ = 0;        // The remaining shuffles use partial vectors.
  std::vector<uint8_t> indices_;
};

inline StagePtr CreateGatherPixelsStage(const RowFormat& input, const RowFormat& output,
                                        std::span<const int32_t> pixels) {
  return std::make_unique<GatherPixelsStage>(input, output, pixels);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
