// libnnopbase.so: tensors, arrays and executors.

#include <algorithm>

#include "tests/simulator/state.h"

namespace dvpp_sim {
namespace {

template <typename T>
std::vector<T> CopyValues(const T* values, uint64_t size) {
  Require(values || size == 0, kNnNull, "values is null, expected {} elements", size);
  RequireSafe(!IsDeviceAddress(reinterpret_cast<uintptr_t>(values)), kNnInvalid,
              "the values must be in host memory, got device address {}", Handle{values});
  return {values, values + size};
}

int64_t CountElements(const std::vector<int64_t>& dims) {
  int64_t count = 1;
  for (int64_t dim : dims) {
    Require(dim >= 0 && !__builtin_mul_overflow(count, dim, &count), kNnInvalid,
            "invalid dims {}, expected non-negative values whose product fits int64_t", dims);
  }
  return count;
}

bool IsRowMajor(const std::vector<int64_t>& dims, const std::vector<int64_t>& strides) {
  uint64_t expected = 1;
  for (size_t i = dims.size(); i-- > 0; expected *= dims[i]) {
    if (dims[i] != 1 && static_cast<uint64_t>(strides[i]) != expected) return false;
  }
  return true;
}

template <typename Opaque, typename Object, typename Factory>
Opaque* CreateDescriptor(const char* function, std::map<Handle, Object>& objects,
                         Factory make_object) {
  void* handle = nullptr;
  RunApiCall(function, [&] {
    RequireStarted();
    Object object = make_object();
    handle = CreateHandle();
    objects.emplace(handle, std::move(object));
  });
  return static_cast<Opaque*>(handle);
}

template <typename Object>
int32_t DestroyDescriptor(const char* function, std::map<Handle, Object>& objects, Handle handle) {
  return RunReleaseCall(function, [&] {
    RequireStarted();
    RequireSafe(!handle || objects.erase(handle), kNnInvalid, "not a live object of this type: {}",
                handle);
  });
}

}  // namespace

extern "C" {

aclTensor* aclCreateTensor(const int64_t* dims, uint64_t rank, aclDataType type,
                           const int64_t* strides, int64_t offset, aclFormat format,
                           const int64_t* storage_dims, uint64_t storage_rank, void* data) {
  return CreateDescriptor<aclTensor>(__func__, GetState().tensors, [&] {
    const std::vector<int64_t> view = CopyValues(dims, rank);
    const int64_t element_count = CountElements(view);
    const int64_t storage_size = CountElements(CopyValues(storage_dims, storage_rank));
    const bool is_contiguous = offset >= 0 && element_count <= storage_size - offset &&
                               (!strides || IsRowMajor(view, CopyValues(strides, rank)));
    return Tensor{view, type, format, reinterpret_cast<uintptr_t>(data), offset, is_contiguous};
  });
}

aclIntArray* aclCreateIntArray(const int64_t* values, uint64_t size) {
  return CreateDescriptor<aclIntArray>(__func__, GetState().int_arrays,
                                       [&] { return CopyValues(values, size); });
}

aclFloatArray* aclCreateFloatArray(const float* values, uint64_t size) {
  return CreateDescriptor<aclFloatArray>(__func__, GetState().float_arrays,
                                         [&] { return CopyValues(values, size); });
}

int32_t aclDestroyTensor(const aclTensor* tensor) {
  return DestroyDescriptor(__func__, GetState().tensors, tensor);
}

int32_t aclDestroyIntArray(const aclIntArray* array) {
  return DestroyDescriptor(__func__, GetState().int_arrays, array);
}

int32_t aclDestroyFloatArray(const aclFloatArray* array) {
  return DestroyDescriptor(__func__, GetState().float_arrays, array);
}

int32_t aclGetViewShape(const aclTensor* tensor, int64_t** dims, uint64_t* rank) {
  return RunApiCall(__func__, [&] {
    RequireStarted();
    Require(tensor && dims && rank, kNnNull,
            "tensor is {}, dims is {} and rank is {}, expected non-null pointers", Handle{tensor},
            static_cast<const void*>(dims), Handle{rank});
    RequireSafe(GetState().tensors.contains(tensor), kNnInvalid, "not a live tensor: {}",
                Handle{tensor});
    const std::vector<int64_t>& view = GetState().tensors.at(tensor).dims;
    *dims = new int64_t[view.size()];
    *rank = view.size();
    std::ranges::copy(view, *dims);
  });
}

// acldvpp does not document support for this, so a client must not rely on it.
int32_t aclSetAclOpExecutorRepeatable(aclOpExecutor* /*executor*/) {
  return RunApiCall(__func__,
                    [] { Require(false, kDvppUnsupported, "an executor is single-use"); });
}

int32_t aclDestroyAclOpExecutor(aclOpExecutor* executor) {
  return DestroyDescriptor(__func__, GetState().executors, executor);
}

}  // extern "C"
}  // namespace dvpp_sim
