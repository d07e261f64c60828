#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/graph/input_roles.h"
#include "kernels/base/limits.h"
#include "kernels/base/tensor.h"
#include "kernels/ir/image_steps.h"

namespace dvpp {

enum class InputKind : uint8_t {
  kTensor,
  kImageFile,    // The bytes of a file, at rank 1.
  kImagePixels,  // A decoded image as uint8 [H, W, C]: gray, RGB or RGBA.
};

// One input of a run, as the caller provides it.
struct Input {
  TensorView tensor;
  InputKind kind = InputKind::kTensor;
  std::optional<std::vector<Input>> items;  // The items of a sequence, which has no `tensor`.
};

// An input, or one item of a sequence, that is bound to a graph input.
struct Argument {
  size_t input_index = 0;
  std::optional<size_t> item_index;
  TensorView tensor;
  InputKind kind = InputKind::kTensor;
  InputRole role = InputRole::kData;
  bool needs_conversion = false;      // The argument requires EmitImageConversion.
  std::optional<ImageHeader> header;  // The file header of `tensor`, if the Plan reads it.
};

// Validates `input` against `edge`. If the Plan must read a strided tensor's elements, the argument
// points to a dense copy that is appended to `copies`.
Argument BindArgument(const Input& input, const Edge& edge, InputRole role, const Limits& limits,
                      std::vector<Tensor>& copies);

// Appends every property of `argument` that an Executable is specialized for.
void AppendCacheKey(const Argument& argument, std::string& key);

// Throws unless the dtype and shape of `actual` match those of `declared`.
void CheckInputDesc(const TensorDesc& actual, const TensorDesc& declared);

}  // namespace dvpp
