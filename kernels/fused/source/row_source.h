// A pass usually reads its input image from memory. A RowSource computes that image instead, one
// row at a time and only the region that the pass reads, so its result is never materialized.

#pragma once

#include <memory>
#include <optional>
#include <span>

#include "kernels/base/background_worker.h"
#include "kernels/fused/pass/fused_pass.h"
#include "kernels/fused/pass/row_format.h"
#include "kernels/ir/program.h"

namespace dvpp::fused {

// Per-thread state of a RowSource for one image.
struct RowSourceContext {
  std::span<std::byte* const> data;  // The data pointer of each ValueId, as in KernelContext.
  int64_t image_index = 0;
  // A buffer of RowSource::scratch_bytes() bytes that is aligned to a cache line.
  std::byte* scratch = nullptr;
  BackgroundWorker* worker = nullptr;  // An otherwise idle thread, if there is one.
  std::shared_ptr<void> state;
};

// A RowSource is immutable and shared by all threads. The RowSourceContext holds the mutable state.
class RowSource {
 public:
  virtual ~RowSource() = default;
  virtual int64_t scratch_bytes() const { return 0; }
  virtual void BeginImage(RowSourceContext& /*context*/) const {}
  // Writes exactly the columns of row `y` that RowSourceParams selects.
  virtual void ReadRow(const RowSourceContext& context, int64_t y,
                       const PixelRow& destination) const = 0;
  virtual void EndImage(RowSourceContext& /*context*/) const {}
};
using RowSourcePtr = std::unique_ptr<RowSource>;

// An operand of a RowSource that has the same axes as its result. Strides are in bytes.
struct SourceImage {
  SourceImage(const Program& program, ValueId operand, const RowSourceDesc& desc);
  // Returns row `y`, starting at column `x`.
  PixelRow GetRow(const RowSourceContext& context, int64_t y, int64_t x = 0) const;

  ValueId id;
  DType dtype;
  int64_t height = 0;
  int64_t width = 0;
  int channels = 1;
  bool is_interleaved = false;
  int64_t row_stride = 0;
  int64_t pixel_stride = 0;
  int64_t plane_stride = 0;
  AxisVector<BatchAxis> batch;  // The innermost axis is first.
};

struct RowSourceParams {
  template <typename T>
  const T& step() const {
    return std::get<T>(desc.instruction->step);
  }
  const Value& operand(size_t i) const { return program[desc.instruction->operands[i]]; }
  SourceImage GetSourceImage(size_t i = 0) const {
    return {program, desc.instruction->operands[i], desc};
  }

  const Program& program;
  RowSourceDesc desc;
  int64_t first_column;
  int64_t width;
  int64_t first_row;  // The rows that are read lie in [first_row, end_row).
  int64_t end_row;
};

// Returns nullopt if no RowSource computes `instruction`.
std::optional<RowSourceDesc> DescribeRowSource(const Program& program,
                                               const Instruction& instruction);

}  // namespace dvpp::fused
