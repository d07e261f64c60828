#include "kernels/reference/evaluator.h"

#include "kernels/reference/steps.h"

namespace dvpp::reference {

int64_t GetScratchSize(const Step& step, Operands operands) {
  const auto* resample = std::get_if<Resample>(&step);
  return resample != nullptr ? GetResampleScratchSize(*resample, operands[0]) : 0;
}

void RunStep(const Step& step, Operands operands, const TensorView& result, std::byte* scratch,
             const Limits& limits) {
  if (result.size() == 0) return;
  const StepArguments args{
      .operands = operands, .result = result, .scratch = scratch, .limits = limits};
  std::visit([&](const auto& typed_step) { EvaluateStep(typed_step, args); }, step);
}

}  // namespace dvpp::reference
