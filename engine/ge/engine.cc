// GE's engine interface, as a replacement for Huawei's libdvpp_engine.so. GE runs Huawei's kernels
// for the nodes that this accepts, so it checks them against the toolkit's op-info file.

#include <common/opskernel/ops_kernel_info_store.h>
#include <common/optimizer/graph_optimizer.h>
#include <google/protobuf/unknown_field_set.h>
#include <graph/debug/ge_attr_define.h>
#include <graph/utils/node_adapter.h>
#include <graph/utils/tensor_utils.h>
#include <register/ops_kernel_builder_registry.h>

#include <cstdlib>
#include <set>
#include <stdexcept>

#include "engine/ge/plugin.h"
#include "engine/ge/subgraph.h"

namespace dvpp::adapter {
namespace {

using Options = std::map<std::string, std::string>;

// GE's configuration and its runtime refer to these names.
constexpr const char* kEngineName = "DNN_VM_DVPP";
constexpr const char* kStoreName = "dvpp_ops_kernel";
constexpr const char* kOptimizerName = "dvpp_graph_optimizer";

// Returns the values of a length-delimited field. GE's protobuf lacks our generated classes.
std::vector<std::string> GetFieldValues(const std::string& message, int number) {
  google::protobuf::UnknownFieldSet fields;
  fields.ParseFromString(message);
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i) {
    if (fields.field(i).number() == number) values.emplace_back(fields.field(i).length_delimited());
  }
  return values;
}

// Returns the ops that have an entry in the op-info file.
std::set<std::string> ListChipOps(const client::Engine& engine) {
  constexpr int kOpsField = 2;         // The field number in proto::OpList.
  constexpr int kNameField = 1;        // The field number in proto::Op.
  constexpr int kChipLimitsField = 6;  // The field number in proto::Op.
  std::set<std::string> names;
  for (const std::string& op : GetFieldValues(engine.ListOps(), kOpsField)) {
    if (!GetFieldValues(op, kChipLimitsField).empty())
      names.insert(GetFieldValues(op, kNameField).at(0));
  }
  return names;
}

std::string GetToolkitOpInfoPath() {
  const char* root = std::getenv("ASCEND_OPP_PATH");  // NOLINT(concurrency-mt-unsafe)
  return std::string(root != nullptr ? root : "/usr/local/Ascend/opp") +
         "/built-in/op_impl/dvpp/dvpp_kernel/config/dvpp_ops_info_ascend910b.json";
}

class Store : public ge::OpsKernelInfoStore {
 public:
  explicit Store(const std::string& soc)
      : engine_(CreateCheckingEngine("ge:" + soc, GetToolkitOpInfoPath())),
        chip_op_names_(ListChipOps(engine_)) {}

  ge::Status Initialize(const Options& /*options*/) override { return ge::SUCCESS; }
  ge::Status Finalize() override { return ge::SUCCESS; }

  void GetAllOpsKernelInfo(std::map<std::string, ge::OpInfo>& infos) const override {
    for (const std::string& op : chip_op_names_)
      infos[op] = {.engine = kEngineName, .opKernelLib = kStoreName, .computeCost = 100};
  }

  using OpsKernelInfoStore::CheckSupported;

  bool CheckSupported(const ge::OpDescPtr& /*op*/, std::string& reason) const override {
    reason = "the check needs the node, and not only its description";
    return false;
  }

  // GE checks only at compile time, so a shape range that partly exceeds a limit is accepted.
  bool CheckSupported(const ge::NodePtr& node, std::string& reason) const override {
    try {
      if (node == nullptr) throw std::runtime_error("node is null");
      if (!chip_op_names_.contains(node->GetType()))
        throw std::runtime_error("DVPP has no kernel for " + node->GetType());
      const CheckResult result =
          CheckNode(engine_, ExtractSubgraph({ge::NodeAdapter::Node2GNode(node)}).graph);
      if (!result.is_supported_by_chip) reason = result.reason;
      return result.is_supported_by_chip;
    } catch (const std::exception& error) {
      reason = error.what();
      return false;
    }
  }

 private:
  client::Engine engine_;
  std::set<std::string> chip_op_names_;
};

class Optimizer : public ge::GraphOptimizer {
 public:
  explicit Optimizer(std::shared_ptr<const Store> store) : store_(std::move(store)) {}

  ge::Status Initialize(const Options& /*options*/, ge::OptimizeUtility* /*utility*/) override {
    return ge::SUCCESS;
  }
  ge::Status Finalize() override { return ge::SUCCESS; }
  ge::Status OptimizeFusedGraph(ge::ComputeGraph& /*graph*/) override { return ge::SUCCESS; }
  ge::Status OptimizeWholeGraph(ge::ComputeGraph& /*graph*/) override { return ge::SUCCESS; }

  ge::Status GetAttributes(ge::GraphOptimizerAttribute& attributes) const override {
    attributes = {.engineName = kEngineName, .scope = ge::UNIT};
    return ge::SUCCESS;
  }

  // Frameworks mark their preprocessing nodes. Unless pinned, GE assigns them to a cheaper engine.
  ge::Status OptimizeOriginalGraph(ge::ComputeGraph& graph) override {
    for (const ge::NodePtr& node : graph.GetDirectNode()) {
      const ge::OpDescPtr op = node->GetOpDesc();
      bool is_marked = false;
      std::string reason;
      ge::AttrUtils::GetBool(op, "_performance_prior", is_marked);
      if (!is_marked || !store_->CheckSupported(node, reason)) continue;
      if (!ge::AttrUtils::SetStr(op, ge::ATTR_NAME_OP_SPECIFIED_ENGINE_NAME, kEngineName) ||
          !ge::AttrUtils::SetStr(op, ge::ATTR_NAME_OP_SPECIFIED_KERNEL_LIB_NAME, kStoreName) ||
          !ge::AttrUtils::SetBool(op, ge::ATTR_NAME_FORCE_UNKNOWN_SHAPE, true)) {
        return ge::FAILED;
      }
    }
    return ge::SUCCESS;
  }

 private:
  std::shared_ptr<const Store> store_;
};

class Builder : public ge::OpsKernelBuilder {
 public:
  ge::Status Initialize(const Options& /*options*/) override { return ge::SUCCESS; }
  ge::Status Finalize() override { return ge::SUCCESS; }

  // An output with a dynamic shape gets size 0, and GE allocates it at run time.
  ge::Status CalcOpRunningParam(ge::Node& node) override {
    constexpr int64_t kAlignment = 128;
    const ge::OpDescPtr op = node.GetOpDesc();
    std::vector<int64_t> sizes;
    for (const ge::GeTensorDescPtr& output : op->GetAllOutputsDescPtr()) {
      const ge::GeShape& shape = output->GetShape();
      int64_t& size = sizes.emplace_back();
      if (!shape.IsUnknownShape() &&
          ge::TensorUtils::CalcTensorMemSize(shape, output->GetFormat(), output->GetDataType(),
                                             size) != ge::GRAPH_SUCCESS) {
        return ge::FAILED;
      }
      ge::TensorUtils::SetSize(*output, size);
    }
    const std::vector<int64_t> alignments(sizes.size(), kAlignment);
    const bool are_attributes_set =
        ge::AttrUtils::SetListInt(op, "output_memsize_vector", sizes) &&
        ge::AttrUtils::SetListInt(op, "output_alignment_vector", alignments);
    return are_attributes_set ? ge::SUCCESS : ge::FAILED;
  }

  using OpsKernelBuilder::GenerateTask;

  ge::Status GenerateTask(const ge::Node& node, ge::RunContext& /*context*/,
                          std::vector<domi::TaskDef>& tasks) override {
    domi::TaskDef& task = tasks.emplace_back();
    task.set_type(static_cast<uint32_t>(ge::ModelTaskType::MODEL_TASK_DVPP));
    task.mutable_dvpp_task()->set_op_index(node.GetOpDesc()->GetId());
    return ge::SUCCESS;
  }
};

REGISTER_OPS_KERNEL_BUILDER(kStoreName, Builder);

// GE loads this library for every chip, including those that the plugin does not know.
bool HasDvpp(const std::string& soc) {
  CreateCheckingEngine("");  // A plugin that does not load is an error on any chip.
  try {
    return !ListChipOps(CreateCheckingEngine(soc)).empty();
  } catch (const std::runtime_error&) {
    return false;
  }
}

std::shared_ptr<Store> store;  // The store is null on a chip without DVPP.

}  // namespace
}  // namespace dvpp::adapter

namespace adapter = dvpp::adapter;

#pragma GCC visibility push(default)
extern "C" {

ge::Status Initialize(const adapter::Options& options) {
  try {
    const auto soc = options.find("ge.socVersion");
    if (soc == options.end() || soc->second.empty())
      throw std::runtime_error("needs the option ge.socVersion");
    if (adapter::HasDvpp(soc->second))
      adapter::store = std::make_shared<adapter::Store>(soc->second);
    return ge::SUCCESS;
  } catch (const std::exception& error) {
    adapter::LogError("libdvpp_engine.so", error);
    return ge::FAILED;
  }
}

void GetOpsKernelInfoStores(
    std::map<std::string, std::shared_ptr<ge::OpsKernelInfoStore>>& stores) {
  if (adapter::store != nullptr) stores[adapter::kStoreName] = adapter::store;
}

void GetGraphOptimizerObjs(std::map<std::string, std::shared_ptr<ge::GraphOptimizer>>& optimizers) {
  if (adapter::store != nullptr)
    optimizers[adapter::kOptimizerName] = std::make_shared<adapter::Optimizer>(adapter::store);
}

ge::Status Finalize() {
  adapter::store.reset();
  return ge::SUCCESS;
}

}  // extern "C"
#pragma GCC visibility pop
