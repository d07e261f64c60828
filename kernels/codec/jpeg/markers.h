// The marker segments of a JPEG file (ITU-T T.81, Annex B).

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "kernels/base/error.h"
#include "kernels/base/limits.h"

namespace dvpp::codec::jpeg {

inline constexpr int kBlockSize = 64;  // The number of coefficients in a block.
inline constexpr int kMaxComponents = 4;
inline constexpr int kMaxBlocksPerMcu = 10;

// The row-major index of each coefficient in zigzag order.
inline constexpr auto kNaturalOrder = [] {
  std::array<uint8_t, kBlockSize> order{};
  size_t count = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int i = 0; i <= diagonal; ++i) {
      const int row = diagonal % 2 == 1 ? i : diagonal - i;
      if (row < 8 && diagonal - row < 8) order[count++] = row * 8 + diagonal - row;
    }
  }
  return order;
}();

template <typename... Args>
[[noreturn]] void ThrowDecodeError(fmt::format_string<Args...> format, Args&&... args) {
  ThrowError("cannot decode the JPEG: {}",
             FormatArgs(format.get(), fmt::make_format_args(args...)));
}

inline void CheckScanCount(int64_t scan_count, const Limits& limits) {
  if (scan_count > limits.max_jpeg_scans) {
    ThrowError(ErrorCode::kLimit, "the JPEG has more scans than max_jpeg_scans ({}): at least {}",
               limits.max_jpeg_scans, scan_count);
  }
}

// Hardware encoders flush a few arbitrary bytes before a marker.
inline constexpr size_t kMaxArbitraryPadding = 32;

inline bool IsAllZero(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

// Returns whether `bytes`, found between entropy-coded data and the next marker, can be padding.
inline bool IsPadding(std::string_view bytes) {
  return bytes.size() <= kMaxArbitraryPadding || IsAllZero(bytes);
}

struct Component {
  int id = 0;
  int horizontal_factor = 1;
  int vertical_factor = 1;
  int quantization_index = 0;
  bool has_scan = false;
  // The row-major table that was defined at the component's first scan.
  std::array<uint16_t, kBlockSize> quantization{};
};

struct Frame {
  bool is_huffman_dct() const { return !is_arithmetic && !is_lossless; }
  // These count the blocks that contain samples. An interleaved scan may add dummy blocks.
  int64_t GetBlockColumnCount(int component_index) const;
  int64_t GetBlockRowCount(int component_index) const;

  bool is_progressive = false;
  bool is_arithmetic = false;
  bool is_lossless = false;
  bool is_ycbcr = false;
  int precision = 0;
  int64_t height = 0;
  int64_t width = 0;
  int component_count = 0;
  std::array<Component, kMaxComponents> components;
  int max_horizontal_factor = 1;
  int max_vertical_factor = 1;
};

// A table as a DHT segment stores it: 16 code counts, then the symbols. An undefined table is
// empty.
using HuffmanSpec = std::string_view;

struct ScanComponent {
  int index = 0;  // The index in Frame::components.
  // The number of the component's blocks in each MCU.
  int block_column_count = 1;
  int block_row_count = 1;
  HuffmanSpec dc_table;
  HuffmanSpec ac_table;
};

struct Scan {
  int64_t mcu_count() const { return mcu_column_count * mcu_row_count; }

  int64_t number = 0;  // The 1-based position of the scan in the file.
  int component_count = 0;
  std::array<ScanComponent, kMaxComponents> components;
  int spectral_start = 0;
  int spectral_end = 0;
  int previous_shift = 0;  // The shifts are Ah and Al of successive approximation.
  int shift = 0;
  int64_t mcu_column_count = 0;
  int64_t mcu_row_count = 0;
  int blocks_per_mcu = 0;
  int64_t mcus_per_interval = 0;  // It equals mcu_count() if there are no restart markers.
  std::string_view data;          // The file's suffix that starts at the entropy-coded data.
};

class MarkerParser {
 public:
  // Parses `file` up to the data of its first scan. `file` must outlive the object.
  explicit MarkerParser(std::string_view file);

  const Frame& frame() const { return frame_; }
  const Scan& scan() const { return scan_; }

  // Returns whether an EOI marker occurs anywhere after the header of the current scan.
  bool HasEndMarker() const { return scan_.data.rfind("\xFF\xD9") != std::string_view::npos; }

  // Throws unless HasEndMarker(), so that truncation is not reported as corrupt data.
  void RequireEndMarker() const;

  // Continues at `remainder`, the suffix of the file after the current scan's data. Returns true at
  // the data of the next scan, and false at the EOI marker.
  bool ParseNextScan(std::string_view remainder);

 private:
  int ReadMarker();
  std::string_view ReadSegment(int marker);
  void ParseFrameHeader(int marker, std::string_view segment);
  void ParseScanHeader(std::string_view segment);
  void ParseHuffmanTables(std::string_view segment);
  void ParseQuantizationTables(std::string_view segment);
  void LatchQuantizationTable(Component& component) const;
  bool IsYcbcr() const;

  std::string_view remainder_;
  Frame frame_;
  Scan scan_;
  std::array<HuffmanSpec, 4> dc_tables_;
  std::array<HuffmanSpec, 4> ac_tables_;
  std::array<std::string_view, 4> quantization_tables_;  // Each has 64 values of 1 or 2 bytes.
  int64_t restart_interval_ = 0;
  bool has_jfif_segment_ = false;
  int adobe_transform_ = -1;
};

}  // namespace dvpp::codec::jpeg
