#include "proto/value_info.h"

#include <map>

#include "kernels/base/text.h"

namespace dvpp {

TensorDesc ReadDesc(const proto::ValueInfo& message) {
  TensorDesc desc{.dtype = DTypeFromNumber(message.dtype()),
                  .layout = static_cast<Layout>(message.layout()),
                  .has_rank = message.has_shape()};
  for (const proto::Dim& dim : message.shape().dims()) {
    desc.dims.push_back({dim.min(), dim.has_max() ? dim.max() : Dim::kUnbounded});
    if (dim.min() < 0 || dim.min() > desc.dims.back().max) {
      ThrowError("the size range {}..{} is empty, expected 0 <= min <= max", dim.min(),
                 desc.dims.back().max);
    }
  }
  return desc;
}

void WriteValueInfo(std::string_view name, const TensorDesc& desc, proto::ValueInfo& message) {
  message.set_name(name);
  message.set_dtype(static_cast<proto::DataType>(desc.dtype));
  message.set_layout(static_cast<proto::Layout>(desc.layout));
  if (!desc.has_rank) return;
  proto::Shape& shape = *message.mutable_shape();
  for (const Dim& dim : desc.dims) {
    proto::Dim& dim_message = *shape.add_dims();
    dim_message.set_min(dim.min);
    if (dim.max != Dim::kUnbounded) dim_message.set_max(dim.max);
  }
}

Tensor ReadTensor(const proto::Tensor& message) {
  return Tensor::FromBytes(DTypeFromNumber(message.dtype()),
                           {message.shape().begin(), message.shape().end()}, message.data());
}

void WriteTensor(std::string_view name, const TensorView& tensor, proto::Tensor& message) {
  message.set_name(name);
  message.set_dtype(static_cast<proto::DataType>(tensor.dtype));
  message.mutable_shape()->Add(tensor.shape.begin(), tensor.shape.end());
  message.set_data(AsBytes(tensor));
}

std::string CountRuns(const proto::Plan& plan) {
  std::map<std::string, int64_t> counts;
  for (const proto::PlacedNode& node : plan.nodes()) {
    for (const proto::PlacedNode::Runs& runs : node.runs()) counts[runs.backend()] += runs.count();
  }
  return Join(counts,
              [](const auto& entry) { return StrFormat("{} {}", entry.second, entry.first); });
}

std::vector<std::string> GetNames(
    const google::protobuf::RepeatedPtrField<proto::ValueInfo>& values) {
  std::vector<std::string> names;
  for (const proto::ValueInfo& value : values) names.emplace_back(value.name());
  return names;
}

}  // namespace dvpp
