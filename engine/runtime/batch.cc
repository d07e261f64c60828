#include "engine/runtime/batch.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <thread>

#include "kernels/base/strided.h"

namespace dvpp {
namespace {

Shape ComputeStackedShape(const Shape& item_shape, size_t item_count) {
  Shape stacked_shape = {static_cast<int64_t>(item_count)};
  const bool has_batch_axis = !item_shape.empty() && item_shape[0] == 1;
  for (size_t axis = has_batch_axis ? 1 : 0; axis < item_shape.size(); ++axis)
    stacked_shape.push_back(item_shape[axis]);
  return stacked_shape;
}

class BatchRunner {
 public:
  BatchRunner(const Plan& plan, size_t item_count, const BatchOptions& options,
              const AllocateOutput& allocate)
      : plan_(plan),
        options_(options),
        // Concatenating a single item would only copy it.
        join_mode_(item_count == 1 && options.join_mode != JoinMode::kStack ? JoinMode::kNone
                                                                            : options.join_mode),
        allocate_(allocate),
        items_(item_count),
        end_index_(item_count) {}

  std::vector<ItemError> Run(const RunItem& run_item) {
    RunItems(run_item);
    std::vector<ItemError> errors;
    for (size_t index = 0; index < items_.size(); ++index) {
      try {
        if (items_[index].error) std::rethrow_exception(items_[index].error);
        if (join_mode_ != JoinMode::kNone) ValidateShapes(items_[index]);
      } catch (...) {
        if (!options_.continue_on_error) throw ItemError(index, std::current_exception());
        errors.emplace_back(index, std::current_exception());
      }
    }
    if (join_mode_ == JoinMode::kConcat || join_mode_ == JoinMode::kPad) {
      for (size_t output = 0; output < output_count(); ++output) ConcatenateResults(output);
    }
    return errors;
  }

 private:
  struct Result {
    TensorView view;
    Tensor storage;  // The tensor is empty if `view` is in the caller's memory.
  };

  struct Item {
    std::vector<Result> results;
    std::exception_ptr error;
  };

  size_t output_count() const { return plan_.graph().outputs.size(); }

  void RunItems(const RunItem& run_item) {
    const std::thread::id calling_thread = std::this_thread::get_id();
    ParallelFor(*plan_.engine().executor, std::ssize(items_), [&](size_t index, int /*thread*/) {
      if (index >= end_index_) return;
      if (options_.is_canceled && std::this_thread::get_id() == calling_thread &&
          options_.is_canceled()) {
        throw BatchCanceled();
      }
      try {
        items_[index].results.resize(output_count());
        run_item(index, [&](size_t output, const TensorView& desc) {
          return AllocateResult(index, output, desc);
        });
      } catch (...) {
        items_[index].error = std::current_exception();
        const std::scoped_lock lock(mutex_);
        if (!options_.continue_on_error) SkipItemsAfter(index);
      }
    });
  }

  // Earlier items still run, so that the reported error does not depend on thread timing.
  void SkipItemsAfter(size_t index) { end_index_ = std::min<size_t>(end_index_, index + 1); }

  void ReserveMemory(DType dtype, const Shape& shape) {
    const int64_t max_memory = plan_.engine().options.limits.max_memory;
    const int64_t byte_size = ComputeByteSize(dtype, shape);
    if (byte_size > max_memory - reserved_bytes_) {
      ThrowError(ErrorCode::kLimit, "the batch of {} items needs more than max_memory ({} bytes)",
                 items_.size(), max_memory);
    }
    reserved_bytes_ += byte_size;
  }

  TensorView AllocateBatchOutput(size_t index, DType dtype, const Shape& shape) {
    ReserveMemory(dtype, shape);
    TensorView view = TensorView::Dense(dtype, shape, nullptr);
    view.data = allocate_(index, view);
    return view;
  }

  std::byte* AllocateResult(size_t item_index, size_t output, const TensorView& desc) {
    const std::scoped_lock lock(mutex_);
    Result& result = items_[item_index].results[output];
    if (join_mode_ == JoinMode::kNone) {
      result.view =
          AllocateBatchOutput(item_index * output_count() + output, desc.dtype, desc.shape);
      return result.view.data;
    }
    if (join_mode_ == JoinMode::kStack) {
      std::optional<Stack>& stack = stacks_[output];
      if (!stack) {
        const TensorView stacked_output =
            AllocateBatchOutput(output, desc.dtype, ComputeStackedShape(desc.shape, items_.size()));
        stack = {.first_slice = TensorView::Dense(desc.dtype, desc.shape, stacked_output.data),
                 .allocating_item = item_index};
      }
      if (stack->first_slice.shape == desc.shape) {
        result.view = stack->first_slice;
        return result.view.data += item_index * desc.bytes();
      }
      // One of these two items differs from item 0. ValidateShapes determines which.
      SkipItemsAfter(std::max(item_index, stack->allocating_item));
    }
    ReserveMemory(desc.dtype, desc.shape);
    result.storage = Tensor(desc.dtype, desc.shape);
    return (result.view = result.storage.view()).data;
  }

  void ValidateShapes(const Item& item) const {
    for (size_t output = 0; output < output_count(); ++output) {
      const Shape& expected = items_[0].results[output].view.shape;
      const Shape& shape = item.results[output].view.shape;
      const std::string& name = plan_.graph().edges[plan_.graph().outputs[output]].name;
      if (join_mode_ != JoinMode::kStack && shape.empty())
        ThrowError("output '{}' is a scalar, which has no axis to concatenate along", name);
      // The leading axes in which the items may differ.
      const size_t free_axis_count =
          join_mode_ == JoinMode::kPad ? shape.size() : join_mode_ == JoinMode::kConcat;
      if (shape.size() != expected.size() ||
          !std::equal(shape.begin() + free_axis_count, shape.end(),
                      expected.begin() + free_axis_count)) {
        ThrowError(
            "output '{}' is {}, but for item 0 it is {}; pad the results or do not join them", name,
            ToString(shape), ToString(expected));
      }
    }
  }

  void ConcatenateResults(size_t output) {
    const TensorView first_result = items_[0].results[output].view;
    Shape shape = first_result.shape;
    shape[0] = 0;
    std::vector<int64_t> offsets;
    for (const Item& item : items_) {
      const Shape& item_shape = item.results[output].view.shape;
      offsets.push_back(shape[0]);
      shape[0] += item_shape[0];
      for (size_t axis = 1; axis < item_shape.size(); ++axis)
        shape[axis] = std::max(shape[axis], item_shape[axis]);
    }
    const TensorView joined_output = AllocateBatchOutput(output, first_result.dtype, shape);
    if (joined_output.size() == 0) return;
    ParallelFor(*plan_.engine().executor, std::ssize(items_), [&](size_t index, int /*thread*/) {
      const Result result = std::move(items_[index].results[output]);
      TensorView slice = joined_output.Slice(0, offsets[index], result.view.shape[0]);
      if (slice.shape != result.view.shape) std::memset(slice.data, 0, slice.bytes());
      slice.shape = result.view.shape;
      Copy(result.view, slice);
    });
  }

  // An output of JoinMode::kStack, allocated for the shape of the first result to arrive.
  struct Stack {
    TensorView first_slice;
    size_t allocating_item;
  };

  const Plan& plan_;
  const BatchOptions& options_;
  JoinMode join_mode_;
  const AllocateOutput& allocate_;
  std::vector<Item> items_;
  std::mutex mutex_;               // Guards writes to the members below, and calls of `allocate_`.
  std::atomic<size_t> end_index_;  // Items from this index on are skipped.
  std::vector<std::optional<Stack>> stacks_{output_count()};
  int64_t reserved_bytes_ = 0;
};

}  // namespace

std::vector<ItemError> RunBatch(const Plan& plan, size_t item_count, const RunItem& run_item,
                                const BatchOptions& options, const AllocateOutput& allocate) {
  if (item_count == 0 && options.join_mode != JoinMode::kNone)
    ThrowError("the batch is empty, needs at least one item");
  return BatchRunner(plan, item_count, options, allocate).Run(run_item);
}

}  // namespace dvpp
