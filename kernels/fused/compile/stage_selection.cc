#include "kernels/fused/compile/stage_selection.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>

#include "kernels/fused/stage/stages.h"

namespace dvpp::fused {
namespace {

RowFormat GetGatheredFormat(const RowFormat& input_format, int64_t width) {
  return RowFormat::MakePacked(input_format.dtype, input_format.channels, width,
                               input_format.is_interleaved());
}

// Returns the view of `format` whose channel c is its channel `channels[c]`.
RowFormat SelectChannels(const RowFormat& format, std::span<const int64_t> channels) {
  RowFormat view = format;
  view.channels = static_cast<int>(channels.size());
  for (int c = 0; c < view.channels; ++c)
    view.channel_offsets[c] = format.channel_offsets[channels[c]];
  return view;
}

// Returns the output format of a DeinterleaveStage, which has a plane for each element of a pixel.
RowFormat GetDeinterleavedFormat(const RowFormat& input_format) {
  return RowFormat::MakePlanar(input_format.dtype, static_cast<int>(input_format.pixel_stride),
                               input_format.width);
}

// Returns the filter for a row that holds only the taps of each output, consecutively.
FilterCoefficients RebaseToGatheredTaps(FilterCoefficients filter) {
  for (int64_t o = 0; o < filter.stride; ++o)
    filter.first_input[o] =
        static_cast<int32_t>(std::min(o, filter.output_count - 1) * filter.tap_count);
  return filter;
}

bool HasSameLayout(const RowFormat& a, const RowFormat& b) {
  return a.pixel_stride == b.pixel_stride &&
         (b.is_planar() || std::ranges::equal(a.offsets(), b.offsets()));
}

// The stages that precede a ShuffleResizeStage to move its taps closer together, in this order.
struct ShufflePreparation {
  bool gathers_taps = false;
  bool deinterleaves_input = false;
};

struct ShuffleSelection {
  ShufflePreparation preparation;
  StagePtr stage;
};

// The formats of the stages that follow the horizontal pass.
struct ResizeFormats {
  // The format between a horizontal and a vertical stage, and the input format of a StoreStage.
  RowFormat floats;
  RowFormat result;          // The output of the last resize stage.
  bool needs_store = false;  // Whether `result` is `floats` instead of the pipeline's output.
};

// Appends stages from first to last. The StageRequest always describes the remaining work, so
// `input` is the output of the last stage appended. Only the Append functions modify it.
class StageSelector : StageRequest {
 public:
  StageSelector(const FusedPass& pass, StageRequest request)
      : StageRequest(std::move(request)), pass_(pass) {}

  std::vector<PipelineStage> BuildStages() && {
    if (NeedsUprightCopy()) AppendUprightCopy();
    if (!pass_.alpha || !AppendAlphaStages(*pass_.alpha)) AppendResultStages();
    if (pass_.is_transposed)
      AppendStage(MakeTransposeStage(input, pass_.y.target_stride, pass_.target_channel_stride),
                  input);
    return std::move(stages_);
  }

 private:
  void AppendStage(StagePtr stage, RowFormat format) {
    stages_.push_back(
        {.stage = std::move(stage), .output_format = format, .output_row_count = input_row_count});
    input = format;
  }

  // Appends a stage that applies `vertical_filter`.
  void AppendVerticalStage(StagePtr stage, const RowFormat& format) {
    input_row_count = vertical_filter.output_count;
    AppendStage(std::move(stage), format);
  }

  void AppendGather(std::span<const int32_t> pixel_indices) {
    const RowFormat format = GetGatheredFormat(input, std::ssize(pixel_indices));
    AppendStage(MakeGatherPixelsStage(input, format, pixel_indices), format);
  }

  void AppendDenseCopy() {
    std::vector<int32_t> pixel_indices(input.width);
    std::iota(pixel_indices.begin(), pixel_indices.end(), 0);
    AppendGather(pixel_indices);
  }

  // For float32, the layout selects the order of the two passes, and so affects the rounding.
  bool NeedsUprightCopy() const {
    if (!Interpolates()) return false;
    if (reverses_columns || (!input.is_planar() && !input.is_interleaved())) return true;
    return input.dtype == DType::kFloat32 && pass_.is_source_view &&
           input.pixel_stride != (pass_.has_channels_last ? input.channels : 1);
  }

  // Produces dense rows in the layout of a copy of the upright image.
  void AppendUprightCopy() {
    std::vector<int32_t> pixel_indices(input.width);
    std::iota(pixel_indices.begin(), pixel_indices.end(), 0);
    if (reverses_columns) std::ranges::reverse(pixel_indices);
    const bool is_interleaved = input.dtype == DType::kFloat32 && !pass_.row_source
                                    ? pass_.has_channels_last
                                    : std::ranges::max(input.offsets()) < kMaxChannels;
    const RowFormat format =
        RowFormat::MakePacked(input.dtype, input.channels, input.width, is_interleaved);
    AppendStage(MakeGatherPixelsStage(input, format, pixel_indices), format);
  }

  void AppendTapGather() {
    const int tap_count = horizontal_filter.tap_count;
    std::vector<int32_t> pixel_indices(horizontal_filter.output_count * tap_count);
    for (int64_t o = 0; o < horizontal_filter.output_count; ++o)
      std::iota(&pixel_indices[o * tap_count], &pixel_indices[o * tap_count] + tap_count,
                horizontal_filter.first_input[o]);
    AppendGather(pixel_indices);
    horizontal_filter = RebaseToGatheredTaps(std::move(horizontal_filter));
  }

  void AppendDeinterleave() {
    const RowFormat interleaved_format = input;
    const RowFormat planar_format = GetDeinterleavedFormat(interleaved_format);
    AppendStage(MakeDeinterleaveStage(interleaved_format, planar_format), planar_format);
    input = SelectChannels(planar_format, interleaved_format.offsets());
  }

  // Converts uint8 to float32 and preserves the layout.
  void AppendFloatConversion() {
    const RowFormat format = GetRingFormat(DType::kFloat32);
    AppendStage(MakeAffineStage(input, format, {}), format);
  }

  // Returns whether the composited rows are already the result.
  bool AppendAlphaStages(const AlphaCompositing& alpha) {
    if (!HasSameLayout(input, GetGatheredFormat(input, input.width))) AppendDenseCopy();
    const auto channels = std::span(pass_.source_channels).first(pass_.channels);
    const bool is_result = IsCopy(pass_, *this) && horizontal_filter.IsIdentity() &&
                           std::ranges::equal(channels, std::views::iota(0, 3));
    const RowFormat format =
        is_result ? output
                  : RowFormat::MakePacked(DType::kUint8, 3, input.width, !output.is_planar());
    AppendStage(MakeCompositeAlphaStage(input, format, alpha.background), format);
    if (is_result) return true;
    input = SelectChannels(format, channels);
    return false;
  }

  void AppendResultStages() {
    if (!IsCopy(pass_, *this)) return AppendArithmeticStages();
    const bool keeps_layout = HasSameLayout(input, output);
    if (horizontal_filter.IsIdentity() && keeps_layout && pass_.is_transposed) return;
    if (horizontal_filter.IsIdentity() && !keeps_layout &&
        (input.is_planar() || input.is_interleaved()))
      return AppendStage(MakeRepackStage(input, output), output);
    if (output.is_planar() || input.is_interleaved())
      return AppendStage(MakeGatherPixelsStage(input, output, horizontal_filter.first_input),
                         output);
    AppendArithmeticStages();
  }

  void AppendArithmeticStages() {
    const bool rounds_sums = pass_.resamples_bytes && Interpolates();
    Epilogue epilogue{.rounds_sums = rounds_sums,
                      .clamps_result = rounds_sums && HasNegativeWeights(pass_.resample->filter)};
    const std::span<const PointwiseOp> ops = FoldAffineOps(pass_, epilogue);
    if (!input.is_planar() && !input.is_interleaved()) AppendDenseCopy();
    const bool has_only_round_op = ops.size() == 1 && ops[0].op == Arithmetic::kRound;
    const bool is_affine = output.dtype == DType::kUint8
                               ? has_only_round_op
                               : output.dtype == DType::kFloat32 && ops.empty();
    if (is_affine && horizontal_filter.IsIdentity() && vertical_filter.tap_count == 1 &&
        HasSameLayout(input, output))
      return AppendStage(MakeAffineStage(input, output, epilogue), output);

    if (IsResizeTransposed() && HasNegativeWeights(pass_.resample->filter) && !input.is_planar())
      AppendDeinterleave();
    ResizeFormats formats = GetResizeFormats(input, epilogue, ops);
    if (IsResizeTransposed()) {
      AppendTransposedResizeStages(formats, epilogue);
    } else if (!rounds_sums || !PrefersFixedPointTiles() ||
               !TryAppendFixedPointTiles(formats, epilogue, ops)) {
      AppendResizeStages(formats.floats, formats.result, epilogue);
    }
    if (!ops.empty()) AppendStage(MakePointwiseStage(input, ops), input);
    if (formats.needs_store) AppendStage(MakeStoreStage(input, output), output);
  }

  ResizeFormats GetResizeFormats(const RowFormat& input_format, const Epilogue& epilogue,
                                 std::span<const PointwiseOp> ops) const {
    // Interleaved pixels stay interleaved, unless a PointwiseStage needs planes.
    const bool is_interleaved = ops.empty() && !output.is_planar() &&
                                (input_format.is_interleaved() ||
                                 (input_format.dtype == DType::kFloat32 && PrefersSparseResize()));
    const bool has_output_type =
        output.dtype == DType::kFloat32 || (output.dtype == DType::kUint8 && epilogue.rounds_sums);
    const bool needs_store =
        !ops.empty() || !has_output_type || (!output.is_planar() && !is_interleaved);
    const RowFormat floats =
        RowFormat::MakePacked(DType::kFloat32, pass_.channels, output.width, is_interleaved);
    return {.floats = floats, .result = needs_store ? floats : output, .needs_store = needs_store};
  }

  // Reproduces the integer stages of an upright image, whose horizontal pass is vertical here.
  void AppendTransposedResizeStages(const ResizeFormats& formats, const Epilogue& epilogue) {
    if (HasNegativeWeights(pass_.resample->filter)) {
      AppendFirstVerticalStage(kColumnPairs);
      AppendHorizontalStage(formats.floats);
    } else {
      RowFormat row_pair_format = formats.floats;
      row_pair_format.dtype = kRowPairs;
      AppendHorizontalStage(row_pair_format, TieRounding::kHalfUp);
    }
    AppendLastVerticalStage(formats.result, epilogue);
  }

  // If the stage does not support the input's layout, it reads a planar copy, so that the layout
  // does not affect the rounding. Fails only on a SIMD target without a TiledResizeStage.
  bool TryAppendFixedPointTiles(ResizeFormats& formats, const Epilogue& epilogue,
                                std::span<const PointwiseOp> ops) {
    StagePtr stage = TryMakeTiledStage(input, formats.result, epilogue);
    if (!stage) {
      RowFormat planar_format =
          input.is_planar() ? GetGatheredFormat(input, input.width)
                            : SelectChannels(GetDeinterleavedFormat(input), input.offsets());
      planar_format.width =
          std::max(planar_format.width, kCacheLine);  // Ring buffer rows are padded.
      const ResizeFormats planar_formats = GetResizeFormats(planar_format, epilogue, ops);
      stage = TryMakeTiledStage(planar_format, planar_formats.result, epilogue);
      if (!stage) return false;
      formats = planar_formats;
      input.is_planar() ? AppendDenseCopy() : AppendDeinterleave();
    }
    AppendVerticalStage(std::move(stage), formats.result);
    return true;
  }

  // `intermediate_format` is the format between a horizontal and a vertical stage.
  void AppendResizeStages(const RowFormat& intermediate_format, const RowFormat& output_format,
                          const Epilogue& epilogue) {
    if (StagePtr stage = TryMakeTwoPassStage(output_format, epilogue))
      return AppendVerticalStage(std::move(stage), output_format);
    if (PrefersVerticalPassFirst()) AppendFirstVerticalStage(input.dtype);
    if (CanFinishInShuffleStage(output_format, epilogue)) {
      if (auto shuffle = TrySelectShuffle(output_format, vertical_filter, epilogue)) {
        AppendShufflePreparation(shuffle->preparation);
        return AppendVerticalStage(std::move(shuffle->stage), output_format);
      }
      AppendGeneralHorizontalStages(intermediate_format);
    } else if (auto shuffle = TrySelectShuffle(intermediate_format, {}, {})) {
      AppendShufflePreparation(shuffle->preparation);
      AppendStage(std::move(shuffle->stage), intermediate_format);
    } else {
      AppendGeneralHorizontalStages(intermediate_format);
    }
    AppendLastVerticalStage(output_format, epilogue);
  }

  void AppendLastVerticalStage(const RowFormat& output_format, const Epilogue& epilogue) {
    AppendVerticalStage(
        input.dtype == kRowPairs
            ? MakeVerticalPairResizeStage(input, output_format, vertical_filter, epilogue)
            : MakeVerticalFloatResizeStage(input, output_format, vertical_filter, epilogue),
        output_format);
  }

  void AppendFirstVerticalStage(DType dtype) {
    const RowFormat format = GetRingFormat(dtype);
    AppendVerticalStage(input.dtype == DType::kUint8
                            ? MakeVerticalByteResizeStage(input, format, vertical_filter)
                            : MakeVerticalFloatResizeStage(input, format, vertical_filter, {}),
                        format);
    vertical_filter =
        ComputeFilterCoefficients({.output_range = {.count = input_row_count}}, nullptr);
  }

  void AppendShufflePreparation(ShufflePreparation preparation) {
    if (preparation.gathers_taps) AppendTapGather();
    if (preparation.deinterleaves_input) AppendDeinterleave();
  }

  // Supports every filter, and produces floats or kRowPairs in the layout of `output_format`.
  void AppendGeneralHorizontalStages(RowFormat output_format) {
    if (horizontal_filter.tap_count == 1) {
      if (!horizontal_filter.IsIdentity() ||
          (!output_format.is_planar() && !HasSameLayout(input, output_format))) {
        const RowFormat format = RowFormat::MakePacked(
            input.dtype, output_format.channels, output_format.width, !output_format.is_planar());
        AppendStage(MakeGatherPixelsStage(input, format, horizontal_filter.first_input), format);
      } else if (!HasSameLayout(input, output_format)) {
        AppendDeinterleave();
      }
      if (input.dtype == DType::kUint8) AppendFloatConversion();
      return;
    }
    // A large downscale without antialiasing reads few of the pixels.
    if (input.width > 2 * horizontal_filter.output_count * horizontal_filter.tap_count)
      AppendTapGather();
    if (RoundsBetweenPasses()) output_format.dtype = kRowPairs;
    AppendHorizontalStage(output_format);
  }

  void AppendHorizontalStage(const RowFormat& output_format,
                             TieRounding ties = TieRounding::kKeepHalf) {
    StagePtr stage =
        MakeHorizontalResizeStage(input, output_format, horizontal_filter, input_row_count, ties);
    if (output_format.dtype == kRowPairs) input_row_count = CeilDiv(input_row_count, 2);
    AppendStage(std::move(stage), output_format);
  }

  // Returns a ring buffer format with the layout of `input`.
  RowFormat GetRingFormat(DType dtype) const {
    if (input.is_planar()) return RowFormat::MakePlanar(dtype, input.channels, input.width);
    RowFormat format = input;
    format.dtype = dtype;
    return format;
  }

  // Without negative weights, omitting the intermediate rounding changes the result by at most 1.
  bool RoundsBetweenPasses() const {
    return pass_.resamples_bytes && pass_.resample->antialias && vertical_filter.tap_count > 1 &&
           (vertical_filter.tap_count > 2 || HasNegativeWeights(pass_.resample->filter));
  }

  // Returns whether the vertical pass resamples the upright image's width. PassBuilder allows that
  // only for a resize that IsOrientationIndependent.
  bool IsResizeTransposed() const {
    return horizontal_filter.tap_count > 1 && vertical_filter.tap_count > 1 &&
           pass_.row_axis().resampled_axis == &pass_.resample->axes.back();
  }

  // The vertical pass is cheaper, so it should run first in a downscale. For uint8 that changes
  // the rounding order, whose error is at most 1 only if no weight is negative.
  bool PrefersVerticalPassFirst() const {
    if (vertical_filter.tap_count == 1 || horizontal_filter.IsIdentity()) return false;
    if (input.dtype == DType::kFloat32) return input_row_count > vertical_filter.output_count;
    return pass_.resamples_bytes && !HasNegativeWeights(pass_.resample->filter) &&
           vertical_filter.tap_count > 2 && input.width >= kMinVerticalByteWidth;
  }

  // Above these measured scales, the other stages are slower because they also process unused
  // pixels.
  bool PrefersSparseResize() const {
    const int tap_count = horizontal_filter.tap_count;
    if (tap_count != vertical_filter.tap_count || (tap_count != 2 && tap_count != 4) ||
        RoundsBetweenPasses())
      return false;
    const double scale =
        static_cast<double>(input.width) / static_cast<double>(horizontal_filter.output_count);
    if (input.dtype == DType::kUint8)
      return input.is_interleaved() && scale > (tap_count == 4 ? 3 : 4);
    return scale > (input.is_planar() ? 2.1 : 0.75 * tap_count);
  }

  bool IsBilinear() const {
    return vertical_filter.tap_count == 2 && horizontal_filter.tap_count <= 2 &&
           !RoundsBetweenPasses();
  }
  // The shuffle and tiled stages apply one scale and bias to all lanes of a vector.
  bool IsUniformAcrossLanes(const RowFormat& output_format, const Epilogue& epilogue) const {
    return output_format.is_planar() || epilogue.IsUniform(pass_.channels);
  }
  bool CanFinishInShuffleStage(const RowFormat& output_format, const Epilogue& epilogue) const {
    return (vertical_filter.tap_count == 1 || IsBilinear()) &&
           IsUniformAcrossLanes(output_format, epilogue) &&
           (horizontal_filter.tap_count > 1 || output_format.dtype == DType::kFloat32);
  }

  // Returns null if separate stages or the ShuffleResizeStage are faster.
  StagePtr TryMakeTwoPassStage(const RowFormat& output_format, const Epilogue& epilogue) const {
    if (PrefersSparseResize())
      return MakeSparseResizeStage(input, output_format, horizontal_filter, vertical_filter,
                                   epilogue);
    if (epilogue.rounds_sums || !PrefersTiles(input.is_interleaved() && output_format.is_planar()))
      return nullptr;
    return TryMakeTiledStage(input, output_format, epilogue);
  }

  StagePtr TryMakeTiledStage(const RowFormat& input_format, const RowFormat& output_format,
                             const Epilogue& epilogue) const {
    if (!IsUniformAcrossLanes(output_format, epilogue)) return nullptr;
    return MakeTiledResizeStage(input_format, output_format, horizontal_filter, vertical_filter,
                                RoundsBetweenPasses(), epilogue);
  }

  bool PrefersTiles(bool deinterleaves_input) const {
    const auto [min_taps, max_taps] =
        std::minmax(horizontal_filter.tap_count, vertical_filter.tap_count);
    // Tiling is faster only if many input rows contribute to two output rows.
    const bool reuses_few_rows =
        input_row_count > (deinterleaves_input ? 3 : 6) * vertical_filter.output_count / 4;
    const bool prefers_shuffle = input.dtype == DType::kUint8 &&
                                 (PrefersVerticalPassFirst() || (IsBilinear() && reuses_few_rows));
    return min_taps > 1 && max_taps <= kMaxShuffleTaps && !prefers_shuffle;
  }

  // For 8-bit results, tiles round differently from the other stages, so this decision must not
  // depend on the input's layout.
  bool PrefersFixedPointTiles() const {
    constexpr int kMaxInputStep = 3;  // Up to this step, planar taps fit a shuffle window.
    const auto exceeds_max_step = [](int32_t a, int32_t b) {
      return std::abs(a - b) > kMaxInputStep;
    };
    return PrefersTiles(output.is_planar() && output.channels > 1) &&
           std::ranges::adjacent_find(horizontal_filter.first_input, exceeds_max_step) ==
               horizontal_filter.first_input.end();
  }

  // Tries the preparations from the cheapest to the most expensive.
  std::optional<ShuffleSelection> TrySelectShuffle(const RowFormat& output_format,
                                                   const FilterCoefficients& stage_vertical_filter,
                                                   const Epilogue& epilogue) const {
    if (input.dtype != DType::kUint8 || horizontal_filter.tap_count > kMaxShuffleTaps)
      return std::nullopt;
    // This stage does not round an intermediate result.
    if (RoundsBetweenPasses() && horizontal_filter.tap_count > 1) return std::nullopt;
    if (StagePtr stage = MakeShuffleResizeStage(input, output_format, horizontal_filter,
                                                stage_vertical_filter, epilogue))
      return ShuffleSelection{.stage = std::move(stage)};

    constexpr int64_t kMaxPlanarScale = 4;  // Up to this scale, planar taps fit a shuffle window.
    const bool can_deinterleave = input.is_interleaved() && output_format.is_planar();
    const FilterCoefficients gathered_filter = RebaseToGatheredTaps(horizontal_filter);
    for (const ShufflePreparation preparation :
         {ShufflePreparation{.deinterleaves_input = true},
          {.gathers_taps = true},
          {.gathers_taps = true, .deinterleaves_input = true}}) {
      if (preparation.deinterleaves_input && !can_deinterleave) continue;
      if (!preparation.gathers_taps &&
          input.width > kMaxPlanarScale * horizontal_filter.output_count)
        continue;
      RowFormat input_format = preparation.gathers_taps
                                   ? GetGatheredFormat(input, horizontal_filter.output_count *
                                                                  horizontal_filter.tap_count)
                                   : input;
      if (preparation.deinterleaves_input) {
        if (!input_format.is_interleaved()) continue;
        input_format = SelectChannels(GetDeinterleavedFormat(input_format), input_format.offsets());
      }
      // Ring buffer rows are padded, so a whole shuffle window can be loaded at any width.
      input_format.width = std::max(input_format.width, kCacheLine);
      if (StagePtr stage =
              MakeShuffleResizeStage(input_format, output_format,
                                     preparation.gathers_taps ? gathered_filter : horizontal_filter,
                                     stage_vertical_filter, epilogue))
        return ShuffleSelection{.preparation = preparation, .stage = std::move(stage)};
    }
    return std::nullopt;
  }

  const FusedPass& pass_;
  std::vector<PipelineStage> stages_;
};

}  // namespace

bool IsCopy(const FusedPass& pass, const StageRequest& request) {
  return request.input.dtype == request.output.dtype && pass.ops.empty() && !request.Interpolates();
}

// Such a resize of an upright image uses a VerticalByteResizeStage and a HorizontalResizeStage or,
// with negative weights, a HorizontalResizeStage and a VerticalPairResizeStage.
bool IsOrientationIndependent(const FusedPass& pass, const FilterCoefficients& horizontal_filter,
                              const FilterCoefficients& vertical_filter) {
  const auto is_large_filter = [](const FilterCoefficients& filter) {
    return filter.tap_count > kMaxShuffleTaps &&
           filter.GetInputRange().count >= kMinVerticalByteWidth;
  };
  return pass.resamples_bytes && is_large_filter(horizontal_filter) &&
         is_large_filter(vertical_filter) &&
         (pass.resample->antialias || !HasNegativeWeights(pass.resample->filter));
}

std::vector<PipelineStage> SelectStages(const FusedPass& pass, StageRequest request) {
  return StageSelector(pass, std::move(request)).BuildStages();
}

}  // namespace dvpp::fused
