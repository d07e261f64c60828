#pragma once

#include <map>

#include "kernels/ascend/device.h"
#include "kernels/ir/memory_space.h"

namespace dvpp::ascend {

// An ACL context, a stream and a pool of device buffers.
class StreamContext final : public DeviceQueue {
 public:
  explicit StreamContext(const Device& device) : device_(device) {}
  ~StreamContext() override;
  StreamContext(const StreamContext&) = delete;
  StreamContext& operator=(const StreamContext&) = delete;

  std::unique_ptr<DeviceRun> BeginRun(void* native_stream) override;

  const Device& device() const { return device_; }
  // Makes the context current on the calling thread, and returns the stream.
  void* MakeCurrent();
  // The buffer has at least `min_size` bytes, and is valid until ReleaseBuffers.
  std::byte* AcquireBuffer(int64_t min_size);
  // No queued work may still use the buffers.
  void ReleaseBuffers();

 private:
  using BuffersBySize = std::multimap<int64_t, void*>;

  const Device& device_;
  void* context_ = nullptr;
  void* stream_ = nullptr;
  BuffersBySize free_buffers_;
  BuffersBySize used_buffers_;
};

}  // namespace dvpp::ascend
