#include "engine/runtime/buffer_assignment.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace dvpp {
namespace {

// A best-fit allocator of offsets in a block that is allocated later.
class OffsetAllocator {
 public:
  OffsetAllocator() { InsertFreeRange(0, Dim::kUnbounded); }

  int64_t Allocate(int64_t size) {
    const int64_t begin = free_ranges_by_size_.lower_bound({size, 0})->second;
    const int64_t end = RemoveFreeRange(begin);
    if (begin + size < end) InsertFreeRange(begin + size, end);
    peak_size_ = std::max(peak_size_, begin + size);
    return begin;
  }

  // Coalesces the range with its free neighbors.
  void Free(int64_t begin, int64_t size) {
    const int64_t end =
        free_ranges_.contains(begin + size) ? RemoveFreeRange(begin + size) : begin + size;
    const auto next_range = free_ranges_.lower_bound(begin);
    if (next_range != free_ranges_.begin() && std::prev(next_range)->second == begin) {
      begin = std::prev(next_range)->first;
      RemoveFreeRange(begin);
    }
    InsertFreeRange(begin, end);
  }

  int64_t peak_size() const { return peak_size_; }

 private:
  void InsertFreeRange(int64_t begin, int64_t end) {
    free_ranges_[begin] = end;
    free_ranges_by_size_.emplace(end - begin, begin);
  }

  // Returns the end of the range.
  int64_t RemoveFreeRange(int64_t begin) {
    const int64_t end = free_ranges_.extract(begin).mapped();
    free_ranges_by_size_.erase({end - begin, begin});
    return end;
  }

  std::map<int64_t, int64_t> free_ranges_;                     // Maps begin to end.
  std::set<std::pair<int64_t, int64_t>> free_ranges_by_size_;  // Each pair is (size, begin).
  int64_t peak_size_ = 0;
};

struct LiveRange {
  size_t last_consumer_index = 0;
  bool is_in_caller_memory = false;
  int64_t offset = 0;
  int64_t size = 0;  // The size is zero unless the buffer is currently allocated.
};

}  // namespace

BufferAssignment AssignBuffers(const Program& program, std::span<const Segment> segments,
                               std::span<const ValueId> outputs) {
  std::vector<LiveRange> live_ranges(program.values.size());
  const auto for_each_operand = [&](size_t segment_index, const auto& visit) {
    for (const Instruction* instruction : segments[segment_index].instructions) {
      for (const ValueId id : instruction->operands) visit(live_ranges[id]);
    }
  };
  for (size_t i = 0; i < segments.size(); ++i)
    for_each_operand(i, [&](LiveRange& range) { range.last_consumer_index = i; });
  for (const ValueId id : outputs) {
    live_ranges[id].last_consumer_index = segments.size();
    // The caller allocates an encoded file only once its size is known.
    live_ranges[id].is_in_caller_memory = !program[id].has_dynamic_size();
  }

  BufferAssignment assignment;
  OffsetAllocator allocator;
  for (size_t i = 0; i < segments.size(); ++i) {
    LiveRange& result = live_ranges[segments[i].result()];
    if (!result.is_in_caller_memory) {
      if (allocator.peak_size() > Dim::kUnbounded / 2)
        ThrowError(ErrorCode::kLimit,
                   "the run needs more memory than can be addressed: at least {} bytes",
                   allocator.peak_size());
      result.size = RoundUp(program[segments[i].result()].bytes() + 1, kCacheLine);
      result.offset = allocator.Allocate(result.size);
    }
    assignment.offsets.push_back(result.is_in_caller_memory ? BufferAssignment::kCallerMemory
                                                            : result.offset);
    for_each_operand(i, [&](LiveRange& range) {
      if (range.last_consumer_index == i && range.size > 0)
        allocator.Free(range.offset, std::exchange(range.size, 0));
    });
  }
  assignment.workspace_size = allocator.peak_size();
  return assignment;
}

}  // namespace dvpp
