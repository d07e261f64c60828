#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/codec/jpeg/coefficient_source.h"
#include "kernels/codec/jpeg/progressive_kernels.h"

namespace dvpp::codec::jpeg {

// Accumulates the coefficients of a progressive Huffman file over its scans.
class ProgressiveDecoder final : public CoefficientSource {
 public:
  // Stores only the MCUs of `region`. If there are any, no sampling factor may exceed 2.
  ProgressiveDecoder(const Frame& frame, const McuRegion& region);

  // Returns the suffix of the file after the scan.
  std::string_view DecodeScan(const Scan& scan);
  // Returns whether the decoded scans lack bits of the coefficients that libjpeg would then
  // estimate from neighboring blocks.
  bool NeedsBlockSmoothing() const;

  McuSpan GetMcus(int64_t row, int64_t column) override;
  void Finish() override {}

 private:
  void UpdateProgression(const Scan& scan);

  McuRegion region_;
  int64_t blocks_per_mcu_ = 0;
  std::vector<CoefficientBlock> coefficient_blocks_;
  std::vector<ComponentBlocks> components_;
  // The shift of the last scan of each component and coefficient, or -1 before the first scan.
  std::vector<std::array<int8_t, kBlockSize>> coefficient_shifts_;
};

}  // namespace dvpp::codec::jpeg
