#include "engine/ort/provider.h"

#include <algorithm>

#include "engine/backends/create_engine.h"
#include "engine/import/message.h"
#include "engine/ort/ep_context.h"
#include "engine/ort/kernel.h"
#include "engine/ort/kernel_registry.h"
#include "engine/ort/reader.h"
#include "engine/report/report.h"
#include "kernels/base/text.h"

namespace dvpp::ort {
namespace {

Options ReadOptions(const OrtSessionOptions* session) {
  OrtKeyValuePairs* pairs = nullptr;
  Ort::ThrowOnError(Ort::GetApi().GetSessionOptionsConfigEntries(session, &pairs));
  const std::string prefix = StrFormat("ep.{}.", ToLowerCase(kProviderName));
  Options options;
  for (const auto& [key, value] : Ort::KeyValuePairs(pairs).GetKeyValuePairs()) {
    if (key.starts_with(prefix)) options.Set(key.substr(prefix.size()), value);
  }
  if (!options.shapes.empty())
    ThrowError("option shape: is not supported in ONNX Runtime; use a free dimension override");
  return options;
}

std::shared_ptr<const Engine> CreateSessionEngine(Options options) {
  auto engine = CreateEngine(std::move(options));
  engine->executor = CreateSessionExecutor(engine->executor->thread_count());
  return engine;
}

}  // namespace

Provider::Provider(const OrtSessionOptions* options, const OrtLogger* logger)
    : OrtEp{.ort_version_supported = kApiVersion},
      engine_(CreateSessionEngine(ReadOptions(options))),
      logger_(logger),
      kernel_registry_(CreateKernelRegistry()),
      writes_context_model_(Ort::ConstSessionOptions(options).GetConfigEntryOrDefault(
                                "ep.context_enable", "0") == "1") {
  GetKernelRegistry = [](OrtEp* self, const OrtKernelRegistry** kernels) noexcept -> OrtStatus* {
    *kernels = static_cast<Provider*>(self)->kernel_registry_;
    return nullptr;
  };
  GetName = [](const OrtEp*) noexcept { return kProviderName; };
  GetCapability = [](OrtEp* self, const OrtGraph* graph,
                     OrtEpGraphSupportInfo* support_info) noexcept {
    return CatchAsStatus(
        [&] { static_cast<Provider*>(self)->ClaimNodes(Ort::ConstGraph(graph), support_info); });
  };
  Compile = [](OrtEp* self, const OrtGraph** groups, const OrtNode** fused_nodes, size_t count,
               OrtNodeComputeInfo** kernels, OrtNode** context_nodes) noexcept {
    return CatchAsStatus([&] {
      static_cast<Provider*>(self)->CompileGroups(groups, fused_nodes, count, kernels,
                                                  context_nodes);
    });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** kernels, size_t count) noexcept {
    for (OrtNodeComputeInfo* kernel : std::span(kernels, count))
      delete static_cast<Kernel*>(kernel);
  };
}

void Provider::ClaimNodes(Ort::ConstGraph graph, OrtEpGraphSupportInfo* support_info) {
  const auto fuse_group = [&](const NodeGroup& group) {
    constexpr OrtNodeFusionOptions kFusionOptions{.ort_version_supported = kApiVersion,
                                                  .drop_constant_initializers = true};
    const std::vector<const OrtNode*> nodes(group.begin(), group.end());
    Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(
        support_info, nodes.data(), nodes.size(), &kFusionOptions));
  };
  for (const Ort::ConstNode& node : graph.GetNodes()) {
    if (node.GetEpName().empty() && IsContextNode(node)) fuse_group({node});
  }
  for (const Ort::ConstNode& node : SelectUnfusedNodes(graph))
    Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddSingleNode(support_info, node));
  for (const NodeGroup& group : SelectGroups(graph)) {
    if (CanCompileGroup(graph, group)) fuse_group(group);
  }
}

// A group that is claimed and then fails to compile would fail the session.
bool Provider::CanCompileGroup(Ort::ConstGraph graph, const NodeGroup& group) {
  try {
    const std::vector<Ort::ConstValueInfo> outputs = FindGroupOutputs(group);
    if (std::ranges::any_of(outputs, IsSequence)) return false;
    const proto::Graph message = TranslateNodes(group, outputs, ConstantMode::kCopied);
    if (writes_context_model_) ValidateContextGroup(graph, group, message);
    const Plan plan(engine_, ReadGraph(message));
    return true;
  } catch (const Error& error) {
    const std::string warning = StrFormat("left to other providers: {}", error.what());
    ORT_CXX_LOG(logger_, ORT_LOGGING_LEVEL_WARNING, warning.c_str());
    return false;
  }
}

void Provider::CompileGroups(const OrtGraph** groups, const OrtNode** fused_nodes,
                             size_t group_count, OrtNodeComputeInfo** kernels,
                             OrtNode** context_nodes) {
  std::vector<std::unique_ptr<Kernel>> new_kernels;
  std::vector<Ort::Node> new_context_nodes(group_count);
  for (size_t i = 0; i < group_count; ++i) {
    const NodeGroup group = Ort::ConstGraph(groups[i]).GetNodes();
    const Ort::ConstNode fused_node(fused_nodes[i]);
    const proto::Graph message =
        IsContextNode(group.at(0))
            ? ReadContextNode(group[0])
            : TranslateNodes(group, fused_node.GetOutputs(), ConstantMode::kCopied);
    new_kernels.push_back(std::make_unique<Kernel>(engine_, ReadGraph(message), fused_node));
    if (writes_context_model_) new_context_nodes[i] = CreateContextNode(fused_node, message);
    if (logger_.GetLoggingSeverityLevel() > ORT_LOGGING_LEVEL_INFO) continue;
    const std::string table = "\n" + ToText(ExplainPlan(new_kernels.back()->plan()));
    ORT_CXX_LOG(logger_, ORT_LOGGING_LEVEL_INFO, table.c_str());
  }
  for (size_t i = 0; i < group_count; ++i) {
    kernels[i] = new_kernels[i].release();
    if (writes_context_model_) context_nodes[i] = new_context_nodes[i].release();
  }
}

}  // namespace dvpp::ort
