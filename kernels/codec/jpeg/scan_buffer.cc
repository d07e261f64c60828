#include "kernels/codec/jpeg/scan_buffer.h"

#include <algorithm>

#include "kernels/base/tensor.h"
#include "kernels/codec/jpeg/entropy_kernels.h"

namespace dvpp::codec::jpeg {
namespace {

// The number of consumed bytes that FinishInterval inspects.
constexpr size_t kHistorySize = 4;

}  // namespace

ScanBuffer::ScanBuffer(const Scan& scan)
    : unread_input_(scan.data),
      scan_number_(scan.number),
      interval_count_(CeilDiv(scan.mcu_count(), scan.mcus_per_interval)) {}

void ScanBuffer::FillWindow(size_t byte_count) {
  const size_t min_size = byte_count + kOverreadSize + 1;
  if (is_at_scan_end_ || window_size_ >= position_ / 8 + min_size) return;
  DiscardConsumedBytes();
  // Reading twice the minimum halves the bytes that are moved.
  const size_t target_size =
      std::min(kHistorySize + 2 * min_size, window_size_ + unread_input_.size());
  window_bytes_.resize(std::max(window_bytes_.size(), target_size + 1 + kOverreadSize));
  while (!is_at_scan_end_ && window_size_ <= target_size) {
    window_size_ += UnstuffBytes(unread_input_, window_bytes_.data() + window_size_,
                                 target_size + 1 - window_size_);
    if (window_size_ <= target_size) ConsumeMarker();
  }
  std::fill_n(window_bytes_.data() + window_size_, kOverreadSize, 0);
}

void ScanBuffer::DiscardConsumedBytes() {
  const size_t discarded_byte_count = std::max<size_t>(position_ / 8, kHistorySize) - kHistorySize;
  if (discarded_byte_count > 0)
    std::memmove(window_bytes_.data(), window_bytes_.data() + discarded_byte_count,
                 window_size_ - discarded_byte_count);
  window_size_ -= discarded_byte_count;
  position_ -= 8 * discarded_byte_count;
  interval_ends_.erase(interval_ends_.begin(), interval_ends_.begin() + interval_index_);
  interval_index_ = 0;
  for (uint32_t& end : interval_ends_) end -= discarded_byte_count;
}

// unread_input_ is empty, or starts with 0xFF. Any number of fill bytes may precede a marker's
// code. Anything but the next restart marker ends the scan, even fill bytes before a stuffed zero.
void ScanBuffer::ConsumeMarker() {
  const size_t code_offset = unread_input_.find_first_not_of('\xFF');
  const bool is_next_restart =
      code_offset != std::string_view::npos &&
      static_cast<uint8_t>(unread_input_[code_offset]) == 0xD0 + restart_count_ % 8;
  // An empty interval is corrupt. Stopping there bounds interval_ends_ by the window's size.
  const bool is_empty = !interval_ends_.empty() && interval_ends_.back() == window_size_;
  interval_ends_.push_back(window_size_);
  is_at_scan_end_ = !is_next_restart || is_empty || restart_count_ + 1 == interval_count_;
  if (is_at_scan_end_) return;
  ++restart_count_;
  unread_input_.remove_prefix(code_offset + 1);
}

void ScanBuffer::SeekPosition(uint32_t position) {
  if (complete_interval_count() > 0 && position > interval_end(0))
    ThrowCorruptData("the data ends before the last block");
  position_ = position;
}

std::string_view ScanBuffer::GetPadding() {
  if (complete_interval_count() == 0) FillWindow(1);
  const size_t begin = CeilDiv(position_, 8);
  const size_t end = complete_interval_count() > 0 ? interval_end(0) / 8 : window_size_;
  return {reinterpret_cast<const char*>(data()) + begin, end - begin};
}

void ScanBuffer::FinishInterval() {
  std::string_view padding = GetPadding();
  if (padding.size() > kMaxArbitraryPadding) {
    // Zeros decode as valid blocks, so a run of them that starts inside the data is corrupt.
    if (position_ >= 8 * kHistorySize && IsAllZero({padding.data() - kHistorySize, kHistorySize}))
      ThrowCorruptData("the last blocks are overwritten with zeros");
    for (; IsAllZero(padding) && complete_interval_count() == 0; padding = GetPadding())
      position_ = 8 * window_size_;
    if (!IsAllZero(padding)) {
      ThrowCorruptData(
          StrFormat("more than {} extraneous bytes follow the last block", kMaxArbitraryPadding));
    }
  }
  if (is_at_scan_end_ && complete_interval_count() == 1 &&
      finished_interval_count_ + 1 < interval_count_) {
    ThrowCorruptData(StrFormat("marker RST{} is missing", finished_interval_count_ % 8));
  }
  position_ = interval_end(0);
  ++interval_index_;
  ++finished_interval_count_;
}

void ScanBuffer::ThrowCorruptData(std::string_view reason) const {
  if (interval_count_ == 1 || finished_interval_count_ == interval_count_)
    ThrowDecodeError("corrupt data in scan {}: {}", scan_number_, reason);
  ThrowDecodeError("corrupt data in scan {}, restart interval {} of {}: {}", scan_number_,
                   finished_interval_count_ + 1, interval_count_, reason);
}

}  // namespace dvpp::codec::jpeg
