#pragma once

#include <array>
#include <vector>

#include "kernels/fused/source/row_source.h"
#include "kernels/fused/stage/row_stage.h"

namespace dvpp::fused {

struct PipelineStage {
  StagePtr stage;
  RowFormat output_format;
  int64_t output_row_count = 0;
};

// Offsets are in bytes from the start of one image in the source or the target.
struct PipelineDesc {
  RowSourcePtr row_source;  // The pointer is null if the source is in memory.
  RowFormat row_source_format;
  int64_t row_source_offset = 0;  // The first stage reads each row_source row at this byte offset.
  // The offset of each input row of the first stage, or its row index in `row_source`.
  std::vector<int64_t> source_rows;
  std::vector<PipelineStage> stages;  // Without stages, `row_source` writes the target.
  std::vector<int64_t> target_rows;   // The offset of each output row of the last stage.
};

// Runs stages that are connected by ring buffers of a few rows. The last stage pulls rows through
// the others, so only rows that contribute to the result are computed.
class Pipeline {
 public:
  explicit Pipeline(PipelineDesc desc);

  int64_t scratch_bytes() const { return scratch_bytes_; }

  // Computes the output `rows` of the last stage. `source` is unused if there is a RowSource.
  // `context.scratch` must have scratch_bytes() bytes.
  void Run(RowRange rows, std::byte* source, std::byte* target, RowSourceContext context) const;

 private:
  static constexpr size_t kMaxStages = 12;

  // The progress of one stage in one call of Run.
  struct StageState {
    const RowStage* stage;
    int64_t block_row_count;
    Rows in;
    Rows out;
    RowRange remaining_rows;
  };

  struct RunState {
    std::array<StageState, kMaxStages> stages;
    RowSourceContext context;
    std::byte* scratch;
    int64_t next_source_row = 0;  // An index into PipelineDesc::source_rows.
  };

  std::vector<int64_t> AllocateSourceRingBuffer();
  std::vector<int64_t> AllocateRingBuffer(const PipelineStage& producer, const RowStage& consumer);
  void ReadSourceRow(const RowSourceContext& context, int64_t index, std::byte* row) const;
  void PullSourceRows(RowRange rows, RunState& state) const;
  void PullRows(size_t stage_index, RowRange rows, RunState& state) const;

  PipelineDesc desc_;
  // Element i holds the offsets of the input rows of stage i, and the last element holds the
  // offsets of the target rows.
  std::vector<std::vector<int64_t>> row_offsets_;
  int64_t row_source_scratch_offset_ = 0;
  int64_t scratch_bytes_ = 0;
};

}  // namespace dvpp::fused
