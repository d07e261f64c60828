#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "engine/partition/backend_list.h"

namespace dvpp {

// Thread-safe per-node statistics over the lifetime of a Plan.
class Counters {
 public:
  Counters(size_t node_count, size_t backend_count)
      : backend_count_(backend_count), run_counts_(node_count * backend_count) {}

  std::atomic<int64_t>& run_count(int32_t node_index, BackendIndex backend_index) {
    return run_counts_[node_index * backend_count_ + backend_index];
  }

  // Records why the node last fell back from an available device to the host.
  void SetFallbackReason(int32_t node_index, const std::string& reason) {
    const std::scoped_lock lock(mutex_);
    fallback_reasons_[node_index] = reason;
  }
  std::string GetFallbackReason(int32_t node_index) {
    const std::scoped_lock lock(mutex_);
    return fallback_reasons_[node_index];
  }

 private:
  size_t backend_count_;
  std::vector<std::atomic<int64_t>> run_counts_;
  std::mutex mutex_;
  std::map<int32_t, std::string> fallback_reasons_;
};

}  // namespace dvpp
