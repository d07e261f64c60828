#include <exe_graph/lowering/kernel_run_context_builder.h>
#include <exe_graph/runtime/gert_mem_allocator.h>
#include <graph/custom_op_factory.h>
#include <graph/utils/type_utils.h>

#include <deque>

#include "tests/ge/host.h"
#include "tests/simulator/acl.h"
#include "tests/simulator/control.h"

namespace ge_host {
namespace {

// A custom op's outputs use only the method MallocTensorDataFromL1 of GE's allocator.
class DeviceAllocator : public gert::GertAllocator {
 public:
  ~DeviceAllocator() override {
    for (void* block : blocks_) aclrtFree(block);
  }

  void* AllocateBlock(size_t size) {
    CheckStatus(aclrtMalloc(&blocks_.emplace_back(), size, ACL_MEM_MALLOC_HUGE_FIRST),
                "allocate " + std::to_string(size) + " bytes");
    return blocks_.back();
  }

  gert::TensorData MallocTensorDataFromL1(size_t size) override {
    return gert::TensorData(AllocateBlock(size), nullptr, size, gert::kOnDeviceHbm);
  }

  gert::GertMemBlock* Malloc(size_t /*size*/) override { return nullptr; }
  gert::GertTensorData MallocTensorData(size_t /*size*/) override { std::abort(); }
  void Free(gert::GertMemBlock* /*block*/) override {}
  ge::graphStatus FreeAt(int64_t /*stream*/, gert::GertMemBlock* /*block*/) override { return 1; }
  ge::graphStatus ShareFromTensorData(const gert::TensorData& /*from*/,
                                      gert::GertTensorData& /*to*/) override {
    return 1;
  }
  int64_t GetStreamNum() override { return 1; }
  ge::graphStatus SetL1Allocator(ge::Allocator* /*allocator*/) override { return 1; }

 private:
  std::vector<void*> blocks_;
};

Json DownloadTensor(const gert::Tensor& tensor) {
  std::vector<int64_t> shape(tensor.GetStorageShape().GetDimNum());
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = tensor.GetStorageShape().GetDim(i);
  std::vector<uint8_t> bytes(tensor.GetShapeSize() * ge::GetSizeByDataType(tensor.GetDataType()));
  CheckStatus(aclrtMemcpy(bytes.data(), bytes.size(), tensor.GetAddr(), bytes.size(),
                          ACL_MEMCPY_DEVICE_TO_HOST),
              "download " + std::to_string(bytes.size()) + " bytes");
  return {{"type", ge::TypeUtils::DataTypeToSerialString(tensor.GetDataType())},
          {"shape", shape},
          {"bytes", bytes}};
}

}  // namespace

Json RunNode(const ge::Node& node, const Json& feeds) {
  static const int init_status = aclInit(nullptr);
  aclrtStream stream = nullptr;
  CheckStatus(init_status, "initialize ACL");
  CheckStatus(aclrtSetDevice(0), "select device 0");
  CheckStatus(aclrtCreateStream(&stream), "create a stream");
  DeviceAllocator memory;
  std::deque<gert::Tensor> tensors;
  std::deque<std::vector<uint8_t>> uploads;
  std::vector<void*> inputs;
  for (const ge::NodePtr& producer : node.GetInDataNodes()) {
    const Json& feed = feeds.at(producer->GetName());
    const std::vector<uint8_t>& bytes = uploads.emplace_back(feed.at("bytes"));
    gert::StorageShape shape;
    for (const int64_t size : feed.at("shape")) shape.MutableStorageShape().AppendDim(size);
    const ge::DataType type = producer->GetOpDesc()->GetOutputDesc(0).GetDataType();
    void* data = memory.AllocateBlock(bytes.size());
    // The copy is asynchronous, like the work of a preceding node.
    CheckStatus(aclrtMemcpyAsync(data, bytes.size(), bytes.data(), bytes.size(),
                                 ACL_MEMCPY_HOST_TO_DEVICE, stream),
                "upload the output of " + producer->GetName());
    inputs.push_back(
        &tensors.emplace_back(shape, gert::StorageFormat(), gert::kOnDeviceHbm, type, data));
  }
  inputs.insert(inputs.end(), {&memory, stream});
  std::vector<void*> outputs(node.GetAllOutDataAnchorsSize());
  for (void*& output : outputs) output = &tensors.emplace_back();
  gert::KernelContextHolder holder =
      gert::KernelRunContextBuilder().Inputs(inputs).Outputs(outputs).Build(
          std::make_shared<ge::OpDesc>(*node.GetOpDesc()));

  auto& op = dynamic_cast<ge::EagerExecuteOp&>(
      *ge::CustomOpFactory::CreateOrGetCustomOp(node.GetTypePtr()));
  DvppSimResetCounts();
  if (feeds.contains("fail")) DvppSimFailNamed(feeds.at("fail").get<std::string>().c_str(), 507899);
  const bool is_ok =
      op.Execute(reinterpret_cast<gert::EagerOpExecutionContext*>(holder.GetKernelContext())) ==
      ge::GRAPH_SUCCESS;
  if (feeds.contains("fail")) DvppSimFailNamed(feeds.at("fail").get<std::string>().c_str(), 0);
  Json result = {{"ran", is_ok}};
  CheckStatus(aclrtSynchronizeStream(stream), "synchronize the stream");
  for (const char* name : {"downloads", "acldvppResize"}) result[name] = DvppSimCount(name);
  result["uploads"] = DvppSimCount("uploads") - std::ssize(uploads);  // Excludes the feeds.
  for (void* output : is_ok ? outputs : std::vector<void*>())
    result["outputs"].push_back(DownloadTensor(*static_cast<gert::Tensor*>(output)));
  aclrtDestroyStream(stream);
  return result;
}

}  // namespace ge_host
