#include "kernels/codec/jpeg/entropy_kernels.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "kernels/codec/jpeg/scan_buffer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/codec/jpeg/entropy_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dvpp::codec::jpeg::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

size_t UnstuffBytes(std::string_view& input, uint8_t* output, size_t max_count) {
  const hn::ScalableTag<uint8_t> d;
  const size_t lane_count = hn::Lanes(d);
  const auto* next_byte = reinterpret_cast<const uint8_t*>(input.data());
  const uint8_t* const end = next_byte + input.size();
  size_t count = 0;
  while (count < max_count && next_byte != end) {
    if (std::min<size_t>(end - next_byte, max_count - count) > lane_count) [[likely]] {
      const auto bytes = hn::LoadU(d, next_byte);
      hn::StoreU(bytes, d, output + count);
      const auto is_prefix = bytes == hn::Set(d, 0xFF);
      if (hn::AllFalse(d, is_prefix)) {
        next_byte += lane_count;
        count += lane_count;
        continue;
      }
      const size_t index = hn::FindKnownFirstTrue(d, is_prefix);
      next_byte += index;
      count += index;
    }
    const uint8_t byte = *next_byte;
    if (byte == 0xFF && (end - next_byte < 2 || next_byte[1] != 0)) break;
    output[count++] = byte;
    next_byte += byte == 0xFF ? 2 : 1;
  }
  input.remove_prefix(input.size() - (end - next_byte));
  return count;
}

// The remaining functions are scalar. They benefit from the target's shift instructions.

// A Transition in a register. Loads that follow stores to computed addresses are slow, so one load
// and a few shifts are faster than a load for each field.
using PackedTransition = uint64_t;

template <size_t kOffset, typename Field>
HWY_INLINE size_t GetField(PackedTransition transition) {
  return static_cast<Field>(transition >> 8 * kOffset);
}

HWY_INLINE PackedTransition LoadTransition(const StateMachine& machine,
                                           const Transition* transitions, size_t state,
                                           uint64_t bits) {
  const size_t table_offset = machine.table_offsets[state];
  PackedTransition transition = 0;
  std::memcpy(&transition, &transitions[table_offset + (bits >> table_offset % 64)],
              sizeof(transition));
  asm volatile("" : "+r"(transition));  // Prevents splitting or reordering the load.
  return transition;
}

// Returns the number of bits that `transition` consumes.
HWY_INLINE size_t RunTransition(const StateMachine& machine, PackedTransition transition,
                                uint64_t& bits, size_t& state, int16_t* output) {
  static_assert(offsetof(Transition, bit_count) == 0);
  const size_t first_state =
      state + GetField<offsetof(Transition, first_advance), uint8_t>(transition);
  const size_t last_state =
      first_state + GetField<offsetof(Transition, last_advance), uint8_t>(transition);
  state = last_state | GetField<offsetof(Transition, state_mask), uint8_t>(transition);
  const size_t first_offset = machine.coefficient_offsets[first_state];
  const size_t last_offset = machine.coefficient_offsets[last_state];
  output[first_offset] =
      static_cast<int16_t>(GetField<offsetof(Transition, first_value), uint16_t>(transition));
  output[last_offset] =
      static_cast<int16_t>((bits >> -transition % 64) +
                           GetField<offsetof(Transition, last_value_bias), uint16_t>(transition));
  bits <<= transition % 64;
  return GetField<0, uint8_t>(transition);
}

size_t DecodeStreams(const StreamContext& context, std::span<StreamGroup> checkpoints,
                     const CursorLimits& cursor_limits, int round_length) {
  const StateMachine& machine = context.machine;
  const Transition* transitions = machine.transitions.data();
  const uint8_t* data = context.data;
  size_t positions[kStreamCount];
  size_t states[kStreamCount];
  int16_t* outputs[kStreamCount];
#pragma GCC unroll 8
  for (size_t i = 0; i < kStreamCount; ++i) {
    positions[i] = checkpoints[0][i].position;
    states[i] = checkpoints[0][i].state;
    outputs[i] = context.coefficients + (checkpoints[0][i].origin >> 1);
  }
  for (size_t round = 1;; ++round) {
    // A transition consumes at most 28 bits, so one load provides the bits of two transitions.
    for (int remaining_count = round_length; remaining_count > 0; remaining_count -= 2) {
      uint64_t bits[kStreamCount];
#pragma GCC unroll 2
      for (int step = 0; step < 2; ++step) {
        // All lookups start before any result is used.
        PackedTransition next_transitions[kStreamCount];
#pragma GCC unroll 8
        for (size_t i = 0; i < kStreamCount; ++i) {
          if (step == 0) bits[i] = LoadBits(data, positions[i]);
          next_transitions[i] = LoadTransition(machine, transitions, states[i], bits[i]);
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < kStreamCount; ++i) {
          positions[i] +=
              RunTransition(machine, next_transitions[i], bits[i], states[i], outputs[i]);
          asm volatile("" ::: "memory");  // Interleaving the streams here would spill registers.
        }
      }
    }
    int32_t headroom_signs = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < kStreamCount; ++i) {
      const size_t wrap_offset = machine.wrap_offsets[states[i] / kStatesPerBlock];
      states[i] -= wrap_offset;
      outputs[i] += wrap_offset / 2;
      Stream& stream = checkpoints[round][i];
      stream.position = positions[i];
      stream.origin = static_cast<int32_t>(2 * (outputs[i] - context.coefficients));
      stream.state = static_cast<int32_t>(states[i]);
      headroom_signs |= cursor_limits[i] - stream.cursor();
    }
    if (headroom_signs < 0 || round + 1 == checkpoints.size()) return round;
  }
}

void DecodeStream(const StreamContext& context, Stream& stream, uint32_t position_limit,
                  int32_t cursor_limit) {
  const StateMachine& machine = context.machine;
  const Transition* transitions = machine.transitions.data();
  size_t position = stream.position;
  while (position < position_limit && stream.cursor() < cursor_limit) {
    int16_t* output = context.coefficients + (stream.origin >> 1);
    size_t state = stream.state;
    const size_t state_limit =
        std::min(cursor_limit - stream.origin - 1, kMaxRoundLength * kStatesPerBlock);
    do {
      uint64_t bits = LoadBits(context.data, position);
      const PackedTransition transition = LoadTransition(machine, transitions, state, bits);
      position += RunTransition(machine, transition, bits, state, output);
    } while (position < position_limit && state < state_limit);
    const size_t wrap_offset = machine.wrap_offsets[state / kStatesPerBlock];
    stream.origin += static_cast<int32_t>(wrap_offset);
    stream.state = static_cast<int32_t>(state - wrap_offset);
  }
  stream.position = position;
}

}  // namespace
}  // namespace dvpp::codec::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dvpp::codec::jpeg {

HWY_EXPORT(UnstuffBytes);
HWY_EXPORT(DecodeStreams);
HWY_EXPORT(DecodeStream);

size_t UnstuffBytes(std::string_view& input, uint8_t* output, size_t max_count) {
  return HWY_DYNAMIC_DISPATCH(UnstuffBytes)(input, output, max_count);
}

size_t DecodeStreams(const StreamContext& context, std::span<StreamGroup> checkpoints,
                     const CursorLimits& cursor_limits, int round_length) {
  return HWY_DYNAMIC_DISPATCH(DecodeStreams)(context, checkpoints, cursor_limits, round_length);
}

void DecodeStream(const StreamContext& context, Stream& stream, uint32_t position_limit,
                  int32_t cursor_limit) {
  HWY_DYNAMIC_DISPATCH(DecodeStream)(context, stream, position_limit, cursor_limit);
}

}  // namespace dvpp::codec::jpeg
#endif
