// The types and the runtime and descriptor calls of CANN's C interface that are simulated.

#ifndef TESTS_SIMULATOR_ACL_H_
#define TESTS_SIMULATOR_ACL_H_

#include <cstddef>
#include <cstdint>

struct aclTensor;
struct aclIntArray;
struct aclFloatArray;
struct aclOpExecutor;
using aclrtContext = void*;
using aclrtStream = void*;

enum aclDataType : int { ACL_FLOAT = 0, ACL_FLOAT16 = 1, ACL_UINT8 = 4 };
enum aclFormat : int { ACL_FORMAT_NCHW = 0, ACL_FORMAT_NHWC = 1, ACL_FORMAT_ND = 2 };
enum aclrtRunMode : int { ACL_DEVICE = 0, ACL_HOST = 1 };
enum aclrtMemMallocPolicy : int { ACL_MEM_MALLOC_HUGE_FIRST = 0 };
enum aclrtMemcpyKind : int {
  ACL_MEMCPY_HOST_TO_HOST = 0,
  ACL_MEMCPY_HOST_TO_DEVICE = 1,
  ACL_MEMCPY_DEVICE_TO_HOST = 2,
  ACL_MEMCPY_DEVICE_TO_DEVICE = 3,
  ACL_MEMCPY_DEFAULT = 4,
};
enum acldvppConvertMode : int {};  // The numbers of cv::ColorConversionCodes, 0 to 11.

extern "C" {

// libascendcl.so
int aclInit(const char* config_path);
int aclFinalize();
const char* aclGetRecentErrMsg();
const char* aclrtGetSocName();
int aclrtGetVersion(int32_t* major, int32_t* minor, int32_t* patch);
int aclrtGetRunMode(aclrtRunMode* mode);
int aclrtGetDeviceCount(uint32_t* count);
int aclrtSetDevice(int32_t device);
int aclrtResetDevice(int32_t device);
int aclrtGetDevice(int32_t* device);
int aclrtCreateContext(aclrtContext* context, int32_t device);
int aclrtDestroyContext(aclrtContext context);
int aclrtSetCurrentContext(aclrtContext context);
int aclrtGetCurrentContext(aclrtContext* context);
int aclrtCreateStream(aclrtStream* stream);
int aclrtDestroyStream(aclrtStream stream);
int aclrtSynchronizeStream(aclrtStream stream);
int aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout);
int aclrtMalloc(void** data, size_t size, aclrtMemMallocPolicy policy);
int aclrtMallocHost(void** data, size_t size);
int aclrtFree(void* data);
int aclrtFreeHost(void* data);
int aclrtMemcpy(void* dst, size_t capacity, const void* src, size_t count, aclrtMemcpyKind kind);
int aclrtMemcpyAsync(void* dst, size_t capacity, const void* src, size_t count,
                     aclrtMemcpyKind kind, aclrtStream stream);
int aclrtMemset(void* data, size_t capacity, int32_t value, size_t count);

// libnnopbase.so
aclTensor* aclCreateTensor(const int64_t* dims, uint64_t rank, aclDataType type,
                           const int64_t* strides, int64_t offset, aclFormat format,
                           const int64_t* storage_dims, uint64_t storage_rank, void* data);
aclIntArray* aclCreateIntArray(const int64_t* values, uint64_t size);
aclFloatArray* aclCreateFloatArray(const float* values, uint64_t size);
int32_t aclDestroyTensor(const aclTensor* tensor);
int32_t aclDestroyIntArray(const aclIntArray* array);
int32_t aclDestroyFloatArray(const aclFloatArray* array);
// The caller frees `*dims` with delete[].
int32_t aclGetViewShape(const aclTensor* tensor, int64_t** dims, uint64_t* rank);
int32_t aclSetAclOpExecutorRepeatable(aclOpExecutor* executor);
int32_t aclDestroyAclOpExecutor(aclOpExecutor* executor);

// libacl_dvpp_op.so, whose ops are declared where they are defined.
int32_t acldvppInit(const char* config_path);
int32_t acldvppFinalize();

}  // extern "C"

#endif  // TESTS_SIMULATOR_ACL_H_
