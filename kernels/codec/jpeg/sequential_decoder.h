// Entropy decoding of a sequential Huffman scan, as several bit streams at once.
//
// Restart intervals are independent streams. Within one long interval, all streams but the first
// start speculatively, at arbitrary bytes. Huffman codes self-synchronize: once a stream reaches
// the same position in the same state as the stream before it, the rest of its output is correct.
// Output before that point is discarded, so the result is always that of a serial decoder.

#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/codec/jpeg/coefficient_source.h"
#include "kernels/codec/jpeg/entropy_kernels.h"
#include "kernels/codec/jpeg/scan_buffer.h"
#include "kernels/codec/jpeg/state_machine.h"

namespace dvpp::codec::jpeg {

// The MCUs that follow those of the previous batch.
struct McuBatch {
  std::vector<McuSpan> spans;
  std::unique_ptr<CoefficientBlock[]> buffer;
};

class SequentialDecoder {
 public:
  explicit SequentialDecoder(const Scan& scan);

  bool is_finished() const { return remaining_mcu_count_ == 0; }
  // Returns the suffix of the file after the scan, once it is finished.
  std::string_view remainder() const { return scan_buffer_.remainder(); }

  // Replaces the content of `batch` with at least one MCU. Throws for corrupt data.
  void DecodeBatch(McuBatch& batch);

 private:
  // The part of a batch's buffer that one speculative stream writes, in byte offsets.
  struct Partition {
    int32_t cleared_end = 0;
    int32_t end = 0;
  };

  StreamContext context() const { return {state_machine_, scan_buffer_.data(), coefficients_}; }

  void DecodeIntervals(size_t interval_count);
  void DecodeSpeculatively();
  size_t RunSpeculativeStreams(uint32_t stride);
  const Stream* SynchronizeStream(Stream& stream, size_t stream_index, size_t& round,
                                  size_t round_count, int32_t cursor_limit);
  void AdvanceStream(Stream& stream, size_t stream_index, uint32_t position_limit,
                     int32_t cursor_limit);
  void ClearNextBlocks(size_t stream_index, int32_t cursor);
  void AppendMcus(int32_t cursor, int64_t mcu_count, const Stream& end);
  bool ResolveDc(int16_t* coefficients, int64_t mcu_count);
  void FinishInterval();
  bool IsPaddingDecodable(size_t padding_size);

  ScanBuffer scan_buffer_;
  StateMachine state_machine_;
  int32_t mcu_size_;  // The byte size of the coefficients of an MCU.
  int64_t mcus_per_interval_;
  int64_t remaining_mcu_count_;
  int64_t interval_mcu_count_;     // The number of MCUs that remain in the current interval.
  std::vector<int> block_counts_;  // The number of blocks of each component in an MCU.
  std::array<uint16_t, kMaxComponents> dc_predictions_{};
  int64_t padded_interval_count_ = 0;  // Counts intervals with nonzero bytes after the last MCU.
  int64_t decodable_padding_count_ = 0;
  double bits_per_block_;  // The estimated average for the next batch.

  McuBatch* batch_ = nullptr;
  int16_t* coefficients_ = nullptr;
  std::array<Partition, kStreamCount> partitions_;
  std::unique_ptr<StreamGroup[]> checkpoints_;
  std::vector<Stream> interval_ends_;
  int64_t batch_bit_count_ = 0;
};

}  // namespace dvpp::codec::jpeg
