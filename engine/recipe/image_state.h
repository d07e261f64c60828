#pragma once

#include <optional>

#include "engine/recipe/fields.h"
#include "engine/recipe/image_math.h"

namespace dvpp::recipe {

// The height and width of an image, and the bounds that hold for every input.
struct ImageSize {
  ValueRef value;  // The size [H, W], as doubles with integer values.
  Size min = {1, 1};
  bool is_static = false;  // `value` equals `min` for every input.
};

enum class PixelKind : uint8_t {
  kUint8Range,  // Integers from 0 to 255, stored as uint8 or float32.
  kNormalized,  // Any float32 values.
  kLabels,      // Class indices, stored as int64.
};

// The image between two steps of a recipe.
struct ImageState {
  // Maps a position in the image to `position * scale + offset` in the input. Both are [y, x].
  struct InputTransform {
    ValueRef scale;
    ValueRef offset;
  };

  GraphBuilder& builder() const { return *pixels.builder; }
  bool has_labels() const { return kind == PixelKind::kLabels; }

  // Adds a constant of two doubles.
  ValueRef AddPair(const Size& pair) const;
  ImageSize MakeStaticSize(const Size& static_size) const;
  // Adds a float32 constant from the parameter `key`, which has one value or one per channel.
  ValueRef AddChannelConstant(std::string_view key, const Reals& values) const;

  // Returns the pixels, cast to uint8 if their kind is kUint8Range.
  ValueRef GetNativePixels() const;
  // Adds an engine node that reads the native pixels and then `parameters`.
  ValueRef ApplyEngineOp(std::string_view op, std::vector<ValueRef> parameters = {},
                         const Attributes& attributes = {}) const;
  // Returns the bounds on the shape of `pixels`.
  Dims GetDims() const;

  // Throws if there is a pixel_mask, which a step that moves pixels would invalidate.
  void CheckNoMask() const;
  // Throws unless `fill` is a valid pixel value or label.
  void CheckFill(double fill) const;

  ValueRef pixels;  // The pixels, with shape [N, H, W, C].
  ImageSize size;
  int64_t channel_count = 3;
  PixelKind kind = PixelKind::kUint8Range;
  bool is_batched = false;  // N is the number of boxes instead of 1.
  // The transform is empty once a step other than a crop, a pad or a resize has moved pixels.
  std::optional<InputTransform> input_transform;
  bool outputs_input_transform = false;  // The graph outputs box_scale and box_offset.
  std::optional<ValueRef> mask;          // The pixel_mask, as int64 [1, H, W].
  std::string_view join_mode = "stack";
};

// float32, in which labels are warped, represents every integer up to this magnitude.
inline constexpr double kMaxFloatLabel = 1 << 24;

// Casts labels to `dtype`. The run fails if a label is outside [min_label, max_label].
ValueRef CastLabels(const ValueRef& labels, DType dtype, double min_label, double max_label);

}  // namespace dvpp::recipe
