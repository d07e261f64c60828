#include "engine/partition/partition.h"

#include <algorithm>

#include "engine/partition/concat_fusion.h"

namespace dvpp {
namespace {

bool ConvertsInput(const Instruction* instruction) { return instruction->node < 0; }

Segment ClaimOnHost(const Program& program, Chain chain, const BackendList& backends,
                    bool includes_disabled) {
  for (BackendIndex i = 0; i < std::ssize(backends); ++i) {
    if (backends[i].is_device() || !(backends[i].is_enabled || includes_disabled)) continue;
    const size_t count = backends[i].backend->Claim(program, chain).instruction_count;
    if (count > 0)
      return {.instructions = {std::from_range, chain.first(count)}, .backend_index = i};
  }
  return {.instructions = {chain.front()}};
}

std::vector<ValueUses> CountUses(const Program& program, std::span<const ValueId> required_values) {
  std::vector<ValueUses> uses(program.values.size());
  for (const ValueId id : required_values) ++uses[id].count;
  for (size_t i = program.instructions.size(); i-- > 0;) {
    const Instruction& instruction = program.instructions[i];
    // An input file is decoded even if no pixel is read, so that corruption is always an error.
    const bool decodes_input =
        ConvertsInput(&instruction) && std::holds_alternative<Decode>(instruction.step);
    if (uses[instruction.result].count == 0 && decodes_input) uses[instruction.result].count = 1;
    if (uses[instruction.result].count == 0) continue;
    for (const ValueId id : instruction.operands) {
      ++uses[id].count;
      uses[id].consumer = &instruction;
    }
  }
  return uses;
}

}  // namespace

void SplitAmongHostBackends(const Program& program, Chain chain, const BackendList& backends,
                            std::vector<Segment>& segments) {
  while (!chain.empty()) {
    Segment segment = ClaimOnHost(program, chain, backends, /*includes_disabled=*/false);
    if (segment.backend_index == kNoBackend && ConvertsInput(chain.front())) {
      // The option backends restricts the graph's nodes, not the conversion of an input image.
      const Chain conversion(chain.begin(), std::ranges::find_if_not(chain, ConvertsInput));
      segment = ClaimOnHost(program, conversion, backends, /*includes_disabled=*/true);
    }
    chain = chain.subspan(segment.instructions.size());
    segments.push_back(std::move(segment));
  }
}

std::vector<Segment> Partition(const Program& program, std::span<const ValueId> required_values,
                               std::span<const Placement> placements, const BackendList& backends) {
  const std::vector<ValueUses> uses = CountUses(program, required_values);
  std::vector<BackendIndex> device_indices(program.values.size(), kNoBackend);
  for (const Placement& placement : placements) {
    for (const Instruction* instruction : placement.match.instructions)
      device_indices[instruction->result] = placement.device_index;
  }

  std::vector<Segment> segments;
  std::vector<bool> is_assigned(program.values.size());
  std::vector<const Instruction*> chain;
  for (const Instruction& first : program.instructions) {
    if (uses[first.result].count == 0 || is_assigned[first.result]) continue;
    const BackendIndex device_index = device_indices[first.result];
    chain.clear();
    for (const Instruction* next_instruction = &first;
         next_instruction != nullptr && !is_assigned[next_instruction->result] &&
         device_indices[next_instruction->result] == device_index;) {
      is_assigned[next_instruction->result] = true;
      chain.push_back(next_instruction);
      next_instruction = uses[next_instruction->result].count == 1
                             ? uses[next_instruction->result].consumer
                             : nullptr;
    }
    if (device_index == kNoBackend) {
      SplitAmongHostBackends(program, chain, backends, segments);
    } else {
      segments.push_back({.instructions = chain, .backend_index = device_index});
    }
  }
  FuseConcats(program, uses, backends, segments);
  // All operands of a segment precede its last instruction.
  std::ranges::sort(segments, {}, &Segment::result);
  return segments;
}

std::vector<InputAlias> ElideInputReshapes(const Program& program, std::span<const ValueId> outputs,
                                           std::vector<Segment>& segments) {
  std::vector<InputAlias> aliases;
  std::erase_if(segments, [&](const Segment& segment) {
    const InputAlias alias{.value = segment.result(),
                           .input = segment.instructions.front()->operands.front()};
    if (!std::ranges::all_of(segment.instructions, IsReshape) ||
        program.FindProducer(alias.input) != nullptr || program[alias.input].strides != nullptr ||
        std::ranges::contains(outputs, alias.value)) {
      return false;
    }
    aliases.push_back(alias);
    return true;
  });
  return aliases;
}

}  // namespace dvpp
