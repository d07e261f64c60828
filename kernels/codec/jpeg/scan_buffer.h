#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "kernels/codec/jpeg/markers.h"

namespace dvpp::codec::jpeg {

// Returns the bits of `data` starting at `bit_position`, left-aligned. At least 57 are valid.
inline uint64_t LoadBits(const uint8_t* data, size_t bit_position) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t word = 0;
  std::memcpy(&word, data + bit_position / 8, sizeof(word));
  return std::byteswap(word) << bit_position % 8;
}

// A sliding window over the entropy-coded data of a scan, without stuffed bytes and restart
// markers, so that a decoder loads bits without a branch. Positions are in bits from data().
class ScanBuffer {
 public:
  // The number of readable bytes after any position up to limit(). It exceeds the longest MCU.
  static constexpr size_t kOverreadSize = 2560;

  explicit ScanBuffer(const Scan& scan);

  const uint8_t* data() const { return window_bytes_.data(); }
  uint32_t position() const { return position_; }
  // The last position at which an MCU of the current restart interval can start without a
  // FillWindow.
  uint32_t limit() const {
    return complete_interval_count() > 0 ? interval_end(0) : 8 * (window_size_ - kOverreadSize);
  }
  // Returns the number of unfinished restart intervals that end in the window.
  size_t complete_interval_count() const { return interval_ends_.size() - interval_index_; }
  uint32_t interval_end(size_t index) const { return 8 * interval_ends_[interval_index_ + index]; }
  // Returns the suffix of the file after the scan, once the last interval is finished.
  std::string_view remainder() const { return unread_input_; }

  // Makes `byte_count` bytes after position() available, or the rest of the scan. It invalidates
  // data() and all positions that were read before.
  void FillWindow(size_t byte_count);
  // Moves to the end of an MCU. Throws if `position` is past the end of the interval.
  void SeekPosition(uint32_t position);
  // Returns the bytes between position() and the marker that ends the interval. Calls
  // FillWindow(1).
  std::string_view GetPadding();
  // Returns whether only 1-bits lie between `position` and the next byte boundary. An encoder ends
  // an interval that way, while a decoder that has miscounted blocks stops at an arbitrary bit.
  bool HasFillBits(uint32_t position) const {
    return std::countl_one(LoadBits(data(), position)) >= static_cast<int>(-position % 8);
  }
  // Moves from the end of the interval's last MCU to the next interval. Throws if the bytes in
  // between indicate corruption. It calls FillWindow only if the interval does not end in the
  // window.
  void FinishInterval();

  [[noreturn]] void ThrowCorruptData(std::string_view reason) const;

 private:
  void DiscardConsumedBytes();
  void ConsumeMarker();

  std::string_view unread_input_;
  int64_t scan_number_;
  int64_t interval_count_;
  int64_t restart_count_ = 0;  // The number of restart markers consumed from unread_input_.
  int64_t finished_interval_count_ = 0;
  bool is_at_scan_end_ = false;
  std::vector<uint8_t> window_bytes_;
  size_t window_size_ = 0;
  uint32_t position_ = 0;
  std::vector<uint32_t> interval_ends_;  // The byte offset of the end of each interval.
  size_t interval_index_ = 0;
};

}  // namespace dvpp::codec::jpeg
