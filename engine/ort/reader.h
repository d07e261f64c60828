#pragma once

#include <span>

#include "engine/ort/api.h"
#include "proto/dvpp.pb.h"

namespace dvpp::ort {

enum class ConstantMode : uint8_t { kAsInputs, kCopied };

// Translates `nodes`, which are in topological order, to a graph. Its inputs are the values that
// they consume and do not produce.
proto::Graph TranslateNodes(std::span<const Ort::ConstNode> nodes,
                            std::span<const Ort::ConstValueInfo> outputs,
                            ConstantMode constant_mode);

bool IsSequence(Ort::ConstValueInfo value);

// Describes a tensor, or the items of a sequence. The dtype is kUnknown if it is unsupported.
TensorDesc DescribeValue(Ort::ConstValueInfo value);

}  // namespace dvpp::ort
