// Calls for the Steps that change pixel values, and for the codec.

#include <cmath>

#include "kernels/ascend/call_builder.h"
#include "kernels/ir/patterns.h"

namespace dvpp::ascend {

using acl::Api;

void CallBuilder::AddUnitScaling(Chain pattern) {
  // acldvppImgToTensor keeps the layout, and transposing uint8 is cheaper than float32.
  for (const Instruction* instruction : pattern) {
    if (IsChannelsFirstPermute(*instruction)) AddInstruction(*instruction);
  }
  ImageDesc output = image_;
  output.dtype = DType::kFloat32;
  EmitCall(output, &Api::ImgToTensor);
  calls_.back().output_range = ValueRange::kUnit;
}

void CallBuilder::AddStep(const Convert& step) {
  ThrowUnsupported("it converts {} to {}, and acldvpp keeps the type", GetName(image_.dtype),
                   GetName(step.to));
}

void CallBuilder::AddStep(const Elementwise& step) {
  using enum Arithmetic;
  if (!IsPerChannelArithmetic(program_, *instruction_, image_.layout))
    ThrowUnsupported("acldvppNormalize only scales and shifts, by a constant for each channel");
  if (image_.dtype != DType::kFloat32)
    ThrowUnsupported("acldvpp does arithmetic on float32 only, not on {}", GetName(image_.dtype));
  // acldvppNormalize divides by the rounded reciprocal, which can give just under 255 for 255.
  if (step.op == kMul && instruction_->is_result_truncated)
    ThrowUnsupported("acldvpp would divide where it multiplies, and the result is then truncated");
  const auto get_constant = [&](int64_t channel) {
    if (operand(1).data == nullptr) return 1.0;
    const TensorView view = operand(1).View(operand(1).data);
    return view.At<double>(channel % view.size());
  };
  if (!pending_affine_map_) pending_affine_map_ = AffineMap();
  for (int c = 0; c < 3; ++c) {
    if (step.op == kMul || step.op == kDiv)
      pending_affine_map_->scale[c] =
          Apply(step.op, pending_affine_map_->scale[c], get_constant(c));
    pending_affine_map_->bias[c] = Apply(step.op, pending_affine_map_->bias[c], get_constant(c));
  }
}

// acldvppNormalize takes three means and three deviations, even for one channel.
void CallBuilder::FlushAffineMap() {
  if (!pending_affine_map_) return;
  Floats means;
  Floats deviations;
  for (int c = 0; c < 3; ++c) {
    means.push_back(
        static_cast<float>(-pending_affine_map_->bias[c] / pending_affine_map_->scale[c]));
    deviations.push_back(static_cast<float>(1 / pending_affine_map_->scale[c]));
    if (!std::isfinite(means.back()) || !std::isnormal(deviations.back())) {
      ThrowUnsupported("it scales by {}, which acldvppNormalize cannot divide by",
                       pending_affine_map_->scale[c]);
    }
  }
  pending_affine_map_.reset();
  EmitCall(image_, &Api::Normalize, means, deviations);
  calls_.back().output_range = ValueRange::kUnbounded;
}

void CallBuilder::AddStep(const AdjustColor& step) {
  EmitColorAdjustment(step);
  MarkColorCall();
}

void CallBuilder::EmitColorAdjustment(const AdjustColor& step) {
  using enum AdjustColor::Kind;
  const bool is_uint8 = image_.dtype == DType::kUint8;
  switch (step.kind) {
    case kBrightness: return EmitCall(image_, &Api::AdjustBrightness, step.amount);
    case kChannelContrast:
      if (!image_.channels.Is(1))
        ThrowUnsupported("it takes each channel's mean, and acldvppAdjustContrast the mean gray");
      if (!is_uint8) ThrowUnsupported("it does not clamp floats, and acldvppAdjustContrast does");
      [[fallthrough]];
    case kContrast:
      if (step.amount < 0)
        ThrowUnsupported("acldvppAdjustContrast takes no negative factor, but it is {}",
                         step.amount);
      return EmitCall(image_, &Api::AdjustContrast, step.amount);
    case kSaturation: return EmitCall(image_, &Api::AdjustSaturation, step.amount);
    case kHsvSaturation:
      ThrowUnsupported("it scales HSV's saturation, and acldvppAdjustSaturation blends with gray");
    case kHue: return EmitCall(image_, &Api::AdjustHue, std::remainder(step.amount, 1));
    case kSharpness: return EmitCall(image_, &Api::AdjustSharpness, step.amount);
    case kAutoContrast: {
      if (!is_uint8)
        ThrowUnsupported(
            "it is not documented how acldvppAutoContrast builds a histogram of floats");
      Ints ignored_values;
      for (int value = 0; value < 256; ++value) {
        if (step.ignored_levels[value]) ignored_values.push_back(value);
      }
      return EmitCall(image_, &Api::AutoContrast, Floats(step.range.begin(), step.range.end()),
                      ignored_values);
    }
    case kEqualize: return EmitCall(image_, &Api::Equalize);
    case kInvert: return EmitCall(image_, &Api::Invert);
    case kPosterize: return EmitCall(image_, &Api::Posterize, step.amount);
    case kSolarize: break;
  }
  const double min_threshold = is_uint8 ? std::max(std::ceil(step.range[0]), 0.0) : step.range[0];
  const double max_threshold =
      is_uint8 ? std::min(std::floor(step.range[1]), 255.0) : step.range[1];
  // If min equals max, the call also inverts every greater value.
  if (min_threshold < 0 || min_threshold >= max_threshold || (!is_uint8 && max_threshold > 1))
    ThrowUnsupported(
        "acldvppSolarize needs min < max, from black to white, but threshold is [{}, {}]",
        step.range[0], step.range[1]);
  EmitCall(image_, &Api::Solarize,
           Floats{static_cast<float>(min_threshold), static_cast<float>(max_threshold)});
}

void CallBuilder::AddStep(const ConvertColor& step) {
  if (step.code == ConvertColor::kRgbToGray) {
    EmitCall(DescribeResult(), &Api::RgbToGrayscale, 1);
    return MarkColorCall();
  }
  if (image_.layout != Layout::kNhwc)
    ThrowUnsupported("acldvppConvertColor takes only NHWC, not {}", GetName(image_.layout));
  if (std::max(step.channels_in(), step.channels_out()) == 4 && image_.dtype != DType::kUint8) {
    ThrowUnsupported("acldvppConvertColor takes alpha only in uint8, not {}",
                     GetName(image_.dtype));
  }
  EmitCall(DescribeResult(), &Api::ConvertColor, step.code);
  MarkColorCall();
}

// Fuses a grayscale conversion and its broadcast to three channels into one call.
void CallBuilder::AddStep(const Broadcast& /*step*/) {
  const Instruction* producer = program_.FindProducer(instruction_->operands[0]);
  const ConvertColor* color_conversion =
      producer != nullptr ? std::get_if<ConvertColor>(&producer->step) : nullptr;
  if (calls_.empty() || color_conversion == nullptr ||
      color_conversion->code != ConvertColor::kRgbToGray)
    ThrowUnsupported("acldvpp has no equivalent call");
  image_ = calls_.back().input;
  calls_.pop_back();
  EmitCall(image_, &Api::RgbToGrayscale, 3);
  MarkColorCall();
}

void CallBuilder::AddStep(const Erase& step) {
  const auto [top, left, height, width] = step.box;
  if (height == 0 || width == 0) return;
  Floats values(step.values.begin(), step.values.end());
  values.resize(image_.channels.Is(1) ? 1 : 3, values.front());
  EmitCall(image_, &Api::Erase, top, left, height, width, values);
  for (const float value : values) RecordFillValue(value);
}

// Accepts only baseline JPEG files. For other files, acldvppDecodeJpeg falls back to the device's
// slow CPU or ignores errors.
void CallBuilder::AddStep(const Decode& step) {
  if (step.reduction != 1 || !step.fancy_upsampling || step.fast_dct) {
    ThrowUnsupported(
        "acldvppDecodeJpeg decodes at full size, with fancy upsampling and the accurate DCT");
  }
  if (const auto& header = step.header) {
    const Dim size_range(32, 16384);
    if (!header->is_jpeg) ThrowUnsupported("the file is not a JPEG");
    if (!header->non_baseline_reason.empty())
      ThrowUnsupported("the JPEG is {}", header->non_baseline_reason);
    if (!size_range.Contains(header->width) || !size_range.Contains(header->height)) {
      ThrowUnsupported("the JPEG is {}x{}, expected a width and height of {}..{}", header->width,
                       header->height, size_range.min, size_range.max);
    }
  }
  const Dims& dims = result_desc().dims;
  EmitCall({.layout = Layout::kNhwc, .height = dims[0], .width = dims[1], .channels = dims[2]},
           &Api::DecodeJpeg, dims[2].min, true);
}

void CallBuilder::AddStep(const Encode& step) {
  const auto is_odd = [](const Dim& size) { return size.is_static() && size.min % 2 != 0; };
  if (is_odd(image_.height) || is_odd(image_.width))
    ThrowUnsupported("acldvppEncodeJpeg needs an even height and width, not {} and {}",
                     ToString(image_.height), ToString(image_.width));
  // The output capacity that the API reference requires.
  const int64_t capacity = RoundUp(
      RoundUp(image_.height.min, 16) * RoundUp(image_.width.min, 16) * 3 / 2 + 768, 2 << 20);
  EmitCall({.height = 1, .width = capacity, .channels = 1}, &Api::EncodeJpeg, step.quality);
}

}  // namespace dvpp::ascend
