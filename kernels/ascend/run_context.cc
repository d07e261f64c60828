#include "kernels/ascend/run_context.h"

namespace dvpp::ascend {

BatchLayout::BatchLayout(const TensorView& tensor)
    : image_count(tensor.rank() == 4 ? std::max<int64_t>(tensor.shape[0], 1) : 1),
      image_size(tensor.bytes() / image_count),
      pitch(RoundUp(image_size, 128)) {}  // The alignment that Huawei's engine uses.

RunContext::RunContext(StreamContext& stream_context, void* native_stream)
    : stream_context_(stream_context),
      previous_context_(stream_context.device().GetOrCreateThreadContext()),
      has_pending_work_(native_stream != nullptr) {
  try {
    // MakeCurrent is also required with `native_stream`, because pooled buffers are freed in this
    // context.
    stream_ = stream_context.MakeCurrent();
    if (native_stream == nullptr) return;
    api().CheckStatus("aclrtSetCurrentContext", api().aclrtSetCurrentContext(previous_context_));
    stream_ = native_stream;
  } catch (const Error&) {
    api().aclrtSetCurrentContext(previous_context_);
    throw;
  }
}

RunContext::~RunContext() {
  if (has_pending_work_) api().aclrtSynchronizeStream(stream_);
  for (const auto& deleter : descriptor_deleters_) deleter();
  if (previous_context_ != nullptr) api().aclrtSetCurrentContext(previous_context_);
}

void RunContext::Finish() {
  Synchronize();
  while (!descriptor_deleters_.empty()) {
    const int status = descriptor_deleters_.back()();
    descriptor_deleters_.pop_back();
    api().CheckStatus("destroying a descriptor", status);
  }
  stream_context_.ReleaseBuffers();

  api().CheckStatus("aclrtSetCurrentContext", api().aclrtSetCurrentContext(previous_context_));
  previous_context_ = nullptr;
}

void RunContext::Synchronize() {
  if (!has_pending_work_) return;
  api().CheckStatus("aclrtSynchronizeStream", api().aclrtSynchronizeStream(stream_));
  has_pending_work_ = false;
}

void RunContext::CopyBytes(void* destination, const void* source, int64_t size,
                           int direction) const {
  if (size == 0) return;
  api().CheckStatus("aclrtMemcpy", api().aclrtMemcpy(destination, size, source, size, direction));
}

std::byte* RunContext::Allocate(const TensorView& tensor) {
  const BatchLayout batch(tensor);
  return AllocateBytes(batch.image_count * batch.pitch);
}

void RunContext::Upload(const TensorView& host_tensor, std::byte* device_address) {
  const BatchLayout batch(IsDense(host_tensor) ? ViewAsBytes(host_tensor) : host_tensor);
  for (int64_t i = 0; i < batch.image_count; ++i) {
    CopyBytes(device_address + i * batch.pitch, host_tensor.data + i * batch.image_size,
              batch.image_size, acl::kACL_MEMCPY_HOST_TO_DEVICE);
  }
}

void RunContext::Download(const std::byte* device_address, const TensorView& host_tensor) {
  Synchronize();
  const BatchLayout batch(IsDense(host_tensor) ? ViewAsBytes(host_tensor) : host_tensor);
  for (int64_t i = 0; i < batch.image_count; ++i) {
    CopyBytes(host_tensor.data + i * batch.image_size, device_address + i * batch.pitch,
              batch.image_size, acl::kACL_MEMCPY_DEVICE_TO_HOST);
  }
}

void RunContext::CopyOnDevice(const std::byte* source, std::byte* destination, int64_t size) {
  Synchronize();
  CopyBytes(destination, source, size, acl::kACL_MEMCPY_DEVICE_TO_DEVICE);
}

template <typename T>
T* RunContext::TrackDescriptor(const char* function_name, T* descriptor, int (*destroy)(const T*)) {
  api().CheckStatus(function_name, descriptor == nullptr ? -1 : 0);
  descriptor_deleters_.emplace_back([=] { return destroy(descriptor); });
  return descriptor;
}

aclTensor* RunContext::CreateTensor(DType dtype, const Shape& shape, int format,
                                    std::byte* address) {
  const int acl_type = dtype == DType::kUint8 ? acl::kACL_UINT8 : acl::kACL_FLOAT;
  const Strides strides = ComputeDenseStrides(shape);
  return TrackDescriptor(
      "aclCreateTensor",
      api().aclCreateTensor(shape.begin(), shape.size(), acl_type, strides.begin(), 0, format,
                            shape.begin(), shape.size(), address),
      api().aclDestroyTensor);
}

// An empty list omits an optional array.
acl::Ints RunContext::CreateArray(const std::vector<int64_t>& values) {
  if (values.empty()) return nullptr;
  return TrackDescriptor("aclCreateIntArray", api().aclCreateIntArray(values.data(), values.size()),
                         api().aclDestroyIntArray);
}

acl::Floats RunContext::CreateArray(const std::vector<float>& values) {
  return TrackDescriptor("aclCreateFloatArray",
                         api().aclCreateFloatArray(values.data(), values.size()),
                         api().aclDestroyFloatArray);
}

std::byte* RunContext::GetWorkspace(int64_t size) {
  if (size > workspace_size_) {
    workspace_ = AllocateBytes(size);
    workspace_size_ = size;
  }
  return size > 0 ? workspace_ : nullptr;
}

}  // namespace dvpp::ascend
