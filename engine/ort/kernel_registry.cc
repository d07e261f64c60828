#include "engine/ort/kernel_registry.h"

#include <algorithm>
#include <span>

namespace dvpp::ort {
namespace {

OrtStatus* ConcatenateIterations(OrtLoopKernelHelper* /*self*/, void* /*stream*/,
                                 const OrtValue* const* values, size_t iteration_count,
                                 void* output, size_t output_size) noexcept {
  return CatchAsStatus([&] {
    auto* destination = static_cast<char*>(output);
    for (const OrtValue* value : std::span(values, iteration_count)) {
      const std::string_view bytes = AsBytes(AsTensorView(Ort::ConstValue(value)));
      if (bytes.size() * iteration_count != output_size) {
        ThrowError("a Loop's scan output has {} bytes in one iteration, needs {} in each",
                   bytes.size(), output_size / iteration_count);
      }
      destination = std::ranges::copy(bytes, destination).out;
    }
  });
}

OrtStatus* CreateLoopKernel(void* /*state*/, const OrtKernelInfo* info,
                            OrtKernelImpl** kernel) noexcept {
  static OrtLoopKernelHelper helper{.ort_version_supported = kApiVersion,
                                    .Release = [](OrtLoopKernelHelper*) noexcept {},
                                    .ConcatOutput = ConcatenateIterations};
  return Ort::GetEpApi().CreateLoopKernel(info, &helper, kernel);
}

// A CenterCropPad in a SequenceMap is claimed only to keep ONNX Runtime from inlining it. It is
// fused in a later partitioning pass, so its kernel is not instantiated.
OrtStatus* RejectCenterCropPad(void* /*state*/, const OrtKernelInfo* /*info*/,
                               OrtKernelImpl** /*kernel*/) noexcept {
  return Ort::GetApi().CreateStatus(ORT_NOT_IMPLEMENTED,
                                    "the provider cannot run a CenterCropPad that is not fused");
}

}  // namespace

Ort::KernelRegistry CreateKernelRegistry() {
  Ort::KernelRegistry registry;
  const auto add_kernel = [&](const char* op, OrtKernelCreateFunc create_kernel) {
    constexpr int kMaxOpset = 1000;
    const Ort::KernelDef def = Ort::KernelDefBuilder()
                                   .SetDomain("")
                                   .SetOperatorType(op)
                                   .SetSinceVersion(1, kMaxOpset)
                                   .SetExecutionProvider(kProviderName)
                                   .Build();
    Ort::ThrowOnError(registry.AddKernel(def, create_kernel, nullptr));
  };
  add_kernel("Loop", CreateLoopKernel);
  add_kernel("CenterCropPad", RejectCenterCropPad);
  return registry;
}

}  // namespace dvpp::ort
