#include "kernels/ascend/call_builder.h"

#include "kernels/ir/patterns.h"

namespace dvpp::ascend {
namespace {

ImageDesc DescribeImage(const TensorDesc& desc, Layout layout) {
  if (desc.rank() == 1) return {.height = 1, .width = desc.dims[0], .channels = 1};
  const ImageAxes axes = GetImageAxes(layout, desc.rank());
  return {.dtype = desc.dtype,
          .layout = layout,
          .height = desc.dims[axes.height],
          .width = desc.dims[axes.width],
          .channels = desc.dims[axes.channel]};
}

}  // namespace

ImageDesc CallBuilder::DescribeResult() const {
  return DescribeImage(result_desc(), image_.layout);
}

bool CallBuilder::IsHeightAxis(size_t axis) const {
  if (!image_axes().IsSpatial(axis))
    ThrowUnsupported("it operates on axis {}, and acldvpp only on the height and width", axis);
  return axis == image_axes().height;
}

void CallBuilder::BeginNode(Layout layout) {
  FlushAffineMap();
  const Value& source = operand(0);
  if (source.desc.dtype != DType::kUint8 && source.desc.dtype != DType::kFloat32)
    ThrowUnsupported("acldvpp takes uint8 and float32, not {}", GetName(source.desc.dtype));
  const size_t rank = source.desc.rank();
  const bool is_file = std::holds_alternative<Decode>(instruction_->step);
  if ((!is_file && rank != 3 && rank != 4) || CountElements(source.desc.dims).Is(0) ||
      source.is_constant) {
    ThrowUnsupported("its input is {}, which is not a run-time image", ToString(source.desc));
  }
  image_ = DescribeImage(source.desc, layout);
}

void CallBuilder::AddInstruction(const Instruction& instruction) {
  instruction_ = &instruction;
  if (!std::holds_alternative<Elementwise>(instruction.step)) FlushAffineMap();
  std::visit([&](const auto& step) { AddStep(step); }, instruction.step);
}

std::vector<Call> CallBuilder::Build(Chain chain) && {
  for (size_t i = 1; i < chain.size(); ++i) {
    if (chain[i]->operands.front() != chain[i - 1]->result)
      ThrowUnsupported("it crops several boxes, and acldvpp takes one");
  }
  while (!chain.empty()) {
    instruction_ = chain.front();
    if (instruction_->operand_layout) BeginNode(*instruction_->operand_layout);
    const size_t pattern_length = MatchUnitScaling(program_, chain);
    pattern_length > 0 ? AddUnitScaling(chain.first(pattern_length))
                       : AddInstruction(*chain.front());
    chain = chain.subspan(std::max<size_t>(pattern_length, 1));
  }
  FlushAffineMap();
  return std::move(calls_);
}

std::vector<Call> BuildCalls(const Program& program, Chain chain) {
  return CallBuilder(program).Build(chain);
}

}  // namespace dvpp::ascend
