#include "kernels/codec/jpeg/markers.h"

#include <algorithm>
#include <span>

#include "kernels/base/tensor.h"
#include "kernels/codec/jpeg/huffman_codes.h"

namespace dvpp::codec::jpeg {
namespace {

using namespace std::string_view_literals;

enum Marker : uint8_t {
  kTem = 0x01,
  kSof0 = 0xC0,
  kDht = 0xC4,
  kDac = 0xCC,
  kRst0 = 0xD0,
  kRst7 = 0xD7,
  kEoi = 0xD9,
  kSos = 0xDA,
  kDqt = 0xDB,
  kDnl = 0xDC,
  kDri = 0xDD,
  kApp0 = 0xE0,
  kApp14 = 0xEE,
  kApp15 = 0xEF,
  kCom = 0xFE,
};

constexpr int64_t kMaxDimension = 65500;  // libjpeg's limit.

int GetByte(std::string_view bytes, size_t offset) { return static_cast<uint8_t>(bytes[offset]); }

int GetUint16(std::string_view bytes, size_t offset) {
  return GetByte(bytes, offset) << 8 | GetByte(bytes, offset + 1);
}

// Matches SOF0 to SOF3 and SOF9 to SOF11, the frame types that are not hierarchical.
bool IsFrameMarker(int marker) { return (marker & ~0x0B) == kSof0 && marker != 0xC8; }

[[noreturn]] void ThrowTruncationError() {
  ThrowDecodeError("the file is truncated: it has no end-of-image marker");
}

[[noreturn]] void ThrowInvalidLength(std::string_view name, std::string_view segment) {
  ThrowDecodeError("the {} segment's length, {}, does not match its content", name,
                   segment.size() + 2);
}

void CheckRange(std::string_view name, int64_t value, int64_t min, int64_t max) {
  if (value < min || value > max)
    ThrowDecodeError("{} is {}, expected {} to {}", name, value, min, max);
}

// libjpeg rejects an invalid table even if no scan uses arithmetic coding.
void CheckConditioningTables(std::string_view segment) {
  if (segment.size() % 2 != 0) ThrowInvalidLength("DAC", segment);
  for (size_t i = 0; i < segment.size(); i += 2) {
    const int index = GetByte(segment, i);
    const int bounds = GetByte(segment, i + 1);
    CheckRange("a conditioning table's index", index, 0, 31);
    if (index < 16) CheckRange("a conditioning table's lower bound", bounds & 15, 0, bounds >> 4);
  }
}

}  // namespace

int64_t Frame::GetBlockColumnCount(int component_index) const {
  return CeilDiv(width * components[component_index].horizontal_factor, 8 * max_horizontal_factor);
}

int64_t Frame::GetBlockRowCount(int component_index) const {
  return CeilDiv(height * components[component_index].vertical_factor, 8 * max_vertical_factor);
}

MarkerParser::MarkerParser(std::string_view file) {
  if (!file.starts_with("\xFF\xD8"))
    ThrowDecodeError("the file has no start-of-image marker, expected 0xFFD8 at byte 0");
  if (!ParseNextScan(file.substr(2)))
    ThrowDecodeError("the file has no scan, expected an SOS marker before the EOI marker");
  frame_.is_ycbcr = IsYcbcr();
}

void MarkerParser::RequireEndMarker() const {
  if (!HasEndMarker()) ThrowTruncationError();
}

bool MarkerParser::ParseNextScan(std::string_view remainder) {
  remainder_ = remainder;
  for (int marker = ReadMarker(); marker != kEoi; marker = ReadMarker()) {
    if (marker == kTem || (marker >= kRst0 && marker <= kRst7)) continue;
    const std::string_view segment = ReadSegment(marker);
    if (marker == kSos) {
      ParseScanHeader(segment);
      return true;
    }
    if (IsFrameMarker(marker)) {
      ParseFrameHeader(marker, segment);
    } else if (marker == kDht) {
      ParseHuffmanTables(segment);
    } else if (marker == kDqt) {
      ParseQuantizationTables(segment);
    } else if (marker == kDac) {
      CheckConditioningTables(segment);
    } else if (marker == kDri) {
      if (segment.size() != 2) ThrowInvalidLength("DRI", segment);
      restart_interval_ = GetUint16(segment, 0);
    } else if (marker == kApp0 && segment.size() >= 14 && segment.starts_with("JFIF\0"sv)) {
      has_jfif_segment_ = true;
    } else if (marker == kApp14 && segment.size() >= 12 && segment.starts_with("Adobe")) {
      adobe_transform_ = GetByte(segment, 11);
    }
  }
  return false;
}

int MarkerParser::ReadMarker() {
  size_t marker_offset = 0;
  size_t code_offset = 0;
  do {
    marker_offset = remainder_.find('\xFF', code_offset);
    code_offset = remainder_.find_first_not_of('\xFF', marker_offset);
    if (code_offset == std::string_view::npos) ThrowTruncationError();
  } while (remainder_[code_offset] == 0);
  const int marker = GetByte(remainder_, code_offset);
  // Writers of metadata often miscount a segment's length, so any gap in the header is skipped.
  if (scan_.number > 0 && !IsPadding(remainder_.substr(0, marker_offset)))
    ThrowDecodeError("corrupt data: {} extraneous bytes before marker 0x{:02X}", marker_offset,
                     marker);
  remainder_.remove_prefix(code_offset + 1);
  return marker;
}

std::string_view MarkerParser::ReadSegment(int marker) {
  const bool is_supported = IsFrameMarker(marker) || marker == kDht || marker == kDac ||
                            (marker >= kSos && marker <= kDri) ||
                            (marker >= kApp0 && marker <= kApp15) || marker == kCom;
  if (!is_supported) ThrowDecodeError("marker 0x{:02X} is unexpected or unsupported", marker);
  if (remainder_.size() < 2) ThrowTruncationError();
  const size_t length = GetUint16(remainder_, 0);
  if (length > remainder_.size()) ThrowTruncationError();
  // As in libjpeg, a segment that is only skipped may omit its length field from its length.
  if (marker < kApp0 && marker != kDnl) CheckRange("a segment's length", length, 2, 65535);
  const std::string_view segment = remainder_.substr(2, std::max<size_t>(length, 2) - 2);
  remainder_.remove_prefix(segment.size() + 2);
  return segment;
}

void MarkerParser::ParseFrameHeader(int marker, std::string_view segment) {
  if (frame_.component_count != 0)
    ThrowDecodeError("the file has more than one frame header: the second has marker 0x{:02X}",
                     marker);
  if (segment.size() < 6 || std::ssize(segment) != 6 + 3 * GetByte(segment, 5))
    ThrowInvalidLength("SOF", segment);
  frame_.is_progressive = (marker & 3) == 2;
  frame_.is_lossless = (marker & 3) == 3;
  frame_.is_arithmetic = (marker & 8) != 0;
  frame_.precision = GetByte(segment, 0);
  frame_.height = GetUint16(segment, 1);
  frame_.width = GetUint16(segment, 3);
  const int component_count = GetByte(segment, 5);
  if (frame_.precision > 8 || frame_.precision < (frame_.is_lossless ? 2 : 8))
    ThrowDecodeError("the sample precision is {} bits, expected 8", frame_.precision);
  CheckRange("the height", frame_.height, 1, kMaxDimension);
  CheckRange("the width", frame_.width, 1, kMaxDimension);
  if (component_count != 1 && component_count != 3 && component_count != 4)
    ThrowDecodeError("the component count is {}, expected 1, 3 or 4", component_count);
  frame_.component_count = component_count;
  for (int i = 0; i < component_count; ++i) {
    Component& component = frame_.components[i];
    component.id = GetByte(segment, 6 + 3 * i);
    component.horizontal_factor = GetByte(segment, 7 + 3 * i) >> 4;
    component.vertical_factor = GetByte(segment, 7 + 3 * i) & 15;
    component.quantization_index = GetByte(segment, 8 + 3 * i);
    CheckRange("a horizontal sampling factor", component.horizontal_factor, 1, 4);
    CheckRange("a vertical sampling factor", component.vertical_factor, 1, 4);
    frame_.max_horizontal_factor =
        std::max(frame_.max_horizontal_factor, component.horizontal_factor);
    frame_.max_vertical_factor = std::max(frame_.max_vertical_factor, component.vertical_factor);
  }
  for (const Component& component : std::span(frame_.components).first(component_count)) {
    if (frame_.max_horizontal_factor % component.horizontal_factor != 0 ||
        frame_.max_vertical_factor % component.vertical_factor != 0) {
      ThrowDecodeError("sampling factors {}x{} do not divide the maximum factors, {}x{}",
                       component.horizontal_factor, component.vertical_factor,
                       frame_.max_horizontal_factor, frame_.max_vertical_factor);
    }
  }
}

void MarkerParser::ParseScanHeader(std::string_view segment) {
  if (frame_.component_count == 0)
    ThrowDecodeError(
        "a scan precedes the frame header, expected an SOF marker before the SOS marker");
  if (segment.empty() || std::ssize(segment) != 4 + 2 * GetByte(segment, 0))
    ThrowInvalidLength("SOS", segment);
  const int component_count = GetByte(segment, 0);
  CheckRange("a scan's component count", component_count, 1, frame_.component_count);
  scan_ = {.number = scan_.number + 1,
           .component_count = component_count,
           .spectral_start = GetByte(segment, 1 + 2 * component_count),
           .spectral_end = GetByte(segment, 2 + 2 * component_count),
           .previous_shift = GetByte(segment, 3 + 2 * component_count) >> 4,
           .shift = GetByte(segment, 3 + 2 * component_count) & 15,
           .data = remainder_};
  // Motion JPEG frames omit the standard tables.
  const auto find_table = [&](const std::array<HuffmanSpec, 4>& tables, int index, bool is_ac) {
    if (index >= std::ssize(tables)) return HuffmanSpec();
    if (!tables[index].empty() || frame_.is_progressive) return tables[index];
    return GetStandardHuffmanSpec(index, is_ac);
  };
  for (int i = 0, index = 0; i < component_count; ++i, ++index) {
    // Components are in frame order, which also resolves the duplicate ids of some encoders.
    const int id = GetByte(segment, 1 + 2 * i);
    while (index < frame_.component_count && frame_.components[index].id != id) ++index;
    if (index == frame_.component_count)
      ThrowDecodeError("component id {} of scan {} is unknown or out of order", id, scan_.number);
    Component& component = frame_.components[index];
    if (component.has_scan && !frame_.is_progressive)
      ThrowDecodeError("component id {} occurs in more than one sequential scan", id);
    if (!component.has_scan && !frame_.is_lossless) LatchQuantizationTable(component);
    component.has_scan = true;
    const int table_indices = GetByte(segment, 2 + 2 * i);
    scan_.components[i] = {
        .index = index,
        .block_column_count = component_count == 1 ? 1 : component.horizontal_factor,
        .block_row_count = component_count == 1 ? 1 : component.vertical_factor,
        .dc_table = find_table(dc_tables_, table_indices >> 4, false),
        .ac_table = find_table(ac_tables_, table_indices & 15, true)};
    scan_.blocks_per_mcu +=
        scan_.components[i].block_column_count * scan_.components[i].block_row_count;
  }
  CheckRange("the number of blocks in an MCU", scan_.blocks_per_mcu, 1, kMaxBlocksPerMcu);
  const ScanComponent& first_component = scan_.components[0];
  scan_.mcu_column_count = CeilDiv(frame_.GetBlockColumnCount(first_component.index),
                                   first_component.block_column_count);
  scan_.mcu_row_count =
      CeilDiv(frame_.GetBlockRowCount(first_component.index), first_component.block_row_count);
  scan_.mcus_per_interval = restart_interval_ != 0 ? restart_interval_ : scan_.mcu_count();
}

void MarkerParser::ParseHuffmanTables(std::string_view segment) {
  for (std::string_view tables = segment; !tables.empty();) {
    if (tables.size() < 17) ThrowInvalidLength("DHT", segment);
    size_t symbol_count = 0;
    for (size_t length = 1; length <= 16; ++length) symbol_count += GetByte(tables, length);
    CheckRange("a Huffman table's symbol count", symbol_count, 0, 256);
    if (tables.size() < 17 + symbol_count) ThrowInvalidLength("DHT", segment);
    const int table_class = GetByte(tables, 0) >> 4;
    const int index = GetByte(tables, 0) & 15;
    CheckRange("a Huffman table's class", table_class, 0, 1);
    CheckRange("a Huffman table's index", index, 0, 3);
    (table_class == 0 ? dc_tables_ : ac_tables_)[index] = tables.substr(1, 16 + symbol_count);
    tables.remove_prefix(17 + symbol_count);
  }
}

void MarkerParser::ParseQuantizationTables(std::string_view segment) {
  for (std::string_view tables = segment; !tables.empty();) {
    const int index = GetByte(tables, 0) & 15;
    const size_t size = GetByte(tables, 0) >> 4 == 0 ? kBlockSize : 2 * kBlockSize;
    CheckRange("a quantization table's index", index, 0, 3);
    if (tables.size() < 1 + size) ThrowInvalidLength("DQT", segment);
    quantization_tables_[index] = tables.substr(1, size);
    tables.remove_prefix(1 + size);
  }
}

void MarkerParser::LatchQuantizationTable(Component& component) const {
  const size_t index = component.quantization_index;
  if (index >= quantization_tables_.size() || quantization_tables_[index].empty())
    ThrowDecodeError(
        "quantization table {} is not defined, expected a DQT segment for component id {}", index,
        component.id);
  const std::string_view table = quantization_tables_[index];
  for (size_t i = 0; i < kBlockSize; ++i) {
    component.quantization[kNaturalOrder[i]] =
        table.size() == kBlockSize ? GetByte(table, i) : GetUint16(table, 2 * i);
  }
}

// The standard does not define the color space. These are libjpeg's rules.
bool MarkerParser::IsYcbcr() const {
  if (frame_.component_count != 3) return false;
  if (has_jfif_segment_) return true;
  if (adobe_transform_ >= 0) return adobe_transform_ != 0;
  const auto& components = frame_.components;
  return !frame_.is_lossless &&
         (components[0].id != 'R' || components[1].id != 'G' || components[2].id != 'B');
}

}  // namespace dvpp::codec::jpeg
