#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <vector>

#include "kernels/base/background_worker.h"
#include "kernels/codec/jpeg/sequential_decoder.h"

namespace dvpp::codec::jpeg {

// Streams the coefficients of a file that has a single, sequential scan. Batches are decoded on
// demand until a BackgroundWorker starts, which then decodes them ahead. The batches are
// identical in both modes.
class SequentialSource final : public CoefficientSource {
 public:
  // `parser` is at the first scan. `worker` may be null.
  SequentialSource(const MarkerParser& parser, BackgroundWorker* worker);
  ~SequentialSource() override;

  McuSpan GetMcus(int64_t row, int64_t column) override;
  void Finish() override;

 private:
  void FetchNextBatch();
  void DecodeBatchesAhead();

  MarkerParser parser_;
  BackgroundWorker* worker_;
  SequentialDecoder decoder_;  // The worker owns it while is_decoding_ahead_ is true.

  McuBatch batch_;
  size_t span_index_ = 0;
  int64_t span_start_ = 0;  // The scan index of the first MCU of the current span.

  std::mutex mutex_;  // Guards the members below.
  std::condition_variable state_changed_;
  std::deque<McuBatch> decoded_batches_;
  std::vector<McuBatch> free_batches_;
  std::exception_ptr error_;  // The error is rethrown once decoded_batches_ is empty.
  bool is_decoding_ahead_ = false;
  bool is_canceled_ = false;
};

}  // namespace dvpp::codec::jpeg
