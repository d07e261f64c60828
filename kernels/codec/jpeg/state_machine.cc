#include "kernels/codec/jpeg/state_machine.h"

#include <algorithm>
#include <bit>
#include <span>

#include "kernels/base/tensor.h"
#include "kernels/codec/jpeg/huffman_codes.h"

namespace dvpp::codec::jpeg {
namespace {

constexpr int kAcIndexBits = 10;
constexpr int kDcIndexBits = 8;

// A block that is filled to its last coefficient has no end-of-block code, so a transition must not
// continue after that one. This constant is the maximum number of coefficients after which a
// transition continues. States within this distance of the end of a block select a single-symbol
// table.
constexpr int kMaxContinuedAdvance = 8;

// A Huffman table, and how it is split between a primary table and a table for long codes.
struct CodeSet {
  CodeSet(HuffmanSpec spec, bool is_ac_table)
      : codes(AssignHuffmanCodes(spec, is_ac_table)),
        is_ac(is_ac_table),
        index_bit_count(is_ac ? kAcIndexBits : kDcIndexBits) {
    const auto get_required_bits = [](const HuffmanCode& code) {
      return code.length + (code.magnitude_bit_count() > 0 ? 1 : 0);
    };
    int max_required_bits = 0;
    for (const HuffmanCode& code : codes) {
      // Codes ascend, so the first long one has the fewest leading 1-bits.
      if (get_required_bits(code) > index_bit_count && max_required_bits <= index_bit_count) {
        const auto aligned_bits =
            static_cast<uint16_t>(code.bits << (kMaxCodeLength - code.length));
        escape_bit_count = std::min(std::countl_one(aligned_bits), index_bit_count);
      }
      max_required_bits = std::max(max_required_bits, get_required_bits(code));
      if (is_ac && code.symbol == 0) end_of_block = code;
    }
    if (escape_bit_count > 0) {
      long_index_bit_count = max_required_bits - escape_bit_count;
    } else {
      index_bit_count = std::max(index_bit_count, max_required_bits);
    }
  }

  std::vector<HuffmanCode> codes;
  bool is_ac;
  int index_bit_count;
  int escape_bit_count = 0;  // The count is 0 if the primary table holds every code.
  int long_index_bit_count = 0;
  HuffmanCode end_of_block{.length = UINT8_MAX};
};

// The entries of a table whose indices start with the bits that a sequence of symbols consumes.
struct TableRange {
  // Returns the subrange in which `count` more bits equal `bits`. Bits beyond the index are
  // ignored.
  TableRange ConsumeBits(uint32_t bits, int count) const {
    TableRange range = *this;
    range.consumed_bits = consumed_bits << count | bits;
    range.transition.bit_count += count;
    range.free_bit_count = std::max(free_bit_count - count, 0);
    range.entries += uint64_t{bits} << free_bit_count >> count;
    return range;
  }

  void AppendValue(int advance, int value) {
    if (coefficient_count == 0) {
      transition.first_advance += 2 * advance;
      transition.first_value = value;
    } else {
      transition.last_advance = 2 * advance;
    }
    coefficient_count += advance;
    last_value = value;
  }

  void FillEntries() const {
    Transition entry = transition;
    entry.last_value_bias = last_value - consumed_bits;
    std::fill_n(entries, size_t{1} << free_bit_count, entry);
  }

  void FillEndOfBlock() {
    if (coefficient_count == 0) AppendValue(1, 0);
    transition.state_mask = kInitialState;
    FillEntries();
  }

  // Advances by a whole block, over its DC coefficient.
  void FillInvalidEntries() {
    AppendValue(kBlockSize / 2, 0);
    AppendValue(kBlockSize / 2, 0);
    FillEntries();
  }

  Transition* entries = nullptr;
  int free_bit_count = 0;
  uint32_t consumed_bits = 0;
  Transition transition;
  int coefficient_count = 0;  // The count includes zero coefficients.
  int last_value = 0;
};

// Fills the subranges of `range` in which `code` is the next symbol. `next_codes` is the AC table
// of the symbols that may follow it in the same transition, if any.
template <bool kIsFirst>
void FillSymbol(const TableRange& range, const HuffmanCode& code, bool is_ac,
                const CodeSet* next_codes) {
  const int bit_count = code.magnitude_bit_count();
  if (code.length + (bit_count > 0 ? 1 : 0) > range.free_bit_count) return;
  TableRange symbol_range = range.ConsumeBits(code.bits, code.length);
  if (bit_count > kMaxMagnitudeBits) return kIsFirst ? symbol_range.FillInvalidEntries() : void();
  if (is_ac && bit_count == 0 && code.run_length() != 15) return symbol_range.FillEndOfBlock();

  const int advance = code.run_length() + 1;
  const bool has_next_symbol =
      next_codes != nullptr && !next_codes->codes.empty() &&
      range.coefficient_count + advance <= kMaxContinuedAdvance &&
      bit_count + (kIsFirst ? next_codes->codes[0] : next_codes->end_of_block).length <=
          symbol_range.free_bit_count;
  // Without a following symbol, all magnitudes of one sign share an entry.
  const int step = has_next_symbol || bit_count == 0 ? 1 : 1 << (bit_count - 1);
  for (int magnitude = 0; magnitude < 1 << bit_count; magnitude += step) {
    TableRange value_range = symbol_range.ConsumeBits(magnitude, bit_count);
    value_range.AppendValue(advance, ExtendMagnitude(magnitude, bit_count) + (is_ac ? 0 : kDcTag));
    if (!has_next_symbol && bit_count > 0)
      value_range.free_bit_count = symbol_range.free_bit_count - 1;
    value_range.FillEntries();
    if (!has_next_symbol) continue;
    if constexpr (kIsFirst) {
      for (const HuffmanCode& next_code : next_codes->codes) {
        if (next_code.length > value_range.free_bit_count) break;
        FillSymbol<false>(value_range, next_code, true, next_codes);
      }
    } else {
      const HuffmanCode& next_code = next_codes->end_of_block;
      value_range.ConsumeBits(next_code.bits, next_code.length).FillEndOfBlock();
    }
  }
}

class TableBuilder {
 public:
  explicit TableBuilder(std::vector<Transition>& transitions) : transitions_(transitions) {}

  // Both functions return the new table's element of StateMachine::table_offsets.
  uint32_t AddPrimaryTable(const CodeSet& code_set, const CodeSet* next_codes) {
    const TableRange table = AllocateTable(code_set.index_bit_count);
    if (code_set.escape_bit_count == 0) {
      InvalidateTable(table);
    } else {
      TableRange escape_range = table;
      escape_range.consumed_bits = (1U << code_set.escape_bit_count) - 1;
      escape_range.transition = {.bit_count = static_cast<uint8_t>(code_set.escape_bit_count),
                                 .first_advance = 1};
      escape_range.FillEntries();
    }
    for (const HuffmanCode& code : code_set.codes) {
      if (code.length > code_set.index_bit_count) break;
      FillSymbol<true>(table, code, code_set.is_ac, next_codes);
    }
    return table.entries - transitions_.data();
  }

  uint32_t AddLongCodeTable(const CodeSet& code_set) {
    if (code_set.escape_bit_count == 0) return 0;
    TableRange table = AllocateTable(code_set.long_index_bit_count);
    table.transition.first_advance = UINT8_MAX;  // Modulo 256, it undoes the escape's advance.
    InvalidateTable(table);
    for (HuffmanCode code : code_set.codes) {
      const int length = code.length - code_set.escape_bit_count;
      if (length <= 0 || code.bits >> length != (1 << code_set.escape_bit_count) - 1) continue;
      code.bits &= (1 << length) - 1;
      code.length = length;
      FillSymbol<true>(table, code, code_set.is_ac, nullptr);
    }
    return table.entries - transitions_.data();
  }

 private:
  TableRange AllocateTable(int index_bit_count) {
    const size_t offset = RoundUp(std::ssize(transitions_), 64) + 64 - index_bit_count;
    transitions_.resize(offset + (size_t{1} << index_bit_count));
    return {.entries = transitions_.data() + offset, .free_bit_count = index_bit_count};
  }

  static void InvalidateTable(const TableRange& table) {
    for (const uint32_t bit : {0, 1}) table.ConsumeBits(bit, 1).FillInvalidEntries();
  }

  std::vector<Transition>& transitions_;
};

// The elements of StateMachine::table_offsets for one block.
using BlockTables = std::array<uint32_t, kStatesPerBlock>;

BlockTables BuildBlockTables(const ScanComponent& component, TableBuilder& builder) {
  const CodeSet dc_codes(component.dc_table, false);
  const CodeSet ac_codes(component.ac_table, true);
  const uint32_t multi_symbol_table_offset = builder.AddPrimaryTable(ac_codes, &ac_codes);
  const uint32_t single_symbol_table_offset = builder.AddPrimaryTable(ac_codes, nullptr);
  // Element i is the table of state `i - 1`. Element 0 is the table of the previous block's final
  // state.
  BlockTables tables;
  tables.fill(builder.AddLongCodeTable(ac_codes));
  tables[0] = builder.AddPrimaryTable(dc_codes, &ac_codes);
  tables[1] = builder.AddLongCodeTable(dc_codes);
  for (int next_index = 1; next_index < kBlockSize; ++next_index) {
    tables[2 * next_index] = next_index + kMaxContinuedAdvance < kBlockSize
                                 ? multi_symbol_table_offset
                                 : single_symbol_table_offset;
  }
  return tables;
}

}  // namespace

StateMachine::StateMachine(const Scan& scan) {
  transitions.reserve(12 << 10);  // This capacity fits the standard tables.
  TableBuilder builder(transitions);
  std::array<BlockTables, kMaxComponents> tables;
  std::vector<int> table_indices;  // The index in `tables` for each block of an MCU.
  const auto components = std::span(scan.components).first(scan.component_count);
  for (int i = 0; i < scan.component_count; ++i) {
    const auto has_same_tables = [&](const ScanComponent& other) {
      return other.dc_table == components[i].dc_table && other.ac_table == components[i].ac_table;
    };
    const int index = std::ranges::find_if(components, has_same_tables) - components.begin();
    if (index == i) tables[i] = BuildBlockTables(components[i], builder);
    table_indices.insert(table_indices.end(),
                         components[i].block_column_count * components[i].block_row_count, index);
  }

  const int block_count = scan.blocks_per_mcu;
  table_period = (std::ranges::max(table_indices) == 0 ? 1 : block_count) * kStatesPerBlock;
  for (size_t block = 0; block < kMaxBlockCount; ++block) {
    wrap_offsets[block] = (block - block % block_count) * kStatesPerBlock;
    uint32_t* offsets = &table_offsets[block * kStatesPerBlock];
    const BlockTables& current_tables =
        tables[table_indices[(block + block_count - 1) % block_count]];
    std::copy(current_tables.begin() + 1, current_tables.end(), offsets);
    offsets[kInitialState] = tables[table_indices[block % block_count]][0];
  }
  static constexpr auto kCoefficientOffsets = [] {
    decltype(coefficient_offsets) offsets{};
    for (size_t state = 0; state < kMaxStateCount; ++state)
      offsets[state] = state / kStatesPerBlock * kBlockSize + kNaturalOrder[state / 2 % kBlockSize];
    return offsets;
  }();
  coefficient_offsets = kCoefficientOffsets;
}

}  // namespace dvpp::codec::jpeg
