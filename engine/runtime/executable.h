#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "engine/runtime/buffer_assignment.h"
#include "engine/runtime/compile.h"
#include "engine/runtime/counters.h"
#include "engine/runtime/run_state.h"

namespace dvpp {

// Returns dense memory for an output of the given type and shape.
using AllocateOutput = std::function<std::byte*(size_t index, const TensorView& output)>;

// A graph that is compiled for one set of input shapes and parameter values, with its kernels
// prepared and its buffers assigned. It is immutable, and so thread-safe.
class Executable {
 public:
  Executable(const Engine& engine, const Graph& graph, std::span<const Argument> arguments,
             Counters& counters);

  const LoweredGraph& lowered() const { return compiled_graph_.lowered; }

  // `arguments` may differ from the constructor's only in their pixels. An output that a device
  // computes is left there.
  void Run(std::span<const Argument> arguments, const AllocateOutput& allocate,
           Workspace& workspace, DeviceRuns& device_runs) const;

 private:
  struct Task {
    const Segment* segment = nullptr;
    std::unique_ptr<Kernel> kernel;  // The kernel is null if the result is empty.
    std::vector<std::atomic<int64_t>*> run_counts;
  };

  const Program& program() const { return compiled_graph_.lowered.program(); }

  std::vector<InputValue> DescribeArguments() const;
  std::string GetNodeLabel(int32_t node_index) const;
  void CheckLowering();
  void CheckMemoryLimit(int64_t workspace_size) const;
  void RecordFallbacks() const;
  Task PrepareTask(const Segment& segment) const;
  void RunTask(const Task& task, KernelContext context, DeviceRuns& device_runs) const;
  void RunOnHostBackends(const Segment& segment, const KernelContext& context,
                         DeviceRuns& device_runs, const std::string& reason) const;
  void CopyRemainingOutputs(const AllocateOutput& allocate, Workspace& workspace,
                            DeviceRuns& device_runs) const;

  const Engine& engine_;
  const Graph& graph_;
  Counters& counters_;
  std::vector<Argument> arguments_;  // The Program points to their strides and headers.
  CompiledGraph compiled_graph_;
  std::vector<TensorView> outputs_;
  BufferAssignment buffer_assignment_;
  std::vector<Task> tasks_;
  // The last instruction of each node. A node is counted for the backend that runs it.
  std::vector<const Instruction*> last_instructions_;
  int64_t table_size_ = 0;
  int64_t scratch_size_ = 0;  // The kernels' scratch memory follows the assigned buffers.
};

}  // namespace dvpp
