#include "engine/check/rewrites.h"

#include <algorithm>

#include "engine/ops/op_table.h"
#include "kernels/ir/patterns.h"

namespace dvpp {
namespace {

using AttributeOverrides = std::vector<std::pair<std::string_view, Attribute>>;

// The nodes that a rewrite rule inspects, and the layout that it assumes for their image.
struct RewriteContext {
  // Returns node `index`'s instruction if the node is one of `ops`, lowers to a single
  // instruction, and has a run-time first operand.
  const Instruction* FindInstruction(size_t index,
                                     std::initializer_list<std::string_view> ops) const {
    if (index >= chain.size() || !std::ranges::contains(ops, chain[index]->node.op) ||
        chain[index]->instructions.size() != 1) {
      return nullptr;
    }
    const Instruction* instruction = chain[index]->instructions[0];
    return program[instruction->operands[0]].is_constant ? nullptr : instruction;
  }

  template <typename T>
  const T* FindFirstStep(std::string_view op) const {
    const Instruction* instruction = FindInstruction(0, {op});
    return instruction != nullptr ? std::get_if<T>(&instruction->step) : nullptr;
  }

  const Value& operand(size_t index) const {
    return program[chain[0]->instructions[0]->operands[index]];
  }
  const TensorDesc& image() const { return operand(0).desc; }

  // Merges the first `node_count` nodes into one `op`.
  OpMatch MergeNodes(std::string_view op, size_t node_count,
                     const OpMatch::PortDescs& parameters = {},
                     const AttributeOverrides& overrides = {}) const {
    const OpMatch& last_match = *chain[node_count - 1];
    OpMatch merged_match{.is_rewritten = true,
                         .node = {.name = last_match.node.name,
                                  .op = std::string(op),
                                  .def = FindOp(op),
                                  .layout = layout},
                         .inputs = {image()},
                         .outputs = last_match.outputs};
    for (const AttrDef& attribute : merged_match.node.def->attributes) {
      merged_match.node.attributes.push_back(attribute.value);
      for (const auto& [name, value] : overrides) {
        if (name == attribute.name) merged_match.node.attributes.back() = value;
      }
    }
    merged_match.inputs.append_range(parameters);
    for (const OpMatch* match : chain.first(node_count)) {
      merged_match.node_indices.push_back(match->node_indices[0]);
      merged_match.instructions.append_range(match->instructions);
    }
    return merged_match;
  }

  const Program& program;
  std::span<const OpMatch* const> chain;
  Layout layout;
};

std::optional<OpMatch> RewriteSlice(const RewriteContext& context) {
  const auto* slice = context.FindFirstStep<Slice>("Slice");
  if (slice == nullptr || slice->axes.empty()) return {};
  const TensorDesc& image = context.image();
  const auto is_flip = [&](const Slice::Axis& axis) { return IsFlip(axis, image); };
  if (std::ranges::all_of(slice->axes, is_flip))
    return context.MergeNodes("ReverseV2", 1, {TensorDesc{.dtype = DType::kInt32}});
  const auto is_crop = [&](const Slice::Axis& axis) {
    return axis.step == 1 && GetImageAxes(context.layout, image.rank()).IsSpatial(axis.axis);
  };
  if (!std::ranges::all_of(slice->axes, is_crop)) return {};
  const auto height_axis = static_cast<int64_t>(GetImageAxes(context.layout, 4).height);
  return context.MergeNodes("Crop", 1, {TensorDesc{.dtype = image.dtype}}, {{"axis", height_axis}});
}

// Returns nullopt if PadV3D lacks the mode.
std::optional<std::string> GetPadModeName(PadMode mode) {
  if (mode == PadMode::kConstant) return "constant";
  if (mode == PadMode::kEdge) return "edge";
  if (mode == PadMode::kReflect) return "reflect";
  return std::nullopt;
}

std::optional<OpMatch> RewritePad(const RewriteContext& context) {
  const auto* pad = context.FindFirstStep<Pad>("Pad");
  if (pad == nullptr || pad->axes.empty()) return {};
  const std::optional<std::string> mode_name = GetPadModeName(pad->mode);
  const Value& fill = context.operand(1);
  if (!mode_name || fill.data == nullptr) return {};
  IntLists paddings(4, Ints(2));
  for (const Pad::Axis& axis : pad->axes)
    paddings[axis.axis + 4 - context.image().rank()] = {axis.before.min, axis.after.min};
  const double fill_value =
      pad->mode == PadMode::kConstant ? fill.View(fill.data).At<double>(0) : 0.0;
  OpMatch match = context.MergeNodes(
      "PadV3D", 1, {},
      {{"paddings", paddings}, {"constant_values", fill_value}, {"mode", *mode_name}});
  if (!IsStatic(*pad)) match.dependency_reason = "paddings is not known before a run";
  return match;
}

// Matches unit scaling, with the transpose to channels-first before, inside or after it.
std::optional<OpMatch> RewriteUnitScaling(const RewriteContext& context) {
  std::vector<const Instruction*> instructions;
  while (const Instruction* instruction =
             context.FindInstruction(instructions.size(), {"Transpose", "Cast", "Div", "Mul"})) {
    instructions.push_back(instruction);
  }
  if (instructions.empty()) return {};
  const size_t start = IsChannelsFirstPermute(*instructions[0]) ? 1 : 0;
  const size_t length = MatchUnitScaling(context.program, Chain(instructions).subspan(start));
  if (length == 0) return {};
  size_t node_count = start + length;
  const bool needs_permute = context.layout == Layout::kNhwc;
  bool has_permute = node_count > 2;
  if (needs_permute && !has_permute && node_count < instructions.size())
    has_permute = IsChannelsFirstPermute(*instructions[node_count++]);
  if (has_permute != needs_permute) return {};
  OpMatch match = context.MergeNodes("ImgToTensor", node_count);
  if (!match.outputs[0] || match.outputs[0]->rank() != context.image().rank()) return {};
  match.outputs[0]->layout = Layout::kNchw;
  return match;
}

// A Mul counts as a division by the reciprocal, which the backend derives from the Steps.
std::optional<OpMatch> RewriteNormalization(const RewriteContext& context) {
  const auto is_per_channel = [&](size_t index, std::initializer_list<std::string_view> ops) {
    const Instruction* instruction = context.FindInstruction(index, ops);
    return instruction != nullptr &&
           IsPerChannelArithmetic(context.program, *instruction, context.layout) &&
           context.program[instruction->operands[1]].data != nullptr;
  };
  if (!IsFloat(context.image().dtype) || !is_per_channel(0, {"Sub"}) ||
      !is_per_channel(1, {"Mul", "Div"})) {
    return {};
  }
  const TensorDesc parameter{.dtype = DType::kFloat32};
  return context.MergeNodes("NormalizeV2", 2, {parameter, parameter},
                            {{"dtype", context.image().dtype}});
}

}  // namespace

std::optional<OpMatch> TryRewrite(const Program& program, std::span<const OpMatch* const> chain) {
  const OpMatch& first = *chain.front();
  if (first.node.op == "ImageDecoder")
    return RewriteContext{program, chain, Layout::kNhwc}.MergeNodes("DecodeJpeg", 1);
  const TensorDesc& input = program[first.instructions[0]->operands[0]].desc;
  const std::optional<Layout> inferred_layout = InferImageLayout(input);
  // A tensor with dynamic sizes may still be an image in either layout.
  const bool may_be_image =
      (input.rank() == 3 || input.rank() == 4) && !CountElements(input.dims).is_static();
  for (const Layout layout : {Layout::kNchw, Layout::kNhwc}) {
    if (inferred_layout ? inferred_layout != layout : !may_be_image) continue;
    for (const auto rule : {RewriteSlice, RewritePad, RewriteUnitScaling, RewriteNormalization}) {
      if (std::optional<OpMatch> match = rule({program, chain, layout})) return match;
    }
  }
  return {};
}

}  // namespace dvpp
