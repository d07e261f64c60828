#include "kernels/codec/jpeg/sequential_source.h"

#include <chrono>
#include <thread>
#include <utility>

namespace dvpp::codec::jpeg {
namespace {

constexpr size_t kMaxQueuedBatchCount = 4;

// Waking a thread takes about as long as decoding a batch, so it polls before it sleeps.
template <typename Predicate>
void WaitUntil(std::condition_variable& condition, std::unique_lock<std::mutex>& lock,
               const Predicate& predicate) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!predicate() && std::chrono::steady_clock::now() < deadline) {
    lock.unlock();
    std::this_thread::yield();
    lock.lock();
  }
  condition.wait(lock, predicate);
}

}  // namespace

SequentialSource::SequentialSource(const MarkerParser& parser, BackgroundWorker* worker)
    : parser_(parser), worker_(worker), decoder_(parser.scan()) {
  if (worker_ != nullptr) worker_->Submit([this] { DecodeBatchesAhead(); });
}

SequentialSource::~SequentialSource() {
  if (worker_ == nullptr) return;
  {
    const std::scoped_lock lock(mutex_);
    is_canceled_ = true;
  }
  state_changed_.notify_all();
  worker_->Join();
}

McuSpan SequentialSource::GetMcus(int64_t row, int64_t column) {
  const Scan& scan = parser_.scan();
  const int64_t index = row * scan.mcu_column_count + column;
  for (;; ++span_index_) {
    if (span_index_ == batch_.spans.size()) FetchNextBatch();
    const McuSpan& span = batch_.spans[span_index_];
    if (const int64_t offset = index - span_start_; offset < span.mcu_count) {
      return {.coefficients = span.coefficients + offset * scan.blocks_per_mcu * kBlockSize,
              .mcu_count = span.mcu_count - offset};
    }
    span_start_ += span.mcu_count;
  }
}

void SequentialSource::Finish() {
  GetMcus(parser_.scan().mcu_row_count - 1, parser_.scan().mcu_column_count - 1);
  // Every component has been decoded, so the parser throws if another scan follows.
  MarkerParser(parser_).ParseNextScan(decoder_.remainder());
}

void SequentialSource::FetchNextBatch() {
  span_index_ = 0;
  std::unique_lock lock(mutex_);
  if (!is_decoding_ahead_) {
    try {
      return decoder_.DecodeBatch(batch_);
    } catch (...) {
      is_canceled_ = true;  // A worker that starts now must not use decoder_.
      throw;
    }
  }
  free_batches_.push_back(std::move(batch_));
  WaitUntil(state_changed_, lock, [&] { return !decoded_batches_.empty() || error_; });
  if (decoded_batches_.empty()) std::rethrow_exception(error_);
  batch_ = std::move(decoded_batches_.front());
  decoded_batches_.pop_front();
  state_changed_.notify_all();
}

void SequentialSource::DecodeBatchesAhead() {
  std::unique_lock lock(mutex_);
  is_decoding_ahead_ = true;
  try {
    while (!decoder_.is_finished()) {
      WaitUntil(state_changed_, lock,
                [&] { return is_canceled_ || decoded_batches_.size() < kMaxQueuedBatchCount; });
      if (is_canceled_) return;
      McuBatch batch;
      if (!free_batches_.empty()) {
        batch = std::move(free_batches_.back());
        free_batches_.pop_back();
      }
      lock.unlock();
      decoder_.DecodeBatch(batch);
      lock.lock();
      decoded_batches_.push_back(std::move(batch));
      state_changed_.notify_all();
    }
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    error_ = std::current_exception();
    state_changed_.notify_all();
  }
}

}  // namespace dvpp::codec::jpeg
