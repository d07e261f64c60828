#pragma once

#include "kernels/fused/stage/row_stage.h"

namespace dvpp::fused {

// Prefetches the input rows of a stage's next block into L2, spread over `call_count` calls so that
// memory traffic overlaps computation. Row-major prefetching is several times as fast as
// column-major.
class RowPrefetcher {
 public:
  RowPrefetcher(const RowFormat& format, const Rows& rows, RowRange range, int64_t call_count)
      : rows_(rows),
        range_(range),
        run_count_(format.run_count()),
        lines_per_run_(CeilDiv(format.run_length() * GetElementSize(format.dtype), kCacheLine) + 1),
        lines_per_call_(
            CeilDiv((range.end - range.begin) * run_count_ * lines_per_run_, call_count)) {
    for (int run = 0; run < run_count_; ++run)
      run_offsets_[run] = format.run_start(run) * GetElementSize(format.dtype);
  }

  void PrefetchNextLines() {
    for (int64_t line_count = lines_per_call_; line_count > 0;
         --line_count, --remaining_lines_, next_line_ += kCacheLine) {
      if (remaining_lines_ == 0 && !AdvanceRun()) return;
      __builtin_prefetch(next_line_, 0, 2);
    }
  }

 private:
  bool AdvanceRun() {
    if (range_.begin >= range_.end) return false;
    next_line_ = rows_.At<std::byte>(range_.begin) + run_offsets_[run_];
    remaining_lines_ = lines_per_run_;
    if (++run_ < run_count_) return true;
    run_ = 0;
    ++range_.begin;
    return true;
  }

  Rows rows_;
  RowRange range_;
  int run_count_;
  int64_t lines_per_run_;
  int64_t lines_per_call_;
  PerChannel<int64_t> run_offsets_{};
  int run_ = 0;
  const std::byte* next_line_ = nullptr;
  int64_t remaining_lines_ = 0;  // The number of cache lines left in the current run.
};

}  // namespace dvpp::fused
