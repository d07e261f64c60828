#include "engine/lowering/lowered_graph.h"

#include <algorithm>

#include "engine/lowering/lowering.h"

namespace dvpp {

LoweredGraph::LoweredGraph(const Graph& graph, std::span<const InputValue> inputs,
                           const Limits& limits, Declarations declarations, SliceHoisting hoisting)
    : graph_(graph),
      declarations_(declarations),
      builder_(limits, inputs.size() + graph.edges.size() + graph.nodes.size() / 2, hoisting),
      scope_(builder_, graph) {
  AddInputs(inputs);
  outputs_ = scope_.LowerNodes(std::bind_front(&LoweredGraph::LowerNode, this));
}

void LoweredGraph::AddInputs(std::span<const InputValue> inputs) {
  std::vector<ValueId> items;
  for (size_t index = 0, value_index = 0; index < graph_.inputs.size(); ++index) {
    const Edge& edge = graph_.edges[graph_.inputs[index]];
    items.clear();
    bool has_dynamic_length = false;
    for (; value_index < inputs.size() && inputs[value_index].input == index; ++value_index) {
      const Value& value = inputs[value_index].value;
      const auto add_input = [&] {
        const ValueId id = inputs_.emplace_back(value.data != nullptr
                                                    ? builder_.AddConstant(value.View(value.data))
                                                    : builder_.AddValue(value));
        return inputs[value_index].emit_conversion
                   ? inputs[value_index].emit_conversion(builder_, id)
                   : id;
      };
      items.push_back(
          WithErrorContext([&] { return StrFormat("input '{}'", edge.name); }, add_input));
      builder_.GetMutableDesc(items.back()).layout = value.desc.layout;
      has_dynamic_length = inputs[value_index].is_representative;
    }
    const ValueId input_id =
        edge.sequence
            ? builder_.AddSequence(items.empty() ? edge.declared : program()[items[0]].desc, items,
                                   has_dynamic_length)
            : items[0];
    scope_.BindEdge(graph_.inputs[index], input_id);
  }
}

void LoweredGraph::LowerNode(int32_t node_index, std::span<const ValueId> inputs,
                             std::span<ValueId> outputs) {
  const Node& node = graph_.nodes[node_index];
  const bool is_lowered = TryLowerNode(node_index, inputs, outputs);
  if (!is_lowered) skipped_nodes_.push_back(node_index);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Edge& edge = graph_.edges[node.outputs[i]];
    if (is_lowered) {
      ApplyDeclaration(node, edge, outputs[i]);
      continue;
    }
    const TensorDesc unknown_desc{.layout = edge.declared.layout, .has_rank = false};
    outputs[i] = builder_.AddValue(
        {.desc = declarations_ == Declarations::kTrusted ? edge.declared : unknown_desc});
  }
}

void LoweredGraph::ApplyDeclaration(const Node& node, const Edge& edge, ValueId id) {
  TensorDesc& desc = builder_.GetMutableDesc(id);
  const TensorDesc& declared = edge.declared;
  const bool has_matching_shape =
      declared.has_rank && std::ranges::equal(desc.dims, declared.dims, HasOverlap);
  const bool has_layout_mismatch = IsImageLayout(desc.layout) && !desc.is_layout_inferred &&
                                   IsImageLayout(declared.layout) && desc.layout != declared.layout;
  const auto format_mismatch = [&] {
    return StrFormat("it gives {} {}, but the graph has {} {} for '{}'", ToString(desc),
                     GetName(desc.layout), ToString(declared), GetName(declared.layout), edge.name);
  };
  if (edge.required && (desc.dtype != declared.dtype || has_layout_mismatch))
    ThrowError("{}", format_mismatch());
  // GE also ignores declared shapes and infers them again, so its own examples have wrong ones.
  if (edge.required && declared.has_rank && !has_matching_shape &&
      declarations_ == Declarations::kTrusted) {
    notes_.push_back(StrFormat("{}: {}", node.GetLabel(), format_mismatch()));
  }
  if (declared.layout != Layout::kUndeclared) {
    desc.layout = declared.layout;
    desc.is_layout_inferred = declared.is_layout_inferred;
  }
  if (declarations_ != Declarations::kTrusted || !has_matching_shape || program()[id].is_constant)
    return;
  for (size_t i = 0; i < desc.rank(); ++i)
    desc.dims[i] = IntersectRanges(desc.dims[i], declared.dims[i]);
}

bool LoweredGraph::TryLowerNode(int32_t node_index, std::span<const ValueId> inputs,
                                std::span<ValueId> outputs) {
  const Node& node = graph_.nodes[node_index];
  // Most nodes of a network are unsupported, so they avoid the cost of an exception.
  if (node.def == nullptr) return false;
  try {
    LoweringContext(builder_, node, node_index, inputs, outputs).LowerNode();
  } catch (const DeferLowering&) {
    return false;
  }
  return true;
}

}  // namespace dvpp
