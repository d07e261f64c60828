#pragma once

// Subgraphs that both the recipe steps and the ONNX export use.

#include "engine/recipe/graph_builder.h"

namespace dvpp::recipe {

inline ValueRef ToNchw(const ValueRef& nhwc_image) { return nhwc_image.Transpose({0, 3, 1, 2}); }
inline ValueRef ToNhwc(const ValueRef& nchw_image) { return nchw_image.Transpose({0, 2, 3, 1}); }

// Rounds to nearest and saturates.
inline ValueRef RoundToUint8(const ValueRef& floats) {
  return Clip(Round(floats), 0, 255).CastTo(DType::kUint8);
}

// Returns [H, W] as doubles.
inline ValueRef GetImageSize(const ValueRef& nhwc_image) {
  return nhwc_image.ApplyOp("Shape").Gather({1, 2}).CastTo(DType::kFloat64);
}

// Inverts a 3x3 matrix that is stored as 9 values in row-major order.
inline ValueRef InvertMatrix(const ValueRef& matrix) {
  const ValueRef adjugate =
      matrix.Gather({4, 2, 1, 5, 0, 2, 3, 1, 0}) * matrix.Gather({8, 7, 5, 6, 8, 3, 7, 6, 4}) -
      matrix.Gather({5, 1, 2, 3, 2, 0, 4, 0, 1}) * matrix.Gather({7, 8, 4, 8, 6, 5, 6, 7, 3});
  const ValueRef terms = matrix.Gather({0, 1, 2}) * adjugate.Gather({0, 3, 6});
  return adjugate / (terms.Gather({0}) + terms.Gather({1}) + terms.Gather({2}));
}

// Appends the row [0, 0, 1] to a 2x3 matrix of doubles.
inline ValueRef ToHomogeneous(const ValueRef& affine_matrix) {
  return Concat({affine_matrix, affine_matrix.builder->AddDoubles({0, 0, 1})});
}

}  // namespace dvpp::recipe
