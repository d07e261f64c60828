#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "kernels/base/tensor.h"

namespace dvpp {

// A buffer with an inaccessible page at one end, so that an out-of-bounds access there faults.
class GuardedBuffer {
 public:
  GuardedBuffer(int64_t bytes, bool has_front_guard)
      : page_size_(getpagesize()), usable_size_(RoundUp(bytes + 1, page_size_)) {
    void* mapping =
        mmap(nullptr, usable_size_ + 2 * page_size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) ThrowError("mmap failed for a guarded buffer of {} bytes", bytes);
    begin_ = static_cast<std::byte*>(mapping) + page_size_;
    mprotect(begin_, usable_size_, PROT_READ | PROT_WRITE);
    std::memset(begin_, 0xCD, usable_size_);
    data_ = has_front_guard ? begin_ : begin_ + usable_size_ - bytes;
  }
  ~GuardedBuffer() { munmap(begin_ - page_size_, usable_size_ + 2 * page_size_); }
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;

  std::byte* data() const { return data_; }

 private:
  int64_t page_size_;
  int64_t usable_size_;
  std::byte* begin_ = nullptr;
  std::byte* data_ = nullptr;
};

}  // namespace dvpp
