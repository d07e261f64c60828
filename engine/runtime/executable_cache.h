#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/runtime/executable.h"

namespace dvpp {

// A thread-safe least-recently-used cache.
class ExecutableCache {
 public:
  // Returns null on a miss.
  std::shared_ptr<const Executable> Find(std::string_view key);
  void Insert(std::string key, std::shared_ptr<const Executable> executable);

 private:
  struct Entry {
    int64_t size_in_bytes() const {
      return std::ssize(key) + executable->lowered().constant_bytes();
    }

    std::string key;
    std::shared_ptr<const Executable> executable;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;  // The most recently used entry is first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> entries_by_key_;
  int64_t total_size_ = 0;
};

}  // namespace dvpp
