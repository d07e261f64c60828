// ONNX Runtime's two entry points, and the provider factory that they create and release.

#include <array>

#include "engine/ort/provider.h"

namespace dvpp::ort {
namespace {

struct PlaceholderKernel {
  static OrtStatus* ComputeV2(OrtKernelContext* /*context*/) { return nullptr; }
};

// The schema of onnxruntime-extensions' op, without which a model that uses it cannot load.
// It declares no shape, because ONNX Runtime would constant-fold a -1 as if it were a size.
struct DecodeImage : Ort::CustomOpBase<DecodeImage, PlaceholderKernel, /*WithStatus=*/true> {
  DecodeImage() { version = kApiVersion; }

  static const char* GetName() { return "DecodeImage"; }
  static const char* GetExecutionProviderType() { return kProviderName; }
  static size_t GetInputTypeCount() { return 1; }
  static size_t GetOutputTypeCount() { return 1; }
  static auto GetInputType(size_t /*index*/) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8; }
  static auto GetOutputType(size_t /*index*/) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8; }
  static OrtStatus* CreateKernelV2(const OrtApi& api, const OrtKernelInfo* /*info*/,
                                   void** /*kernel*/) {
    return api.CreateStatus(ORT_NOT_IMPLEMENTED,
                            "the provider did not claim this DecodeImage node");
  }
};

class Factory : public OrtEpFactory {
 public:
  Factory() : OrtEpFactory{.ort_version_supported = kApiVersion} {
    GetName = [](const OrtEpFactory*) noexcept { return kProviderName; };
    GetVendor = [](const OrtEpFactory*) noexcept { return "dvpp-engine"; };
    GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; };
    GetVersion = [](const OrtEpFactory*) noexcept { return DVPP_VERSION; };
    GetSupportedDevices = GetCpuEpDevice;
    CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*, const OrtKeyValuePairs* const*,
                  size_t, const OrtSessionOptions* options, const OrtLogger* logger,
                  OrtEp** provider) noexcept {
      return CatchAsStatus(
          [&] { *provider = std::make_unique<Provider>(options, logger).release(); });
    };
    ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
      delete static_cast<Provider*>(provider);
    };
    SetMemoryCallbacks();
    RegisterCustomOps();
  }

 private:
  // The provider is a CPU device: its inputs and outputs are in host memory, even with DVPP.
  static OrtStatus* GetCpuEpDevice(OrtEpFactory* self, const OrtHardwareDevice* const* devices,
                                   size_t count, OrtEpDevice** ep_devices, size_t capacity,
                                   size_t* ep_device_count) noexcept {
    *ep_device_count = 0;
    return CatchAsStatus([&] {
      for (const OrtHardwareDevice* hardware_device : std::span(devices, count)) {
        Ort::ConstHardwareDevice device(hardware_device);
        if (device.Type() == OrtHardwareDeviceType_CPU && *ep_device_count == 0 && capacity > 0)
          ep_devices[(*ep_device_count)++] = Ort::EpDevice(*self, device).release();
      }
    });
  }

  // ONNX Runtime calls these without a null check.
  void SetMemoryCallbacks() {
    CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                         OrtAllocator** result) noexcept -> OrtStatus* {
      *result = nullptr;
      return nullptr;
    };
    ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
    CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** result) noexcept -> OrtStatus* {
      *result = nullptr;
      return nullptr;
    };
    IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  }

  void RegisterCustomOps() {
    for (Ort::CustomOpDomain& domain : domains_) domain.Add(&decode_image_);
    GetNumCustomOpDomains = [](OrtEpFactory* self, size_t* count) noexcept -> OrtStatus* {
      *count = static_cast<Factory*>(self)->domains_.size();
      return nullptr;
    };
    GetCustomOpDomains = [](OrtEpFactory* self, OrtCustomOpDomain** domains,
                            size_t count) noexcept -> OrtStatus* {
      for (size_t i = 0; i < count; ++i) domains[i] = static_cast<Factory*>(self)->domains_[i];
      return nullptr;
    };
  }

  DecodeImage decode_image_;
  std::array<Ort::CustomOpDomain, 2> domains_ = {Ort::CustomOpDomain("ai.onnx.contrib"),
                                                 Ort::CustomOpDomain("com.microsoft.extensions")};
};

}  // namespace
}  // namespace dvpp::ort

extern "C" [[gnu::visibility("default")]] OrtStatus* CreateEpFactories(
    const char* /*registered_name*/, const OrtApiBase* base, const OrtLogger* /*logger*/,
    OrtEpFactory** factories, size_t capacity, size_t* count) {
  const OrtApi* api = base->GetApi(dvpp::ort::kApiVersion);
  if (api == nullptr)
    return base->GetApi(1)->CreateStatus(ORT_FAIL,
                                         "dvpp-engine needs ONNX Runtime 1.24.4 or later");
  Ort::InitApi(api);
  return dvpp::ort::CatchAsStatus([&] {
    if (capacity == 0) dvpp::ThrowError("max_factories is 0, needs at least 1");
    factories[0] = std::make_unique<dvpp::ort::Factory>().release();
    *count = 1;
  });
}

extern "C" [[gnu::visibility("default")]] OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete static_cast<dvpp::ort::Factory*>(factory);
  return nullptr;
}
