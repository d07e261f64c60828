#include <map>

#include "engine/report/export_warnings.h"
#include "engine/report/report.h"
#include "proto/value_info.h"

namespace dvpp {
namespace {

proto::PlacedNode::Verdict ToProto(Verdict verdict) {
  switch (verdict) {
    case Verdict::kSupported: return proto::PlacedNode::SUPPORTED;
    case Verdict::kDepends: return proto::PlacedNode::DEPENDS;
    case Verdict::kUnsupported: break;
  }
  return proto::PlacedNode::UNSUPPORTED;
}

// `entries` maps each node index to the entry that reports it.
void WriteBackends(const BackendList& backends, const Graph& graph,
                   const CompiledGraph& compiled_graph,
                   const std::vector<proto::PlacedNode*>& entries) {
  // A node that spans several segments is reported with the least preferred backend.
  std::map<const proto::PlacedNode*, size_t> reported_ranks;
  for (int32_t segment_index = 0; segment_index < std::ssize(compiled_graph.segments);
       ++segment_index) {
    const Segment& segment = compiled_graph.segments[segment_index];
    const bool has_backend = segment.backend_index != kNoBackend;
    const size_t rank = has_backend ? segment.backend_index : backends.size();
    for (const Instruction* instruction : segment.instructions) {
      proto::PlacedNode& entry = *entries[instruction->node];
      if (rank < reported_ranks[&entry]) continue;
      reported_ranks[&entry] = rank;
      entry.set_backend(has_backend ? backends[rank].backend->name() : "none");
      has_backend ? entry.set_segment(segment_index) : entry.clear_segment();
    }
  }
  for (const int32_t node_index : compiled_graph.lowered.skipped_nodes())
    entries[node_index]->set_backend(graph.nodes[node_index].def != nullptr ? "depends" : "none");
}

void WriteRunCounts(const BackendList& backends, Counters& counters, int32_t node_index,
                    proto::PlacedNode& entry) {
  for (BackendIndex i = 0; i < std::ssize(backends); ++i) {
    const int64_t count = counters.run_count(node_index, i);
    if (count == 0) continue;
    proto::PlacedNode::Runs& runs = *entry.add_runs();
    runs.set_backend(backends[i].backend->name());
    runs.set_count(count);
  }
  if (const std::string reason = counters.GetFallbackReason(node_index); !reason.empty())
    entry.set_last_fallback(reason);
}

proto::Plan BuildReport(const Engine& engine, const Graph& graph, CompileMode mode,
                        Counters* counters) {
  const CompiledGraph compiled_graph(engine, graph, DescribeDeclaredInputs(engine, graph), mode);
  const LoweredGraph& lowered = compiled_graph.lowered;
  const auto write_edge = [&](EdgeId edge, proto::ValueInfo* message) {
    WriteValueInfo(graph.edges[edge].name, lowered.GetValue(edge).desc, *message);
  };
  proto::Plan plan;
  plan.set_soc(engine.chip.name);
  for (const BackendEntry& entry : engine.backends) plan.add_backends(entry.backend->name());
  if (compiled_graph.no_device_reason) plan.set_no_device(*compiled_graph.no_device_reason);
  for (const std::string& note : lowered.notes()) plan.add_notes(note);
  for (const std::string& note : FindExportWarnings(graph, lowered.program())) plan.add_notes(note);
  for (const EdgeId edge : graph.inputs) write_edge(edge, plan.add_inputs());
  for (const EdgeId edge : graph.outputs) write_edge(edge, plan.add_outputs());

  std::vector<proto::PlacedNode*> entries(graph.nodes.size());
  for (const Placement& placement : compiled_graph.placements) {
    const OpMatch& match = placement.match;
    const Node& last_node = graph.nodes[match.node_indices.back()];
    const bool is_constant =
        !last_node.outputs.empty() && lowered.GetValue(last_node.outputs[0]).is_constant;
    proto::PlacedNode& entry = *plan.add_nodes();
    entry.set_name(match.node.name);
    entry.set_op(match.node.op);
    entry.set_verdict(ToProto(placement.check_result.verdict));
    entry.set_backend("planner");
    entry.set_reason(is_constant ? "it is constant-folded" : placement.reason);
    for (const int32_t node_index : match.node_indices) {
      entries[node_index] = &entry;
      if (match.is_rewritten) entry.add_replaces(graph.nodes[node_index].name);
      for (const EdgeId edge : graph.nodes[node_index].inputs)
        entry.add_inputs(edge == kNoEdge ? "" : graph.edges[edge].name);
    }
    for (const EdgeId edge : last_node.outputs) write_edge(edge, entry.add_outputs());
    if (counters != nullptr)
      WriteRunCounts(engine.backends, *counters, match.node_indices.back(), entry);
  }
  WriteBackends(engine.backends, graph, compiled_graph, entries);
  return plan;
}

}  // namespace

proto::Plan ExplainGraph(const Engine& engine, const Graph& graph) {
  const CompileMode mode =
      engine.options.soc.empty() ? CompileMode::kExplain : CompileMode::kExplainForChip;
  return BuildReport(engine, graph, mode, nullptr);
}

proto::Plan ExplainPlan(const Plan& plan) {
  return BuildReport(plan.engine(), plan.graph(), CompileMode::kExplain, &plan.counters());
}

}  // namespace dvpp
