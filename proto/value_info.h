#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/tensor.h"
#include "proto/dvpp.pb.h"

namespace dvpp {

TensorDesc ReadDesc(const proto::ValueInfo& message);
void WriteValueInfo(std::string_view name, const TensorDesc& desc, proto::ValueInfo& message);

Tensor ReadTensor(const proto::Tensor& message);
void WriteTensor(std::string_view name, const TensorView& tensor, proto::Tensor& message);

// Formats the number of node runs on each backend, such as "3 dvpp, 5 fused".
std::string CountRuns(const proto::Plan& plan);
std::vector<std::string> GetNames(
    const google::protobuf::RepeatedPtrField<proto::ValueInfo>& values);

}  // namespace dvpp
