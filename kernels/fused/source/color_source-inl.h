// Row sources that compute each pixel from all of its channels.

#include <cmath>
#include <memory>

#include "kernels/fused/simd/pixel_io-inl.h"
#include "kernels/fused/source/sources.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

using ChannelVectors = Floats[kMaxChannels];

// Output channel c is the sum over k of in[k] * weights[k][c].
struct ColorMatrix {
  int input_channels = 3;
  int output_channels = 3;
  PerChannel<PerChannel<float>> weights{};
  // The value that holds the weights, if they are an operand.
  std::optional<ValueId> weights_value;
};

// kInputCount and kOutputCount are the channel counts, or kMaxChannels to accept any channel count.
template <int kInputCount, int kOutputCount>
class MatrixFunctor {
 public:
  using Config = ColorMatrix;
  static constexpr int kChannelsIn = kInputCount;
  static constexpr int kChannelsOut = kOutputCount;

  HWY_INLINE MatrixFunctor(const ColorMatrix& matrix, const RowSourceContext& context) {
    const auto* runtime_weights =
        matrix.weights_value ? reinterpret_cast<const float*>(context.data[*matrix.weights_value])
                             : nullptr;
    for (int c = 0; c < kOutputCount; ++c) {
      for (int k = 0; k < kInputCount; ++k) {
        const bool is_runtime_weight =
            runtime_weights != nullptr && k < matrix.input_channels && c < matrix.output_channels;
        weights_[k][c] =
            hn::Set(df, is_runtime_weight ? runtime_weights[k * matrix.output_channels + c]
                                          : matrix.weights[k][c]);
      }
    }
  }

  HWY_INLINE void operator()(const ChannelVectors& input_vectors,
                             ChannelVectors& output_vectors) const {
#pragma GCC unroll 4
    for (int c = 0; c < kOutputCount; ++c) {
      output_vectors[c] = input_vectors[0] * weights_[0][c];
#pragma GCC unroll 4
      for (int k = 1; k < kInputCount; ++k)
        output_vectors[c] = hn::MulAdd(input_vectors[k], weights_[k][c], output_vectors[c]);
    }
  }

 private:
  Floats weights_[kInputCount][kOutputCount];
};

// Scales each channel's difference from the pixel's gray value.
template <bool kClampsResult>
class SaturationFunctor {
 public:
  using Config = AdjustColor;
  static constexpr int kChannelsIn = 3;
  static constexpr int kChannelsOut = 3;

  HWY_INLINE SaturationFunctor(const AdjustColor& step, const RowSourceContext& /*context*/)
      : amount_(hn::Set(df, static_cast<float>(step.amount))) {
    for (int c = 0; c < 3; ++c)
      weights_[c] = hn::Set(df, static_cast<float>((1 - step.amount) * kGrayWeights[c]));
  }

  HWY_INLINE void operator()(const ChannelVectors& input_vectors,
                             ChannelVectors& output_vectors) const {
    const Floats gray =
        hn::MulAdd(input_vectors[2], weights_[2],
                   hn::MulAdd(input_vectors[1], weights_[1], input_vectors[0] * weights_[0]));
    for (int c = 0; c < 3; ++c) {
      output_vectors[c] = hn::MulAdd(input_vectors[c], amount_, gray);
      if (kClampsResult)
        output_vectors[c] = hn::Clamp(output_vectors[c], hn::Zero(df), hn::Set(df, 1));
    }
  }

 private:
  Floats amount_;
  Floats weights_[3];
};

// Shifts the hue or scales the saturation in HSV space.
class HsvFunctor {
 public:
  using Config = AdjustColor;
  static constexpr int kChannelsIn = 3;
  static constexpr int kChannelsOut = 3;

  HWY_INLINE HsvFunctor(const AdjustColor& step, const RowSourceContext& /*context*/)
      : shifts_hue_(step.kind == AdjustColor::Kind::kHue),
        amount_(
            hn::Set(df, static_cast<float>(shifts_hue_ ? 6 * (step.amount - std::floor(step.amount))
                                                       : step.amount))) {}

  HWY_INLINE void operator()(const ChannelVectors& input_vectors,
                             ChannelVectors& output_vectors) const {
    const auto broadcast_scalar = [](float value) HWY_ATTR { return hn::Set(df, value); };
    const Floats value = hn::Max(hn::Max(input_vectors[0], input_vectors[1]), input_vectors[2]);
    const Floats chroma =
        value - hn::Min(hn::Min(input_vectors[0], input_vectors[1]), input_vectors[2]);
    const Floats inverse_chroma =
        hn::IfThenElseZero(chroma > hn::Zero(df), broadcast_scalar(1) / chroma);
    if (!shifts_hue_) {
      const Floats gain =
          hn::Clamp(chroma * amount_, hn::Zero(df), hn::ZeroIfNegative(value)) * inverse_chroma;
      for (int c = 0; c < 3; ++c)
        output_vectors[c] = hn::MulAdd(input_vectors[c] - value, gain, value);
      return;
    }
    const auto is_red_max = value == input_vectors[0];
    const auto is_green_max = value == input_vectors[1];
    const Floats hue_numerator =
        hn::IfThenElse(is_red_max, input_vectors[1] - input_vectors[2],
                       hn::IfThenElse(is_green_max, input_vectors[2] - input_vectors[0],
                                      input_vectors[0] - input_vectors[1]));
    const Floats sector = hn::IfThenZeroElse(
        is_red_max, hn::IfThenElse(is_green_max, broadcast_scalar(2), broadcast_scalar(4)));
    // The hue is in units of 60 degrees, in [-1, 5). A channel falls from its maximum to its
    // minimum at a distance of 1 to 2 from its primary hue.
    Floats hue = hn::MulAdd(hue_numerator, inverse_chroma, sector + amount_);
    hue -= hn::IfThenElseZero(hue >= broadcast_scalar(5), broadcast_scalar(6));
    const Floats distances[] = {
        hn::Min(hn::Abs(hue), broadcast_scalar(6) - hue), hn::AbsDiff(hue, broadcast_scalar(2)),
        hn::Min(hn::AbsDiff(hue, broadcast_scalar(4)), hue + broadcast_scalar(2))};
    for (int c = 0; c < 3; ++c)
      output_vectors[c] =
          hn::NegMulAdd(chroma, hn::Clamp(distances[c], broadcast_scalar(1), broadcast_scalar(2)),
                        value + chroma);
  }

 private:
  bool shifts_hue_;
  Floats amount_;
};

template <typename Src, typename Dst, typename Functor>
class ColorSource final : public RowSource {
 public:
  ColorSource(const RowSourceParams& params, const Functor::Config& config)
      : source_(params.GetSourceImage()),
        first_column_(params.first_column),
        width_(params.width),
        config_(config) {}

  void ReadRow(const RowSourceContext& context, int64_t y, const PixelRow& dst) const override {
    constexpr int kInputCount = Functor::kChannelsIn;
    constexpr int kOutputCount = Functor::kChannelsOut;
    PixelRow src = source_.GetRow(context, y, first_column_);
    PixelRow target = dst;
    if (kInputCount < kMaxChannels) src.channels = kInputCount;
    if (kOutputCount < kMaxChannels) target.channels = kOutputCount;
    if (kOutputCount == 1) target.is_interleaved = false;
    const Functor functor(config_, context);
    ForEachBlock<kLaneCount<Src>>(width_, [&](int64_t x, auto remaining_count) DVPP_INLINE_LAMBDA {
      Vector<Src> pixels[kMaxChannels];
      LoadPixels<Src>(src, x, remaining_count, pixels);
      ChannelVectors output_vectors = {hn::Zero(df), hn::Zero(df), hn::Zero(df), hn::Zero(df)};
      if constexpr (std::is_same_v<Src, float>) {
        functor(pixels, output_vectors);
        StorePixels<float>(output_vectors, target, x, remaining_count);
      } else if constexpr (std::is_same_v<Dst, float>) {
        HWY_ALIGN uint8_t planes[kInputCount][kVectorBytes];
        for (int c = 0; c < kInputCount; ++c) hn::Store(pixels[c], du8, planes[c]);
        ForEachBlock<kLanes>(
            ToElementCount(remaining_count, kVectorBytes),
            [&](int64_t i, auto vector_remaining_count) DVPP_INLINE_LAMBDA {
              ChannelVectors input_vectors;
              for (int c = 0; c < kInputCount; ++c)
                input_vectors[c] =
                    hn::ConvertTo(df, LoadWidenedBytes(di, planes[c] + i, FullVector()));
              functor(input_vectors, output_vectors);
              StorePixels<float>(output_vectors, target, x + i, vector_remaining_count);
            });
      } else {
        Ints rounded_values[kOutputCount][4];
#pragma GCC unroll 4
        for (int k = 0; k < 4; ++k) {
          ChannelVectors input_vectors;
          for (int c = 0; c < kInputCount; ++c)
            input_vectors[c] = hn::ConvertTo(df, ExtractLaneBytes(hn::BitCast(di, pixels[c]), k));
          functor(input_vectors, output_vectors);
          for (int c = 0; c < kOutputCount; ++c)
            rounded_values[c][k] = RoundToByteRange(output_vectors[c]);
        }
        for (int c = 0; c < kOutputCount; ++c) pixels[c] = InterleaveLaneBytes(rounded_values[c]);
        StorePixels<uint8_t>(pixels, target, x, remaining_count);
      }
    });
  }

 private:
  SourceImage source_;
  int64_t first_column_;
  int64_t width_;
  Functor::Config config_;
};

// Appends an opaque alpha channel to gray, RGB or BGR pixels.
template <typename T>
class AddAlphaSource final : public RowSource {
 public:
  explicit AddAlphaSource(const RowSourceParams& params)
      : source_(params.GetSourceImage()),
        first_column_(params.first_column),
        width_(params.width),
        step_(params.step<ConvertColor>()) {}

  void ReadRow(const RowSourceContext& context, int64_t y, const PixelRow& dst) const override {
    const PixelRow src = source_.GetRow(context, y, first_column_);
    const PixelRow target{
        .planes = dst.planes, .channels = 4, .is_interleaved = dst.is_interleaved};
    const auto opaque_alpha = hn::Set(hn::ScalableTag<T>(), kIsFloat<T> ? 1 : 255);
    const bool swaps_red_and_blue = step_.GetSourceChannel(0) == 2;
    ForEachBlock<kLaneCount<T>>(width_, [&](int64_t x, auto remaining_count) DVPP_INLINE_LAMBDA {
      Vector<T> v[kMaxChannels];
      LoadPixels<T>(src, x, remaining_count, v);
      if (src.channels == 1) v[1] = v[2] = v[0];
      StorePixels<T>(
          {swaps_red_and_blue ? v[2] : v[0], v[1], swaps_red_and_blue ? v[0] : v[2], opaque_alpha},
          target, x, remaining_count);
    });
  }

 private:
  SourceImage source_;
  int64_t first_column_;
  int64_t width_;
  ConvertColor step_;
};

template <typename Functor>
RowSourcePtr CreateTypedColorSource(const RowSourceParams& params,
                                    const typename Functor::Config& config) {
  if (params.operand(0).desc.dtype == DType::kFloat32)
    return std::make_unique<ColorSource<float, float, Functor>>(params, config);
  if constexpr (std::is_same_v<typename Functor::Config, ColorMatrix>) {
    if (config.weights_value)
      return std::make_unique<ColorSource<uint8_t, float, Functor>>(params, config);
  }
  return std::make_unique<ColorSource<uint8_t, uint8_t, Functor>>(params, config);
}

inline ColorMatrix GetColorMatrix(const RowSourceParams& params) {
  const Instruction& instruction = *params.desc.instruction;
  const bool is_float = params.operand(0).desc.dtype == DType::kFloat32;
  ColorMatrix matrix{.input_channels = params.GetSourceImage().channels,
                     .output_channels = params.desc.channels};
  if (const auto* conversion = std::get_if<ConvertColor>(&instruction.step)) {
    // uint8 uses OpenCV's 15-bit weights, whose weighted sums are exact in float32.
    constexpr std::array kByteWeights = {9798 / 32768.0, 19235 / 32768.0, 3735 / 32768.0};
    for (int c = 0; c < 3; ++c)
      matrix.weights[conversion->GetSourceChannel(c)][0] =
          static_cast<float>(is_float ? kGrayWeights[c] : kByteWeights[c]);
  } else {
    matrix.weights_value = instruction.operands[1];
  }
  return matrix;
}

inline RowSourcePtr CreateColorSource(const RowSourceParams& params) {
  if (const auto* adjustment = std::get_if<AdjustColor>(&params.desc.instruction->step)) {
    if (adjustment->kind != AdjustColor::Kind::kSaturation)
      return CreateTypedColorSource<HsvFunctor>(params, *adjustment);
    if (params.operand(0).desc.dtype == DType::kFloat32)
      return std::make_unique<ColorSource<float, float, SaturationFunctor<true>>>(params,
                                                                                  *adjustment);
    return std::make_unique<ColorSource<uint8_t, uint8_t, SaturationFunctor<false>>>(params,
                                                                                     *adjustment);
  }
  if (std::holds_alternative<ConvertColor>(params.desc.instruction->step) &&
      params.desc.channels == 4) {
    if (params.operand(0).desc.dtype == DType::kUint8)
      return std::make_unique<AddAlphaSource<uint8_t>>(params);
    return std::make_unique<AddAlphaSource<float>>(params);
  }
  const ColorMatrix matrix = GetColorMatrix(params);
  if (matrix.input_channels == 3 && matrix.output_channels == 3)
    return CreateTypedColorSource<MatrixFunctor<3, 3>>(params, matrix);
  if (matrix.input_channels == 3 && matrix.output_channels == 1)
    return CreateTypedColorSource<MatrixFunctor<3, 1>>(params, matrix);
  return CreateTypedColorSource<MatrixFunctor<kMaxChannels, kMaxChannels>>(params, matrix);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
