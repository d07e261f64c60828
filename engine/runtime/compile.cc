#include "engine/runtime/compile.h"

#include "engine/graph/input_roles.h"

namespace dvpp {
namespace {

// Returns the outputs, and the operands of the nodes that could not be lowered.
std::vector<ValueId> FindRequiredValues(const Graph& graph, const LoweredGraph& lowered) {
  std::vector<ValueId> values = lowered.outputs();
  for (const int32_t node_index : lowered.skipped_nodes()) {
    const Node& node = graph.nodes[node_index];
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != kNoEdge && !node.ReadsOnlyShape(i))
        values.push_back(lowered.GetValueId(node.inputs[i]));
    }
  }
  for (size_t i = 0; i < values.size(); ++i) {
    if (const Sequence* sequence = lowered.program()[values[i]].sequence)
      values.append_range(sequence->items());
  }
  return values;
}

}  // namespace

CompiledGraph::CompiledGraph(const Engine& engine, const Graph& graph,
                             std::span<const InputValue> inputs, CompileMode mode)
    : no_device_reason(GetNoDeviceReason(engine.backends, mode == CompileMode::kExplainForChip)),
      lowered(graph, inputs, engine.options.limits,
              mode == CompileMode::kRun ? Declarations::kIgnored : Declarations::kTrusted,
              no_device_reason ? SliceHoisting::kAcrossNodes : SliceHoisting::kWithinNodes) {
  const bool assume_chip_present = mode == CompileMode::kExplainForChip;
  // With no device, placement yields only verdicts, so it is skipped to reduce compile time.
  if (mode != CompileMode::kRun || !no_device_reason)
    placements = PlaceNodes(graph, lowered, engine.chip, engine.backends, assume_chip_present);
  segments =
      Partition(lowered.program(), FindRequiredValues(graph, lowered), placements, engine.backends);
  input_aliases = ElideInputReshapes(lowered.program(), lowered.outputs(), segments);
}

std::vector<InputValue> DescribeDeclaredInputs(const Engine& engine, const Graph& graph) {
  if (graph.nesting > engine.options.max_nesting) {
    ThrowError(ErrorCode::kLimit,
               "bodies and functions nest {} deep, which is more than max_nesting ({})",
               graph.nesting, engine.options.max_nesting);
  }
  std::vector<InputValue> inputs;
  for (const InputRole role : FindInputRoles(graph)) {
    inputs.push_back({.input = inputs.size(),
                      .value = {.desc = graph.edges[graph.inputs[inputs.size()]].declared,
                                .is_constant = role == InputRole::kParameter},
                      .is_representative = true});
  }
  return inputs;
}

}  // namespace dvpp
