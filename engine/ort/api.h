#pragma once

// Wraps ONNX Runtime's API. The plugin does not link to it: the host passes a table of functions.

#include <onnxruntime_cxx_api.h>

#include "kernels/base/tensor.h"

namespace dvpp::ort {

// The minimum API version that has every function that the provider calls.
inline constexpr uint32_t kApiVersion = 24;
inline constexpr const char* kProviderName = "DvppExecutionProvider";

// Converts an exception to a status. It avoids ORT_EP_FAIL, on which ONNX Runtime's Python API
// silently reruns the model without the provider.
template <typename Body>
OrtStatus* CatchAsStatus(const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const Error& error) {
    const bool is_device_error = error.code() == ErrorCode::kDevice;
    return Ort::GetApi().CreateStatus(is_device_error ? ORT_FAIL : ORT_INVALID_ARGUMENT,
                                      error.what());
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_FAIL, error.what());
  }
}

// Returns "" for an omitted optional input or output.
inline std::string GetValueName(Ort::ConstValueInfo value) {
  return value != nullptr ? value.GetName() : "";
}

inline TensorView AsTensorView(Ort::ConstValue value) {
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const std::vector<int64_t> sizes = info.GetShape();
  return TensorView::Dense(DTypeFromNumber(info.GetElementType()), {sizes.begin(), sizes.end()},
                           value.GetTensorRawData());
}

}  // namespace dvpp::ort
