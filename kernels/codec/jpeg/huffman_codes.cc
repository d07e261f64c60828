#include "kernels/codec/jpeg/huffman_codes.h"

#include <algorithm>
#include <array>

namespace dvpp::codec::jpeg {
namespace {

using namespace std::string_view_literals;

constexpr size_t kStandardAcSymbolCount = 162;

// `prefix` ends before the symbols with 16-bit codes, which are all the others in ascending order.
constexpr auto CompleteAcSpec(std::string_view prefix) {
  std::array<char, kMaxCodeLength + kStandardAcSymbolCount> spec{};
  auto* end = std::ranges::copy(prefix, spec.data()).out;
  for (int run_length = 0; run_length < 16; ++run_length) {
    for (int bit_count = 1; bit_count <= 10; ++bit_count) {
      const auto symbol = static_cast<char>(run_length << 4 | bit_count);
      if (std::ranges::count(prefix.substr(kMaxCodeLength), symbol) == 0) *end++ = symbol;
    }
  }
  return spec;
}

constexpr auto kLuminanceAcSpec = CompleteAcSpec(
    "\0\2\1\3\3\2\4\3\5\5\4\4\0\0\1\x7D"
    "\x01\x02\x03\x00\x04\x11\x05\x12\x21\x31\x41\x06\x13\x51\x61\x07\x22\x71\x14\x32\x81\x91"
    "\xA1\x08\x23\x42\xB1\xC1\x15\x52\xD1\xF0\x24\x33\x62\x72\x82"sv);
constexpr auto kChrominanceAcSpec = CompleteAcSpec(
    "\0\2\1\2\4\4\3\4\7\5\4\4\0\1\2\x77"
    "\x00\x01\x02\x03\x11\x04\x05\x21\x31\x06\x12\x41\x51\x07\x61\x71\x13\x22\x32\x81\x08\x14"
    "\x42\x91\xA1\xB1\xC1\x09\x23\x33\x52\xF0\x15\x62\x72\xD1\x0A\x16\x24\x34\xE1\x25\xF1"sv);
constexpr std::array kDcSpecs = {
    "\0\1\5\1\1\1\1\1\1\0\0\0\0\0\0\0\0\1\2\3\4\5\6\7\x08\x09\x0A\x0B"sv,
    "\0\3\1\1\1\1\1\1\1\1\1\0\0\0\0\0\0\1\2\3\4\5\6\7\x08\x09\x0A\x0B"sv};

HuffmanTable::Entry ToEntry(const HuffmanCode& code) {
  return {.length = code.length,
          .run_length = static_cast<uint8_t>(code.run_length()),
          .magnitude_bit_count = static_cast<uint8_t>(code.magnitude_bit_count()),
          .total_bit_count = static_cast<uint8_t>(code.length + code.magnitude_bit_count())};
}

}  // namespace

std::vector<HuffmanCode> AssignHuffmanCodes(HuffmanSpec spec, bool is_ac) {
  if (spec.empty())
    ThrowDecodeError(
        "a scan uses an undefined Huffman table of class {}, expected a DHT segment for it",
        is_ac ? "AC" : "DC");
  std::vector<HuffmanCode> codes(spec.size() - kMaxCodeLength);
  size_t index = 0;
  for (uint32_t length = 1, bits = 0; length <= kMaxCodeLength; ++length, bits <<= 1) {
    for (int i = 0; i < static_cast<uint8_t>(spec[length - 1]); ++i, ++index) {
      codes[index] = {.bits = static_cast<uint16_t>(bits++),
                      .length = static_cast<uint8_t>(length),
                      .symbol = static_cast<uint8_t>(spec[kMaxCodeLength + index])};
      if (!is_ac && codes[index].symbol > 15)
        ThrowDecodeError("a DC Huffman symbol is {}, expected 0 to 15", codes[index].symbol);
    }
    // A code of only 1-bits is reserved.
    if (bits >> length != 0)
      ThrowDecodeError(
          "a Huffman table has too many codes of length {}: the last code is {}, expected at most "
          "{}",
          length, bits - 1, (1U << length) - 2);
  }
  return codes;
}

HuffmanSpec GetStandardHuffmanSpec(int index, bool is_ac) {
  if (index > 1) return {};
  if (!is_ac) return kDcSpecs[index];
  const auto& spec = index == 0 ? kLuminanceAcSpec : kChrominanceAcSpec;
  return {spec.data(), spec.size()};
}

HuffmanTable::HuffmanTable(HuffmanSpec spec, bool is_ac) : codes_(AssignHuffmanCodes(spec, is_ac)) {
  for (const HuffmanCode& code : codes_) {
    const int free_bit_count = kIndexBits - code.length;
    if (free_bit_count < 0) break;
    std::fill_n(&entries_[code.bits << free_bit_count], 1 << free_bit_count, ToEntry(code));
  }
}

HuffmanTable::Entry HuffmanTable::FindLongCode(uint32_t bits) const {
  // Consecutive codes cover consecutive ranges of `bits`, starting at zero.
  const auto code = std::ranges::partition_point(codes_, [&](const HuffmanCode& candidate) {
    return candidate.bits < bits >> (kMaxCodeLength - candidate.length);
  });
  return code == codes_.end() ? Entry() : ToEntry(*code);
}

}  // namespace dvpp::codec::jpeg
