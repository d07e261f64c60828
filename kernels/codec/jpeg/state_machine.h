// The Huffman tables of a sequential scan as one finite-state machine, whose transitions need no
// branch. That lets one loop decode several bit streams at once.
//
// A state is 2 * index + 1, where `index` counts coefficients in zigzag order over consecutive
// blocks and is that of the last one decoded. It selects a lookup table, which the next bits of the
// stream index. A code that is too long for the table takes two transitions: the first consumes the
// code's leading 1-bits and adds 1, and the resulting even state selects a table for the rest.

#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/codec/jpeg/markers.h"

namespace dvpp::codec::jpeg {

// The count equals the byte size of a block, so a state also locates its block in a buffer.
inline constexpr int32_t kStatesPerBlock = 2 * kBlockSize;
// The state before the first block of an MCU.
inline constexpr int32_t kInitialState = kStatesPerBlock - 1;
// A transition completes at most one block. This is the maximum number of transitions before the
// state is wrapped.
inline constexpr int32_t kMaxRoundLength = 16;

// This tag is added to each stored DC difference. An invalid code, or a run beyond the end of a
// block, skips the DC transition of a block, so corrupt data is found later, by a missing tag.
inline constexpr int kDcTag = 0x5000;
inline constexpr int kDcTagMask = 0xE000;

// Decodes up to two coefficients and an end of block.
struct alignas(8) Transition {
  uint8_t bit_count = 0;  // Counts the codes and their magnitude bits; at least 1.
  uint8_t first_advance = 0;
  uint8_t last_advance = 0;  // It is 0 for one coefficient, which overwrites first_value.
  uint8_t state_mask = 0;    // The mask is ORed into the state. kInitialState ends a block.
  uint16_t first_value = 0;
  // The last value is the sum of this bias and the consumed bits, modulo 2^16. Therefore only its
  // sign bit needs to be within the bits that index the table.
  uint16_t last_value_bias = 0;
};

struct StateMachine {
  static constexpr size_t kMaxBlockCount = kMaxBlocksPerMcu + kMaxRoundLength + 1;
  static constexpr size_t kMaxStateCount = kMaxBlockCount * kStatesPerBlock;

  explicit StateMachine(const Scan& scan);

  // The index of each state's table in `transitions`. Modulo 64, it is also the right shift
  // that turns 64 bits of the stream into an index within that table.
  std::array<uint32_t, kMaxStateCount> table_offsets;
  // The index of each state's coefficient in row-major blocks.
  std::array<uint16_t, kMaxStateCount> coefficient_offsets;
  std::vector<Transition> transitions;
  // The number of states in the complete MCUs before each block. Subtracting it wraps a state.
  std::array<uint32_t, kMaxBlockCount> wrap_offsets;
  // States that differ by a multiple of this period parse all data identically.
  int32_t table_period = 0;
};

}  // namespace dvpp::codec::jpeg
