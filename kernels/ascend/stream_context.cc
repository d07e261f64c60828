#include "kernels/ascend/stream_context.h"

#include <algorithm>
#include <bit>

#include "kernels/ascend/run_context.h"

namespace dvpp::ascend {

// A destructor cannot report errors, so it ignores failed calls.
StreamContext::~StreamContext() {
  if (context_ == nullptr || device_.IsInForkedChild()) return;
  const acl::Api& api = device_.api();
  void* previous_context = nullptr;
  // Retry once, because nothing can be freed without the context.
  if (api.aclrtGetCurrentContext(&previous_context) != 0)
    api.aclrtGetCurrentContext(&previous_context);
  if (api.aclrtSetCurrentContext(context_) != 0) api.aclrtSetCurrentContext(context_);
  free_buffers_.merge(used_buffers_);
  for (const auto& [size, buffer] : free_buffers_) api.aclrtFree(buffer);
  if (stream_ != nullptr) api.aclrtDestroyStream(stream_);
  api.aclrtDestroyContext(context_);
  if (previous_context != nullptr && previous_context != context_)
    api.aclrtSetCurrentContext(previous_context);
}

std::unique_ptr<DeviceRun> StreamContext::BeginRun(void* native_stream) {
  return std::make_unique<RunContext>(*this, native_stream);
}

void* StreamContext::MakeCurrent() {
  const acl::Api& api = device_.api();
  if (context_ == nullptr) {
    api.CheckStatus("aclrtCreateContext", api.aclrtCreateContext(&context_, device_.index()));
  } else {
    api.CheckStatus("aclrtSetCurrentContext", api.aclrtSetCurrentContext(context_));
  }
  if (stream_ == nullptr) api.CheckStatus("aclrtCreateStream", api.aclrtCreateStream(&stream_));
  return stream_;
}

std::byte* StreamContext::AcquireBuffer(int64_t min_size) {
  // Sizes are powers of two, so that images of varying sizes reuse buffers.
  const auto size =
      static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max<int64_t>(min_size, 1 << 16)));
  if (const auto buffer_entry = free_buffers_.find(size); buffer_entry != free_buffers_.end())
    return static_cast<std::byte*>(
        used_buffers_.insert(free_buffers_.extract(buffer_entry))->second);
  void* buffer = nullptr;
  const acl::Api& api = device_.api();
  api.CheckStatus("aclrtMalloc", api.aclrtMalloc(&buffer, size, acl::kACL_MEM_MALLOC_HUGE_FIRST));
  used_buffers_.emplace(size, buffer);
  return static_cast<std::byte*>(buffer);
}

void StreamContext::ReleaseBuffers() {
  // The maximum total size of the pooled buffers that this run did not use.
  constexpr int64_t kMaxUnusedBytes = int64_t{256} << 20;
  const acl::Api& api = device_.api();
  int64_t unused_bytes = 0;
  for (auto buffer_iterator = free_buffers_.begin(); buffer_iterator != free_buffers_.end();) {
    const auto [size, buffer] = *buffer_iterator;
    unused_bytes += size;
    buffer_iterator = unused_bytes > kMaxUnusedBytes ? free_buffers_.erase(buffer_iterator)
                                                     : std::next(buffer_iterator);
    if (unused_bytes > kMaxUnusedBytes) api.CheckStatus("aclrtFree", api.aclrtFree(buffer));
  }
  free_buffers_.merge(used_buffers_);
}

}  // namespace dvpp::ascend
