#include "tests/kernels/random_chain.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

namespace dvpp {

RandomChain::RandomChain(uint32_t seed, const std::optional<ImageInput>& image_input)
    : random_(seed) {
  image_input ? AddImageInputSteps(*image_input) : AddArbitrarySteps();
}

void RandomChain::AddImageInputSteps(const ImageInput& input) {
  file_ = input.file;
  if (file_.empty()) {
    AddSource(DType::kUint8, {DrawLength() + 4, DrawLength() + 4, DrawChoice({1, 3, 4, 4})});
  } else {
    source_element_count_ = std::ssize(file_);
    builder_.AddSource(DType::kUint8, {source_element_count_});
    description_ = "an image file";
    EmitStep("decode", Decode{.header = input.header});
  }
  if (current_desc().dims[2].Is(4) && !DrawOneIn(4)) {
    if (DrawOneIn(4))
      EmitStep("BGRA to RGBA", Gather{2}, {builder_.AddOperand(DType::kInt64, {4}, {2, 1, 0, 3})});
    CompositeAlpha step;
    for (uint8_t& value : step.background) value = static_cast<uint8_t>(DrawInteger(0, 255));
    EmitStep("composite alpha", step);
  }
  const auto orientation = static_cast<int>(DrawInteger(1, 8));
  for (const Step& step : ListOrientationSteps(orientation, current_desc().dims))
    EmitStep(StrFormat("orientation {}", orientation), step);
  if (current_desc().dims[2].Is(3) && DrawOneIn(3))
    EmitStep("RGB to BGR", ConvertColor{.code = ConvertColor::kSwapRedAndBlue});
  if (DrawOneIn(2)) {
    layout_ = Layout::kNchw;
    EmitStep("permute", MakeLayoutPermute(Layout::kNhwc, Layout::kNchw, 3));
  }
  AddReshape();
  if (DrawOneIn(4)) {
    AddConvert();
    max_magnitude_ = 1;
    tolerance_ = 1e-6;
    EmitStep("divide", Elementwise{Arithmetic::kDiv},
             {builder_.AddOperand(DType::kFloat32, {}, {255})});
  }
  if (DrawOneIn(3)) AddSlice();
  if (!DrawOneIn(5))
    AddResampleWith(DrawOneIn(4) ? CoordinateTransform::kAsymmetric
                                 : CoordinateTransform::kHalfPixel);
  if (DrawOneIn(2)) AddSlice();
  if (DrawOneIn(3)) AddPad();
  if (current_desc().dtype == DType::kUint8 && DrawOneIn(2)) AddConvert();
  if (current_desc().dtype == DType::kFloat32) DrawOneIn(4) ? AddConvert() : AddArithmetic();
}

void RandomChain::AddArbitrarySteps() {
  layout_ = DrawOneIn(2) ? Layout::kNhwc : Layout::kNchw;
  const int64_t batch_size = DrawInteger(1, 2);
  Shape shape(DrawOneIn(2) ? 3 : 4, batch_size);
  const ImageAxes axes = GetImageAxes(layout_, shape.size());
  shape[axes.channel] = DrawOneIn(2) ? 3 : DrawInteger(1, 5);
  shape[axes.height] = DrawLength();
  shape[axes.width] = DrawLength();
  const bool is_yuv_frame = DrawOneIn(20);
  if (is_yuv_frame) shape = {3 * DrawLength(), 2 * DrawLength()};
  AddSource(DrawOneIn(3) && !is_yuv_frame ? DType::kFloat32 : DType::kUint8, shape);

  constexpr std::array kRowSourceSteps = {
      &RandomChain::AddWarp,          &RandomChain::AddRemap,       &RandomChain::AddBlur,
      &RandomChain::AddCorrelate,     &RandomChain::AddAdjustColor, &RandomChain::AddConvertColor,
      &RandomChain::AddChannelMatMul, &RandomChain::AddBinaryOp};
  if (current_desc().rank() == 2) {
    AddYuvToRgb();
  } else if (DrawOneIn(2) && current_desc().dims[image_axes().channel].min <= kMaxChannels) {
    (this->*kRowSourceSteps[DrawInteger(0, kRowSourceSteps.size() - 1)])();
  }
  constexpr std::array kFusibleSteps = {&RandomChain::AddSlice,      &RandomChain::AddResample,
                                        &RandomChain::AddResample,   &RandomChain::AddPad,
                                        &RandomChain::AddGather,     &RandomChain::AddPermute,
                                        &RandomChain::AddReshape,    &RandomChain::AddConvert,
                                        &RandomChain::AddArithmetic, &RandomChain::AddArithmetic};
  for (const int64_t steps = DrawInteger(1, 7); std::ssize(program().instructions) < steps;) {
    (this->*kFusibleSteps[DrawInteger(0, kFusibleSteps.size() - 1)])();
  }
}

int64_t RandomChain::DrawInteger(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(random_() % (high - low + 1));
}

int64_t RandomChain::DrawLength() {
  return DrawInteger(1, DrawOneIn(4) ? 6 : (DrawOneIn(3) ? 400 : 70));
}

// One source in three is a view, which may have gaps, negative strides and transposed axes.
void RandomChain::AddSource(DType dtype, const Shape& shape) {
  const bool is_strided = DrawOneIn(3);
  AxisVector<size_t> memory_order(shape.size());
  std::iota(memory_order.begin(), memory_order.end(), 0);
  if (is_strided && DrawOneIn(3)) {
    const int64_t axis = DrawInteger(0, std::ssize(shape) - 2);
    std::swap(memory_order[axis], memory_order[axis + 1]);
  }
  strides_ = shape;
  source_element_count_ = 1;
  for (size_t rank = shape.size(); rank-- > 0;) {
    const size_t i = memory_order[rank];
    strides_[i] = source_element_count_ + (is_strided && DrawOneIn(2) ? DrawInteger(0, 3) : 0);
    source_element_count_ += strides_[i] * (shape[i] - 1);
    if (!is_strided || !DrawOneIn(4)) continue;
    source_offset_ += strides_[i] * (shape[i] - 1);
    strides_[i] = -strides_[i];
  }
  builder_.AddSource(dtype, shape, is_strided ? &strides_ : nullptr);
  description_ = StrFormat("{}, strides {}", ToString(current_desc()), ToString(strides_));
}

TensorView RandomChain::GetSourceView(std::byte* memory) const {
  return program()[0].View(memory + source_offset_ * GetElementSize(program()[0].desc.dtype));
}

void RandomChain::FillSource(std::byte* memory) {
  if (!file_.empty()) {
    std::memcpy(memory, file_.data(), file_.size());
    return;
  }
  // Noise of only 0 and 255 maximizes the overshoot and the error of quantized weights.
  const bool uses_extremes = DrawOneIn(3);
  DispatchType(program()[0].desc.dtype, [&]<typename T>(T) {
    std::generate_n(reinterpret_cast<T*>(memory), source_element_count_, [&] {
      return CastValue<T>(uses_extremes ? 255.0 * static_cast<double>(DrawInteger(0, 1))
                                        : static_cast<double>(DrawInteger(0, 1023)) / 4);
    });
  });
}

void RandomChain::EmitStep(std::string_view name, const Step& step, std::vector<ValueId> operands) {
  builder_.AddStep(step, std::move(operands));
  tolerances_.push_back(tolerance_);
  description_ += StrFormat("\n  {} -> {}", name, ToString(current_desc()));
}

void RandomChain::AddSlice() {
  Slice step;
  std::string name = "slice";
  for (size_t axis = 0; axis < current_desc().rank(); ++axis) {
    if (DrawOneIn(2)) continue;
    const int64_t length = current_desc().dims[axis].min;
    const int64_t stride = DrawOneIn(5) ? DrawInteger(2, 6) : 1;
    const int64_t first = DrawInteger(0, (length - 1) / 3);
    const int64_t max_count = (length - 1 - first) / stride + 1;
    const int64_t count = DrawInteger((max_count + 1) / 2, max_count);
    const bool is_flipped = DrawOneIn(3);
    step.axes.push_back({.axis = axis,
                         .start = is_flipped ? first + (count - 1) * stride : first,
                         .count = count,
                         .step = is_flipped ? -stride : stride});
    name += StrFormat(" {}:{}+{}", axis, step.axes.back().start.min, step.axes.back().step);
  }
  EmitStep(name, step);
}

void RandomChain::AddResample() {
  using enum CoordinateTransform;
  AddResampleWith(DrawOneIn(2) ? kHalfPixel
                               : DrawChoice({kHalfPixelSymmetric, kPytorchHalfPixel, kAlignCorners,
                                             kAsymmetric, kHalfPixelUnshifted, kBox}));
}

void RandomChain::AddResampleWith(CoordinateTransform transform) {
  Resample step{
      .filter = DrawOneIn(4) ? DrawChoice({Filter::kArea, Filter::kLanczos, Filter::kBox,
                                           Filter::kHamming, Filter::kBins})
                             : DrawChoice({Filter::kNearest, Filter::kLinear, Filter::kCubic}),
      .coordinate_transform = transform,
      .rounding =
          DrawChoice({Rounding::kHalfDown, Rounding::kHalfUp, Rounding::kFloor, Rounding::kCeil}),
      .cubic_a = DrawOneIn(2) ? -0.5 : -0.75,
      .antialias = DrawOneIn(2),
      .exclude_outside = DrawOneIn(2),
      .outside_value = 7.6};
  if (transform == CoordinateTransform::kHalfPixel && DrawOneIn(3))
    step.rounding = DrawChoice({Rounding::kPillow, Rounding::kOpenCv});
  if (!IsNearestLinearOrCubic(step.filter))
    step.coordinate_transform = CoordinateTransform::kHalfPixel;
  for (const size_t axis : {image_axes().height, image_axes().width}) {
    if (DrawOneIn(8)) continue;
    const int64_t length = current_desc().dims[axis].min;
    const int64_t size =
        DrawOneIn(4) ? std::max<int64_t>(length / DrawInteger(2, 5), 1) : DrawLength();
    step.axes.push_back({.axis = axis,
                         .size = size,
                         .box_start = DrawOneIn(4) ? -0.25 : 0.125,
                         .box_end = DrawOneIn(4) ? 1.25 : 0.75,
                         .samples = DrawInteger(1, 3)});
    if (step.filter == Filter::kArea && size > length) step.antialias = false;
    if (step.filter == Filter::kBins) step.axes.back().box_end *= static_cast<double>(length);
  }
  if (step.filter != Filter::kNearest) {
    const double gain = HasNegativeWeights(step.filter) ? 2 : 1;
    const double step_size = current_desc().dtype == DType::kUint8 ? 1 : 2e-4 * max_magnitude_;
    tolerance_ = tolerance_ * gain + step_size;
    max_magnitude_ *= current_desc().dtype == DType::kUint8 ? 1 : gain;
  }
  EmitStep(StrFormat("resample filter {} transform {} antialias {} exclude {}",
                     static_cast<int>(step.filter), static_cast<int>(step.coordinate_transform),
                     step.antialias, step.exclude_outside),
           step);
}

void RandomChain::AddPad() {
  Pad step{.mode = DrawOneIn(2) ? PadMode::kConstant : DrawPadMode()};
  for (const size_t axis : {image_axes().height, image_axes().width}) {
    if (!DrawOneIn(4))
      step.axes.push_back({.axis = axis, .before = DrawInteger(0, 9), .after = DrawInteger(0, 20)});
  }
  max_magnitude_ = std::max(max_magnitude_, 114.0);
  EmitStep(StrFormat("pad mode {}", static_cast<int>(step.mode)), step,
           {builder_.AddOperand(current_desc().dtype, {}, {114})});
}

void RandomChain::AddGather() {
  const int64_t channels = current_desc().dims[image_axes().channel].min;
  std::vector<double> indices(DrawInteger(1, 4));
  for (double& index : indices) index = static_cast<double>(DrawInteger(-channels, channels - 1));
  EmitStep("gather", Gather{image_axes().channel},
           {builder_.AddOperand(DType::kInt64, {std::ssize(indices)}, indices)});
}

// Changes the layout, or swaps height and width.
void RandomChain::AddPermute() {
  ImageAxes source_axes = image_axes();
  if (DrawOneIn(12)) {
    std::swap(source_axes.height, source_axes.width);
  } else {
    layout_ = layout_ == Layout::kNhwc ? Layout::kNchw : Layout::kNhwc;
  }
  Permute step{AxisVector<size_t>(current_desc().rank())};
  step.order[image_axes().channel] = source_axes.channel;
  step.order[image_axes().height] = source_axes.height;
  step.order[image_axes().width] = source_axes.width;
  EmitStep("permute", step);
}

// Adds a batch axis, or merges it into the next one.
void RandomChain::AddReshape() {
  const Dims& source_dims = current_desc().dims;
  Dims dims = source_dims.size() == 3
                  ? Dims{1, source_dims[0], source_dims[1], source_dims[2]}
                  : Dims{source_dims[0] * source_dims[1], source_dims[2], source_dims[3]};
  EmitStep("reshape", Reshape{dims});
}

void RandomChain::AddConvert() {
  DType target_dtype = DType::kFloat32;
  if (current_desc().dtype == DType::kFloat32)
    target_dtype = DrawOneIn(2) ? DType::kUint8 : DType::kFloat16;
  if (tolerance_ > 0 && target_dtype == DType::kUint8) tolerance_ = std::ceil(tolerance_);
  if (tolerance_ > 0 && target_dtype == DType::kFloat16) tolerance_ += max_magnitude_ / 1024;
  if (target_dtype == DType::kFloat16 && max_magnitude_ > 6e4) return;
  if (target_dtype == DType::kUint8) max_magnitude_ = 255;
  EmitStep("convert", Convert{target_dtype});
}

void RandomChain::AddArithmetic() {
  using enum Arithmetic;
  if (current_desc().dtype != DType::kFloat32) return AddConvert();
  const auto op = DrawOneIn(6) ? DrawChoice({kMin, kMax, kNeg, kFloor, kCeil, kRound})
                               : DrawChoice({kAdd, kSub, kMul, kDiv});
  const bool is_rounding_op = op == kFloor || op == kCeil || op == kRound;
  if (is_rounding_op && tolerance_ > 0) tolerance_ = std::ceil(tolerance_);
  if (is_rounding_op) max_magnitude_ += 1;
  if (IsUnary(op)) return EmitStep(StrFormat("unary {}", static_cast<int>(op)), Elementwise{op});

  Shape shape(current_desc().rank(), 1);
  if (DrawOneIn(2)) shape[image_axes().channel] = current_desc().dims[image_axes().channel].min;
  std::vector<double> operand(shape[image_axes().channel]);
  const bool is_scaling_op = op == kMul || op == kDiv;
  for (double& value : operand)
    value = static_cast<double>(DrawInteger(5, 20)) * (is_scaling_op ? 0.1 : 7.3);
  max_magnitude_ = is_scaling_op ? 2 * max_magnitude_ : max_magnitude_ + 146;
  tolerance_ = (is_scaling_op ? 2 * tolerance_ : tolerance_) + 1e-6 * max_magnitude_;
  const ValueId constant = builder_.AddOperand(DType::kFloat32, shape, operand);
  EmitStep(StrFormat("binary {}", static_cast<int>(op)), Elementwise{op},
           op != kDiv && DrawOneIn(3) ? std::vector{constant, builder_.current()}
                                      : std::vector{constant});
}

}  // namespace dvpp
