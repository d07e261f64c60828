// The inner loops of entropy decoding, compiled for each SIMD target.

#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "kernels/codec/jpeg/state_machine.h"

namespace dvpp::codec::jpeg {

// Moves bytes from the front of `input` to `output`, and drops the 0x00 after each 0xFF. It stops
// at any other 0xFF, at the end of `input`, or after `max_count` bytes, and returns their count.
size_t UnstuffBytes(std::string_view& input, uint8_t* output, size_t max_count);

// The number of bit streams that one loop decodes, to hide the latency of their table lookups.
inline constexpr size_t kStreamCount = 4;

// A decoder's position in a bit stream and in a coefficient buffer.
struct Stream {
  // Returns a stream whose first MCU starts at `cursor`, which is at least kStatesPerBlock.
  static Stream Start(uint32_t bit_position, int32_t cursor) {
    return {.position = bit_position, .origin = cursor - kStatesPerBlock, .state = kInitialState};
  }
  // Returns the byte offset of the next block in the buffer, if the stream is between blocks.
  int32_t cursor() const { return origin + state + 1; }

  uint32_t position;
  int32_t origin;  // The byte offset of state 0 in the buffer.
  int32_t state;
};
using StreamGroup = std::array<Stream, kStreamCount>;
using CursorLimits = std::array<int32_t, kStreamCount>;

struct StreamContext {
  const StateMachine& machine;
  const uint8_t* data;
  int16_t* coefficients;  // The buffer is zero where no stream has written.
};

// Runs rounds of `round_length` transitions, an even number, on all streams, from checkpoints[0],
// and stores the result of each round in the next checkpoint. It stops after the last checkpoint,
// or after a round in which a cursor exceeded its limit. Returns the number of rounds.
size_t DecodeStreams(const StreamContext& context, std::span<StreamGroup> checkpoints,
                     const CursorLimits& cursor_limits, int round_length);

// Runs transitions until the stream's position or its cursor reaches its limit.
void DecodeStream(const StreamContext& context, Stream& stream, uint32_t position_limit,
                  int32_t cursor_limit);

}  // namespace dvpp::codec::jpeg
