// The steps that change pixel values.

#include <algorithm>

#include "engine/recipe/steps.h"

namespace dvpp::recipe {
namespace {

void CheckNotNormalized(const ImageState& image) {
  if (image.kind == PixelKind::kNormalized)
    ThrowError("needs pixel values from 0 to 255, so it must come before normalize");
}

void ApplyColorOp(ImageState& image, std::string_view op,
                  const std::vector<ValueRef>& parameters = {}, const Attributes& attributes = {}) {
  CheckNotNormalized(image);
  image.pixels = image.ApplyEngineOp(op, parameters, attributes);
}

ValueRef AddFactor(Fields& fields, const ImageState& image) {
  const double factor = fields.Get("factor", ReadReal);
  if (factor < 0) ThrowError("factor is {}, needs 0 or more", factor);
  return image.builder().AddConstant(DType::kFloat32, {factor});
}

void ApplyNormalize(Fields& fields, ImageState& image) {
  const double scale = fields.Get("scale", ReadReal, 1.0 / 255);
  const Reals mean = fields.Get("mean", ReadNumbers, {0});
  const Reals stddev = fields.Get("std", ReadNumbers, {1});
  if (std::ranges::contains(stddev, 0.0F, [](double value) { return static_cast<float>(value); }))
    ThrowError("std contains 0, needs nonzero values");
  ValueRef pixels = image.pixels.CastTo(DType::kFloat32);
  if (scale != 1) pixels = pixels * scale;
  if (mean != Reals{0}) pixels = pixels - image.AddChannelConstant("mean", mean);
  if (stddev != Reals{1}) pixels = pixels / image.AddChannelConstant("std", stddev);
  image.pixels = pixels;
  image.kind = PixelKind::kNormalized;
}

void ApplyReverseChannels(Fields& /*fields*/, ImageState& image) {
  if (image.channel_count == 3) image.pixels = image.pixels.Gather({2, 1, 0}, 3);
}

void ApplyGrayscale(Fields& fields, ImageState& image) {
  const int64_t channel_count = fields.GetChoice("channels", {"1", "3"}) == "1" ? 1 : 3;
  CheckNotNormalized(image);
  if (image.channel_count == 3) {
    image.pixels = image.ApplyEngineOp("RgbToGrayscale", {}, {{"output_channels", channel_count}});
  } else if (channel_count == 3) {
    image.pixels = image.GetNativePixels().Gather({0, 0, 0}, 3);
  }
  image.channel_count = channel_count;
}

void ApplyBrightness(Fields& fields, ImageState& image) {
  ApplyColorOp(image, "AdjustBrightnessV2", {AddFactor(fields, image)});
}

void ApplyContrast(Fields& fields, ImageState& image) {
  ApplyColorOp(image, "AdjustContrast", {AddFactor(fields, image)}, {{"mean_mode", "chn_y"}});
}

void ApplySaturation(Fields& fields, ImageState& image) {
  ApplyColorOp(image, "AdjustSaturationV2", {AddFactor(fields, image)}, {{"data_format", "HWC"}});
}

void ApplyHue(Fields& fields, ImageState& image) {
  const double shift = fields.Get("turns", ReadReal);
  ApplyColorOp(image, "AdjustHue", {image.builder().AddConstant(DType::kFloat32, {shift})});
}

void ApplySharpness(Fields& fields, ImageState& image) {
  ApplyColorOp(image, "AdjustSharpness", {AddFactor(fields, image)});
}

void ApplyAutoContrast(Fields& fields, ImageState& image) {
  const double cutoff = fields.Get("cutoff", ReadReal, 0);
  ApplyColorOp(image, "AutoContrast", {}, {{"cutoff", Reals{cutoff, cutoff}}});
}

void ApplyEqualize(Fields& /*fields*/, ImageState& image) { ApplyColorOp(image, "Equalize"); }

void ApplyInvert(Fields& /*fields*/, ImageState& image) { ApplyColorOp(image, "Invert"); }

void ApplyPosterize(Fields& fields, ImageState& image) {
  const int64_t bits = fields.Get("bits", ReadCount);
  if (bits > 8) ThrowError("bits is {}, needs 1 to 8", bits);
  ApplyColorOp(image, "Posterize", {}, {{"bits", bits}});
}

void ApplySolarize(Fields& fields, ImageState& image) {
  const int64_t threshold = fields.Get("threshold", ReadInteger, 128);
  if (threshold < 0 || threshold > 255) ThrowError("threshold is {}, needs 0 to 255", threshold);
  ApplyColorOp(image, "Solarize", {}, {{"threshold", Reals{static_cast<double>(threshold), 255}}});
}

}  // namespace

std::vector<StepDef> ListColorSteps() {
  return {{"normalize", ApplyNormalize},
          {"reverse_channels", ApplyReverseChannels},
          {"grayscale", ApplyGrayscale},
          {"brightness", ApplyBrightness},
          {"contrast", ApplyContrast},
          {"saturation", ApplySaturation},
          {"hue", ApplyHue},
          {"sharpness", ApplySharpness},
          {"autocontrast", ApplyAutoContrast},
          {"equalize", ApplyEqualize},
          {"invert", ApplyInvert},
          {"posterize", ApplyPosterize},
          {"solarize", ApplySolarize}};
}

}  // namespace dvpp::recipe
