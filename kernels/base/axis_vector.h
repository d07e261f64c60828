#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <type_traits>

#include "kernels/base/error.h"

namespace dvpp {

inline constexpr size_t kMaxRank = 8;

// A fixed-capacity vector with at most one item per tensor axis. It never allocates and leaves
// unused capacity uninitialized, because a Plan creates hundreds for every new input size.
template <typename T>
class AxisVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  AxisVector() {}  // NOLINT(modernize-use-equals-default): that would zero the items.
  explicit AxisVector(size_t size, T item = {}) {
    for (size_t i = 0; i < size; ++i) push_back(item);
  }
  template <std::input_iterator Iterator>
  AxisVector(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(*first);
  }
  AxisVector(std::initializer_list<T> items) : AxisVector(items.begin(), items.end()) {}

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }
  T& operator[](size_t i) { return items_[i]; }
  const T& operator[](size_t i) const { return items_[i]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }

  void push_back(const T& item) {
    if (size_ == kMaxRank)
      ThrowError(ErrorCode::kLimit, "a tensor may have at most {} axes, got {} or more", kMaxRank,
                 kMaxRank + 1);
    items_[size_++] = item;
  }
  void pop_back() { --size_; }

  friend bool operator==(const AxisVector& a, const AxisVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  size_t size_ = 0;
  union {
    T items_[kMaxRank];
  };
};

// Sorts `items` by the member `axis`, with a stable insertion sort.
template <typename T>
void SortByAxis(AxisVector<T>& items) {
  for (T* next_item = items.begin(); next_item != items.end(); ++next_item) {
    std::rotate(std::ranges::upper_bound(items.begin(), next_item, next_item->axis, {}, &T::axis),
                next_item, next_item + 1);
  }
}

}  // namespace dvpp
