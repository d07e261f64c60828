#include "kernels/fused/compile/pipeline_builder.h"

#include <algorithm>
#include <ranges>

#include "kernels/fused/compile/stage_selection.h"

namespace dvpp::fused {
namespace {

// The part of the source that the filters read. Offsets are in elements from the image's origin.
struct SourceRegion {
  int64_t origin = 0;
  int64_t row_stride = 0;
  std::vector<int64_t> rows;  // The row indices, in ascending order.
};

// Returns a filter whose first_input is ascending, so that the source is read in row order.
FilterCoefficients ComputeVerticalFilter(const FusedPass& pass) {
  SpatialAxis axis = pass.row_axis();
  const int64_t count = axis.output_range.count;
  if (pass.WritesRowsInReverse())
    axis.output_range = axis.output_range.Compose({.start = count - 1, .step = -1, .count = count});
  FilterCoefficients filter = ComputeFilterCoefficients(axis, pass.resample);
  if (pass.MirrorsVerticalFilter()) MirrorInput(filter, axis.source_length);
  return filter;
}

// Returns the indices of the input rows that `vertical_filter` reads, and rebases it to that list.
std::vector<int64_t> CompactInputRows(FilterCoefficients& vertical_filter, int64_t input_length) {
  const int tap_count = vertical_filter.tap_count;
  std::vector<int64_t> rows;
  rows.reserve(std::min(vertical_filter.output_count * tap_count, input_length) +
               kPrefetchRowCount);
  int64_t next_row = 0;
  for (int32_t& first : vertical_filter.first_input) {
    // With one tap, each output gets a separate entry, which makes the filter the identity.
    if (tap_count == 1 && std::ssize(rows) < vertical_filter.output_count) next_row = 0;
    for (next_row = std::max<int64_t>(next_row, first); next_row < first + tap_count; ++next_row)
      rows.push_back(next_row);
    first = static_cast<int32_t>(std::ssize(rows) - tap_count);
  }
  return rows;
}

// Rebases both filters to the region that they read, and sets the input format and row count.
SourceRegion CropToReadRegion(const FusedPass& pass, StageRequest& request) {
  const SpatialAxis& rows = pass.row_axis();
  const SpatialAxis& columns = pass.column_axis();
  SourceRegion region{.row_stride = rows.source_stride,
                      .rows = CompactInputRows(request.vertical_filter, rows.source_length)};
  if (pass.MirrorsVerticalFilter()) {
    region.origin += (rows.source_length - 1) * rows.source_stride;
    region.row_stride = -rows.source_stride;
  }
  const bool is_mirrored = columns.source_stride < 0;
  request.reverses_columns =
      is_mirrored && request.Interpolates() &&
      !IsOrientationIndependent(pass, request.horizontal_filter, request.vertical_filter);
  if (is_mirrored) region.origin += (columns.source_length - 1) * columns.source_stride;
  if (is_mirrored && !request.reverses_columns)
    MirrorInput(request.horizontal_filter, columns.source_length);
  StridedRange read_columns = TrimUnreadInput(request.horizontal_filter);
  if (request.reverses_columns)
    read_columns.start = columns.source_length - read_columns.start - read_columns.count;
  const int64_t pixel_stride = std::abs(columns.source_stride);
  region.origin += read_columns.start * pixel_stride;
  request.input_row_count = std::ssize(region.rows);
  request.input = {
      .dtype = pass.source_type,
      .channels = pass.alpha ? 4 : pass.channels,
      .width = read_columns.count,
      .pixel_stride = read_columns.count > 1 ? pixel_stride : 1,
      .channel_offsets = pass.alpha ? pass.alpha->source_channels : pass.source_channels};
  return region;
}

// Makes the lowest channel offset zero, and returns its previous value.
int64_t RebaseChannelOffsets(RowFormat& format) {
  const int64_t min_offset = std::ranges::min(format.offsets());
  for (int64_t& offset : format.channel_offsets) offset -= min_offset;
  return min_offset;
}

// For a transposed pass, this is the input format of the TransposeStage.
RowFormat GetResultFormat(const FusedPass& pass) {
  const int64_t width = pass.column_axis().output_range.count;
  if (pass.is_transposed)
    return RowFormat::MakePacked(pass.target_type, pass.channels, width, pass.x.target_stride > 1);
  RowFormat format{.dtype = pass.target_type,
                   .channels = pass.channels,
                   .width = width,
                   .pixel_stride = pass.x.target_stride};
  for (int c = 0; c < pass.channels; ++c)
    format.channel_offsets[c] = c * pass.target_channel_stride;
  return format;
}

std::vector<int64_t> ListTargetRows(const FusedPass& pass) {
  const SpatialAxis& axis = pass.row_axis();
  const int64_t count = axis.output_range.count;
  const int64_t element_size = GetElementSize(pass.target_type);
  const int64_t origin =
      pass.y.pad_before * pass.y.target_stride + pass.x.pad_before * pass.x.target_stride;
  const bool is_reversed = pass.WritesRowsInReverse();
  std::vector<int64_t> offsets;
  offsets.reserve(count + kPrefetchRowCount);
  for (int64_t i = 0; i < count; ++i)
    offsets.push_back((origin + (is_reversed ? count - 1 - i : i) * axis.target_stride) *
                      element_size);
  return offsets;
}

PipelineDesc DescribeMemoryPipeline(const FusedPass& pass, SourceRegion region,
                                    StageRequest request) {
  const int64_t element_size = GetElementSize(pass.source_type);
  const int64_t origin = region.origin + RebaseChannelOffsets(request.input);
  for (int64_t& row : region.rows) row = (origin + row * region.row_stride) * element_size;
  return {.source_rows = std::move(region.rows), .stages = SelectStages(pass, std::move(request))};
}

PipelineDesc DescribeRowSourcePipeline(const Program& program, const FusedPass& pass,
                                       RowSourceDesc source, SourceRegion region,
                                       StageRequest request) {
  RowFormat& input = request.input;
  const Dims& dims = program[source.instruction->result].desc.dims;
  const int64_t source_width = dims[source.height_axis + 1].min;
  const int64_t first_pixel =
      (pass.source_offset + region.origin) % (dims[source.height_axis].min * source_width);
  const int64_t first_column = first_pixel % source_width;
  const int64_t skipped_columns = first_column % source.column_alignment;
  const int64_t width = RoundUp(skipped_columns + (input.width - 1) * input.pixel_stride + 1,
                                source.column_alignment);
  if (source.supports_planar) source.is_interleaved = !request.output.is_planar();
  for (int64_t& row : region.rows)
    row = first_pixel / source_width + row * (region.row_stride / source_width);

  const RowFormat ring_format =
      RowFormat::MakePacked(input.dtype, source.channels, width, source.is_interleaved);
  const bool writes_target =
      !pass.alpha && !pass.is_transposed && IsCopy(pass, request) &&
      request.horizontal_filter.IsIdentity() &&
      std::ranges::equal(input.offsets(), std::views::iota(0, source.channels)) &&
      width == request.output.width && ring_format.pixel_stride == request.output.pixel_stride &&
      std::ranges::adjacent_find(region.rows) == region.rows.end();
  PipelineDesc desc{
      .row_source = source.create_source({.program = program,
                                          .desc = source,
                                          .first_column = first_column - skipped_columns,
                                          .width = width,
                                          .first_row = std::ranges::min(region.rows),
                                          .end_row = std::ranges::max(region.rows) + 1}),
      .row_source_format = writes_target ? request.output : ring_format,
      .source_rows = std::move(region.rows)};
  if (writes_target) return desc;

  input.pixel_stride *= ring_format.pixel_stride;
  for (int c = 0; c < input.channels; ++c)
    input.channel_offsets[c] = ring_format.channel_offsets[input.channel_offsets[c]];
  desc.row_source_offset =
      (skipped_columns * ring_format.pixel_stride + RebaseChannelOffsets(input)) *
      GetElementSize(input.dtype);
  desc.stages = SelectStages(pass, std::move(request));
  return desc;
}

}  // namespace

PipelineDesc DescribePipeline(const Program& program, const FusedPass& pass) {
  StageRequest request{
      .output = GetResultFormat(pass),
      .horizontal_filter = ComputeFilterCoefficients(pass.column_axis(), pass.resample),
      .vertical_filter = ComputeVerticalFilter(pass)};
  SourceRegion region = CropToReadRegion(pass, request);
  PipelineDesc desc = pass.row_source
                          ? DescribeRowSourcePipeline(program, pass, *pass.row_source,
                                                      std::move(region), std::move(request))
                          : DescribeMemoryPipeline(pass, std::move(region), std::move(request));
  desc.target_rows = ListTargetRows(pass);
  return desc;
}

}  // namespace dvpp::fused
