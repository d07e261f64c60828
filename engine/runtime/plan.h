#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/runtime/executable_cache.h"

namespace dvpp {

// A runnable graph. It compiles an Executable for each new set of input shapes and parameter
// values, and caches the most recent ones. It is thread-safe.
class Plan {
 public:
  // Throws if the graph is invalid or has an unsupported node.
  Plan(std::shared_ptr<const Engine> engine, Graph graph);

  const Engine& engine() const { return *engine_; }
  const Graph& graph() const { return graph_; }

  Counters& counters() const { return counters_; }
  // Returns the number of Executables compiled so far.
  int64_t specialization_count() const { return specialization_count_; }

  void Run(std::span<const Input> inputs, const AllocateOutput& allocate) const;
  // Runs with dense inputs and outputs in the memory of the first available device. A non-null
  // `native_stream` is the caller's stream for the work, which is complete on return.
  void RunOnDevice(std::span<const Input> inputs, const AllocateOutput& allocate,
                   void* native_stream) const;

 private:
  // Also binds `inputs` to state.arguments.
  std::shared_ptr<const Executable> GetExecutable(std::span<const Input> inputs,
                                                  RunState& state) const;

  std::shared_ptr<const Engine> engine_;
  Graph graph_;
  Graph folded_graph_;  // The graph after constant folding.
  std::vector<InputRole> input_roles_;
  mutable Counters counters_;
  mutable std::atomic<int64_t> specialization_count_ = 0;
  mutable ExecutableCache cache_;
  mutable RunStatePool state_pool_;
};

}  // namespace dvpp
