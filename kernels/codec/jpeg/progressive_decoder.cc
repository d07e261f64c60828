#include "kernels/codec/jpeg/progressive_decoder.h"

#include <algorithm>

namespace dvpp::codec::jpeg {

ProgressiveDecoder::ProgressiveDecoder(const Frame& frame, const McuRegion& region)
    : region_(region),
      components_(frame.component_count),
      coefficient_shifts_(frame.component_count) {
  std::array<int64_t, kMaxComponents> first_blocks{};
  for (int i = 0; i < frame.component_count; ++i) {
    ComponentBlocks& blocks = components_[i];
    blocks.nonzero_masks.resize(frame.GetBlockRowCount(i) * frame.GetBlockColumnCount(i));
    if (frame.component_count > 1) {
      blocks.horizontal_shift = frame.components[i].horizontal_factor / 2;
      blocks.vertical_shift = frame.components[i].vertical_factor / 2;
    }
    first_blocks[i] = blocks_per_mcu_;
    blocks_per_mcu_ += 1 << (blocks.horizontal_shift + blocks.vertical_shift);
    coefficient_shifts_[i].fill(-1);
  }
  coefficient_blocks_.resize(region.rows.size() * region.columns.size() * blocks_per_mcu_);
  for (int i = 0; i < frame.component_count && !coefficient_blocks_.empty(); ++i) {
    ComponentBlocks& blocks = components_[i];
    blocks.rows = {region.rows.begin << blocks.vertical_shift,
                   region.rows.end << blocks.vertical_shift};
    blocks.columns = {region.columns.begin << blocks.horizontal_shift,
                      region.columns.end << blocks.horizontal_shift};
    blocks.coefficients = reinterpret_cast<int16_t*>(&coefficient_blocks_[first_blocks[i]]);
    blocks.mcu_stride = blocks_per_mcu_ * kBlockSize;
    blocks.mcu_row_stride = blocks.mcu_stride * region.columns.size();
  }
}

std::string_view ProgressiveDecoder::DecodeScan(const Scan& scan) {
  UpdateProgression(scan);
  ScanBuffer input(scan);
  DecodeProgressiveScan(scan, input, components_);
  return input.remainder();
}

// Checks the constraints of T.81, G.1.1.1.
void ProgressiveDecoder::UpdateProgression(const Scan& scan) {
  const bool is_band_valid = scan.spectral_start == 0
                                 ? scan.spectral_end == 0
                                 : scan.spectral_start <= scan.spectral_end &&
                                       scan.spectral_end < kBlockSize && scan.component_count == 1;
  if (!is_band_valid || scan.shift > 13 ||
      (scan.previous_shift != 0 && scan.shift != scan.previous_shift - 1)) {
    ThrowDecodeError("scan {} has invalid parameters: {} components, Ss={}, Se={}, Ah={}, Al={}",
                     scan.number, scan.component_count, scan.spectral_start, scan.spectral_end,
                     scan.previous_shift, scan.shift);
  }
  const int expected_shift = scan.previous_shift == 0 ? -1 : scan.previous_shift;
  for (const ScanComponent& component : std::span(scan.components).first(scan.component_count)) {
    auto& shifts = coefficient_shifts_[component.index];
    for (int i = scan.spectral_start; i <= scan.spectral_end; ++i) {
      if (shifts[i] != expected_shift || (i > 0 && shifts[0] < 0)) {
        ThrowDecodeError(
            "scan {} is out of sequence for coefficient {} of component {}: Ah={}, and the "
            "previous Al is {}",
            scan.number, i, component.index, scan.previous_shift, int{shifts[i]});
      }
      shifts[i] = static_cast<int8_t>(scan.shift);
    }
  }
}

bool ProgressiveDecoder::NeedsBlockSmoothing() const {
  constexpr size_t kSmoothedCoefficientCount = 9;
  return std::ranges::any_of(coefficient_shifts_, [](const auto& shifts) {
    return std::ranges::any_of(std::span(shifts).subspan(1, kSmoothedCoefficientCount),
                               [](int shift) { return shift != 0; });
  });
}

McuSpan ProgressiveDecoder::GetMcus(int64_t row, int64_t column) {
  const int64_t mcu =
      (row - region_.rows.begin) * region_.columns.size() + column - region_.columns.begin;
  return {
      .coefficients = reinterpret_cast<const int16_t*>(&coefficient_blocks_[mcu * blocks_per_mcu_]),
      .mcu_count = region_.columns.end - column};
}

}  // namespace dvpp::codec::jpeg
