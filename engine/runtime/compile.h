#pragma once

#include <span>
#include <vector>

#include "engine/lowering/lowered_graph.h"
#include "engine/partition/partition.h"
#include "engine/runtime/engine.h"

namespace dvpp {

enum class CompileMode : uint8_t {
  kRun,
  // These also check every node when there is no device, and trust the graph's declared shapes.
  kExplain,
  kExplainForChip,  // Compiles as if the engine's chip were present.
};

// A graph that is lowered, checked and partitioned. Explanations print it and Executables run it.
struct CompiledGraph {
  // `inputs` has the size ranges for an explanation, and static sizes for a run.
  CompiledGraph(const Engine& engine, const Graph& graph, std::span<const InputValue> inputs,
                CompileMode mode);

  std::optional<std::string_view> no_device_reason;
  LoweredGraph lowered;
  std::vector<Placement> placements;  // The list is empty for a run with no device.
  std::vector<Segment> segments;
  std::vector<InputAlias> input_aliases;
};

// Returns the inputs with their declared size ranges. Throws if `graph` exceeds max_nesting.
std::vector<InputValue> DescribeDeclaredInputs(const Engine& engine, const Graph& graph);

}  // namespace dvpp
