#include "kernels/fused/pipeline/pipeline.h"

#include <utility>

namespace dvpp::fused {
namespace {

// The result includes the padding for whole-vector loads and stores past the last element.
int64_t GetRingBufferRowBytes(const RowFormat& format) {
  const int64_t element_count =
      format.run_start(format.run_count() - 1) + RoundUp(format.run_length(), kCacheLine);
  return RoundUp(element_count * GetElementSize(format.dtype), kCacheLine) + kCacheLine;
}

}  // namespace

// The scratch memory holds, in order: one buffer that all stages share, the RowSource's buffer, and
// the ring buffers.
Pipeline::Pipeline(PipelineDesc desc) : desc_(std::move(desc)) {
  const std::vector<PipelineStage>& stages = desc_.stages;
  for (const PipelineStage& entry : stages)
    scratch_bytes_ = std::max(scratch_bytes_, RoundUp(entry.stage->scratch_bytes(), kCacheLine));
  row_source_scratch_offset_ = scratch_bytes_;
  if (desc_.row_source) scratch_bytes_ += RoundUp(desc_.row_source->scratch_bytes(), kCacheLine);

  row_offsets_.reserve(stages.size() + 1);
  if (!stages.empty())
    row_offsets_.push_back(desc_.row_source ? AllocateSourceRingBuffer()
                                            : std::move(desc_.source_rows));
  for (size_t i = 1; i < stages.size(); ++i)
    row_offsets_.push_back(AllocateRingBuffer(stages[i - 1], *stages[i].stage));
  row_offsets_.push_back(std::move(desc_.target_rows));
  for (std::vector<int64_t>& offsets : row_offsets_)
    offsets.insert(offsets.end(), kPrefetchRowCount, offsets.back());
}

// Consecutive duplicates in source_rows share a slot, so each row is produced once.
std::vector<int64_t> Pipeline::AllocateSourceRingBuffer() {
  const std::vector<int64_t>& rows = desc_.source_rows;
  const int64_t row_bytes = GetRingBufferRowBytes(desc_.row_source_format);
  const int64_t capacity = desc_.stages.front().stage->max_input_row_count();
  std::vector<int64_t> offsets;
  offsets.reserve(rows.size() + kPrefetchRowCount);
  for (int64_t i = 0, slot = 0; i < std::ssize(rows); ++i) {
    if (i > 0 && rows[i] != rows[i - 1] && ++slot == capacity) slot = 0;
    offsets.push_back(scratch_bytes_ + slot * row_bytes + desc_.row_source_offset);
  }
  scratch_bytes_ += capacity * row_bytes;
  return offsets;
}

std::vector<int64_t> Pipeline::AllocateRingBuffer(const PipelineStage& producer,
                                                  const RowStage& consumer) {
  const int64_t row_bytes = GetRingBufferRowBytes(producer.output_format);
  const int64_t capacity =
      std::min(consumer.max_input_row_count() + producer.stage->block_row_count() - 1,
               producer.output_row_count);
  std::vector<int64_t> offsets;
  offsets.reserve(producer.output_row_count + kPrefetchRowCount);
  offsets.resize(producer.output_row_count);
  int64_t slot = 0;
  for (int64_t& offset : offsets) {
    offset = scratch_bytes_ + slot * row_bytes;
    if (++slot == capacity) slot = 0;
  }
  scratch_bytes_ += capacity * row_bytes;
  return offsets;
}

void Pipeline::ReadSourceRow(const RowSourceContext& context, int64_t index, std::byte* row) const {
  const RowFormat& format = desc_.row_source_format;
  PixelRow destination{.channels = format.channels, .is_interleaved = !format.is_planar()};
  for (int c = 0; c < format.channels; ++c)
    destination.planes[c] = row + format.channel_offsets[c] * GetElementSize(format.dtype);
  desc_.row_source->ReadRow(context, desc_.source_rows[index], destination);
}

void Pipeline::Run(RowRange rows, std::byte* source, std::byte* target,
                   RowSourceContext context) const {
  const size_t stage_count = desc_.stages.size();
  RunState state;
  state.scratch = context.scratch;
  RowRange required_rows = rows;
  for (size_t i = stage_count; i-- > 0;) {
    const RowStage& stage = *desc_.stages[i].stage;
    state.stages[i] = {
        .stage = &stage,
        .block_row_count = stage.block_row_count(),
        .in = {i == 0 && !desc_.row_source ? source : state.scratch, row_offsets_[i].data()},
        .out = {i + 1 == stage_count ? target : state.scratch, row_offsets_[i + 1].data()},
        .remaining_rows = required_rows};
    required_rows = stage.GetInputRows(required_rows);
  }
  state.context = std::move(context);
  state.context.scratch += row_source_scratch_offset_;
  if (desc_.row_source) desc_.row_source->BeginImage(state.context);
  if (stage_count == 0) {
    for (int64_t y = rows.begin; y < rows.end; ++y)
      ReadSourceRow(state.context, y, target + row_offsets_.back()[y]);
  } else {
    PullRows(stage_count - 1, rows, state);
  }
  if (desc_.row_source) desc_.row_source->EndImage(state.context);
}

void Pipeline::PullSourceRows(RowRange rows, RunState& state) const {
  int64_t& next_row = state.next_source_row;
  for (int64_t i = std::max(rows.begin, next_row); i < rows.end; next_row = ++i) {
    if (next_row == 0 || desc_.source_rows[i] != desc_.source_rows[next_row - 1])
      ReadSourceRow(state.context, i,
                    state.scratch + row_offsets_.front()[i] - desc_.row_source_offset);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is at most kMaxStages.
void Pipeline::PullRows(size_t stage_index, RowRange rows, RunState& state) const {
  StageState& stage_state = state.stages[stage_index];
  RowRange& remaining_rows = stage_state.remaining_rows;
  for (remaining_rows.begin = std::max(remaining_rows.begin, rows.begin);
       remaining_rows.begin < rows.end;) {
    const RowRange block{
        .begin = remaining_rows.begin,
        .end = std::min(remaining_rows.begin + stage_state.block_row_count, remaining_rows.end)};
    if (stage_index > 0) {
      PullRows(stage_index - 1, stage_state.stage->GetInputRows(block), state);
    } else if (desc_.row_source) {
      PullSourceRows(stage_state.stage->GetInputRows(block), state);
    }
    stage_state.stage->ProcessRows(block, stage_state.in, stage_state.out, state.scratch);
    remaining_rows.begin = block.end;
  }
}

}  // namespace dvpp::fused
