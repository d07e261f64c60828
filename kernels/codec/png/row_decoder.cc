#include "kernels/codec/png/row_decoder.h"

#include <zlib-ng.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "kernels/base/tensor.h"
#include "kernels/codec/byte_reader.h"
#include "kernels/codec/png/chunks.h"
#include "kernels/codec/png/row_kernels.h"

namespace dvpp::codec {
namespace {

// Inflates the zlib stream that the IDAT chunks hold, and verifies their CRCs and its Adler-32.
class IdatStream {
 public:
  explicit IdatStream(std::string_view file) : chunk_reader_(file) {
    input_buffer_.reserve(std::min(file.size(), kInputSize));
    if (zng_inflateInit(&stream_) != Z_OK) throw std::bad_alloc();
  }
  ~IdatStream() { zng_inflateEnd(&stream_); }
  IdatStream(const IdatStream&) = delete;
  IdatStream& operator=(const IdatStream&) = delete;

  // Fills `buffer`, unless the stream ends first. Returns the number of bytes written.
  size_t InflateBytes(std::span<uint8_t> buffer) {
    size_t size = 0;
    while (size < buffer.size() && !has_ended_) {
      stream_.next_out = buffer.data() + size;
      stream_.avail_out = buffer.size() - size;
      const int status = zng_inflate(&stream_, Z_NO_FLUSH);
      size = stream_.next_out - buffer.data();
      has_ended_ = status == Z_STREAM_END;
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      if (status != Z_OK && status != Z_BUF_ERROR && !has_ended_) {
        ThrowError("IDAT: {}", stream_.msg != nullptr ? stream_.msg : zng_zError(status));
      }
      if (stream_.avail_out != 0 && !has_ended_ && !RefillInput()) {
        ThrowError("IDAT: the zlib stream is truncated");
      }
    }
    return size;
  }

  // Verifies the remaining checksums. As in libpng, surplus data is not an error.
  void SkipRemainingData(std::span<uint8_t> scratch_buffer) {
    while (!has_ended_) InflateBytes(scratch_buffer);
    while (ReadIdatChunk()) {
    }
  }

 private:
  // Returns nullopt after the last IDAT chunk.
  std::optional<std::string_view> ReadIdatChunk() {
    while (const std::optional<PngChunk> chunk = chunk_reader_.ReadChunk()) {
      if (chunk->type == "IHDR" || chunk->type == "IDAT") VerifyChunkCrc(*chunk);
      if (chunk->type == "IDAT") return chunk->data;
    }
    return std::nullopt;
  }

  // Concatenates chunks, which are typically 8 KiB, because matches that reach back before the
  // start of an inflate call are slow. Returns false if no data remains.
  bool RefillInput() {
    input_buffer_.clear();
    while (input_buffer_.size() < kInputSize) {
      if (unread_data_.empty()) {
        const std::optional<std::string_view> data = ReadIdatChunk();
        if (!data) break;
        unread_data_ = *data;
      }
      const std::string_view fragment = unread_data_.substr(0, kInputSize - input_buffer_.size());
      input_buffer_ += fragment;
      unread_data_.remove_prefix(fragment.size());
    }
    stream_.next_in = AsUint8(input_buffer_);
    stream_.avail_in = input_buffer_.size();
    return !input_buffer_.empty();
  }

  static constexpr size_t kInputSize = size_t{128} << 10;

  PngChunkReader chunk_reader_;
  std::string_view unread_data_;  // The rest of the current chunk.
  std::string input_buffer_;
  zng_stream stream_{};
  bool has_ended_ = false;
};

}  // namespace

class PngRowDecoder::Impl {
 public:
  Impl(std::string_view file, const Params& params)
      : params_(params),
        pixel_size_(params.header.is_gray ? 1 : (params.header.has_alpha ? 4 : 3)),
        filtered_row_size_(1 + params.header.width * pixel_size_),
        unfiltered_size_((params.first_column + params.width) * pixel_size_),
        batch_row_count_(std::min(CeilDiv(kBatchSize, filtered_row_size_), params.header.height)),
        stream_(file),
        filtered_rows_(batch_row_count_ * filtered_row_size_ + kPngRowPadding),
        row_(unfiltered_size_ + kPngRowPadding),
        previous_row_(row_.size()) {}

  void ReadRow(int64_t y, uint8_t* output) {
    while (next_y_ <= y) {
      const uint8_t* filtered_row = ReadFilteredRow();
      row_.swap(previous_row_);
      UnfilterPngRow(static_cast<PngFilter>(filtered_row[0]), pixel_size_, filtered_row + 1,
                     previous_row_.data(), unfiltered_size_, row_.data());
    }
    const uint8_t* pixels = row_.data() + params_.first_column * pixel_size_;
    if (pixel_size_ == params_.channel_count) {
      std::memcpy(output, pixels, params_.width * pixel_size_);
    } else if (pixel_size_ == 1) {
      ExpandGrayRow(pixels, params_.width, output);
    } else {
      DropAlphaFromRow(pixels, params_.width, output);
    }
  }

  void Finish() {
    while (next_y_ < params_.header.height) ReadFilteredRow();
    stream_.SkipRemainingData(filtered_rows_);
  }

 private:
  // Each inflate call also copies its last 32 KiB into the window, so a batch is several times the
  // window size, but still fits in the L2 cache.
  static constexpr int64_t kBatchSize = int64_t{128} << 10;

  // Returns row next_y_, which starts with a valid filter type.
  const uint8_t* ReadFilteredRow() {
    const int64_t index_in_batch = next_y_ % batch_row_count_;
    if (index_in_batch == 0) {
      const int64_t row_count = std::min(batch_row_count_, params_.header.height - next_y_);
      const int64_t inflated_row_count =
          static_cast<int64_t>(stream_.InflateBytes(
              std::span(filtered_rows_).first(row_count * filtered_row_size_))) /
          filtered_row_size_;
      if (inflated_row_count < row_count) {
        ThrowError("IDAT has {} rows, expected {}", next_y_ + inflated_row_count,
                   params_.header.height);
      }
    }
    const uint8_t* row = &filtered_rows_[index_in_batch * filtered_row_size_];
    if (row[0] > static_cast<uint8_t>(PngFilter::kPaeth)) {
      ThrowError("row {} has filter type {}, expected 0 to 4", next_y_, int{row[0]});
    }
    ++next_y_;
    return row;
  }

  Params params_;
  int pixel_size_;
  int64_t filtered_row_size_;
  int64_t unfiltered_size_;  // No filter depends on the columns to the right.
  int64_t batch_row_count_;
  int64_t next_y_ = 0;
  IdatStream stream_;
  std::vector<uint8_t> filtered_rows_;
  std::vector<uint8_t> row_;
  std::vector<uint8_t> previous_row_;
};

PngRowDecoder::PngRowDecoder(std::string_view file, const Params& params)
    : impl_(std::make_unique<Impl>(file, params)) {}

PngRowDecoder::~PngRowDecoder() = default;

void PngRowDecoder::ReadRow(int64_t y, uint8_t* row) { impl_->ReadRow(y, row); }

void PngRowDecoder::Finish() { impl_->Finish(); }

}  // namespace dvpp::codec
