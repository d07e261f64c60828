// Computes the source coordinates and tap weights of a Warp or Remap.

#include <bit>
#include <cmath>

#include "kernels/fused/source/sources.h"

#if defined(DVPP_FUSED_WARP_SAMPLER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DVPP_FUSED_WARP_SAMPLER_INL_H
#undef DVPP_FUSED_WARP_SAMPLER_INL_H
#else
#define DVPP_FUSED_WARP_SAMPLER_INL_H
#endif

#include "kernels/fused/simd/pixel_io-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dvpp::fused::HWY_NAMESPACE {

inline constexpr int64_t kTileWidth = 64;

// The source coordinates and weights of a tile of output pixels.
template <int kTaps>
struct SampleTile {
  // Sentinel values of `offset`.
  static constexpr int32_t kOutside = INT32_MIN;
  static constexpr int32_t kOnEdge = INT32_MIN + 1;

  HWY_ALIGN int32_t x[kTileWidth];  // The coordinates of the first tap.
  HWY_ALIGN int32_t y[kTileWidth];
  HWY_ALIGN int32_t offset[kTileWidth];
  HWY_ALIGN float horizontal_weights[kTaps][kTileWidth];
  HWY_ALIGN float vertical_weights[kTaps][kTileWidth];
  bool is_inside;   // No offset is a sentinel.
  bool is_outside;  // Every offset is kOutside.
};

struct SplitCoordinate {
  Ints integer;
  Floats fraction;
};

template <int kTaps>
class WarpSampler : public RowSource {
 public:
  // A load may extend `overread_bytes` past the last tap of a row.
  WarpSampler(const RowSourceParams& params, int64_t overread_bytes)
      : source_(params.GetSourceImage()),
        first_column_(params.first_column),
        width_(params.width),
        warp_(std::get_if<Warp>(&params.desc.instruction->step)),
        remap_(std::get_if<Remap>(&params.desc.instruction->step)),
        border_(warp_ != nullptr ? warp_->border : remap_->border) {
    const int64_t last_row_in_memory = source_.row_stride < 0 ? 0 : source_.height - kTaps;
    last_offset_ =
        static_cast<int32_t>(last_row_in_memory * source_.row_stride +
                             (source_.width - kTaps) * source_.pixel_stride - overread_bytes);
    if (warp_ != nullptr) return;
    grid_id_ = params.desc.instruction->operands[1];
    grid_shape_ = GetMaxShape(params.operand(1).desc.dims);
    images_per_grid_ = params.operand(0).desc.dims[1].min / source_.channels;
  }

 protected:
  // Fills `tile` for `count` pixels of row `y` from column `start`, rounded up to whole vectors.
  void LocateTaps(const RowSourceContext& context, int64_t y, int64_t start, int64_t count,
                  SampleTile<kTaps>& tile) const {
    warp_ != nullptr ? LocateByMatrix(context, y, first_column_ + start, count, tile)
                     : LocateByGrid(context, y, start, count, tile);
    tile.is_outside = false;
    if (!tile.is_inside) MarkBorderPixels(count, tile);
  }

  // Returns the byte offset from a pixel's taps to those of the pixel three output rows below.
  int64_t GetPrefetchOffset(const RowSourceContext& context) const {
    constexpr double kPrefetchRowDistance = 3;
    if (warp_ == nullptr) return 0;
    const Matrix3& matrix = GetMatrix(context);
    return CastValue<int16_t>(kPrefetchRowDistance * matrix[1] / matrix[8]) * source_.pixel_stride +
           CastValue<int16_t>(kPrefetchRowDistance * matrix[4] / matrix[8]) * source_.row_stride;
  }

  // Applies the border mode to (x, y) in the plane at `origin`. Returns `fill` for a constant
  // border.
  const std::byte* GetPixelAddress(const std::byte* origin, int64_t x, int64_t y,
                                   const void* fill) const {
    const bool is_x_in_bounds = x >= 0 && x < source_.width;
    const bool is_y_in_bounds = y >= 0 && y < source_.height;
    if (border_ == PadMode::kConstant && !(is_x_in_bounds && is_y_in_bounds))
      return static_cast<const std::byte*>(fill);
    return origin +
           (is_y_in_bounds ? y : GetPadSourceIndex(border_, y, source_.height)) *
               source_.row_stride +
           (is_x_in_bounds ? x : GetPadSourceIndex(border_, x, source_.width)) *
               source_.pixel_stride;
  }

  template <typename T>
  T GetFillValue() const {
    const double fill = warp_ != nullptr ? warp_->fill : 0;
    return CastValue<T>(kIsFloat<T> ? fill : std::rint(fill));
  }

  SourceImage source_;
  int64_t first_column_;
  int64_t width_;

 private:
  static constexpr float kMaxCoordinate = 0x1p30;  // This limit also replaces infinity and NaN.

  static HWY_INLINE Ints BroadcastInt(int64_t value) {
    return hn::Set(di, static_cast<int32_t>(value));
  }

  template <typename D>
  static HWY_INLINE hn::Vec<D> ClampCoordinate(D d, hn::Vec<D> coordinate) {
    return hn::IfThenElse(coordinate < hn::Set(d, kMaxCoordinate),
                          hn::Max(coordinate, hn::Set(d, -kMaxCoordinate)),
                          hn::Set(d, kMaxCoordinate));
  }

  const Matrix3& GetMatrix(const RowSourceContext& context) const {
    return warp_->matrices[warp_->matrices.size() > 1 ? context.image_index : 0];
  }

  // `get_coordinates(i, coordinate)` computes x and y for the vector that starts at lane `i`.
  template <typename GetCoordinates>
  HWY_INLINE void FillTile(int64_t count, SampleTile<kTaps>& tile,
                           const GetCoordinates& get_coordinates) const {
    const bool clamps_to_edge = kTaps <= 2 && border_ == PadMode::kEdge;
    const Ints max_index[] = {BroadcastInt(source_.width - kTaps),
                              BroadcastInt(source_.height - kTaps)};
    const Ints row_stride = BroadcastInt(source_.row_stride);
    const Ints pixel_stride = BroadcastInt(source_.pixel_stride);
    const Ints last_offset = BroadcastInt(last_offset_);
    Ints margin = hn::Zero(di);  // A lane becomes negative if a tap is out of bounds.
    for (int64_t i = 0; i < count; i += kLanes) {
      SplitCoordinate coordinate[2];
      get_coordinates(i, coordinate);
      for (int axis = 0; clamps_to_edge && axis < 2; ++axis)
        ClampToEdge(coordinate[axis], hn::Max(max_index[axis], hn::Zero(di)));
      const Ints column = StoreWeights(coordinate[0], tile.horizontal_weights, i);
      const Ints row = StoreWeights(coordinate[1], tile.vertical_weights, i);
      const Ints offset = row * row_stride + column * pixel_stride;
      hn::Store(column, di, tile.x + i);
      hn::Store(row, di, tile.y + i);
      hn::Store(offset, di, tile.offset + i);
      margin = hn::Or3(hn::Or3(margin, column, row), max_index[0] - column,
                       (max_index[1] - row) | (last_offset - offset));
    }
    tile.is_inside = hn::AllFalse(di, margin < hn::Zero(di));
  }

  HWY_NOINLINE void MarkBorderPixels(int64_t count, SampleTile<kTaps>& tile) const {
    tile.is_outside = border_ == PadMode::kConstant;
    for (int64_t i = 0; i < count; i += kLanes) {
      const Ints column = hn::Load(di, tile.x + i);
      const Ints row = hn::Load(di, tile.y + i);
      const Ints offset = hn::Load(di, tile.offset + i);
      const auto is_within_bounds = [&](int64_t low, int64_t margin) DVPP_INLINE_LAMBDA {
        return hn::And(hn::Min(column, row) >= BroadcastInt(low),
                       hn::And(column <= BroadcastInt(source_.width - margin),
                               row <= BroadcastInt(source_.height - margin)));
      };
      const Ints edge_sentinel = BroadcastInt(SampleTile<kTaps>::kOnEdge);
      const Ints sentinel = border_ == PadMode::kConstant
                                ? hn::IfThenElse(is_within_bounds(1 - kTaps, 1), edge_sentinel,
                                                 BroadcastInt(SampleTile<kTaps>::kOutside))
                                : edge_sentinel;
      hn::Store(
          hn::IfThenElse(hn::And(is_within_bounds(0, kTaps), offset <= BroadcastInt(last_offset_)),
                         offset, sentinel),
          di, tile.offset + i);
      tile.is_outside = tile.is_outside && hn::AllFalse(di, is_within_bounds(1 - kTaps, 1));
    }
  }

  // Uses float64, because float32 is too imprecise for coordinates above a few thousand.
  HWY_NOINLINE void LocateByMatrix(const RowSourceContext& context, int64_t y, int64_t x,
                                   int64_t count, SampleTile<kTaps>& tile) const {
    const hn::ScalableTag<double> dd;
    using Doubles = hn::Vec<decltype(dd)>;
    const Matrix3& matrix = GetMatrix(context);
    std::array<double, 3> slope;
    std::array<double, 3> base;
    for (size_t k = 0; k < 3; ++k) {
      slope[k] = matrix[3 * k];
      base[k] = matrix[3 * k] * static_cast<double>(x) +
                matrix[3 * k + 1] * static_cast<double>(y) + matrix[3 * k + 2];
    }
    const bool is_affine = slope[2] == 0 && base[2] == 1;
    if (kTaps > 1 && is_affine && std::abs(slope[0]) + std::abs(slope[1]) <= 4 &&
        std::abs(base[0]) + std::abs(base[1]) < kMaxCoordinate)
      return LocateByAffineStep(slope, base, count, tile);
    const auto evaluate_row = [&](int k, int64_t i, int half) DVPP_INLINE_LAMBDA {
      return hn::MulAdd(hn::Iota(dd, half * kLanes / 2) + hn::Set(dd, static_cast<double>(i)),
                        hn::Set(dd, slope[k]), hn::Set(dd, base[k]));
    };
    // Adding this bias puts a coordinate's integer part in the upper 32 bits and its fraction in
    // the lower.
    constexpr double kFixedPointBias = 0x1.8p20;
    constexpr double kMaxFixedPoint = 0x1p18;
    const auto split_coordinate = [&](Doubles first, Doubles second)
                                      DVPP_INLINE_LAMBDA -> SplitCoordinate {
      const Doubles bias = hn::Set(dd, kFixedPointBias + (kTaps == 1 ? 0.5 : 0));
      const Ints low = hn::BitCast(di, first + bias);
      const Ints high = hn::BitCast(di, second + bias);
      const auto fraction = hn::ShiftRight<9>(
          hn::BitCast(hn::RebindToUnsigned<decltype(di)>(), hn::ConcatEven(di, high, low)));
      const Floats one = hn::Set(df, 1);
      return {hn::ConcatOdd(di, high, low) -
                  BroadcastInt(std::bit_cast<int64_t>(kFixedPointBias) >> 32),
              hn::Or(hn::BitCast(df, fraction), one) - one};
    };
    const auto fits_fixed_point = [&](double i) {
      const double w = (base[2] + slope[2] * i) * std::copysign(kMaxFixedPoint, base[2]);
      return std::abs(base[0] + slope[0] * i) < w && std::abs(base[1] + slope[1] * i) < w;
    };
    const bool uses_fixed_point =
        fits_fixed_point(0) && fits_fixed_point(static_cast<double>(kTileWidth));
    if (uses_fixed_point && is_affine) {
      return FillTile(
          count, tile, [&](int64_t i, SplitCoordinate(&coordinate)[2]) DVPP_INLINE_LAMBDA {
            for (int k = 0; k < 2; ++k)
              coordinate[k] = split_coordinate(evaluate_row(k, i, 0), evaluate_row(k, i, 1));
          });
    }
    FillTile(count, tile, [&](int64_t i, SplitCoordinate(&coordinate)[2]) DVPP_INLINE_LAMBDA {
      const Doubles inverse_divisors[] = {hn::Set(dd, 1) / evaluate_row(2, i, 0),
                                          hn::Set(dd, 1) / evaluate_row(2, i, 1)};
      for (int k = 0; k < 2; ++k) {
        const Doubles coordinate_halves[] = {evaluate_row(k, i, 0) * inverse_divisors[0],
                                             evaluate_row(k, i, 1) * inverse_divisors[1]};
        coordinate[k] = uses_fixed_point
                            ? split_coordinate(coordinate_halves[0], coordinate_halves[1])
                            : SplitLargeCoordinate(dd, coordinate_halves);
      }
    });
  }

  // Relative to the tile's first pixel, float32 is precise enough for interpolation.
  HWY_INLINE void LocateByAffineStep(const std::array<double, 3>& slope,
                                     const std::array<double, 3>& base, int64_t count,
                                     SampleTile<kTaps>& tile) const {
    const double integers[] = {std::floor(base[0]), std::floor(base[1])};
    const Ints origins[] = {BroadcastInt(static_cast<int64_t>(integers[0])),
                            BroadcastInt(static_cast<int64_t>(integers[1]))};
    const Floats starts[] = {hn::Set(df, static_cast<float>(base[0] - integers[0])),
                             hn::Set(df, static_cast<float>(base[1] - integers[1]))};
    const Floats steps[] = {hn::Set(df, static_cast<float>(slope[0])),
                            hn::Set(df, static_cast<float>(slope[1]))};
    Floats pixels = hn::Iota(df, 0);
    FillTile(count, tile, [&](int64_t /*i*/, SplitCoordinate(&coordinate)[2]) DVPP_INLINE_LAMBDA {
      for (int k = 0; k < 2; ++k) {
        const Floats relative_position = hn::MulAdd(pixels, steps[k], starts[k]);
        const Floats integer = hn::Floor(relative_position);
        coordinate[k] = {origins[k] + hn::ConvertInRangeTo(di, integer),
                         relative_position - integer};
      }
      pixels += hn::Set(df, kLanes);
    });
  }

  template <typename D>
  static HWY_INLINE SplitCoordinate SplitLargeCoordinate(D dd,
                                                         const hn::Vec<D> (&coordinate_halves)[2]) {
    hn::Vec<hn::Half<decltype(di)>> integers[2];
    hn::Vec<hn::Half<decltype(df)>> fractions[2];
    for (int half = 0; half < 2; ++half) {
      const auto position = ClampCoordinate(dd, coordinate_halves[half]);
      const auto integer = hn::Floor(kTaps == 1 ? position + hn::Set(dd, 0.5) : position);
      integers[half] = hn::DemoteInRangeTo(hn::Half<decltype(di)>(), integer);
      fractions[half] = hn::DemoteTo(hn::Half<decltype(df)>(), position - integer);
    }
    return {hn::Combine(di, integers[1], integers[0]), hn::Combine(df, fractions[1], fractions[0])};
  }

  // Computes the same coordinates as the reference implementation of Remap.
  HWY_NOINLINE void LocateByGrid(const RowSourceContext& context, int64_t y, int64_t x,
                                 int64_t count, SampleTile<kTaps>& tile) const {
    const int64_t first =
        (context.image_index / images_per_grid_ * grid_shape_[1] + y) * grid_shape_[2] +
        first_column_ + x;
    const float* grid_points = reinterpret_cast<const float*>(context.data[grid_id_]) + 2 * first;
    const Floats one = hn::Set(df, 1);
    const Floats half = hn::Set(df, 0.5F);
    FillTile(count, tile, [&](int64_t i, SplitCoordinate(&coordinate)[2]) DVPP_INLINE_LAMBDA {
      const Floats low = LoadPartial(df, grid_points + 2 * i, 2 * (width_ - x - i));
      const Floats high =
          LoadPartial(df, grid_points + 2 * i + kLanes, 2 * (width_ - x - i) - kLanes);
      for (int axis = 0; axis < 2; ++axis) {
        const Floats shifted_coordinate =
            (axis == 0 ? hn::ConcatEven(df, high, low) : hn::ConcatOdd(df, high, low)) + one;
        const Floats length =
            hn::Set(df, static_cast<float>(axis == 0 ? source_.width : source_.height));
        const Floats position =
            ClampCoordinate(df, remap_->align_corners ? shifted_coordinate * half * (length - one)
                                                      : (shifted_coordinate * length - one) * half);
        const Floats integer = kTaps == 1 ? hn::Round(position) : hn::Floor(position);
        coordinate[axis] = {hn::ConvertInRangeTo(di, integer), position - integer};
      }
    });
  }

  // With edge padding, all out-of-bounds taps equal the edge pixel, so the coordinate can be
  // clamped.
  static HWY_INLINE void ClampToEdge(SplitCoordinate& coordinate, Ints max_index) {
    coordinate.fraction =
        hn::IfThenElse(hn::RebindMask(df, coordinate.integer > max_index), hn::Set(df, 1),
                       hn::IfThenZeroElse(hn::RebindMask(df, coordinate.integer < BroadcastInt(0)),
                                          coordinate.fraction));
    coordinate.integer = hn::Clamp(coordinate.integer, BroadcastInt(0), max_index);
  }

  // Stores the weights of the vector at lane `i`, and returns the index of its first tap.
  static HWY_INLINE Ints StoreWeights(SplitCoordinate coordinate,
                                      float (&weights)[kTaps][kTileWidth], int64_t i) {
    const Floats one = hn::Set(df, 1);
    const Floats complement = one - coordinate.fraction;
    if constexpr (kTaps == 2) {
      hn::Store(complement, df, weights[0] + i);
      hn::Store(coordinate.fraction, df, weights[1] + i);
    } else if constexpr (kTaps == 4) {
      // Evaluates the Keys cubic kernel with a = -0.75.
      const Floats outer_factor = hn::Set(df, -0.75F) * coordinate.fraction * complement;
      const auto compute_inner_weight = [&](Floats distance) DVPP_INLINE_LAMBDA {
        return hn::MulAdd(hn::MulSub(hn::Set(df, 1.25F), distance, hn::Set(df, 2.25F)),
                          distance * distance, one);
      };
      hn::Store(outer_factor * complement, df, weights[0] + i);
      hn::Store(compute_inner_weight(coordinate.fraction), df, weights[1] + i);
      hn::Store(compute_inner_weight(complement), df, weights[2] + i);
      hn::Store(outer_factor * coordinate.fraction, df, weights[3] + i);
    }
    return coordinate.integer - BroadcastInt((kTaps - 1) / 2);
  }

  const Warp* warp_;
  const Remap* remap_;
  PadMode border_;
  int32_t last_offset_;
  ValueId grid_id_ = 0;
  Shape grid_shape_;
  int64_t images_per_grid_ = 1;
};

}  // namespace dvpp::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
