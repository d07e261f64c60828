// The custom op, which runs the graph in its attribute on GE's stream and device tensors.

#include <graph/custom_op.h>
#include <graph/operator_reg.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <stdexcept>

#include "engine/ge/plugin.h"

namespace ge {

REG_OP(DvppPlanOp)
    .DYNAMIC_INPUT(x, TensorType::ALL())
    .DYNAMIC_OUTPUT(y, TensorType::ALL())
    .REQUIRED_ATTR(graph, Tensor)        // The bytes of a dvpp.proto.Graph.
    .REQUIRED_ATTR(types, ListInt)       // The output types that GE inferred.
    .REQUIRED_ATTR(shapes, ListListInt)  // The output shapes that GE inferred.
    .OP_END_FACTORY_REG(DvppPlanOp)

}  // namespace ge

namespace dvpp::adapter {
namespace {

using TypePair = std::pair<ge::DataType, int32_t>;
constexpr auto kDataTypePairs = std::to_array<TypePair>({{ge::DT_FLOAT, DVPP_FLOAT32},
                                                         {ge::DT_FLOAT16, DVPP_FLOAT16},
                                                         {ge::DT_DOUBLE, DVPP_FLOAT64},
                                                         {ge::DT_INT8, DVPP_INT8},
                                                         {ge::DT_INT16, DVPP_INT16},
                                                         {ge::DT_INT32, DVPP_INT32},
                                                         {ge::DT_INT64, DVPP_INT64},
                                                         {ge::DT_UINT8, DVPP_UINT8},
                                                         {ge::DT_UINT16, DVPP_UINT16},
                                                         {ge::DT_UINT32, DVPP_UINT32},
                                                         {ge::DT_UINT64, DVPP_UINT64},
                                                         {ge::DT_BOOL, DVPP_BOOL}});

// Returns the DvppDataType of `type`, or 0, which the plugin rejects, if it is unsupported.
int32_t ToApiDataType(ge::DataType type) {
  const auto* entry = std::ranges::find(kDataTypePairs, type, &TypePair::first);
  return entry != kDataTypePairs.end() ? entry->second : 0;
}

constexpr size_t kGraphAttribute = 0;
constexpr size_t kTypesAttribute = 1;
constexpr size_t kShapesAttribute = 2;

// GE passes either all attributes or none.
bool HasAttributes(const gert::ExtendedKernelContext& context) {
  return context.GetAttrs()->GetAttrNum() > kShapesAttribute;
}

// A dynamic dimension is -1, and an unknown rank is the shape [-2].
std::span<const int64_t> GetDeclaredShape(const gert::ExtendedKernelContext& context,
                                          size_t output) {
  const auto& shape = *context.GetAttrs()->GetListListInt(kShapesAttribute)->Get(output);
  return {static_cast<const int64_t*>(shape.GetData()), shape.GetSize()};
}

bool MatchesDeclaredShape(std::span<const int64_t> sizes, std::span<const int64_t> declared_shape) {
  const auto matches_size = [](int64_t size, int64_t expected) {
    return expected == -1 || size == expected;
  };
  return (declared_shape.size() == 1 && declared_shape[0] == -2) ||
         std::ranges::equal(sizes, declared_shape, matches_size);
}

gert::Shape ToGeShape(std::span<const int64_t> sizes) {
  gert::Shape shape;
  for (const int64_t size : sizes) shape.AppendDim(size);
  return shape;
}

void* AllocateOutput(void* context, size_t index, const DvppTensor* output, size_t /*bytes*/) {
  auto& op = *static_cast<gert::EagerOpExecutionContext*>(context);
  const gert::CompileTimeTensorDesc* desc = op.GetOutputDesc(index);
  const std::span sizes(output->shape, output->rank);
  // GE has compiled the consumers for the declared type and shape.
  if (desc == nullptr || ToApiDataType(desc->GetDataType()) != output->dtype ||
      !MatchesDeclaredShape(sizes, GetDeclaredShape(op, index))) {
    LogError(op.GetNodeName(),
             std::runtime_error("the type or shape of output " + std::to_string(index) +
                                " differs from the one in GE's graph"));
    return nullptr;
  }
  gert::StorageShape shape;
  shape.MutableOriginShape() = shape.MutableStorageShape() = ToGeShape(sizes);
  gert::Tensor* tensor =
      op.MallocOutputTensor(index, shape, desc->GetFormat(), desc->GetDataType());
  return tensor != nullptr ? tensor->GetAddr() : nullptr;
}

// GE creates one instance for all nodes of this type.
class DvppPlanOp : public ge::EagerExecuteOp, public ge::ShapeInferOp {
 public:
  // Dynamic dimensions stay dynamic. GE reads each run's sizes from the output tensors.
  ge::graphStatus InferShape(gert::InferShapeContext* context) override {
    if (!HasAttributes(*context)) return ge::GRAPH_FAILED;
    for (size_t i = 0; i < context->GetComputeNodeOutputNum(); ++i)
      *context->GetOutputShape(i) = ToGeShape(GetDeclaredShape(*context, i));
    return ge::GRAPH_SUCCESS;
  }

  ge::graphStatus InferDataType(gert::InferDataTypeContext* context) override {
    if (!HasAttributes(*context)) return ge::GRAPH_FAILED;
    const int64_t* types = context->GetAttrs()->GetListInt(kTypesAttribute)->GetData();
    for (size_t i = 0; i < context->GetComputeNodeOutputNum(); ++i)
      context->SetOutputDataType(i, static_cast<ge::DataType>(types[i]));
    return ge::GRAPH_SUCCESS;
  }

  ge::graphStatus Execute(gert::EagerOpExecutionContext* context) override {
    try {
      Run(*context);
      return ge::GRAPH_SUCCESS;
    } catch (const std::exception& error) {
      LogError(context->GetNodeName(), error);
      return ge::GRAPH_FAILED;
    }
  }

 private:
  void Run(gert::EagerOpExecutionContext& context) {
    if (!HasAttributes(context))
      throw std::runtime_error("needs the attributes graph, types and shapes, but has " +
                               std::to_string(context.GetAttrs()->GetAttrNum()) + " attributes");
    std::vector<std::vector<int64_t>> shapes(context.GetComputeNodeInputNum());
    std::vector<DvppTensor> inputs;
    for (std::vector<int64_t>& shape : shapes) {
      const gert::Tensor& input = *context.GetInputTensor(inputs.size());
      for (size_t i = 0; i < input.GetStorageShape().GetDimNum(); ++i)
        shape.push_back(input.GetStorageShape().GetDim(i));
      inputs.push_back({.dtype = ToApiDataType(input.GetDataType()),
                        .rank = static_cast<int32_t>(shape.size()),
                        .shape = shape.data(),
                        .data = input.GetAddr()});
    }
    const gert::Tensor* graph = context.GetAttrs()->GetTensor(kGraphAttribute);
    const std::string_view bytes(graph->GetData<char>(), graph->GetShapeSize());
    GetOrCompilePlan(bytes)->RunOnDevice(inputs, {.allocate = AllocateOutput, .context = &context},
                                         context.GetStream());
  }

  std::shared_ptr<const client::Plan> GetOrCompilePlan(std::string_view graph) {
    const std::scoped_lock lock(mutex_);
    if (const auto entry = plans_.find(graph); entry != plans_.end()) return entry->second;
    // The engine is created lazily, so that it uses the current device of GE's execution thread.
    if (!engine_) engine_.emplace(GetPlugin(), client::Options());
    // The cache is bounded, because GE has no callback for unloading a graph.
    constexpr size_t kMaxCachedPlans = 64;
    if (plans_.size() == kMaxCachedPlans) plans_.clear();
    return plans_.emplace(graph, std::make_shared<client::Plan>(engine_->CompileGraph(graph)))
        .first->second;
  }

  std::mutex mutex_;
  std::optional<client::Engine> engine_;
  std::map<std::string, std::shared_ptr<const client::Plan>, std::less<>> plans_;
};

REG_AUTO_MAPPING_OP(DvppPlanOp);

}  // namespace
}  // namespace dvpp::adapter
