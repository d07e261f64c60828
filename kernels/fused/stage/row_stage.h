#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "kernels/base/tensor.h"
#include "kernels/fused/pass/epilogue.h"
#include "kernels/fused/stage/filter_coefficients.h"

namespace dvpp::fused {

// Returns the input rows that a vertical filter reads for the output `rows`.
inline RowRange GetTapRows(const FilterCoefficients& vertical_filter, RowRange rows) {
  return {.begin = vertical_filter.first_input[rows.begin],
          .end = vertical_filter.first_input[rows.end - 1] + vertical_filter.tap_count};
}

// Returns the maximum number of input rows that `count` consecutive output rows read.
inline int64_t GetMaxTapRowCount(const FilterCoefficients& vertical_filter, int64_t count) {
  int32_t max_distance = 0;
  for (int64_t y = 0; y < vertical_filter.output_count; ++y)
    max_distance = std::max(
        max_distance,
        vertical_filter.first_input[std::min(y + count, vertical_filter.output_count) - 1] -
            vertical_filter.first_input[y]);
  return max_distance + vertical_filter.tap_count;
}

// One stage of a fused pass. It accesses no memory outside the extent of its rows.
class RowStage {
 public:
  explicit RowStage(std::string_view name) : name_(name) {}
  virtual ~RowStage() = default;

  // Identifies the kind of stage, for tests of stage selection.
  std::string_view name() const { return name_; }

  // Returns the input rows for the output `rows`. Both bounds are monotonic in `rows`.
  virtual RowRange GetInputRows(RowRange rows) const { return rows; }
  // Computes up to block_row_count() rows. Does not allocate or fail.
  virtual void ProcessRows(RowRange rows, const Rows& input, const Rows& output,
                           std::byte* scratch) const noexcept = 0;

  virtual int64_t block_row_count() const { return 1; }
  // The maximum number of input rows that one block reads.
  virtual int64_t max_input_row_count() const {
    const RowRange input_rows = GetInputRows({.begin = 0, .end = block_row_count()});
    return input_rows.end - input_rows.begin;
  }
  virtual int64_t scratch_bytes() const { return 0; }

 private:
  std::string_view name_;
};

using StagePtr = std::unique_ptr<RowStage>;

}  // namespace dvpp::fused
