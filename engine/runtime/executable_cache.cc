#include "engine/runtime/executable_cache.h"

namespace dvpp {

std::shared_ptr<const Executable> ExecutableCache::Find(std::string_view key) {
  const std::scoped_lock lock(mutex_);
  const auto index_entry = entries_by_key_.find(key);
  if (index_entry == entries_by_key_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, index_entry->second);
  return index_entry->second->executable;
}

void ExecutableCache::Insert(std::string key, std::shared_ptr<const Executable> executable) {
  constexpr size_t kMaxEntryCount = 16;
  constexpr int64_t kMaxTotalSize = int64_t{64} << 20;
  const std::scoped_lock lock(mutex_);
  if (entries_by_key_.contains(key)) return;  // Another thread compiled it first.
  entries_.push_front({.key = std::move(key), .executable = std::move(executable)});
  entries_by_key_[entries_.front().key] = entries_.begin();
  total_size_ += entries_.front().size_in_bytes();
  while (entries_.size() > kMaxEntryCount || (total_size_ > kMaxTotalSize && entries_.size() > 1)) {
    total_size_ -= entries_.back().size_in_bytes();
    entries_by_key_.erase(entries_.back().key);
    entries_.pop_back();
  }
}

}  // namespace dvpp
