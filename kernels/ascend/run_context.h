#pragma once

#include <functional>
#include <vector>

#include "kernels/ascend/stream_context.h"

namespace dvpp::ascend {

// The device memory layout of a tensor, which is one image or, at rank 4, a batch.
struct BatchLayout {
  explicit BatchLayout(const TensorView& tensor);

  bool is_dense() const { return image_count == 1 || pitch == image_size; }

  int64_t image_count;
  int64_t image_size;  // The size of one image in bytes.
  int64_t pitch;       // The byte stride between images, which is aligned as CANN requires.
};

// One run on an Ascend device. It synchronizes the stream only before a download.
class RunContext final : public DeviceRun {
 public:
  // If `native_stream` is not null, the run uses the caller's current context.
  RunContext(StreamContext& stream_context, void* native_stream);
  ~RunContext() override;

  std::byte* Allocate(const TensorView& tensor) override;
  bool IsDense(const TensorView& tensor) const override { return BatchLayout(tensor).is_dense(); }
  void Upload(const TensorView& host_tensor, std::byte* device_address) override;
  void Download(const std::byte* device_address, const TensorView& host_tensor) override;
  void CopyOnDevice(const std::byte* source, std::byte* destination, int64_t size) override;
  void Finish() override;

  const acl::Api& api() const { return stream_context_.device().api(); }
  void* stream() const { return stream_; }

  std::byte* AllocateBytes(int64_t size) { return stream_context_.AcquireBuffer(size); }
  // Returns `size` bytes of scratch memory for the next op. Ops on one stream share this memory.
  std::byte* GetWorkspace(int64_t size);
  void MarkWorkPending() { has_pending_work_ = true; }
  void Synchronize();

  // These descriptors are destroyed when the run ends.
  aclTensor* CreateTensor(DType dtype, const Shape& shape, int format, std::byte* address);
  acl::Ints CreateArray(const std::vector<int64_t>& values);
  acl::Floats CreateArray(const std::vector<float>& values);

 private:
  void CopyBytes(void* destination, const void* source, int64_t size, int direction) const;
  template <typename T>
  T* TrackDescriptor(const char* function_name, T* descriptor, int (*destroy)(const T*));

  StreamContext& stream_context_;
  void* previous_context_;
  void* stream_ = nullptr;
  bool has_pending_work_;
  std::vector<std::function<int()>> descriptor_deleters_;
  std::byte* workspace_ = nullptr;
  int64_t workspace_size_ = 0;
};

}  // namespace dvpp::ascend
