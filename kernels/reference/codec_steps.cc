#include "kernels/codec/decode.h"
#include "kernels/codec/encode.h"
#include "kernels/reference/steps.h"

namespace dvpp::reference {

void EvaluateStep(const Decode& step, const StepArguments& args) {
  codec::DecodeInto(step, AsBytes(args.operands[0]), args.limits, args.result);
}

void EvaluateStep(const Encode& step, const StepArguments& args) {
  codec::EncodeJpeg(args.operands[0], step.quality, args.result);
}

}  // namespace dvpp::reference
