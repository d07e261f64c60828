#include "kernels/fused/source/row_source.h"

#include <algorithm>

#include "kernels/fused/source/sources.h"

namespace dvpp::fused {
namespace {

// A visitor that returns the RowSourceDesc of a Step, or nullopt if no RowSource computes it.
class RowSourceDescriber {
 public:
  RowSourceDescriber(const Program& program, const Instruction& instruction)
      : program_(program),
        instruction_(instruction),
        result_desc_(program[instruction.result].desc) {}

  std::optional<RowSourceDesc> operator()(const Warp& step) const {
    const std::optional<RowSourceDesc> desc =
        Require32BitOffsets(DescribePixels(MakeWarpSource, step.layout));
    return desc && desc->is_interleaved && desc->channels == 2 ? std::nullopt : desc;
  }
  std::optional<RowSourceDesc> operator()(const Remap& /*step*/) const {
    return operand(1).strides == nullptr ? Require32BitOffsets(DescribePlanes(MakeWarpSource))
                                         : std::nullopt;
  }
  std::optional<RowSourceDesc> operator()(const Blur& step) const {
    return step.border != PadMode::kWrap ? DescribePixels(MakeBlurSource, step.layout)
                                         : std::nullopt;
  }
  std::optional<RowSourceDesc> operator()(const Correlate& step) const {
    return !step.sums_channels && operand(1).strides == nullptr
               ? DescribePlanes(MakeCorrelationSource)
               : std::nullopt;
  }

  std::optional<RowSourceDesc> operator()(const AdjustColor& step) const {
    using enum AdjustColor::Kind;
    std::optional<RowSourceDesc> desc = DescribePixels(MakeToneSource, step.layout);
    if (!desc) return desc;
    switch (step.kind) {
      case kSaturation:
      case kHsvSaturation:
      case kHue:
        desc->create_source = MakeColorSource;
        return desc->channels == 3 ? desc : std::nullopt;
      case kSharpness: desc->create_source = MakeSharpnessSource; return desc;
      case kContrast:
      case kChannelContrast: desc->requires_whole_image = true; return desc;
      case kAutoContrast:
        desc->requires_whole_image = true;
        return result_desc_.dtype == DType::kUint8 && step.range == std::array{0.0, 0.0} &&
                       step.ignored_levels.none()
                   ? desc
                   : std::nullopt;
      case kBrightness:
      case kInvert: return desc;
      case kPosterize:
      case kSolarize: return result_desc_.dtype == DType::kUint8 ? desc : std::nullopt;
      default: return std::nullopt;
    }
  }
  // PassBuilder folds channel shuffles into offsets.
  std::optional<RowSourceDesc> operator()(const ConvertColor& step) const {
    return !step.IsChannelShuffle() ? DescribePixels(MakeColorSource, step.layout) : std::nullopt;
  }
  std::optional<RowSourceDesc> operator()(const ChannelMatMul& step) const {
    const size_t rank = result_desc_.rank();
    if (rank < 3 || (step.axis != rank - 1 && step.axis != rank - 3) ||
        operand(1).strides != nullptr || !operand(1).desc.dims[0].is_static() ||
        operand(1).desc.dims[0].max > kMaxChannels)
      return std::nullopt;
    return DescribePixels(MakeColorSource, step.axis == rank - 1 ? Layout::kNhwc : Layout::kNchw);
  }

  std::optional<RowSourceDesc> operator()(const Elementwise& step) const {
    constexpr int64_t kMinWidth = 16;
    const auto is_full_image = [&](size_t i) {
      return !operand(i).is_constant && operand(i).strides == nullptr &&
             std::ranges::equal(operand(i).desc.dims, result_desc_.dims,
                                [](const Dim& a, const Dim& b) { return a.Is(1) == b.Is(1); });
    };
    if (!IsAffineArithmetic(step.op) || result_desc_.dtype != DType::kFloat32 ||
        result_desc_.rank() < 3 || !is_full_image(0) || !is_full_image(1))
      return std::nullopt;
    const std::optional<RowSourceDesc> desc =
        result_desc_.dims.back().max <= kMaxChannels
            ? DescribePixels(MakeBinaryOpSource, Layout::kNhwc)
            : DescribePlanes(MakeBinaryOpSource);
    return desc && result_desc_.dims[desc->height_axis + 1].max >= kMinWidth ? desc : std::nullopt;
  }

  std::optional<RowSourceDesc> operator()(const YuvToRgb& /*step*/) const {
    const Strides* strides = operand(0).strides;
    if (strides != nullptr && strides->back() != 1) return std::nullopt;
    RowSourceDesc desc = DescribeResult(MakeYuvSource, Layout::kNhwc);
    desc.column_alignment = 2;
    desc.supports_planar = true;
    return desc;
  }
  // Until the header is known, the file is assumed to be a JPEG.
  std::optional<RowSourceDesc> operator()(const Decode& step) const {
    const bool is_png = step.header && step.header->is_streamable_png;
    if ((step.header && !step.header->is_jpeg && !is_png) || step.min_decoded_fraction ||
        step.as_labels || !step.channels.is_static() || operand(0).strides != nullptr)
      return std::nullopt;
    RowSourceDesc desc = DescribeResult(is_png ? MakePngSource : MakeJpegSource, Layout::kNhwc);
    desc.requires_whole_image = desc.is_sequential = true;
    desc.supports_planar = !is_png;
    return desc;
  }

  std::optional<RowSourceDesc> operator()(const auto& /*step*/) const { return std::nullopt; }

 private:
  using Factory = decltype(RowSourceDesc::create_source);

  const Value& operand(size_t i) const { return program_[instruction_.operands[i]]; }

  RowSourceDesc DescribeResult(Factory factory, Layout layout) const {
    const ImageAxes axes = GetImageAxes(layout, result_desc_.rank());
    RowSourceDesc desc{
        .instruction = &instruction_, .create_source = factory, .height_axis = axes.height};
    const Dim& channels = result_desc_.dims[axes.channel];
    if (!channels.is_static() || channels.max > kMaxChannels) return desc;
    desc.channel_axis = axes.channel;
    desc.channels = static_cast<int>(channels.max);
    desc.is_interleaved = layout == Layout::kNhwc && desc.channels > 1;
    return desc;
  }

  // Returns `desc` if the operand is a nonempty uint8 or float32 image with dense rows.
  std::optional<RowSourceDesc> RequireDenseRows(const RowSourceDesc& desc) const {
    const Value& source = operand(0);
    const DType dtype = source.desc.dtype;
    if ((dtype != DType::kUint8 && dtype != DType::kFloat32) ||
        CountElements(source.desc.dims).Is(0))
      return std::nullopt;
    int64_t dense_stride = 1;
    for (size_t axis = source.desc.rank();
         source.strides != nullptr && --axis > desc.height_axis;) {
      if ((*source.strides)[axis] != dense_stride) return std::nullopt;
      dense_stride *= source.desc.dims[axis].max;
    }
    return desc;
  }

  std::optional<RowSourceDesc> DescribePixels(Factory factory, Layout layout) const {
    const RowSourceDesc desc = DescribeResult(factory, layout);
    return desc.channel_axis ? RequireDenseRows(desc) : std::nullopt;
  }

  // With more than kMaxChannels channels, each plane is a separate image.
  std::optional<RowSourceDesc> DescribePlanes(Factory factory) const {
    return RequireDenseRows(DescribeResult(factory, Layout::kNchw));
  }

  // The warp kernels address their taps with 32-bit offsets.
  std::optional<RowSourceDesc> Require32BitOffsets(const std::optional<RowSourceDesc>& desc) const {
    if (!desc || !CountElements(operand(0).desc.dims).is_static()) return desc;
    const SourceImage source(program_, instruction_.operands[0], *desc);
    const int64_t max_offset =
        (source.height + 4) * std::abs(source.row_stride) + source.width * source.pixel_stride;
    return max_offset < INT32_MAX / 2 && source.height < INT32_MAX / 4 ? desc : std::nullopt;
  }

  const Program& program_;
  const Instruction& instruction_;
  const TensorDesc& result_desc_;
};

}  // namespace

std::optional<RowSourceDesc> DescribeRowSource(const Program& program,
                                               const Instruction& instruction) {
  return std::visit(RowSourceDescriber(program, instruction), instruction.step);
}

SourceImage::SourceImage(const Program& program, ValueId operand, const RowSourceDesc& desc)
    : id(operand), dtype(program[operand].desc.dtype) {
  const TensorView view = program[operand].View(nullptr);
  const auto get_byte_stride = [&](size_t axis) {
    return view.strides[axis] * GetElementSize(dtype);
  };
  height = view.shape[desc.height_axis];
  width = view.shape[desc.height_axis + 1];
  row_stride = get_byte_stride(desc.height_axis);
  pixel_stride = get_byte_stride(desc.height_axis + 1);
  for (size_t axis = view.rank(); axis-- > 0;) {
    if (axis == desc.channel_axis) {
      channels = static_cast<int>(view.shape[axis]);
      is_interleaved = axis > desc.height_axis && channels > 1;
      plane_stride = get_byte_stride(axis);
    } else if (axis < desc.height_axis) {
      batch.push_back({.count = view.shape[axis], .source_stride = get_byte_stride(axis)});
    }
  }
}

PixelRow SourceImage::GetRow(const RowSourceContext& context, int64_t y, int64_t x) const {
  std::byte* row_start = context.data[id] + y * row_stride + x * pixel_stride;
  int64_t image = context.image_index;
  for (size_t i = 0; image > 0; image /= batch[i++].count)
    row_start += image % batch[i].count * batch[i].source_stride;
  PixelRow row{.channels = channels, .is_interleaved = is_interleaved};
  for (int c = 0; c < channels; ++c) row.planes[c] = row_start + c * plane_stride;
  return row;
}

}  // namespace dvpp::fused
