#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/lowering/graph_scope.h"
#include "engine/lowering/program_builder.h"

namespace dvpp {

// Selects whether a graph's declared types and shapes may refine the inferred ones. They can be
// stale, so they may affect an explanation but never a result.
enum class Declarations : uint8_t { kIgnored, kTrusted };

// An input of a graph, or one item of an input that is a sequence.
struct InputValue {
  size_t input = 0;
  Value value;
  bool is_representative = false;  // A sequence item that represents any number of items.
  // An optional callback that emits the Steps that convert `value` to the declared tensor.
  std::function<ValueId(ProgramBuilder&, ValueId)> emit_conversion;
};

// A Graph lowered to a Program for specific inputs. It points into the graph's constants.
class LoweredGraph {
 public:
  // Copies the elements of each input that has `data`. Throws an error that names the node if a
  // node is invalid for every input within the size ranges.
  LoweredGraph(const Graph& graph, std::span<const InputValue> inputs, const Limits& limits,
               Declarations declarations = Declarations::kIgnored,
               SliceHoisting hoisting = SliceHoisting::kWithinNodes);
  // scope_ refers to builder_.
  LoweredGraph(const LoweredGraph&) = delete;
  LoweredGraph& operator=(const LoweredGraph&) = delete;

  const Program& program() const { return builder_.program(); }
  Program& mutable_program() { return builder_.mutable_program(); }
  // `edge` must be an input or an output of the graph or of one of its nodes.
  ValueId GetValueId(EdgeId edge) const { return scope_.GetValueId(edge); }
  const Value& GetValue(EdgeId edge) const { return program()[GetValueId(edge)]; }
  // Returns one value for each InputValue.
  const std::vector<ValueId>& inputs() const { return inputs_; }
  const std::vector<ValueId>& outputs() const { return outputs_; }
  // Returns the nodes that are unsupported or cannot be lowered before the input is known.
  const std::vector<int32_t>& skipped_nodes() const { return skipped_nodes_; }
  // Returns the warnings, which do not make the graph invalid.
  const std::vector<std::string>& notes() const { return notes_; }
  int64_t constant_bytes() const { return builder_.allocated_bytes(); }

 private:
  void AddInputs(std::span<const InputValue> inputs);
  void LowerNode(int32_t node_index, std::span<const ValueId> inputs, std::span<ValueId> outputs);
  bool TryLowerNode(int32_t node_index, std::span<const ValueId> inputs,
                    std::span<ValueId> outputs);
  void ApplyDeclaration(const Node& node, const Edge& edge, ValueId id);

  const Graph& graph_;
  Declarations declarations_;
  ProgramBuilder builder_;
  GraphScope scope_;
  std::vector<ValueId> inputs_;
  std::vector<ValueId> outputs_;
  std::vector<int32_t> skipped_nodes_;
  std::vector<std::string> notes_;
};

}  // namespace dvpp
