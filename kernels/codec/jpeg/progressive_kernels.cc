#include "kernels/codec/jpeg/progressive_kernels.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/codec/jpeg/huffman_codes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/codec/jpeg/progressive_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dvpp::codec::jpeg::HWY_NAMESPACE {
namespace {

constexpr size_t kWindowFillSize = 16384;
constexpr int kZeroRunLength = 15;  // With no magnitude bits, it encodes 16 zeros.

class BitReader {
 public:
  // The maximum count for SkipBits that leaves a complete code in lookahead().
  static constexpr uint32_t kMaxSkipCount = 57 - kMaxCodeLength;

  HWY_INLINE explicit BitReader(const ScanBuffer& input)
      : data_(input.data()),
        position_(input.position()),
        bits_(LoadBits(data_, position_)),
        lookahead_(bits_) {}

  HWY_INLINE uint32_t position() const { return position_; }
  // Returns the next code, left-aligned. It does not depend on the last load, so a lookup can start
  // early.
  HWY_INLINE uint64_t lookahead() const { return lookahead_; }

  // Returns the `count` bits, possibly none, that follow the next `offset` bits.
  HWY_INLINE uint64_t PeekBits(uint32_t offset, uint32_t count) const {
    return bits_ << offset >> 1 >> (63 - count);
  }

  HWY_INLINE void SkipBits(uint32_t count) {
    lookahead_ = bits_ << count;
    position_ += count;
    bits_ = LoadBits(data_, position_);
  }

  // Skips `offset` bits, at most 32, and shifts the next `count`, at most 63, into `bits`.
  HWY_INLINE void AppendBits(uint32_t offset, uint32_t count, uint64_t& bits) {
    if (offset + count > kMaxSkipCount) [[unlikely]] {
      SkipBits(offset);
      bits = bits << count / 2 | PeekBits(0, count / 2);
      SkipBits(count / 2);
      count -= count / 2;
      offset = 0;
    }
    bits = bits << count | PeekBits(offset, count);
    SkipBits(offset + count);
  }

 private:
  const uint8_t* data_;
  size_t position_;
  uint64_t bits_;
  uint64_t lookahead_;
};

// The indices of the set bits of each byte value, in ascending order, one in each byte.
constexpr auto kSetBitIndices = [] {
  std::array<uint64_t, 256> table{};
  for (size_t value = 0; value < table.size(); ++value) {
    for (uint64_t bit = 8; bit-- > 0;) {
      if ((value >> bit & 1) != 0) table[value] = table[value] << 8 | bit;
    }
  }
  return table;
}();

// Writes the indices of the set bits of `mask`, and returns their count.
HWY_INLINE uint32_t ListSetBits(uint64_t mask, std::array<uint8_t, 64 + 8>& indices) {
  uint32_t count = 0;
#pragma GCC unroll 8
  for (uint64_t i = 0; i < 8; ++i) {
    const uint32_t byte = mask >> 8 * i & 0xFF;
    const uint64_t packed_indices = kSetBitIndices[byte] + i * 0x0808080808080808;
    std::memcpy(&indices[count], &packed_indices, sizeof(packed_indices));
    count += std::popcount(byte);
  }
  return count;
}

class ScanDecoder {
 public:
  ScanDecoder(const Scan& scan, ScanBuffer& input, std::span<ComponentBlocks> components)
      : scan_(scan), input_(input), components_(components) {
    for (int i = 0; i < scan.component_count; ++i) {
      if (scan.spectral_start > 0) {
        huffman_tables_.emplace_back(scan.components[i].ac_table, true);
      } else if (scan.previous_shift == 0) {
        huffman_tables_.emplace_back(scan.components[i].dc_table, false);
      }
    }
  }

  void DecodeScan() {
    if (scan_.spectral_start == 0) {
      DecodeMcus<&ScanDecoder::DecodeDcMcu>();
    } else if (scan_.previous_shift == 0) {
      DecodeMcus<&ScanDecoder::DecodeFirstAcBlock>();
    } else {
      DecodeMcus<&ScanDecoder::RefineAcBlock>();
    }
  }

 private:
  template <auto kDecodeMcu>
  HWY_NOINLINE void DecodeMcus() {
    int64_t row = 0;
    int64_t column = 0;
    for (int64_t remaining_mcu_count = scan_.mcu_count(); remaining_mcu_count > 0;) {
      const int64_t interval_end =
          std::max<int64_t>(remaining_mcu_count - scan_.mcus_per_interval, 0);
      while (remaining_mcu_count > interval_end) {
        input_.FillWindow(kWindowFillSize);
        BitReader reader(input_);
        for (const uint32_t limit = input_.limit();
             remaining_mcu_count > interval_end && reader.position() <= limit;
             --remaining_mcu_count) {
          (this->*kDecodeMcu)(reader, row, column);
          if (++column == scan_.mcu_column_count) {
            column = 0;
            ++row;
          }
        }
        input_.SeekPosition(reader.position());
      }
      FinishInterval();
    }
  }

  void FinishInterval() {
    if (empty_band_count_ > 0) input_.ThrowCorruptData("an end-of-band run exceeds the last block");
    if (!IsAllZero(input_.GetPadding()) && !input_.HasFillBits(input_.position()))
      input_.ThrowCorruptData("the data continues after the last block");
    input_.FinishInterval();
    dc_predictions_ = {};
  }

  [[noreturn]] HWY_NOINLINE void ThrowInvalidSymbol() const {
    input_.ThrowCorruptData("a Huffman code is invalid, or a run exceeds the spectral band");
  }

  HWY_INLINE void DecodeDcMcu(BitReader& reader, int64_t row, int64_t column) {
    for (int i = 0; i < scan_.component_count; ++i) {
      const ScanComponent& component = scan_.components[i];
      for (int y = 0; y < component.block_row_count; ++y) {
        for (int x = 0; x < component.block_column_count; ++x) {
          const uint32_t value = ReadDcValue(reader, i);
          int16_t* block = components_[component.index].FindBlock(
              row * component.block_row_count + y, column * component.block_column_count + x);
          if (block != nullptr) block[0] = static_cast<int16_t>(block[0] | value << scan_.shift);
        }
      }
    }
  }

  HWY_INLINE uint32_t ReadDcValue(BitReader& reader, int component) {
    if (scan_.previous_shift != 0) {
      const uint32_t bit = reader.PeekBits(0, 1);
      reader.SkipBits(1);
      return bit;
    }
    const HuffmanTable::Entry code = huffman_tables_[component].FindCode(reader.lookahead());
    const int bit_count = code.magnitude_bit_count;
    if (bit_count > kMaxMagnitudeBits) ThrowInvalidSymbol();
    dc_predictions_[component] +=
        ExtendMagnitude(reader.PeekBits(code.length, bit_count), bit_count);
    reader.SkipBits(code.total_bit_count);
    return dc_predictions_[component];
  }

  HWY_INLINE void ReadEndOfBandRun(BitReader& reader, HuffmanTable::Entry code) {
    empty_band_count_ = (1 << code.run_length) + reader.PeekBits(code.length, code.run_length);
    reader.SkipBits(code.length + code.run_length);
  }

  HWY_INLINE void DecodeFirstAcBlock(BitReader& reader, int64_t row, int64_t column) {
    if (empty_band_count_ > 0) {
      --empty_band_count_;
      return;
    }
    ComponentBlocks& component = components_[scan_.components[0].index];
    int16_t* block = component.FindBlock(row, column);
    if (block == nullptr) block = discarded_block_.data();
    const HuffmanTable& table = huffman_tables_[0];
    const uint32_t last_index = scan_.spectral_end;
    const int shift = scan_.shift;
    const int max_bit_count = std::min(kMaxMagnitudeBits, 15 - shift);  // No value overflows.
    uint64_t mask = 0;
    for (uint32_t index = scan_.spectral_start; index <= last_index; ++index) {
      const HuffmanTable::Entry code = table.FindCode(reader.lookahead());
      const int bit_count = code.magnitude_bit_count;
      if (bit_count == 0 && code.run_length != kZeroRunLength) {
        ReadEndOfBandRun(reader, code);
        --empty_band_count_;
        break;
      }
      index += code.run_length;
      if (index > last_index || bit_count > max_bit_count) ThrowInvalidSymbol();
      block[kNaturalOrder[index]] = static_cast<int16_t>(
          ExtendMagnitude(reader.PeekBits(code.length, bit_count), bit_count) << shift);
      mask |= uint64_t{bit_count != 0} << index;
      reader.SkipBits(code.total_bit_count);
    }
    component.nonzero_masks[row * scan_.mcu_column_count + column] |= mask;
  }

  // A run length includes only the coefficients that are still zero. Each nonzero coefficient
  // within a run has a correction bit. The bits are accumulated and applied once per block.
  HWY_INLINE void RefineAcBlock(BitReader& reader, int64_t row, int64_t column) {
    ComponentBlocks& component = components_[scan_.components[0].index];
    uint64_t& block_mask = component.nonzero_masks[row * scan_.mcu_column_count + column];
    const uint32_t last_index = scan_.spectral_end;
    const uint64_t band_mask =
        (~uint64_t{0} << scan_.spectral_start) & (~uint64_t{0} >> (63 - last_index));
    const uint64_t nonzero_mask = block_mask & band_mask;
    int16_t* const stored_block = component.FindBlock(row, column);
    const int bit_weight = 1 << scan_.shift;
    uint64_t correction_bits = 0;
    uint32_t index = scan_.spectral_start;
    if (empty_band_count_ == 0) {
      int16_t* block = stored_block != nullptr ? stored_block : discarded_block_.data();
      const HuffmanTable& table = huffman_tables_[0];
      std::array<uint8_t, 64 + 8> zero_indices;
      const uint32_t zero_count = ListSetBits(band_mask ^ nonzero_mask, zero_indices);
      uint64_t new_mask = 0;
      for (uint32_t zero_position = 0; index <= last_index; ++zero_position) {
        const HuffmanTable::Entry code = table.FindCode(reader.lookahead());
        const int bit_count = code.magnitude_bit_count;
        if (bit_count == 0 && code.run_length != kZeroRunLength) {
          ReadEndOfBandRun(reader, code);
          break;
        }
        zero_position += code.run_length;
        if (zero_position >= zero_count || bit_count > 1) ThrowInvalidSymbol();
        const uint32_t target_index = zero_indices[zero_position];
        const int sign = 2 * static_cast<int>(reader.PeekBits(code.length, 1)) - 1;
        block[kNaturalOrder[target_index]] = static_cast<int16_t>(sign * bit_weight & -bit_count);
        new_mask |= static_cast<uint64_t>(bit_count) << target_index;
        reader.AppendBits(code.total_bit_count, target_index - index - code.run_length,
                          correction_bits);
        index = target_index + 1;
      }
      block_mask |= new_mask;
    }
    if (empty_band_count_ > 0) {
      --empty_band_count_;
      reader.AppendBits(0, std::popcount(nonzero_mask >> index), correction_bits);
    }
    if (stored_block == nullptr || correction_bits == 0) return;
    correction_bits <<= 64 - std::popcount(nonzero_mask);
    for (uint64_t mask = nonzero_mask; correction_bits != 0;
         mask &= mask - 1, correction_bits <<= 1) {
      int16_t& value = stored_block[kNaturalOrder[std::countr_zero(mask)]];
      const int sign = value >> 15;
      const int increment =
          static_cast<int>(static_cast<int64_t>(correction_bits) >> 63) & bit_weight;
      value = static_cast<int16_t>(value + ((increment ^ sign) - sign));
    }
  }

  const Scan& scan_;
  ScanBuffer& input_;
  std::span<ComponentBlocks> components_;
  std::vector<HuffmanTable> huffman_tables_;  // The table of each component of the scan.
  std::array<uint32_t, kMaxComponents> dc_predictions_{};
  uint32_t empty_band_count_ = 0;  // The EOBRUN counter of T.81.
  std::array<int16_t, kBlockSize> discarded_block_{};
};

void DecodeProgressiveScan(const Scan& scan, ScanBuffer& input,
                           std::span<ComponentBlocks> components) {
  ScanDecoder(scan, input, components).DecodeScan();
}

}  // namespace
}  // namespace dvpp::codec::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dvpp::codec::jpeg {

HWY_EXPORT(DecodeProgressiveScan);

void DecodeProgressiveScan(const Scan& scan, ScanBuffer& input,
                           std::span<ComponentBlocks> components) {
  HWY_DYNAMIC_DISPATCH(DecodeProgressiveScan)(scan, input, components);
}

}  // namespace dvpp::codec::jpeg
#endif
