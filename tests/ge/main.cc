// Reads a JSON request from standard input, runs it with GE's libraries, and prints the response.

#include <base/registry/op_impl_space_registry_v2.h>
#include <common/opskernel/ops_kernel_info_store.h>
#include <common/optimizer/graph_optimizer.h>
#include <common/plugin/plugin_manager.h>
#include <graph/custom_op_factory.h>
#include <graph/ge_local_context.h>
#include <graph/opsproto_manager.h>
#include <graph/utils/graph_utils_ex.h>
#include <graph/utils/op_desc_utils.h>
#include <graph/utils/op_desc_utils_ex.h>
#include <register/custom_pass_helper.h>
#include <register/ops_kernel_builder_registry.h>

#include <deque>
#include <iostream>

#include "tests/ge/host.h"

namespace ge_host {
namespace {

using Options = std::map<std::string, std::string>;

// An engine library, initialized as GE's OpsKernelManager does it.
struct Engine {
  Engine(const std::string& path, Options options) {
    const std::vector<std::string> exports = {"Initialize", "GetOpsKernelInfoStores",
                                              "GetGraphOptimizerObjs", "Finalize"};
    CheckStatus(loader.LoadSo(path, exports), "load " + path);
    CheckStatus(loader.InvokeAll<Options&, ge::Status>("Initialize", options),
                "initialize " + path);
    loader.InvokeAll<decltype(stores)&>("GetOpsKernelInfoStores", stores);
    loader.InvokeAll<decltype(optimizers)&>("GetGraphOptimizerObjs", optimizers);
    for (const auto& [name, store] : stores)
      CheckStatus(store->Initialize(options), "initialize " + name);
    for (const auto& [name, optimizer] : optimizers)
      CheckStatus(optimizer->Initialize(options, nullptr), "initialize " + name);
  }

  ~Engine() { loader.InvokeAll<ge::Status>("Finalize"); }

  Json DescribeExports() const {
    Json json = {{"stores", Json::object()}, {"optimizers", Json::object()}};
    for (const auto& [name, store] : stores) {
      std::map<std::string, ge::OpInfo> infos;
      store->GetAllOpsKernelInfo(infos);
      for (const auto& [op, info] : infos) {
        json["stores"][name][op] = {info.engine, info.opKernelLib, info.computeCost,
                                    info.flagPartial, info.flagAsync};
      }
    }
    for (const auto& [name, optimizer] : optimizers) {
      ge::GraphOptimizerAttribute attributes{};
      optimizer->GetAttributes(attributes);
      json["optimizers"][name] = attributes.engineName;
    }
    return json;
  }

  ge::PluginManager loader;
  std::map<std::string, std::shared_ptr<ge::OpsKernelInfoStore>> stores;
  std::map<std::string, std::shared_ptr<ge::GraphOptimizer>> optimizers;
};

// Every engine checks the same node object: the one named "op" in each graph.
Json CheckNodes(const Json& request, const Options& options) {
  std::deque<Engine> engines;
  Json response;
  for (const Json& path : request.at("engines"))
    response["engines"].push_back(engines.emplace_back(path, options).DescribeExports());
  for (const Json& nodes : request.at("graphs")) {
    const ge::ComputeGraphPtr graph = BuildGraph(nodes);
    Json check_results;
    for (const Engine& engine : engines) {
      std::string reason;
      ge::CheckSupportFlag flag = ge::CheckSupportFlag::kDefault;
      const bool is_supported =
          engine.stores.at("dvpp_ops_kernel")->CheckSupported(graph->FindNode("op"), reason, flag);
      check_results.push_back(Json::array({is_supported, reason}));
    }
    response["verdicts"].push_back(check_results);
  }
  return response;
}

// Optimizes a graph, and builds the nodes that were pinned.
Json BuildTasks(const Json& request, const Options& options) {
  const Engine engine(request.at("engine"), options);
  const ge::ComputeGraphPtr graph = BuildGraph(request.at("graph"));
  CheckStatus(engine.optimizers.at("dvpp_graph_optimizer")->OptimizeOriginalGraph(*graph),
              "optimize the graph");
  const auto builder = ge::OpsKernelBuilderRegistry::GetInstance().GetAll().at("dvpp_ops_kernel");
  CheckStatus(builder->Initialize(options), "initialize the builder");
  std::vector<domi::TaskDef> tasks;
  for (const ge::NodePtr& node : graph->GetDirectNode()) {
    if (!node->GetOpDesc()->HasAttr("_specified_engine_name")) continue;
    ge::RunContext context{};
    CheckStatus(builder->CalcOpRunningParam(*node),
                "compute the running parameters of " + node->GetName());
    CheckStatus(builder->GenerateTask(*node, context, tasks),
                "generate the task of " + node->GetName());
  }
  Json response = {{"graph", DescribeGraph(*graph)}, {"tasks", Json::array()}};
  for (const domi::TaskDef& task : tasks)
    response["tasks"].push_back({task.type(), task.dvpp_task().op_index()});
  return response;
}

// Runs the custom passes, then infers the shapes of any custom op and executes it.
Json RunPasses(const Json& request, const Options& options) {
  ge::GetThreadLocalContext().SetGlobalOption(options);
  gert::DefaultOpImplSpaceRegistryV2::GetInstance().SetSpaceRegistry(
      std::make_shared<gert::OpImplSpaceRegistryV2>());
  ge::CustomPassHelper& passes = ge::CustomPassHelper::Instance();
  CheckStatus(passes.Load(), "load the passes");
  const ge::ComputeGraphPtr graph = BuildGraph(request.at("graph"));
  Json response = {{"before", DescribeGraph(*graph)}};
  ge::GraphPtr public_graph = ge::GraphUtilsEx::CreateGraphPtrFromComputeGraph(graph);
  ge::CustomPassContext context;
  CheckStatus(passes.Run(public_graph, context, ge::CustomPassStage::kAfterInferShape),
              "run the passes");
  CheckStatus(graph->TopologicalSorting(), "sort the graph");
  for (const ge::NodePtr& node : graph->GetDirectNode()) {
    if (!ge::CustomOpFactory::IsExistOp(node->GetTypePtr())) continue;
    for (const ge::GeTensorDescPtr& output : node->GetOpDesc()->GetAllOutputsDescPtr()) {
      output->SetShape(ge::GeShape());  // Shape inference must restore the shape and dtype.
      output->SetOriginShape(ge::GeShape());
      output->SetDataType(ge::DT_BOOL);
    }
    ge::Operator op = ge::OpDescUtils::CreateOperatorFromNode(node);
    CheckStatus(ge::OpDescUtilsEx::CallInferFunc(node->GetOpDesc(), op),
                "infer the shapes of " + node->GetName());
    for (const Json& feeds : request.at("runs")) response["runs"].push_back(RunNode(*node, feeds));
  }
  response["graph"] = DescribeGraph(*graph);
  ge::CustomOpFactory::RemoveCustomOps({"DvppPlanOp"});
  passes.Unload();
  return response;
}

}  // namespace
}  // namespace ge_host

int main() try {
  using namespace ge_host;
  const Json request = Json::parse(std::cin);
  CheckCondition(
      ge::OpsProtoManager::Instance()->Initialize({{"ge.opsProtoLibPath", request.at("ops")}}),
      "load the prototypes from " + request.at("ops").dump());
  const std::map commands = {
      std::pair{std::string("check"), &CheckNodes}, {"build", &BuildTasks}, {"pass", &RunPasses}};
  const Json response =
      commands.at(request.at("command"))(request, {{"ge.socVersion", request.at("soc")}});
  std::cout << response.dump(-1, ' ', false, Json::error_handler_t::replace) << "\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
