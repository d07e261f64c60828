// Row sources that map each element independently, or combine it with the corresponding element of
// a second image.

#include <cmath>
#include <memory>

#include "kernels/fused/simd/affine-inl.h"
#include "kernels/fused/source/sources.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

class ElementwiseSource : public RowSource {
 public:
  explicit ElementwiseSource(const RowSourceParams& params)
      : source_(params.GetSourceImage()),
        first_column_(params.first_column),
        run_length_(params.width * (source_.is_interleaved ? source_.channels : 1)) {}

 protected:
  // Calls `body(run, src, dst)` for each run of row `y`.
  template <typename T, typename Body>
  HWY_INLINE void ForEachRun(const RowSourceContext& context, int64_t y, const PixelRow& dst,
                             const Body& body) const {
    const PixelRow src = source_.GetRow(context, y, first_column_);
    for (int run = 0; run < src.run_count(); ++run)
      body(run, reinterpret_cast<const T*>(src.planes[run]), reinterpret_cast<T*>(dst.planes[run]));
  }

  SourceImage source_;
  int64_t first_column_;
  int64_t run_length_;
};

// Computes brightness, both contrast kinds, AutoContrast, and the inversion of floats.
template <typename T>
class AffineToneSource final : public ElementwiseSource {
 public:
  explicit AffineToneSource(const RowSourceParams& params)
      : ElementwiseSource(params), step_(params.step<AdjustColor>()) {}

  int64_t scratch_bytes() const override { return sizeof(AffineMap); }

  void BeginImage(RowSourceContext& context) const override {
    const bool clamps_result = step_.kind == Kind::kBrightness || step_.kind == Kind::kContrast;
    new (context.scratch)
        AffineMap(step_.kind == Kind::kAutoContrast ? ComputeAutoContrastEpilogue(context)
                                                    : ComputePivotEpilogue(context),
                  source_.channels, source_.is_interleaved, clamps_result);
  }

  void ReadRow(const RowSourceContext& context, int64_t y, const PixelRow& dst) const override {
    const auto& affine_map = *reinterpret_cast<const AffineMap*>(context.scratch);
    ForEachRun<T>(context, y, dst, [&](int run, const T* src, T* target) DVPP_INLINE_LAMBDA {
      affine_map.ApplyToRun(run, src, target, run_length_);
    });
  }

 private:
  using Kind = AdjustColor::Kind;

  Epilogue ComputePivotEpilogue(const RowSourceContext& context) const {
    PerChannel<double> pivot{};
    if (step_.kind == Kind::kInvert) pivot.fill(0.5);
    if (step_.kind == Kind::kContrast || step_.kind == Kind::kChannelContrast)
      pivot = ComputeChannelMeans(context);
    if (step_.kind == Kind::kContrast && source_.channels == 3)
      pivot.fill(pivot[0] * kGrayWeights[0] + pivot[1] * kGrayWeights[1] +
                 pivot[2] * kGrayWeights[2]);
    const double scale = step_.kind == Kind::kInvert ? -1 : step_.amount;
    Epilogue epilogue;
    epilogue.scale.fill(static_cast<float>(scale));
    for (int c = 0; c < kMaxChannels; ++c)
      epilogue.bias[c] = static_cast<float>((1 - scale) * pivot[c]);
    return epilogue;
  }

  // Supports only uint8. The bias makes the result truncate, as in Pillow.
  Epilogue ComputeAutoContrastEpilogue(const RowSourceContext& context) const {
    Bytes minima[kMaxChannels];
    Bytes maxima[kMaxChannels];
    for (int c = 0; c < kMaxChannels; ++c) minima[c] = hn::Not(maxima[c] = hn::Zero(du8));
    for (int64_t y = 0; y < source_.height; ++y) {
      const PixelRow row = source_.GetRow(context, y);
      ForEachBlock<kVectorBytes>(
          source_.width, [&](int64_t x, auto remaining_count) DVPP_INLINE_LAMBDA {
            Bytes pixels[kMaxChannels];
            LoadPixels<uint8_t>(row, x, remaining_count, pixels);
            for (int c = 0; c < kMaxChannels; ++c) {
              maxima[c] = hn::Max(maxima[c], pixels[c]);
              if constexpr (!std::is_same_v<decltype(remaining_count), FullVector>)
                pixels[c] = hn::IfThenElse(hn::FirstN(du8, remaining_count), pixels[c], minima[c]);
              minima[c] = hn::Min(minima[c], pixels[c]);
            }
          });
    }
    Epilogue epilogue;
    for (int c = 0; c < kMaxChannels; ++c) {
      const float lower_limit = hn::ReduceMin(du8, minima[c]);
      const float upper_limit = hn::ReduceMax(du8, maxima[c]);
      if (upper_limit <= lower_limit) continue;
      epilogue.scale[c] = 255 / (upper_limit - lower_limit);
      epilogue.bias[c] = -lower_limit * epilogue.scale[c] - 0.499F;
    }
    return epilogue;
  }

  PerChannel<double> ComputeChannelMeans(const RowSourceContext& context) const {
    const hn::ScalableTag<std::conditional_t<std::is_same_v<T, float>, float, uint64_t>> d;
    PerChannel<double> means{};
    for (int64_t y = 0; y < source_.height; ++y) {
      const PixelRow row = source_.GetRow(context, y);
      hn::Vec<decltype(d)> sums[] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
      ForEachBlock<kLaneCount<T>>(source_.width,
                                  [&](int64_t x, auto remaining_count) DVPP_INLINE_LAMBDA {
                                    Vector<T> pixels[kMaxChannels];
                                    LoadPixels<T>(row, x, remaining_count, pixels);
                                    for (int c = 0; c < kMaxChannels; ++c) {
                                      if constexpr (std::is_same_v<T, float>) {
                                        sums[c] += pixels[c];
                                      } else {
                                        sums[c] += hn::SumsOf8(pixels[c]);
                                      }
                                    }
                                  });
      for (int c = 0; c < kMaxChannels; ++c)
        means[c] += static_cast<double>(hn::ReduceSum(d, sums[c]));
    }
    for (double& mean : means) mean /= static_cast<double>(source_.height * source_.width);
    return means;
  }

  const AdjustColor& step_;
};

// Inverts the bytes in [lower_limit_, upper_limit_], and then applies a bit mask.
class BitwiseToneSource final : public ElementwiseSource {
 public:
  explicit BitwiseToneSource(const RowSourceParams& params) : ElementwiseSource(params) {
    const auto& step = params.step<AdjustColor>();
    if (step.kind == AdjustColor::Kind::kPosterize)
      bit_mask_ = static_cast<uint8_t>(0xFF00 >> static_cast<int>(step.amount));
    if (step.kind == AdjustColor::Kind::kInvert) lower_limit_ = 0;
    if (step.kind == AdjustColor::Kind::kInvert) upper_limit_ = 255;
    if (step.kind != AdjustColor::Kind::kSolarize || step.range[0] > 255 || step.range[1] < 0)
      return;
    lower_limit_ = CastValue<uint8_t>(std::ceil(step.range[0]));
    upper_limit_ = CastValue<uint8_t>(step.range[1]);
  }

  void ReadRow(const RowSourceContext& context, int64_t y, const PixelRow& dst) const override {
    const Bytes lower_limit = hn::Set(du8, lower_limit_);
    const Bytes upper_limit = hn::Set(du8, upper_limit_);
    const Bytes mask = hn::Set(du8, bit_mask_);
    ForEachRun<uint8_t>(
        context, y, dst, [&](int /*run*/, const uint8_t* src, uint8_t* target) DVPP_INLINE_LAMBDA {
          ForEachBlock<kVectorBytes>(
              run_length_, [&](int64_t i, auto remaining_count) DVPP_INLINE_LAMBDA {
                const Bytes value = LoadPartial(du8, src + i, remaining_count);
                StorePartial(hn::IfThenElse(hn::Or((value < lower_limit), (value > upper_limit)),
                                            value, hn::Not(value)) &
                                 mask,
                             du8, target + i, remaining_count);
              });
        });
  }

 private:
  uint8_t lower_limit_ = 1;  // The default range is empty.
  uint8_t upper_limit_ = 0;
  uint8_t bit_mask_ = 0xFF;
};

class BinaryOpSource final : public ElementwiseSource {
 public:
  explicit BinaryOpSource(const RowSourceParams& params)
      : ElementwiseSource(params),
        second_image_(params.GetSourceImage(1)),
        op_(params.step<Elementwise>().op) {}

  void ReadRow(const RowSourceContext& context, int64_t y, const PixelRow& dst) const override {
    const PixelRow second_row = second_image_.GetRow(context, y, first_column_);
    ForEachRun<float>(
        context, y, dst, [&](int run, const float* src, float* target) DVPP_INLINE_LAMBDA {
          const auto* second_src = reinterpret_cast<const float*>(second_row.planes[run]);
          const auto combine_images = [&](const auto& function) DVPP_INLINE_LAMBDA {
            ForEachBlock<kLanes>(
                run_length_, [&](int64_t i, auto remaining_count) DVPP_INLINE_LAMBDA {
                  StorePartial(function(LoadPartial(df, src + i, remaining_count),
                                        LoadPartial(df, second_src + i, remaining_count)),
                               df, target + i, remaining_count);
                });
          };
          switch (op_) {
            case Arithmetic::kAdd:
              return combine_images([](Floats a, Floats b) DVPP_INLINE_LAMBDA { return a + b; });
            case Arithmetic::kSub:
              return combine_images([](Floats a, Floats b) DVPP_INLINE_LAMBDA { return a - b; });
            case Arithmetic::kMul:
              return combine_images([](Floats a, Floats b) DVPP_INLINE_LAMBDA { return a * b; });
            default:
              return combine_images([](Floats a, Floats b) DVPP_INLINE_LAMBDA { return a / b; });
          }
        });
  }

 private:
  SourceImage second_image_;
  Arithmetic op_;
};

inline RowSourcePtr CreateToneSource(const RowSourceParams& params) {
  if (params.operand(0).desc.dtype == DType::kFloat32)
    return std::make_unique<AffineToneSource<float>>(params);
  using enum AdjustColor::Kind;
  const AdjustColor::Kind kind = params.step<AdjustColor>().kind;
  if (kind == kInvert || kind == kPosterize || kind == kSolarize)
    return std::make_unique<BitwiseToneSource>(params);
  return std::make_unique<AffineToneSource<uint8_t>>(params);
}

inline RowSourcePtr CreateBinaryOpSource(const RowSourceParams& params) {
  return std::make_unique<BinaryOpSource>(params);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
