#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/dim.h"
#include "proto/dvpp.pb.h"

namespace dvpp {

// A recipe's ONNX export defines model-local functions in this domain. Each is named with the
// prefix and a nearest_mode of Resize, and is translated to that Resize instead of being inlined.
inline constexpr std::string_view kExportDomain = "dvpp_engine";
inline constexpr std::string_view kNearestFunctionPrefix = "ResizeNearest_";

// Returns the shape that the model declares for a value, if any.
using ShapeLookup = std::function<std::optional<Dims>(const std::string& name)>;

// Appends the engine's nodes and constants for one ONNX node to `graph`. `node` has the ONNX op
// name and attributes, and an already translated body. An unsupported node is appended as declined.
// The default ONNX domain is the empty string.
void TranslateOnnxNode(proto::Node node, std::string_view domain, int64_t opset,
                       const ShapeLookup& find_shape, proto::Graph& graph);

// Lists the ONNX ops that the engine supports for at least some attribute values.
std::vector<std::string_view> ListOnnxOps();

}  // namespace dvpp
