// Ops that change an image's tones and colors.

#include <algorithm>
#include <cmath>

#include "engine/ops/image.h"
#include "engine/ops/op_table.h"

namespace dvpp {
namespace {

using Kind = AdjustColor::Kind;

void EmitAdjust(LoweringContext& op, AdjustColor step) {
  const ImageInput image(op);
  step.layout = image.layout;
  image.SetOutput(op, EmitOnPixels(op, step, image));
}

// Lowers an op whose second input is the amount.
template <Kind kKind>
void LowerWithAmount(LoweringContext& op) {
  const bool allows_negative = kKind == Kind::kHue || kKind == Kind::kHsvSaturation;
  const double placeholder = kKind == Kind::kHue ? 0 : 1;
  EmitAdjust(op, {.kind = kKind,
                  .amount = ReadNumber(op, op.node().GetInputPort(1).name, placeholder,
                                       allows_negative ? -INFINITY : 0, INFINITY)});
}

template <Kind kKind>
void LowerWithoutParameters(LoweringContext& op) {
  EmitAdjust(op, {.kind = kKind});
}

void LowerAdjustContrast(LoweringContext& op) {
  EmitAdjust(op, {.kind = op.MapChoice("mean_mode", {Kind::kChannelContrast, Kind::kContrast}),
                  .amount = ReadNumber(op, "contrast_factor", 1, -INFINITY, INFINITY)});
}

void LowerAutoContrast(LoweringContext& op) {
  const auto& cutoff = op.GetAttribute<Reals>("cutoff");
  if (cutoff.size() != 2 ||
      !std::ranges::all_of(cutoff, [](double c) { return c >= 0 && c < 50; })) {
    ThrowError("cutoff is {}, needs two percentages from 0 to under 50", ToString(cutoff));
  }
  AdjustColor step{.kind = Kind::kAutoContrast, .range = {cutoff[0], cutoff[1]}};
  for (const int64_t value : op.GetAttribute<Ints>("ignore")) {
    if (value < 0 || value > 255) ThrowError("ignore holds {}, needs 0..255", value);
    step.ignored_levels.set(value);
  }
  EmitAdjust(op, step);
}

void LowerPosterize(LoweringContext& op) {
  const int64_t bits = op.GetAttribute<int64_t>("bits");
  if (bits < 0 || bits > 8) ThrowError("bits is {}, needs 0..8", bits);
  EmitAdjust(op, {.kind = Kind::kPosterize, .amount = static_cast<double>(bits)});
}

void LowerSolarize(LoweringContext& op) {
  const auto& range = op.GetAttribute<Reals>("threshold");
  if (range.size() != 2 || !(range[0] <= range[1]))
    ThrowError("threshold is {}, needs [min, max]", ToString(range));
  EmitAdjust(op, {.kind = Kind::kSolarize, .range = {range[0], range[1]}});
}

struct Term {
  Arithmetic op;
  std::string_view port;
};

// Emits float32 arithmetic with per-channel parameters, which can fuse with adjacent Steps.
void EmitArithmetic(LoweringContext& op, std::initializer_list<Term> terms, DType dtype) {
  const ImageInput image(op);
  ValueId y = ConvertTo(op, image.id, DType::kFloat32);
  for (const Term& term : terms)
    y = op.Emit(Elementwise{term.op}, {y, image.ReadPerChannel(op, term.port)});
  image.SetOutput(op, ConvertTo(op, y, dtype));
}

void LowerAdjustBrightness(LoweringContext& op) {
  EmitArithmetic(op, {{Arithmetic::kAdd, "delta"}}, op.GetDType(op.x()));
}

void LowerContrastWithMean(LoweringContext& op) {
  using enum Arithmetic;
  EmitArithmetic(op, {{kSub, "mean"}, {kMul, "contrast_factor"}, {kAdd, "mean"}},
                 op.GetDType(op.x()));
}

void LowerNormalize(LoweringContext& op) {
  EmitArithmetic(op, {{Arithmetic::kSub, "mean"}, {Arithmetic::kDiv, "variance"}},
                 op.GetAttribute<DType>("dtype"));
}

void LowerImgToTensor(LoweringContext& op) {
  const ImageInput image(op);
  const ValueId floats = ConvertTo(op, image.id, DType::kFloat32);
  const ValueId scaled_image =
      op.Emit(Elementwise{Arithmetic::kDiv}, {floats, op.AddScalar(DType::kFloat32, 255)});
  const ValueId y = ChangeLayout(op, scaled_image, image.layout, Layout::kNchw);
  op.SetLayout(y, Layout::kNchw);
  op.SetOutput(y);
}

void LowerRgbToGrayscale(LoweringContext& op) {
  const ImageInput image(op);
  const int64_t channels = op.GetAttribute<int64_t>("output_channels");
  if (channels != 1 && channels != 3) ThrowError("output_channels is {}, needs 1 or 3", channels);
  const ValueId gray = EmitOnPixels(
      op, ConvertColor{.layout = image.layout, .code = ConvertColor::kRgbToGray}, image);
  Dims dims(image.rank(), 1);
  dims[image.axes.channel] = channels;
  image.SetOutput(op, channels == 1 ? gray : op.Emit(Broadcast{dims}, {gray}));
}

void LowerConvertColor(LoweringContext& op) {
  const ImageInput image(op);
  const int code = op.MapChoice("mode", {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  image.SetOutput(op, EmitOnPixels(op, ConvertColor{.layout = image.layout, .code = code}, image));
}

void LowerErase(LoweringContext& op) {
  const ImageInput image(op);
  const ParameterValues box = op.ReadParameter("box").ExpectSize(4);
  const ParameterValues values = op.ReadParameter("value");
  if (values.size() > 1 && !image.channels().Contains(values.size())) {
    ThrowError("value has {} values, needs 1 or one for each of {} channels", values.size(),
               ToString(image.channels()));
  }
  Erase step{.layout = image.layout, .values = Reals(std::max<int64_t>(values.size(), 1))};
  MakeCheckedSliceAxis(image.axes.height, image.height(), box.GetRange(0), box.GetRange(2));
  MakeCheckedSliceAxis(image.axes.width, image.width(), box.GetRange(1), box.GetRange(3));
  for (int i = 0; i < 4; ++i) step.box[i] = CastValue<int64_t>(box.GetRealOr(i, i < 2 ? 0 : 1));
  for (int64_t i = 0; i < values.size(); ++i) step.values[i] = values.GetRealOr(i, 0);
  image.SetOutput(op, EmitOnPixels(op, step, image));
}

void LowerYuvToRgb(LoweringContext& op) {
  const YuvToRgb step{.v_first = op.MapChoice("format", {false, true}),
                      .bt709 = op.MapChoice("matrix", {false, true}),
                      .full_range = op.MapChoice("range", {false, true})};
  op.SetOutput(ChangeLayout(op, op.Emit(step, {op.x()}), Layout::kNhwc,
                            op.MapChoice("data_format", {Layout::kNhwc, Layout::kNchw})));
}

OpDef DefineImageOp(std::string_view name, std::string_view doc,
                    const std::vector<Port>& parameters, std::vector<AttrDef> attributes,
                    void (*lower)(LoweringContext&), std::string_view unconfirmed = {}) {
  OpDef def{.name = name,
            .doc = doc,
            .inputs = {Image("images")},
            .outputs = {Image("y")},
            .attributes = std::move(attributes),
            .lower = lower,
            .unconfirmed = unconfirmed};
  def.inputs.insert(def.inputs.end(), parameters.begin(), parameters.end());
  return def;
}

}  // namespace

std::vector<OpDef> ListColorOps() {
  const AttrDef format = DataFormat();
  AttrDef mode =
      Choice("mode", {"BGR2BGRA", "BGRA2BGR", "BGR2RGBA", "RGBA2BGR", "BGR2RGB", "BGRA2RGBA",
                      "BGR2GRAY", "RGB2GRAY", "GRAY2BGR", "GRAY2BGRA", "BGRA2GRAY", "RGBA2GRAY"});
  mode.required = true;
  return {
      DefineImageOp("AdjustBrightness", "Adds delta.", {PerChannelParameter("delta")}, {},
                    LowerAdjustBrightness, "Floats are not clamped."),
      DefineImageOp("AdjustBrightnessV2", "Multiplies by factor, and clamps.",
                    {Parameter("factor")}, {}, LowerWithAmount<Kind::kBrightness>),
      DefineImageOp(
          "AdjustContrast",
          "Scales the distance from each channel's mean, or with chn_y from the mean gray, "
          "and then clamps.",
          {Parameter("contrast_factor")}, {format, Choice("mean_mode", {"chn_wise", "chn_y"})},
          LowerAdjustContrast),
      DefineImageOp("AdjustContrastWithMean", "Scales the distance from mean.",
                    {PerChannelParameter("mean"), PerChannelParameter("contrast_factor")}, {format},
                    LowerContrastWithMean, "mean has one value, or one for each channel."),
      DefineImageOp("AdjustHue", "Adds delta to the hue, where 1 is a full rotation.",
                    {Parameter("delta")}, {format}, LowerWithAmount<Kind::kHue>),
      DefineImageOp("AdjustSaturation", "Multiplies HSV's saturation by scale.",
                    {Parameter("scale")}, {}, LowerWithAmount<Kind::kHsvSaturation>),
      DefineImageOp("AdjustSaturationV2", "Scales the distance from each pixel's gray, and clamps.",
                    {Parameter("scale")}, {DataFormat("CHW")}, LowerWithAmount<Kind::kSaturation>),
      DefineImageOp("AdjustSharpness",
                    "Pillow's Sharpness: scales the distance from a smoothed copy, and clamps.",
                    {Parameter("factor")}, {format}, LowerWithAmount<Kind::kSharpness>,
                    "The device smooths as Pillow does."),
      DefineImageOp(
          "AutoContrast",
          "Pillow's autocontrast: stretches each channel to the full range. The histogram excludes "
          "cutoff percent at each end, and the pixel values in ignore.",
          {}, {{"cutoff", Reals{0, 0}}, {"ignore", Ints{}}, format}, LowerAutoContrast,
          "The device computes the histogram as Pillow does."),
      DefineImageOp("Equalize", "Pillow's equalize: flattens each channel's histogram. uint8 only.",
                    {}, {format}, LowerWithoutParameters<Kind::kEqualize>,
                    "The device equalizes as Pillow does, not as OpenCV does."),
      DefineImageOp("Invert", "White minus each value.", {}, {format},
                    LowerWithoutParameters<Kind::kInvert>),
      DefineImageOp("Posterize", "Keeps the top bits of each value. uint8 only.", {},
                    {Required<int64_t>("bits"), format}, LowerPosterize),
      DefineImageOp("Solarize", "Inverts the values within threshold, [min, max].", {},
                    {Required<Reals>("threshold"), format}, LowerSolarize),
      DefineImageOp("RgbToGrayscale", "0.299 R + 0.587 G + 0.114 B, in 1 or 3 channels.", {},
                    {format, {"output_channels", int64_t{1}}}, LowerRgbToGrayscale,
                    "The weights, and rounding to nearest."),
      {.name = "ImgToTensor",
       .doc = "x / 255 as float32, always channels-first.",
       .inputs = {Image("x")},
       .outputs = {Image("y")},
       .lower = LowerImgToTensor},
      {.name = "NormalizeV2",
       .doc = "(x - mean) / variance for each channel. Despite its name, variance is the standard "
              "deviation.",
       .inputs = {Image("x"), PerChannelParameter("mean"), PerChannelParameter("variance")},
       .outputs = {Image("y")},
       .attributes = {{"dtype", DType::kFloat32}},
       .lower = LowerNormalize,
       .unconfirmed =
           "It divides. Huawei's own fusion of Sub and Mul passes the multiplier as variance."},
      {.name = "ConvertColor",
       .doc = "OpenCV's cvtColor among RGB, BGR, their variants with alpha, and gray.",
       .inputs = {Image("x")},
       .outputs = {Image("y")},
       .attributes = {mode, format},
       .lower = LowerConvertColor},
      {.name = "Erase",
       .doc = "Fills box, [top, left, height, width], with value or zero.",
       .inputs = {Image("x"), Parameter("box"), Parameter("value").Optional()},
       .outputs = {Image("y")},
       .attributes = {format},
       .lower = LowerErase},
      {.name = "YUVToRGB",
       .doc = "Converts a uint8 frame of [H * 3 / 2, W], or a batch of them, to RGB. Chroma is "
              "replicated.",
       .inputs = {Data("x")},
       .outputs = {Image("y")},
       .attributes = {Choice("format", {"NV12", "NV21"}), Choice("matrix", {"BT601", "BT709"}),
                      Choice("range", {"limited", "full"}), format},
       .lower = LowerYuvToRgb},
  };
}

}  // namespace dvpp
