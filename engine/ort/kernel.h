#pragma once

#include <memory>
#include <vector>

#include "engine/ort/api.h"
#include "engine/runtime/plan.h"

namespace dvpp::ort {

// Runs the graph of one claimed group, which ONNX Runtime has replaced with `fused_node`.
class Kernel : public OrtNodeComputeInfo {
 public:
  Kernel(std::shared_ptr<const Engine> engine, Graph graph, Ort::ConstNode fused_node);

  const Plan& plan() const { return plan_; }

 private:
  void Run(OrtKernelContext* context) const;

  Plan plan_;
  // The index in the fused node of each input and output of the plan.
  std::vector<size_t> input_indices_;
  std::vector<size_t> output_indices_;
};

// Returns an executor that uses the intra-op threads of the session whose Kernel is running on the
// calling thread.
std::shared_ptr<Executor> CreateSessionExecutor(int max_threads);

}  // namespace dvpp::ort
