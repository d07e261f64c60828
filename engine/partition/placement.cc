#include "engine/partition/placement.h"

#include <unordered_map>

namespace dvpp {
namespace {

std::optional<std::string_view> GetUnavailableReason(const BackendEntry& entry,
                                                     bool assume_chip_present) {
  if (assume_chip_present && entry.requires_op_info_check && entry.is_enabled) return std::nullopt;
  return entry.GetUnavailableReason();
}

void MarkTruncatedResults(Program& program) {
  std::vector<bool> is_truncated(program.values.size());
  for (size_t i = program.instructions.size(); i-- > 0;) {
    Instruction& instruction = program.instructions[i];
    instruction.is_result_truncated = is_truncated[instruction.result];
    const auto* step = std::get_if<Elementwise>(&instruction.step);
    if (step != nullptr && step->op == Arithmetic::kRound) continue;
    const bool is_truncating =
        !IsFloat(program[instruction.result].desc.dtype) ||
        (step != nullptr && (step->op == Arithmetic::kFloor || step->op == Arithmetic::kCeil));
    if (!is_truncating && !instruction.is_result_truncated) continue;
    for (const ValueId id : instruction.operands)
      is_truncated[id] = IsFloat(program[id].desc.dtype);
  }
}

void SetOperandLayout(const OpMatch& match, Program& program) {
  if (match.instructions.empty()) return;
  Instruction& first_instruction =
      program.instructions[match.instructions[0] - program.instructions.data()];
  first_instruction.operand_layout =
      match.node.ResolveLayout(program[first_instruction.operands[0]].desc).value_or(Layout::kNhwc);
}

// Returns the reason why the backend declines the node, or nullopt if it claims the node.
std::optional<std::string> FindDeviceDeclineReason(const Program& program,
                                                   const Placement& placement,
                                                   const BackendEntry& entry,
                                                   bool assume_chip_present) {
  const auto unavailable_reason = GetUnavailableReason(entry, assume_chip_present);
  const CheckResult check = entry.requires_op_info_check ? placement.check_result : CheckResult();
  const auto append_check_reason = [&](std::string_view reason) {
    return check.reason.empty() ? std::string(reason) : StrFormat("{}; {}", reason, check.reason);
  };
  const Chain instructions = placement.match.instructions;
  if (check.verdict == Verdict::kUnsupported || instructions.empty()) {
    if (!check.reason.empty()) return check.reason;
    return std::string(
        unavailable_reason.value_or("it is constant-folded, or placed once the input is known"));
  }
  const ClaimResult claim = entry.backend->Claim(program, instructions);
  if (claim.instruction_count < instructions.size()) return append_check_reason(claim.reason);
  if (unavailable_reason) return append_check_reason(*unavailable_reason);
  return std::nullopt;
}

// A Reshape or a Transpose has no op-info entry. Between two nodes on one device it runs there
// too, which saves a download and an upload.
void KeepLayoutOpsOnDevice(const Program& program, const BackendList& backends,
                           std::vector<Placement>& placements) {
  constexpr size_t kMaxLayoutOpCount = 4;
  struct DeviceValue {
    BackendIndex device_index;
    std::vector<Placement*> layout_ops;  // The layout ops since the last device node.
  };
  std::unordered_map<ValueId, DeviceValue> device_values;
  for (Placement& placement : placements) {
    const Chain instructions = placement.match.instructions;
    if (instructions.empty()) continue;
    const auto source = device_values.find(instructions.front()->operands[0]);
    const bool has_device_source = source != device_values.end();
    if (placement.device_index != kNoBackend) {
      if (has_device_source && source->second.device_index == placement.device_index) {
        for (Placement* layout_op : source->second.layout_ops) {
          layout_op->device_index = placement.device_index;
          layout_op->reason.clear();
        }
      }
      device_values[instructions.back()->result] = {.device_index = placement.device_index};
      continue;
    }
    const bool is_layout_op =
        instructions.size() == 1 &&
        (IsReshape(instructions[0]) || std::holds_alternative<Permute>(instructions[0]->step));
    if (!is_layout_op || !has_device_source) continue;
    DeviceValue result = source->second;
    if (result.layout_ops.size() == kMaxLayoutOpCount ||
        backends[result.device_index].backend->Claim(program, instructions).instruction_count == 0)
      continue;
    result.layout_ops.push_back(&placement);
    device_values[instructions[0]->result] = std::move(result);
  }
}

}  // namespace

std::vector<Placement> PlaceNodes(const Graph& graph, LoweredGraph& lowered_graph, const Chip& chip,
                                  const BackendList& backends, bool assume_chip_present) {
  Program& program = lowered_graph.mutable_program();
  MarkTruncatedResults(program);
  std::vector<Placement> placements;
  for (OpMatch& match : MatchOps(graph, lowered_graph)) {
    SetOperandLayout(match, program);
    Placement& placement = placements.emplace_back(std::move(match));
    placement.check_result = CheckOp(chip, placement.match);
    for (BackendIndex i = 0; i < std::ssize(backends) && placement.device_index == kNoBackend;
         ++i) {
      if (!backends[i].is_device()) continue;
      const auto reason =
          FindDeviceDeclineReason(program, placement, backends[i], assume_chip_present);
      placement.reason = reason.value_or(placement.check_result.reason);
      if (!reason) placement.device_index = i;
    }
  }
  KeepLayoutOpsOnDevice(program, backends, placements);
  return placements;
}

std::optional<std::string_view> GetNoDeviceReason(const BackendList& backends,
                                                  bool assume_chip_present) {
  std::optional<std::string_view> reason = "the engine has no device backend";
  for (const BackendEntry& entry : backends) {
    if (entry.is_device() && reason) reason = GetUnavailableReason(entry, assume_chip_present);
  }
  return reason;
}

}  // namespace dvpp
