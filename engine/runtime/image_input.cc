#include "engine/runtime/image_input.h"

namespace dvpp {
namespace {

class ImageConverter {
 public:
  ImageConverter(ProgramBuilder& builder, ValueId source, const Argument& argument,
                 const Edge& edge, const ImageOptions& options)
      : builder_(builder),
        argument_(argument),
        declared_desc_(edge.declared),
        options_(options),
        is_labels_(edge.image_mode == ImageMode::kLabels),
        image_(source) {}

  ValueId EmitConversion() && {
    ResolveTargetFormat();
    if (argument_.header) {
      EmitDecode(*argument_.header);
    } else {
      CheckPixels();
    }
    if (!is_labels_) EmitChannelConversion();
    if (argument_.header) EmitOrientation(argument_.header->orientation);
    EmitLayout();
    EmitValueRange();
    CheckInputDesc(desc(), declared_desc_);
    return image_;
  }

 private:
  // The reference is invalidated by the next Emit.
  const TensorDesc& desc() const { return builder_.program()[image_].desc; }
  int64_t channel_count() const { return desc().dims[2].min; }

  template <typename... Operands>
  void Emit(const Step& step, Operands... operands) {
    const int32_t node = ~static_cast<int32_t>(argument_.input_index);
    image_ = builder_.Emit(step, std::array{image_, operands...}, node, /*is_placeholder=*/false);
  }

  void ResolveTargetFormat() {
    std::optional<Layout> layout = InferImageLayout(declared_desc_);
    Dim channels = declared_desc_.has_rank && declared_desc_.rank() == 2 ? 1 : 0;
    // A decoded image has a layout of its own, which a file lacks.
    if (!layout && !argument_.header && channels.Is(0)) layout = Layout::kNhwc;
    if (layout) {
      channels = declared_desc_.has_rank && declared_desc_.rank() >= 3
                     ? declared_desc_.dims[GetImageAxes(*layout, declared_desc_.rank()).channel]
                     : Dim::Any();
    }
    for (const int64_t count : {4, 1, 3}) {
      if (channels.Contains(count)) target_channel_count_ = count;
    }
    if (target_channel_count_ == 0) {
      ThrowError("{} does not show where an image's 1, 3 or 4 channels go; set the option shape",
                 ToString(declared_desc_));
    }
    if (declared_desc_.dtype == DType::kInt8 || declared_desc_.dtype == DType::kBool)
      ThrowError("{} cannot hold an image's values from 0 to 255", GetName(declared_desc_.dtype));
    target_layout_ = layout.value_or(Layout::kNhwc);
  }

  void CheckPixels() const {
    const bool is_valid =
        desc().rank() == 3 &&
        (is_labels_ ? channel_count() == 1
                    : desc().dtype == DType::kUint8 &&
                          (channel_count() == 1 || channel_count() == 3 || channel_count() == 4));
    if (is_valid) return;
    ThrowError("is {}, needs {}", ToString(desc()),
               is_labels_ ? "integer labels as [H, W, 1]" : "uint8 [H, W, 1, 3 or 4]");
  }

  void EmitDecode(const ImageHeader& header) {
    const bool needs_alpha =
        header.has_alpha && !is_labels_ && (options_.background || target_channel_count_ == 4);
    const bool needs_luma = header.is_jpeg && header.is_gray && target_channel_count_ == 1;
    Emit(Decode{.header = header,
                .channels = needs_alpha ? 4 : (needs_luma || is_labels_ ? 1 : 3),
                .as_labels = is_labels_});
  }

  void EmitChannelConversion() {
    if (channel_count() == 4 && target_channel_count_ != 4) {
      if (options_.background) {
        Emit(CompositeAlpha{*options_.background});
      } else {
        Emit(Slice{{{.axis = 2, .start = 0, .count = 3}}});
      }
    }
    if (channel_count() == 1 && target_channel_count_ > 1)
      Emit(ConvertColor{.code = ConvertColor::kGrayToRgb});
    if (channel_count() == 3 && target_channel_count_ != 3) {
      Emit(ConvertColor{.code = target_channel_count_ == 1 ? ConvertColor::kRgbToGray
                                                           : ConvertColor::kAddAlpha});
    }
  }

  // EXIF orientations 5 to 8 transpose the image first.
  void EmitOrientation(int orientation) {
    if (orientation >= 5) Emit(Permute{{1, 0, 2}});
    const bool flips_height =
        orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8;
    const bool flips_width =
        orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7;
    Slice flips;
    for (const size_t axis : {0, 1}) {
      const int64_t length = desc().dims[axis].min;
      if (axis == 0 ? flips_height : flips_width)
        flips.axes.push_back({.axis = axis, .start = length - 1, .count = length, .step = -1});
    }
    if (!flips.axes.empty()) Emit(flips);
  }

  void EmitLayout() {
    // An array is already in the channel order that the graph expects.
    if (options_.is_bgr && argument_.kind != InputKind::kTensor && channel_count() > 1) {
      Emit(ConvertColor{.code = channel_count() == 3 ? ConvertColor::kSwapRedAndBlue
                                                     : ConvertColor::kSwapRedAndBlueWithAlpha});
    }
    if (target_layout_ == Layout::kNchw) Emit(MakeLayoutPermute(Layout::kNhwc, Layout::kNchw, 3));
    const Dims dims = desc().dims;
    if (declared_desc_.rank() == 2) Emit(Reshape{{dims[0], dims[1]}});
    if (declared_desc_.rank() == 4) Emit(Reshape{{1, dims[0], dims[1], dims[2]}});
  }

  void EmitValueRange() {
    if (IsFloat(declared_desc_.dtype) && !is_labels_ && options_.float_range != 255) {
      const DType dtype =
          declared_desc_.dtype == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
      const Tensor divisor = Tensor::FromValues(dtype, {}, std::array{255 / options_.float_range});
      Emit(Convert{dtype});
      Emit(Elementwise{Arithmetic::kDiv}, builder_.AddConstant(divisor.view()));
    }
    if (desc().dtype != declared_desc_.dtype) Emit(Convert{declared_desc_.dtype});
  }

  ProgramBuilder& builder_;
  const Argument& argument_;
  const TensorDesc& declared_desc_;
  const ImageOptions& options_;
  bool is_labels_;
  ValueId image_;  // The result so far, which is [H, W, C] until EmitLayout.
  Layout target_layout_ = Layout::kNhwc;
  int64_t target_channel_count_ = 0;
};

}  // namespace

ValueId EmitImageConversion(ProgramBuilder& builder, ValueId source, const Argument& argument,
                            const Edge& edge, const ImageOptions& options) {
  const auto convert_image = [&] {
    return ImageConverter(builder, source, argument, edge, options).EmitConversion();
  };
  if (!argument.item_index) return convert_image();
  return WithErrorContext([&] { return StrFormat("item {}", *argument.item_index); },
                          convert_image);
}

}  // namespace dvpp
