#pragma once

#include <memory>

#include "engine/ort/api.h"
#include "engine/ort/claims.h"
#include "engine/runtime/engine.h"

namespace dvpp::ort {

// The execution provider of one session.
class Provider : public OrtEp {
 public:
  Provider(const OrtSessionOptions* options, const OrtLogger* logger);

 private:
  void ClaimNodes(Ort::ConstGraph graph, OrtEpGraphSupportInfo* support_info);
  // Logs the reason if it returns false.
  bool CanCompileGroup(Ort::ConstGraph graph, const NodeGroup& group);
  void CompileGroups(const OrtGraph** groups, const OrtNode** fused_nodes, size_t group_count,
                     OrtNodeComputeInfo** kernels, OrtNode** context_nodes);

  std::shared_ptr<const Engine> engine_;
  Ort::Logger logger_;
  Ort::KernelRegistry kernel_registry_;
  bool writes_context_model_;
};

}  // namespace dvpp::ort
