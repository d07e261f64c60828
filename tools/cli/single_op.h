#pragma once

#include <string_view>

#include "kernels/base/tensor.h"
#include "proto/dvpp.pb.h"

namespace dvpp::cli {

// Returns the op `name`, ignoring case, or throws an error that suggests the closest name.
const proto::Op& FindOp(const google::protobuf::RepeatedPtrField<proto::Op>& ops,
                        std::string_view name);

inline bool TakesFile(const proto::Op& op) { return op.inputs(0).kind() == proto::Op::Port::FILE; }

// Builds a graph of one node and one input, of type `dtype` and unknown shape.
// `settings` has its attributes and other inputs: "mode=linear;sizes=1,3,224,224".
proto::Graph BuildSingleOpGraph(const proto::Op& op, DType dtype, std::string_view settings);

}  // namespace dvpp::cli
