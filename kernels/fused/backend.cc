#include "kernels/fused/backend.h"

#include <algorithm>
#include <vector>

#include "kernels/fused/pass_kernel.h"

namespace dvpp::fused {
namespace {

bool TryFuseChain(PassBuilder& builder, Chain chain) {
  return std::ranges::all_of(chain, [&](const Instruction* instruction) {
    return builder.TryFuseInstruction(*instruction);
  });
}

// Returns the length of the longest prefix of `chain` that is one pass.
size_t CountFusibleInstructions(const Program& program, Chain chain) {
  PassBuilder builder(program, *chain.front());
  size_t count = 0;
  for (size_t i = 0; i < chain.size() && builder.TryFuseInstruction(*chain[i]); ++i) {
    if (builder.CanBuild()) count = i + 1;
  }
  return count;
}

PassBuilder FuseSegment(const Program& program, Chain segment) {
  PassBuilder builder(program, *segment.front());
  TryFuseChain(builder, segment);
  return builder;
}

// Returns the RowSource of `chain` and the instructions that only move its pixels. Arithmetic
// remains in the resize pass, because a pass applies it after resampling.
Chain GetOrientationPrefix(Chain chain) {
  return {chain.begin(), std::ranges::find_if(chain.subspan(1), [](const Instruction* instruction) {
            return std::holds_alternative<Resample>(instruction->step) ||
                   std::holds_alternative<Convert>(instruction->step) ||
                   std::holds_alternative<Elementwise>(instruction->step);
          })};
}

// Returns the length of the first chain in `instructions`.
size_t GetFirstChainLength(Chain instructions) {
  size_t length = std::min<size_t>(instructions.size(), 1);
  while (length < instructions.size() &&
         std::ranges::count(instructions[length]->operands, instructions[length - 1]->result) > 0)
    ++length;
  return length;
}

// Returns one builder per operand of the Concat in `segment`. Each also includes the instructions
// after the Concat. Returns an empty vector if the segment cannot be fused.
std::vector<PassBuilder> FuseConcatOperands(const Program& program, Chain segment) {
  const auto concat = std::ranges::find_if(segment, IsConcat);
  const size_t axis = std::get<Concat>((*concat)->step).axis;
  Chain remaining_instructions(segment.begin(), concat);
  std::vector<PassBuilder> passes;
  passes.reserve((*concat)->operands.size());
  int64_t start = 0;
  for (const ValueId operand_id : (*concat)->operands) {
    Chain operand_chain = remaining_instructions.first(GetFirstChainLength(remaining_instructions));
    if (!operand_chain.empty() && operand_chain.back()->result != operand_id) operand_chain = {};
    remaining_instructions = remaining_instructions.subspan(operand_chain.size());
    PassBuilder& builder = operand_chain.empty()
                               ? passes.emplace_back(program, operand_id)
                               : passes.emplace_back(program, *operand_chain.front());
    if (!TryFuseChain(builder, operand_chain) || !builder.TryFuseConcat(**concat, start) ||
        !TryFuseChain(builder, {concat + 1, segment.end()}) || !builder.CanBuild() ||
        builder.NeedsOrientationPass())
      return {};
    start += program[operand_id].desc.dims[axis].min;
  }
  return passes;
}

class FusedBackend final : public Backend {
 public:
  std::string_view name() const override { return "fused"; }

  ClaimResult Claim(const Program& program, Chain chain) const override {
    const size_t fusible_count = CountFusibleInstructions(program, chain);
    if (fusible_count > 0 &&
        FuseSegment(program, chain.first(fusible_count)).NeedsOrientationPass())
      return {.instruction_count = CountFusibleInstructions(program, GetOrientationPrefix(chain))};
    // A single Permute or Decode is no faster here than in the OpenCV backend.
    const Step& first_step = chain[0]->step;
    return {.instruction_count =
                fusible_count == 1 && (std::holds_alternative<Permute>(first_step) ||
                                       std::holds_alternative<Decode>(first_step))
                    ? 0
                    : fusible_count};
  }

  bool CanFuseConcat(const Program& program, Chain segment) const override {
    return !FuseConcatOperands(program, segment).empty();
  }

  std::unique_ptr<Kernel> Prepare(const Program& program, Chain segment) const override {
    if (std::ranges::any_of(segment, IsConcat))
      return MakeKernel(program, FuseConcatOperands(program, segment), segment.back()->result);
    const PassBuilder builder = FuseSegment(program, segment);
    return MakeKernel(program, {&builder, 1}, segment.back()->result);
  }
};

}  // namespace

const Backend& GetBackend() {
  static const FusedBackend backend;
  return backend;
}

}  // namespace dvpp::fused
