#include "kernels/ir/patterns.h"

namespace dvpp {
namespace {

bool DividesBy255(const Program& program, const Instruction& instruction) {
  const auto* step = std::get_if<Elementwise>(&instruction.step);
  if (step == nullptr || instruction.operands.size() != 2) return false;
  const Value& operand = program[instruction.operands[1]];
  if (operand.data == nullptr || !CountElements(operand.desc.dims).Is(1)) return false;
  const auto value = operand.View(operand.data).At<float>(0);
  return step->op == Arithmetic::kDiv ? value == 255
                                      : step->op == Arithmetic::kMul && value == 1.0F / 255;
}

}  // namespace

bool IsFlip(const Slice::Axis& axis, const TensorDesc& operand) {
  return axis.step == -1 && axis.count.IsAlwaysEqual(operand.dims[axis.axis]);
}

bool IsChannelsFirstPermute(const Instruction& instruction) {
  const auto* step = std::get_if<Permute>(&instruction.step);
  return step != nullptr && step->order.size() >= 3 &&
         step->order == MakeLayoutPermute(Layout::kNhwc, Layout::kNchw, step->order.size()).order;
}

size_t MatchUnitScaling(const Program& program, Chain chain) {
  if (chain.size() < 2) return 0;
  const auto* convert = std::get_if<Convert>(&chain[0]->step);
  if (convert == nullptr || convert->to != DType::kFloat32 ||
      program[chain[0]->operands[0]].desc.dtype != DType::kUint8) {
    return 0;
  }
  const size_t division_index = IsChannelsFirstPermute(*chain[1]) ? 2 : 1;
  return division_index < chain.size() && DividesBy255(program, *chain[division_index])
             ? division_index + 1
             : 0;
}

bool IsPerChannelArithmetic(const Program& program, const Instruction& instruction, Layout layout) {
  const auto* step = std::get_if<Elementwise>(&instruction.step);
  if (step == nullptr || !IsAffineArithmetic(step->op)) return false;
  const Value& operand = program[instruction.operands[1]];
  return operand.is_constant &&
         IsPerChannel(operand.desc.dims, program[instruction.operands[0]].desc, layout);
}

}  // namespace dvpp
