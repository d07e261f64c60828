#pragma once

// Translates the nodes of GE's graph files and single-op files.

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/base/tensor_desc.h"
#include "proto/dvpp.pb.h"

namespace dvpp {

// A GE tensor descriptor.
struct GeTensor {
  // `sizes` has -1 for an unknown size, or is a lone -2 for an unknown rank. `ranges` holds a
  // minimum and a maximum, -1 if unbounded, for each -1. Names are CANN's, such as DT_UINT8.
  GeTensor(std::string_view type, std::string_view format, const std::vector<int64_t>& sizes,
           const std::vector<std::vector<int64_t>>& ranges);

  TensorDesc desc;                   // A string tensor is described as its bytes.
  std::string unsupported_property;  // The unsupported dtype or format, or an empty string.
};

// Returns whether the engine implements GE's op `type`.
bool IsGeOp(std::string_view type);

// Appends the engine's node for `node`, which has GE's op type and attributes, or appends it as
// declined. An integer dtype attribute is a value of GE's C++ enum. Unless `is_strict`, unknown
// attributes are treated as GE's annotations and dropped.
void TranslateGeNode(proto::Node node, const std::vector<GeTensor>& inputs,
                     const std::vector<GeTensor>& outputs, bool is_strict, proto::Graph& graph);

}  // namespace dvpp
