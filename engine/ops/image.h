#pragma once

// Helpers that the lowerings of image ops share.

#include <string_view>

#include "engine/lowering/lowering.h"

namespace dvpp {

// An image input of a node, in the layout in which the node reads it.
struct ImageInput {
  // Throws unless the input has rank 3 or 4. An empty `port` selects the node's first input.
  explicit ImageInput(LoweringContext& op, std::string_view port = {});

  size_t rank() const { return dims.size(); }
  const Dim& height() const { return dims[axes.height]; }
  const Dim& width() const { return dims[axes.width]; }
  const Dim& channels() const { return dims[axes.channel]; }
  Dim batch() const { return rank() == 4 ? dims[0] : 1; }

  // Reshapes one value, or one for each channel, to broadcast over the image as float32.
  ValueId ReadPerChannel(LoweringContext& op, std::string_view port) const;
  // Sets the node's output to `y`, with this image's layout.
  void SetOutput(LoweringContext& op, ValueId y) const;

  ValueId id;
  DType dtype;
  Dims dims;
  Layout layout;
  ImageAxes axes;
  bool is_layout_inferred;  // The layout was inferred from the sizes alone.
};

// Unlike a Convert Step, rounds to nearest when converting a float to an integer.
ValueId ConvertTo(LoweringContext& op, ValueId x, DType dtype);

// Emits an image Step, which takes only uint8 and float32, on an image of any type.
ValueId EmitOnPixels(LoweringContext& op, const Step& step, const ImageInput& image);

// Converts between kNhwc and kNchw.
ValueId ChangeLayout(LoweringContext& op, ValueId x, Layout from, Layout to);

// Reads [height, width] from the parameter `port`.
std::array<Dim, 2> ReadSize(LoweringContext& op, std::string_view port);

// Reads the scalar parameter `port`. Throws unless it is in [min_value, max_value].
double ReadNumber(LoweringContext& op, std::string_view port, double placeholder, double min_value,
                  double max_value);

// These define and read the attribute padding_mode.
inline AttrDef MakePaddingModeAttribute() {
  return Choice("padding_mode", {"constant", "edge", "reflect", "symmetric"});
}
inline PadMode ReadPaddingMode(const LoweringContext& op) {
  using enum PadMode;
  return op.MapChoice("padding_mode", {kConstant, kEdge, kReflect, kSymmetric});
}

Dims RemoveAxis(const Dims& dims, size_t axis);
Dims InsertAxis(const Dims& dims, size_t axis, const Dim& length);

// Omits the entries of `slice_axes` that select a whole axis.
ValueId EmitSlice(LoweringContext& op, ValueId x, AxisVector<Slice::Axis> slice_axes);

// Throws unless [start, start + count) is within [0, length).
Slice::Axis MakeCheckedSliceAxis(size_t axis, const Dim& length, const Dim& start,
                                 const Dim& count);

// Concatenates `parts` along `axis`. If `count` is dynamic, a single part represents them all.
ValueId EmitConcatParts(LoweringContext& op, std::span<const ValueId> parts, size_t axis,
                        const Dim& count);

}  // namespace dvpp
