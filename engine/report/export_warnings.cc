#include "engine/report/export_warnings.h"

#include <algorithm>
#include <unordered_set>

namespace dvpp {
namespace {

// Returns the resize that `instruction` crops or pads, with only casts or reshapes between them.
const Instruction* FindPrecedingResize(const Program& program, const Instruction& instruction) {
  const auto* slice = std::get_if<Slice>(&instruction.step);
  const bool is_crop = slice != nullptr && std::ranges::any_of(slice->axes, [](const auto& axis) {
                         return axis.step == 1 && axis.count.min > kMaxChannels;
                       });
  if (!is_crop && !std::holds_alternative<Pad>(instruction.step)) return nullptr;
  const Instruction* producer = program.FindProducer(instruction.operands[0]);
  while (producer != nullptr && (std::holds_alternative<Reshape>(producer->step) ||
                                 std::holds_alternative<Convert>(producer->step))) {
    producer = program.FindProducer(producer->operands[0]);
  }
  return producer != nullptr && std::holds_alternative<Resample>(producer->step) ? producer
                                                                                 : nullptr;
}

}  // namespace

// A resize to a constant non-square size may be intended. If a crop or a pad follows, it was meant
// to keep the aspect ratio, and tracing has frozen the ratio of the example input.
std::vector<std::string> FindExportWarnings(const Graph& graph, const Program& program) {
  std::vector<std::string> warnings;
  std::unordered_set<const Instruction*> visited_resizes;
  for (const Instruction& instruction : program.instructions) {
    const Instruction* resize = FindPrecedingResize(program, instruction);
    if (resize == nullptr || !visited_resizes.insert(resize).second) continue;
    Dims target_size;
    for (const ResampledAxis& axis : std::get<Resample>(resize->step).axes) {
      const Dim& length = program[resize->operands[0]].desc.dims[axis.axis];
      if (!length.is_static() && axis.size.is_static() && axis.size.min > kMaxChannels)
        target_size.push_back(axis.size);
    }
    if (target_size.size() != 2 || target_size[0].IsAlwaysEqual(target_size[1])) continue;
    warnings.push_back(StrFormat(
        "{} takes any size to height {} and width {} before a crop or a pad. If the exporter "
        "froze these from its example, images of another aspect ratio are stretched",
        graph.nodes[resize->node].GetLabel(), target_size[0].min, target_size[1].min));
  }
  return warnings;
}

}  // namespace dvpp
