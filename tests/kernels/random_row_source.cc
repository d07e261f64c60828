// The Steps of a RandomChain that can only start a fused pass. Each function adds nothing if its
// Step does not support the source.

#include <algorithm>
#include <cmath>

#include "tests/kernels/random_chain.h"

namespace dvpp {

std::vector<double> RandomChain::DrawReals(int64_t count, double low, double high) {
  std::vector<double> values(count);
  std::ranges::generate(values, [&] { return DrawReal(low, high); });
  return values;
}

void RandomChain::AddRoundingTolerance(double gain) {
  const bool is_uint8 = current_desc().dtype == DType::kUint8;
  max_magnitude_ *= is_uint8 ? 1 : gain;
  tolerance_ = is_uint8 ? 1 : 2e-5 * max_magnitude_;
}

void RandomChain::AddWarp() {
  const double angle = DrawOneIn(4) ? 0 : DrawReal(-3.2, 3.2);
  const double scale = DrawOneIn(4) ? 1 : DrawReal(0.3, 1.5);
  // The coefficient is small, because rounding errors grow near the horizon.
  const double perspective = DrawOneIn(2) ? 0 : 0.0011;
  Warp step{.layout = layout_,
            .height = DrawLength(),
            .width = DrawLength(),
            .filter = DrawChoice({Filter::kNearest, Filter::kLinear, Filter::kCubic}),
            .border = DrawPadMode(),
            .fill = 7.6};
  for (int64_t i = current_desc().rank() == 4 ? current_desc().dims[0].min : 1; i > 0; --i) {
    step.matrices.push_back(
        {scale * std::cos(angle), -std::sin(angle), static_cast<double>(DrawInteger(-8, 40)) / 2,
         std::sin(angle), scale * std::cos(angle), DrawReal(-4, 20),
         DrawReal(-perspective, perspective), DrawReal(-perspective, perspective), 1});
  }
  if (step.filter != Filter::kNearest) AddRoundingTolerance(2);
  EmitStep(StrFormat("warp filter {} border {}", static_cast<int>(step.filter),
                     static_cast<int>(step.border)),
           step);
}

void RandomChain::AddRemap() {
  if (current_desc().dtype != DType::kFloat32 || current_desc().rank() != 4 ||
      layout_ != Layout::kNchw)
    return;
  const Shape shape = {current_desc().dims[0].min, DrawInteger(1, 20), DrawLength(), 2};
  const Remap step{.filter = DrawChoice({Filter::kNearest, Filter::kLinear, Filter::kCubic}),
                   .border = DrawPadMode(),
                   .align_corners = DrawOneIn(2)};
  AddRoundingTolerance(2);
  EmitStep("remap", step,
           {builder_.AddOperand(DType::kFloat32, shape,
                                DrawReals(shape[0] * shape[1] * shape[2] * 2, -1.3, 1.3))});
}

void RandomChain::AddBlur() {
  constexpr std::array kBorders = {PadMode::kConstant, PadMode::kEdge, PadMode::kReflect,
                                   PadMode::kSymmetric};
  const Blur step{.layout = layout_,
                  .size = {2 * DrawInteger(0, 14) + 1, 2 * DrawInteger(0, 14) + 1},
                  .sigma = {DrawReal(0.1, 9), DrawReal(0.1, 9)},
                  .border = kBorders[DrawInteger(0, 3)]};
  AddRoundingTolerance(1);
  EmitStep(StrFormat("blur {} by {} border {}", step.size[0], step.size[1],
                     static_cast<int>(step.border)),
           step);
}

void RandomChain::AddCorrelate() {
  if (current_desc().dtype != DType::kFloat32 || current_desc().rank() != 4 ||
      layout_ != Layout::kNchw)
    return;
  const Dims dims = current_desc().dims;
  const Shape shape = {DrawOneIn(2) ? 1 : dims[0].min, dims[1].min,
                       std::min(DrawInteger(1, 5), dims[2].min),
                       std::min(DrawInteger(1, 5), dims[3].min)};
  AddRoundingTolerance(3);
  EmitStep("correlate", Correlate{.sums_channels = false},
           {builder_.AddOperand(DType::kFloat32, shape,
                                DrawReals(shape[0] * shape[1] * shape[2] * shape[3], -0.1, 0.1))});
}

void RandomChain::AddAdjustColor() {
  using enum AdjustColor::Kind;
  const auto kind =
      DrawChoice({kBrightness, kContrast, kChannelContrast, kSaturation, kHsvSaturation, kHue,
                  kSharpness, kAutoContrast, kEqualize, kInvert, kPosterize, kSolarize});
  const bool is_uint8 = current_desc().dtype == DType::kUint8;
  const bool needs_rgb =
      kind == kContrast || kind == kSaturation || kind == kHsvSaturation || kind == kHue;
  if ((needs_rgb && !current_desc().dims[image_axes().channel].Is(3)) ||
      (!is_uint8 && (kind == kEqualize || kind == kPosterize)))
    return;
  if (kind != kInvert && kind != kPosterize && kind != kSolarize) AddRoundingTolerance(4);
  EmitStep(StrFormat("adjust {}", static_cast<int>(kind)),
           AdjustColor{.layout = layout_,
                       .kind = kind,
                       .amount = kind == kPosterize ? 3 : DrawReal(0, 2),
                       .range = {kind == kSolarize ? DrawReal(0, 99) : 0,
                                 kind == kSolarize ? DrawReal(99, 300) : 0}});
}

void RandomChain::AddConvertColor() {
  const ConvertColor step{.layout = layout_, .code = static_cast<int>(DrawInteger(0, 11))};
  if (!current_desc().dims[image_axes().channel].Is(step.channels_in())) return;
  if (current_desc().dtype == DType::kFloat32) AddRoundingTolerance(1);
  EmitStep(StrFormat("convert color {}", step.code), step);
}

void RandomChain::AddChannelMatMul() {
  const Shape shape = {current_desc().dims[image_axes().channel].min, DrawInteger(1, 4)};
  max_magnitude_ *= 4;
  tolerance_ = 1e-6 * max_magnitude_;
  EmitStep("channel matmul", ChannelMatMul{image_axes().channel},
           {builder_.AddOperand(DType::kFloat32, shape, DrawReals(shape[0] * shape[1], -1, 1))});
}

void RandomChain::AddBinaryOp() {
  if (current_desc().dtype != DType::kFloat32) return;
  const Shape shape = GetMaxShape(current_desc().dims);
  const ValueId second_operand = builder_.AddOperand(
      DType::kFloat32, shape, DrawReals(CountElements(current_desc().dims).min, 0.5, 2),
      /*is_constant=*/false);
  max_magnitude_ *= 2;
  EmitStep("binary op",
           Elementwise{DrawChoice(
               {Arithmetic::kAdd, Arithmetic::kSub, Arithmetic::kMul, Arithmetic::kDiv})},
           {second_operand});
}

void RandomChain::AddYuvToRgb() {
  layout_ = Layout::kNhwc;
  EmitStep("yuv",
           YuvToRgb{.v_first = DrawOneIn(2), .bt709 = DrawOneIn(2), .full_range = DrawOneIn(2)});
}

}  // namespace dvpp
