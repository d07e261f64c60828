#pragma once

// The subset of the CANN API that the engine calls, declared here so that the build needs no
// toolkit. The lists are X macros because three consumers need the names: the table below, its
// loader, and the check against CANN's own headers in tests/kernels/cann_headers/.

#include <cstddef>
#include <cstdint>

struct aclTensor;
struct aclIntArray;
struct aclFloatArray;
struct aclOpExecutor;

// clang-format off
#define DVPP_ACL_CONSTANTS(X) \
  X(ACL_FLOAT, 0) \
  X(ACL_UINT8, 4) \
  X(ACL_FORMAT_NCHW, 0) \
  X(ACL_FORMAT_NHWC, 1) \
  X(ACL_FORMAT_ND, 2) \
  X(ACL_MEMCPY_HOST_TO_DEVICE, 1) \
  X(ACL_MEMCPY_DEVICE_TO_HOST, 2) \
  X(ACL_MEMCPY_DEVICE_TO_DEVICE, 3) \
  X(ACL_MEM_MALLOC_HUGE_FIRST, 0) \
  X(ACL_ERROR_RT_CONTEXT_NULL, 107002) \
  X(ACLDVPP_ERR_PARAM_INVALID, 106002) \
  X(ACLDVPP_ERR_API_NOT_SUPPORT, 206001)

// Each entry lists a function's name, return type and parameter types.
// CANN's enums are ints, and its handles are void pointers.
#define DVPP_ACL_FUNCTIONS(X) \
  X(acldvppInit, int, const char*) \
  X(aclGetRecentErrMsg, const char*, void) \
  X(aclrtGetSocName, const char*, void) \
  X(aclrtGetDeviceCount, int, uint32_t*) \
  X(aclrtGetDevice, int, int32_t*) \
  X(aclrtSetDevice, int, int32_t) \
  X(aclrtCreateContext, int, void**, int32_t) \
  X(aclrtDestroyContext, int, void*) \
  X(aclrtGetCurrentContext, int, void**) \
  X(aclrtSetCurrentContext, int, void*) \
  X(aclrtCreateStream, int, void**) \
  X(aclrtDestroyStream, int, void*) \
  X(aclrtSynchronizeStream, int, void*) \
  X(aclrtMalloc, int, void**, size_t, int) \
  X(aclrtFree, int, void*) \
  X(aclrtMemcpy, int, void*, size_t, const void*, size_t, int) \
  X(aclCreateTensor, aclTensor*, const int64_t*, uint64_t, int, const int64_t*, int64_t, int, \
    const int64_t*, uint64_t, void*) \
  X(aclCreateIntArray, aclIntArray*, const int64_t*, uint64_t) \
  X(aclCreateFloatArray, aclFloatArray*, const float*, uint64_t) \
  X(aclDestroyTensor, int, const aclTensor*) \
  X(aclDestroyIntArray, int, const aclIntArray*) \
  X(aclDestroyFloatArray, int, const aclFloatArray*) \
  X(aclDestroyAclOpExecutor, int, aclOpExecutor*) \
  X(aclGetViewShape, int, const aclTensor*, int64_t**, uint64_t*)

// Each entry lists an op's name without the "acldvpp" prefix, and the types of its parameters
// between the input and output tensors.
#define DVPP_ACL_OPS(X) \
  X(Resize, uint32_t) \
  X(Crop, uint32_t, uint32_t, uint32_t, uint32_t) \
  X(Pad, Ints, uint32_t, Floats) \
  X(HorizontalFlip) \
  X(VerticalFlip) \
  X(Rotate, float, uint32_t, bool, Ints, uint32_t, Floats) \
  X(WarpAffine, Floats, uint32_t, uint32_t, Floats) \
  X(WarpPerspective, Floats, uint32_t, uint32_t, Floats) \
  X(GaussianBlur, Ints, Floats, uint32_t) \
  X(AdjustBrightness, float) \
  X(AdjustContrast, float) \
  X(AdjustSaturation, float) \
  X(AdjustHue, float) \
  X(AdjustSharpness, float) \
  X(AutoContrast, Floats, Ints) \
  X(Equalize) \
  X(Invert) \
  X(Posterize, int32_t) \
  X(Solarize, Floats) \
  X(Erase, uint32_t, uint32_t, uint32_t, uint32_t, Floats) \
  X(RgbToGrayscale, uint32_t) \
  X(ConvertColor, int) \
  X(Normalize, Floats, Floats) \
  X(ImgToTensor) \
  X(HWC2CHW) \
  X(CHW2HWC) \
  X(DecodeJpeg, uint32_t, bool) \
  X(EncodeJpeg, uint32_t)
// clang-format on

namespace dvpp::acl {

#define DVPP_CONSTANT(name, value) inline constexpr int k##name = value;
DVPP_ACL_CONSTANTS(DVPP_CONSTANT)
#undef DVPP_CONSTANT

using Ints = const aclIntArray*;
using Floats = const aclFloatArray*;

// An op has two phases: the first validates its arguments, and the second queues it on a stream.
template <typename... Parameters>
struct Op {
  const char* name;
  int (*get_workspace_size)(const aclTensor*, Parameters..., aclTensor*, uint64_t*,
                            aclOpExecutor**) = nullptr;
  int (*enqueue)(void*, uint64_t, aclOpExecutor*, void*) = nullptr;
};

// The function pointers of an op that this CANN version does not export are null.
struct Api {
#define DVPP_FUNCTION(name, result, ...) result (*name)(__VA_ARGS__) = nullptr;
#define DVPP_OP(name, ...) Op<__VA_ARGS__> name{"acldvpp" #name};
  DVPP_ACL_FUNCTIONS(DVPP_FUNCTION)
  DVPP_ACL_OPS(DVPP_OP)
#undef DVPP_OP
#undef DVPP_FUNCTION

  // Throws an Error with `status` and CANN's error message if `status` is nonzero.
  void CheckStatus(const char* function, int status) const;
};

// Loads the toolkit at $ASCEND_HOME_PATH. Throws if the toolkit is not found.
Api LoadApi();

}  // namespace dvpp::acl
