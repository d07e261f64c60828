#include "kernels/opencv/backend.h"

#include <pthread.h>

#include <mutex>
#include <opencv2/core/utility.hpp>

#include "kernels/base/strided.h"
#include "kernels/opencv/opencv_calls.h"
#include "kernels/reference/evaluator.h"

namespace dvpp::opencv {
namespace {

class StepKernel final : public Kernel {
 public:
  StepKernel(const Program& program, const Instruction& instruction)
      : limits_(program.limits),
        instruction_(instruction),
        result_(program[instruction.result].View(nullptr)) {
    for (const ValueId id : instruction.operands) operands_.push_back(program[id].View(nullptr));
  }

  int64_t GetScratchSize(int /*thread_count*/) const override {
    int64_t bytes = reference::GetScratchSize(instruction_.step, operands_);
    for (const TensorView& operand : operands_) {
      if (NeedsPacking(operand)) bytes += RoundUp(operand.bytes(), kCacheLine);
    }
    return bytes;
  }

  void Run(const KernelContext& context) const override {
    std::byte* scratch = context.scratch;
    std::vector<TensorView> operands = operands_;
    for (size_t i = 0; i < operands.size(); ++i) {
      TensorView& operand = operands[i];
      operand.data = context.data[instruction_.operands[i]];
      // A dense tensor can have any stride on an axis of length 1.
      if (operand.dense()) operand.strides = ComputeDenseStrides(operand.shape);
      if (!NeedsPacking(operand)) continue;
      const TensorView packed_operand = TensorView::Dense(operand.dtype, operand.shape, scratch);
      Copy(operand, packed_operand);
      operand = packed_operand;
      scratch += RoundUp(packed_operand.bytes(), kCacheLine);
    }
    TensorView result = result_;
    result.data = context.data[instruction_.result];
    if (TryRunOpenCvCall(instruction_.step, operands, result)) return;
    reference::RunStep(instruction_.step, operands, result, scratch, limits_);
  }

 private:
  // A Slice reads strided memory directly, so that a crop does not copy the whole operand.
  bool NeedsPacking(const TensorView& operand) const {
    return !operand.dense() && !std::holds_alternative<Slice>(instruction_.step);
  }

  Limits limits_;
  const Instruction& instruction_;
  std::vector<TensorView> operands_;
  TensorView result_;
};

class OpenCvBackend final : public Backend {
 public:
  std::string_view name() const override { return "opencv"; }
  ClaimResult Claim(const Program& /*program*/, Chain /*chain*/) const override {
    return {.instruction_count = 1};
  }
  std::unique_ptr<Kernel> Prepare(const Program& program, Chain segment) const override {
    return std::make_unique<StepKernel>(program, *segment.front());
  }
};

// In a forked child, GNU OpenMP would deadlock waiting for the parent's threads.
void RegisterOpenMpForkHandler() {
  if (!cv::getBuildInformation().contains("OpenMP")) return;
  pthread_atfork(nullptr, nullptr, [] { cv::setNumThreads(1); });
}

}  // namespace

const Backend& GetBackend() {
  static std::once_flag fork_handler_flag;
  std::call_once(fork_handler_flag, RegisterOpenMpForkHandler);
  static const OpenCvBackend backend;
  return backend;
}

}  // namespace dvpp::opencv
