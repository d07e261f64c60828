#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/codec/jpeg/markers.h"

namespace dvpp::codec::jpeg {

inline constexpr int kMaxCodeLength = 16;
// 8-bit samples need at most 11 magnitude bits. A symbol that exceeds this limit is corrupt data.
inline constexpr int kMaxMagnitudeBits = 12;

struct HuffmanCode {
  int run_length() const { return symbol >> 4; }
  int magnitude_bit_count() const { return symbol & 15; }

  uint16_t bits = 0;
  uint8_t length = 0;
  uint8_t symbol = 0;
};

// Returns the codes of `spec` in ascending order. Throws if it is undefined or not a prefix code.
std::vector<HuffmanCode> AssignHuffmanCodes(HuffmanSpec spec, bool is_ac);

// Returns an example table of T.81, K.3: luminance for index 0, chrominance for 1, otherwise empty.
HuffmanSpec GetStandardHuffmanSpec(int index, bool is_ac);

// Decodes one symbol at a time.
class HuffmanTable {
 public:
  // The defaults represent an invalid code: it has more magnitude bits than any scan allows.
  struct alignas(4) Entry {
    uint8_t length = 0;
    uint8_t run_length = 0;
    uint8_t magnitude_bit_count = UINT8_MAX;
    uint8_t total_bit_count = 0;
  };

  HuffmanTable(HuffmanSpec spec, bool is_ac);

  // Returns the code in the most significant bits of `bits`.
  Entry FindCode(uint64_t bits) const {
    const Entry entry = entries_[bits >> (64 - kIndexBits)];
    if (entry.length == 0) [[unlikely]]
      return FindLongCode(bits >> (64 - kMaxCodeLength));
    return entry;
  }

 private:
  static constexpr int kIndexBits = 10;

  Entry FindLongCode(uint32_t bits) const;

  std::array<Entry, 1 << kIndexBits> entries_;
  std::vector<HuffmanCode> codes_;
};

// Returns the value that `bit_count` magnitude bits encode: EXTEND of T.81, F.2.2.1.
inline int ExtendMagnitude(int bits, int bit_count) {
  const int range = 1 << bit_count;
  return bits + ((2 * bits - range) >> 31 & (1 - range));
}

}  // namespace dvpp::codec::jpeg
