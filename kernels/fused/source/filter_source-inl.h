// Row sources that compute each pixel from its neighborhood.

#include <cmath>
#include <memory>
#include <vector>

#include "kernels/fused/simd/pixel_io-inl.h"
#include "kernels/fused/source/sources.h"
#include "kernels/ir/gaussian.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

constexpr int kUnrollCount = 4;

// Implements the blur arithmetic in float32.
template <typename T>
struct FloatBlurMath {
  using Pixel = T;
  using Sum = float;

  static Sum ConvertWeight(double weight) { return static_cast<float>(weight); }
  template <typename Count>
  static HWY_INLINE Floats LoadVector(const T* src, Count remaining_count) {
    return LoadFloats(src, remaining_count);
  }
  static HWY_INLINE Floats ScaleToSum(Floats pixels) { return pixels; }
  static HWY_INLINE Floats MultiplyAdd(Floats value, Floats weight, Floats sum) {
    return hn::MulAdd(value, weight, sum);
  }
  template <typename Count>
  static HWY_INLINE void StoreSums(const Floats (&sums)[kUnrollCount], T* dst,
                                   Count remaining_count) {
    if constexpr (std::is_same_v<T, float>) {
      for (int v = 0; v < kUnrollCount; ++v)
        StorePartial(sums[v], df, dst + v * kLanes, remaining_count - v * kLanes);
    } else {
      StorePartial(PackBytes({RoundToByteRange(sums[0]), RoundToByteRange(sums[1]),
                              RoundToByteRange(sums[2]), RoundToByteRange(sums[3])}),
                   du8, dst, remaining_count);
    }
  }
};

// Implements the blur arithmetic with 6 fraction bits, which is twice as fast as float32. Each term
// has an error of up to 1/128, which limits the kernel size to kMaxKernelSize.
struct FixedPointBlurMath {
  using Pixel = uint8_t;
  using Sum = int16_t;
  static constexpr int64_t kMaxKernelSize = 25;
  static constexpr int kShift = 6;

  static Sum ConvertWeight(double weight) { return CastValue<int16_t>(weight * 0x8000 + 0.5); }
  template <typename Count>
  static HWY_INLINE Shorts LoadVector(const uint8_t* src, Count remaining_count) {
    return LoadWidenedBytes(di16, src, remaining_count);
  }
  static HWY_INLINE Shorts ScaleToSum(Shorts pixels) { return hn::ShiftLeft<kShift>(pixels); }
  static HWY_INLINE Shorts MultiplyAdd(Shorts value, Shorts weight, Shorts sum) {
    return sum + hn::MulFixedPoint15(value, weight);
  }
  template <typename Count>
  static HWY_INLINE void StoreSums(const Shorts (&sums)[kUnrollCount], uint8_t* dst,
                                   Count remaining_count) {
    const auto round_vector = [&](int v) HWY_ATTR {
      return hn::MulFixedPoint15(sums[v], hn::Set(di16, 0x8000 >> kShift));
    };
    for (int v = 0; v < kUnrollCount; v += 2)
      StorePartial(hn::OrderedDemote2To(du8, round_vector(v), round_vector(v + 1)), du8,
                   dst + v / 2 * kVectorBytes, remaining_count - v / 2 * kVectorBytes);
  }
};

// Blurs vertically into a line buffer, and then horizontally. The kernel is symmetric, so the two
// taps at each distance are added before the multiplication.
template <typename Math>
class BlurSource final : public RowSource {
 public:
  explicit BlurSource(const RowSourceParams& params)
      : source_(params.GetSourceImage()),
        border_(params.step<Blur>().border),
        horizontal_kernel_(ComputeHalfKernel(params.step<Blur>(), 0)),
        vertical_kernel_(ComputeHalfKernel(params.step<Blur>(), 1)),
        pixel_stride_(source_.is_interleaved ? source_.channels : 1),
        width_(params.width),
        padded_begin_column_(params.first_column - GetRadius(horizontal_kernel_)),
        begin_column_(std::max<int64_t>(padded_begin_column_, 0)),
        end_column_(std::min(padded_begin_column_ + width_ + 2 * GetRadius(horizontal_kernel_),
                             source_.width)),
        zero_row_(border_ == PadMode::kConstant ? (end_column_ - begin_column_) * pixel_stride_
                                                : 0) {}

  int64_t scratch_bytes() const override {
    return GetLineBytes() + 2 * std::ssize(vertical_kernel_) * int64_t{sizeof(Pixel*)};
  }

  void ReadRow(const RowSourceContext& context, int64_t y, const PixelRow& dst) const override {
    // The first in-bounds column is aligned to a cache line.
    Sum* sums = reinterpret_cast<Sum*>(context.scratch) +
                RoundUp((begin_column_ - padded_begin_column_) * pixel_stride_, kCacheLine);
    auto* rows = reinterpret_cast<const Pixel**>(context.scratch + GetLineBytes()) +
                 GetRadius(vertical_kernel_);
    const PixelRow first_row = source_.GetRow(context, 0, begin_column_);
    for (int run = 0; run < first_row.run_count(); ++run) {
      for (int64_t k = -GetRadius(vertical_kernel_); k <= GetRadius(vertical_kernel_); ++k) {
        const bool is_in_bounds = y + k >= 0 && y + k < source_.height;
        const int64_t row =
            is_in_bounds ? y + k : GetPadSourceIndex(border_, y + k, source_.height);
        rows[k] =
            is_in_bounds || zero_row_.empty()
                ? reinterpret_cast<const Pixel*>(first_row.planes[run] + row * source_.row_stride)
                : zero_row_.data();
      }
      auto* target = reinterpret_cast<Pixel*>(dst.planes[run]);
      BlurVertically(rows, sums, target);
      FillHorizontalBorder(sums);
      BlurHorizontally(
          sums + (padded_begin_column_ + GetRadius(horizontal_kernel_) - begin_column_) *
                     pixel_stride_,
          target, rows[GetRadius(vertical_kernel_)] + source_.row_stride / int64_t{sizeof(Pixel)});
    }
  }

 private:
  using Pixel = Math::Pixel;
  using Sum = Math::Sum;
  using Sums = Vector<Sum>;
  static constexpr hn::ScalableTag<Sum> d{};
  static constexpr int64_t kSumLaneCount = kLaneCount<Sum>;

  // Returns the weights from the center outward.
  static std::vector<Sum> ComputeHalfKernel(const Blur& step, size_t axis) {
    std::vector<Sum> weights;
    for (const double weight : ComputeGaussianHalfKernel(step.size[axis], step.sigma[axis]))
      weights.push_back(Math::ConvertWeight(weight));
    return weights;
  }
  static int64_t GetRadius(const std::vector<Sum>& half_kernel) {
    return std::ssize(half_kernel) - 1;
  }

  int64_t GetLineBytes() const {
    return RoundUp(((width_ + 2 * GetRadius(horizontal_kernel_)) * pixel_stride_ + kCacheLine +
                    kUnrollCount * kSumLaneCount) *
                       int64_t{sizeof(Sum)},
                   kCacheLine);
  }

  // Each pass prefetches for the other, so memory traffic overlaps both.
  static HWY_INLINE void PrefetchBlock(const Pixel* block) {
    for (int64_t i = 0; i < kUnrollCount * kSumLaneCount; i += kElementsPerCacheLine<Pixel>)
      PrefetchRow(block + i);
  }

  HWY_NOINLINE void BlurVertically(const Pixel* const* rows, Sum* line,
                                   const Pixel* prefetch_row) const {
    const Sum* weights = vertical_kernel_.data();
    const int64_t radius = GetRadius(vertical_kernel_);
    ForEachBlock<kUnrollCount * kSumLaneCount>(
        (end_column_ - begin_column_) * pixel_stride_,
        [&](int64_t i, auto remaining_count) DVPP_INLINE_LAMBDA {
          PrefetchBlock(prefetch_row + i);
          const auto load_vector = [&](int64_t k, int v) DVPP_INLINE_LAMBDA {
            return Math::LoadVector(rows[k] + i + v * kSumLaneCount,
                                    remaining_count - v * kSumLaneCount);
          };
          Sums sums[kUnrollCount];
          for (int v = 0; v < kUnrollCount; ++v)
            sums[v] = Math::MultiplyAdd(Math::ScaleToSum(load_vector(0, v)), hn::Set(d, weights[0]),
                                        hn::Zero(d));
          for (int64_t k = 1; k <= radius; ++k) {
            for (int v = 0; v < kUnrollCount; ++v)
              sums[v] = Math::MultiplyAdd(Math::ScaleToSum(load_vector(-k, v) + load_vector(k, v)),
                                          hn::Set(d, weights[k]), sums[v]);
          }
          for (int v = 0; v < kUnrollCount; ++v)
            hn::Store(sums[v], d, line + i + v * kSumLaneCount);
        });
  }

  void FillHorizontalBorder(Sum* line) const {
    const auto fill_column = [&](int64_t x) {
      const int64_t src = GetPadSourceIndex(border_, x, source_.width) - begin_column_;
      for (int64_t c = 0; c < pixel_stride_; ++c)
        line[(x - begin_column_) * pixel_stride_ + c] =
            zero_row_.empty() ? line[src * pixel_stride_ + c] : 0;
    };
    for (int64_t x = padded_begin_column_; x < begin_column_; ++x) fill_column(x);
    for (int64_t x = end_column_;
         x < padded_begin_column_ + width_ + 2 * GetRadius(horizontal_kernel_); ++x)
      fill_column(x);
  }

  HWY_NOINLINE void BlurHorizontally(const Sum* line, Pixel* dst, const Pixel* prefetch_row) const {
    const Sum* weights = horizontal_kernel_.data();
    const int64_t radius = GetRadius(horizontal_kernel_);
    const int64_t step = pixel_stride_;
    ForEachBlock<kUnrollCount * kSumLaneCount>(
        width_ * step, [&](int64_t i, auto remaining_count) DVPP_INLINE_LAMBDA {
          PrefetchBlock(prefetch_row + i);
          const auto load_vector = [&](int64_t k, int v) DVPP_INLINE_LAMBDA {
            return hn::LoadU(d, line + i + k * step + v * kSumLaneCount);
          };
          Sums sums[kUnrollCount];
          for (int v = 0; v < kUnrollCount; ++v)
            sums[v] = Math::MultiplyAdd(load_vector(0, v), hn::Set(d, weights[0]), hn::Zero(d));
          for (int64_t k = 1; k <= radius; ++k) {
            for (int v = 0; v < kUnrollCount; ++v)
              sums[v] = Math::MultiplyAdd(load_vector(-k, v) + load_vector(k, v),
                                          hn::Set(d, weights[k]), sums[v]);
          }
          Math::StoreSums(sums, dst + i, remaining_count);
        });
  }

  SourceImage source_;
  PadMode border_;
  std::vector<Sum> horizontal_kernel_;
  std::vector<Sum> vertical_kernel_;
  int64_t pixel_stride_;  // The element count per pixel within a run.
  int64_t width_;
  int64_t padded_begin_column_;  // The first column that is read. It may be negative.
  int64_t begin_column_;         // The in-bounds columns are [begin_column_, end_column_).
  int64_t end_column_;
  std::vector<Pixel> zero_row_;  // The out-of-bounds row of a constant border.
};

class CorrelationSource final : public RowSource {
 public:
  explicit CorrelationSource(const RowSourceParams& params)
      : source_(params.GetSourceImage()),
        filter_id_(params.desc.instruction->operands[1]),
        filter_shape_(GetMaxShape(params.operand(1).desc.dims)),
        first_column_(params.first_column),
        width_(params.width) {}

  void ReadRow(const RowSourceContext& context, int64_t y, const PixelRow& dst) const override {
    const PixelRow first_row = source_.GetRow(context, y, first_column_);
    const int64_t rows = filter_shape_[2];
    const int64_t columns = filter_shape_[3];
    const int64_t stride = source_.row_stride / int64_t{sizeof(float)};
    for (int c = 0; c < first_row.channels; ++c) {
      const int64_t filter_index =
          (context.image_index * first_row.channels + c) % (filter_shape_[0] * filter_shape_[1]);
      const float* weights =
          reinterpret_cast<const float*>(context.data[filter_id_]) + filter_index * rows * columns;
      const auto* src = reinterpret_cast<const float*>(first_row.planes[c]);
      auto* target = reinterpret_cast<float*>(dst.planes[c]);
      ForEachBlock<kSumCount * kLanes>(
          width_, [&](int64_t x, auto remaining_count) DVPP_INLINE_LAMBDA {
            for (int64_t i = 0; i < kSumCount * kLanes; i += kElementsPerCacheLine<float>) {
              PrefetchRow(src + rows * stride + x + i);
              PrefetchRow(target + x + i + kPrefetchDistance);
            }
            Floats sums[kSumCount];
            for (Floats& sum : sums) sum = hn::Zero(df);
            for (int64_t row = 0; row < rows; ++row) {
              for (int64_t k = 0; k < columns; ++k) {
                const Floats weight = hn::Set(df, weights[row * columns + k]);
#pragma GCC unroll 8
                for (int v = 0; v < kSumCount; ++v)
                  sums[v] = hn::MulAdd(LoadPartial(df, src + row * stride + x + k + v * kLanes,
                                                   remaining_count - v * kLanes),
                                       weight, sums[v]);
              }
            }
#pragma GCC unroll 8
            for (int v = 0; v < kSumCount; ++v)
              StorePartial(sums[v], df, target + x + v * kLanes, remaining_count - v * kLanes);
          });
    }
  }

 private:
  static constexpr int kSumCount = 8;  // Eight sums hide the latency of two FMA units.
  static constexpr int64_t kPrefetchDistance = 512;  // The distance in target elements.

  SourceImage source_;
  ValueId filter_id_;
  Shape filter_shape_;
  int64_t first_column_;
  int64_t width_;
};

// Extrapolates from Pillow's 3x3 smoothing filter, which does not change the border pixels.
template <typename T>
class SharpnessSource final : public RowSource {
 public:
  explicit SharpnessSource(const RowSourceParams& params)
      : source_(params.GetSourceImage()),
        amount_(static_cast<float>(params.step<AdjustColor>().amount)),
        first_column_(params.first_column),
        width_(params.width) {}

  void ReadRow(const RowSourceContext& context, int64_t y, const PixelRow& dst) const override {
    const PixelRow row = source_.GetRow(context, y, first_column_);
    const int64_t step = row.elements_per_pixel();
    const bool is_border_row = y == 0 || y == source_.height - 1;
    const int64_t begin = is_border_row ? width_ : int64_t{first_column_ == 0};
    const int64_t end = std::max(begin, std::min(width_, source_.width - 1 - first_column_));
    for (int run = 0; run < row.run_count(); ++run) {
      const auto* src = reinterpret_cast<const T*>(row.planes[run]);
      auto* target = reinterpret_cast<T*>(dst.planes[run]);
      SharpenRun<false>(src, target, begin * step, step);
      SharpenRun<true>(src + begin * step, target + begin * step, (end - begin) * step, step);
      SharpenRun<false>(src + end * step, target + end * step, (width_ - end) * step, step);
    }
  }

 private:
  template <bool kIsInterior>
  HWY_NOINLINE void SharpenRun(const T* src, T* dst, int64_t length, int64_t step) const {
    const int64_t stride = source_.row_stride / int64_t{sizeof(T)};
    const Floats amount = hn::Set(df, amount_);
    const Floats smooth_weight = hn::Set(df, 1 - amount_);
    ForEachBlock<kUnrollCount * kLanes>(
        length, [&](int64_t i, auto remaining_count) DVPP_INLINE_LAMBDA {
          Floats values[kUnrollCount];
          for (int v = 0; v < kUnrollCount; ++v) {
            const T* center = src + i + v * kLanes;
            const auto load_vector = [&](int64_t offset) DVPP_INLINE_LAMBDA {
              return LoadFloats(center + offset, remaining_count - v * kLanes);
            };
            const auto sum_three_pixels = [&](int64_t offset) DVPP_INLINE_LAMBDA {
              return load_vector(offset - step) + load_vector(offset) + load_vector(offset + step);
            };
            values[v] = load_vector(0);
            if constexpr (kIsInterior) {
              PrefetchRow(center + 2 * stride);
              const Floats sum =
                  sum_three_pixels(-stride) + sum_three_pixels(0) + sum_three_pixels(stride);
              const Floats smoothed_value =
                  hn::MulAdd(values[v], hn::Set(df, 4), sum) * hn::Set(df, 1.0F / 13);
              values[v] = hn::MulAdd(
                  values[v], amount,
                  (std::is_same_v<T, float> ? smoothed_value : hn::Round(smoothed_value)) *
                      smooth_weight);
            }
            if (std::is_same_v<T, float>)
              values[v] = hn::Clamp(values[v], hn::Zero(df), hn::Set(df, 1));
          }
          FloatBlurMath<T>::StoreSums(values, dst + i, remaining_count);
        });
  }

  SourceImage source_;
  float amount_;
  int64_t first_column_;
  int64_t width_;
};

inline RowSourcePtr CreateSharpnessSource(const RowSourceParams& params) {
  if (params.operand(0).desc.dtype == DType::kFloat32)
    return std::make_unique<SharpnessSource<float>>(params);
  return std::make_unique<SharpnessSource<uint8_t>>(params);
}

inline RowSourcePtr CreateBlurSource(const RowSourceParams& params) {
  if (params.operand(0).desc.dtype == DType::kFloat32)
    return std::make_unique<BlurSource<FloatBlurMath<float>>>(params);
  if (std::ranges::max(params.step<Blur>().size) > FixedPointBlurMath::kMaxKernelSize)
    return std::make_unique<BlurSource<FloatBlurMath<uint8_t>>>(params);
  return std::make_unique<BlurSource<FixedPointBlurMath>>(params);
}

inline RowSourcePtr CreateCorrelationSource(const RowSourceParams& params) {
  return std::make_unique<CorrelationSource>(params);
}

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
