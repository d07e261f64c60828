#include "kernels/codec/jpeg/simd_decoder.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "kernels/base/tensor.h"
#include "kernels/codec/jpeg/progressive_decoder.h"
#include "kernels/codec/jpeg/sequential_source.h"

namespace dvpp::codec::jpeg {
namespace {

// Calls `decode_scan` for each scan. `decode_scan` returns the suffix of the file after that scan.
template <typename DecodeScan>
void DecodeScans(MarkerParser& parser, const Limits& limits, const DecodeScan& decode_scan) {
  do {
    CheckScanCount(parser.scan().number, limits);
  } while (parser.ParseNextScan(decode_scan(parser.scan())));
  for (int i = 0; i < parser.frame().component_count; ++i) {
    if (!parser.frame().components[i].has_scan) ThrowDecodeError("component {} has no scan", i);
  }
}

std::unique_ptr<ProgressiveDecoder> DecodeProgressiveScans(MarkerParser& parser,
                                                           const Limits& limits,
                                                           const McuRegion& region) {
  auto decoder = std::make_unique<ProgressiveDecoder>(parser.frame(), region);
  DecodeScans(parser, limits, [&](const Scan& scan) { return decoder->DecodeScan(scan); });
  return decoder;
}

// The length and chroma subsampling of one axis of a frame that satisfies HasCommonSampling.
struct AxisSampling {
  int64_t mcu_size() const { return 8 << shift; }
  int64_t chroma_size() const { return CeilDiv(size, 1 << shift); }

  // Returns the MCUs that `pixels` depend on. Upsampling reads one more pixel's chroma on each
  // side.
  IndexRange GetMcuRange(const IndexRange& pixels) const {
    return {std::max<int64_t>(pixels.begin - shift, 0) / mcu_size(),
            CeilDiv(std::min(pixels.end + shift, size), mcu_size())};
  }

  int64_t size = 0;  // The length of the axis in pixels.
  int shift = 0;     // The shift is 1 if chroma is subsampled, otherwise 0.
};

struct FrameSampling {
  explicit FrameSampling(const Frame& frame)
      : x{frame.width, frame.component_count == 1 ? 0 : frame.max_horizontal_factor - 1},
        y{frame.height, frame.component_count == 1 ? 0 : frame.max_vertical_factor - 1} {}

  McuRegion GetMcuRegion(const PixelRegion& pixels) const {
    return {.rows = y.GetMcuRange(pixels.rows), .columns = x.GetMcuRange(pixels.columns)};
  }

  AxisSampling x;
  AxisSampling y;
};

// A ring buffer of the latest sample rows of one component.
class SampleRing {
 public:
  SampleRing() = default;
  // `row_count` is a power of two.
  SampleRing(int64_t row_count, int64_t width)
      : row_mask_(row_count - 1),
        // An odd number of cache lines spreads the rows of a block over the cache's sets.
        row_stride_(RoundUp(width + kSampleRowPadding, 128) + 64),
        samples_(row_count * row_stride_ + kSampleRowPadding + 64) {
    origin_offset_ = kSampleRowPadding + -reinterpret_cast<uintptr_t>(samples_.data()) % 64;
  }

  int64_t row_stride() const { return row_stride_; }
  uint8_t* GetRow(int64_t y) {
    return samples_.data() + origin_offset_ + (y & row_mask_) * row_stride_;
  }

 private:
  int64_t row_mask_ = 0;
  int64_t row_stride_ = 0;
  std::vector<uint8_t> samples_;
  size_t origin_offset_ = 0;
};

// Transforms the MCU rows that the requested rows depend on, and converts their samples to pixels.
class SimdDecoder final : public RowDecoder {
 public:
  SimdDecoder(const Frame& frame, int channel_count, const PixelRegion& region,
              std::unique_ptr<CoefficientSource> source)
      : frame_(frame),
        sampling_(frame),
        channel_count_(channel_count),
        component_count_(std::min(channel_count, frame.component_count)),
        region_(region),
        mcu_columns_(sampling_.x.GetMcuRange(region.columns)),
        source_(std::move(source)) {
    // Vertical upsampling reads across the boundary of two MCU rows.
    const int64_t mcu_row_count = 1 + sampling_.y.shift;
    sample_rings_[0] = {mcu_row_count * sampling_.y.mcu_size(),
                        mcu_columns_.size() * sampling_.x.mcu_size()};
    for (int i = 1; i < component_count_; ++i)
      sample_rings_[i] = {mcu_row_count * 8, mcu_columns_.size() * 8};
  }

  void ReadRow(int64_t y, const OutputRow& output) override {
    CheckRowIndex(y, region_.rows);
    region_.rows.begin = y;
    const int64_t chroma_y = y >> sampling_.y.shift;
    const int64_t neighbor_y = std::clamp<int64_t>(
        chroma_y + (y % 2 == 0 ? -1 : 1) * sampling_.y.shift, 0, sampling_.y.chroma_size() - 1);
    next_mcu_row_ = std::max(next_mcu_row_, std::min(chroma_y, neighbor_y) / 8);
    while (next_mcu_row_ <= std::max(chroma_y, neighbor_y) / 8) TransformMcuRow(next_mcu_row_++);

    const int64_t first_column =
        region_.columns.begin - mcu_columns_.begin * sampling_.x.mcu_size();
    SampleRows samples{.luma = sample_rings_[0].GetRow(y),
                       .is_subsampled_horizontally = sampling_.x.shift != 0,
                       .is_subsampled_vertically = sampling_.y.shift != 0,
                       .is_odd_row = y % 2 != 0};
    if (channel_count_ == 1) {
      std::memcpy(output.planes[0], samples.luma + first_column, region_.columns.size());
      return;
    }
    for (int i = 1; i < component_count_; ++i) {
      samples.chroma[i - 1] = sample_rings_[i].GetRow(chroma_y);
      samples.neighbor_chroma[i - 1] = sample_rings_[i].GetRow(neighbor_y);
    }
    if (IsChromaReplicated())
      samples.is_subsampled_horizontally = samples.is_subsampled_vertically = false;
    ConvertRow(samples, first_column, region_.columns.size(), output);
  }

  void Finish() override { source_->Finish(); }

 private:
  // libjpeg does not interpolate, in either direction, between two or fewer columns of chroma.
  bool IsChromaReplicated() const {
    return sampling_.x.shift != 0 && sampling_.x.chroma_size() <= 2;
  }

  void TransformMcuRow(int64_t mcu_row) {
    const int x_shift = sampling_.x.shift;
    const int y_shift = sampling_.y.shift;
    const int64_t luma_block_count = 1 << (x_shift + y_shift);
    const int64_t mcu_stride = (luma_block_count + frame_.component_count - 1) * kBlockSize;
    for (int64_t column = 0; column < mcu_columns_.size();) {
      const McuSpan span = source_->GetMcus(mcu_row, mcu_columns_.begin + column);
      const int64_t mcu_count = std::min(span.mcu_count, mcu_columns_.size() - column);
      const auto transform_blocks = [&](int component, int64_t first_block, int shift,
                                        int64_t block_row) {
        TransformBlocks({.coefficients = span.coefficients + first_block * kBlockSize,
                         .block_count = mcu_count << shift,
                         .mcu_shift = shift,
                         .mcu_stride = mcu_stride,
                         .quantization = frame_.components[component].quantization.data()},
                        sample_rings_[component].GetRow(8 * block_row) + (8 * column << shift),
                        sample_rings_[component].row_stride());
      };
      for (int i = 0; i <= y_shift; ++i)
        transform_blocks(0, i << x_shift, x_shift, (mcu_row << y_shift) + i);
      for (int i = 1; i < component_count_; ++i)
        transform_blocks(i, luma_block_count + i - 1, 0, mcu_row);
      column += mcu_count;
    }
    for (int i = 1; i < component_count_ && x_shift != 0; ++i) {
      for (int64_t y = 0; y < 8; ++y) ExtendChromaRow(sample_rings_[i].GetRow(8 * mcu_row + y));
    }
  }

  // Repeats the samples at the image's edges. No pixel of the region reads beyond any other edge.
  void ExtendChromaRow(uint8_t* samples) const {
    if (IsChromaReplicated()) {
      samples[2] = samples[3] = samples[1];
      samples[1] = samples[0];
      return;
    }
    const int64_t width =
        std::min(sampling_.x.chroma_size(), 8 * mcu_columns_.end) - 8 * mcu_columns_.begin;
    samples[-1] = samples[0];
    samples[width] = samples[width - 1];
  }

  Frame frame_;
  FrameSampling sampling_;
  int channel_count_;
  int component_count_;  // The number of components that the output channels depend on.
  PixelRegion region_;
  IndexRange mcu_columns_;
  std::unique_ptr<CoefficientSource> source_;
  std::array<SampleRing, 3> sample_rings_;
  int64_t next_mcu_row_ = 0;
};

}  // namespace

bool HasCommonSampling(const Frame& frame) {
  if (frame.component_count == 1) return true;
  const auto has_unit_factors = [](const Component& component) {
    return component.horizontal_factor == 1 && component.vertical_factor == 1;
  };
  return frame.is_ycbcr && frame.max_horizontal_factor <= 2 && frame.max_vertical_factor <= 2 &&
         has_unit_factors(frame.components[1]) && has_unit_factors(frame.components[2]);
}

void ValidateHuffmanScans(MarkerParser parser, const Limits& limits) {
  parser.RequireEndMarker();
  if (parser.frame().is_progressive) {
    DecodeProgressiveScans(parser, limits, {});
    return;
  }
  McuBatch batch;
  DecodeScans(parser, limits, [&](const Scan& scan) {
    SequentialDecoder decoder(scan);
    while (!decoder.is_finished()) decoder.DecodeBatch(batch);
    return decoder.remainder();
  });
}

std::unique_ptr<RowDecoder> MakeSimdDecoder(const MarkerParser& parser, const Limits& limits,
                                            int channel_count, const PixelRegion& region,
                                            BackgroundWorker* worker) {
  const Frame& frame = parser.frame();
  if (!frame.is_huffman_dct() || !HasCommonSampling(frame)) return nullptr;
  parser.RequireEndMarker();
  if (frame.is_progressive) {
    MarkerParser scan_parser = parser;
    auto source =
        DecodeProgressiveScans(scan_parser, limits, FrameSampling(frame).GetMcuRegion(region));
    if (source->NeedsBlockSmoothing()) return nullptr;
    return std::make_unique<SimdDecoder>(scan_parser.frame(), channel_count, region,
                                         std::move(source));
  }
  if (parser.scan().component_count != frame.component_count) return nullptr;
  CheckScanCount(1, limits);
  return std::make_unique<SimdDecoder>(frame, channel_count, region,
                                       std::make_unique<SequentialSource>(parser, worker));
}

}  // namespace dvpp::codec::jpeg
