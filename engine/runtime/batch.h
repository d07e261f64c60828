#pragma once

#include <exception>
#include <functional>
#include <vector>

#include "engine/runtime/plan.h"

namespace dvpp {

// The mode in which a batch's results are joined into outputs. See DvppJoin in dvpp_plugin.h.
enum class JoinMode : uint8_t { kNone, kStack, kConcat, kPad };

struct BatchOptions {
  JoinMode join_mode = JoinMode::kNone;
  // Runs every item, and returns the errors instead of throwing. Requires JoinMode::kNone.
  bool continue_on_error = false;
  // An optional callback, which the calling thread polls before each item that it runs.
  std::function<bool()> is_canceled;
};

struct ItemError : std::exception {
  ItemError(size_t item_index, std::exception_ptr item_cause)
      : index(item_index), cause(std::move(item_cause)) {}
  const char* what() const noexcept override { return "a batch item failed"; }

  size_t index;
  std::exception_ptr cause;
};

struct BatchCanceled : std::exception {
  const char* what() const noexcept override { return "the batch was canceled"; }
};

// Runs the plan on one item. It is called on several threads at once.
using RunItem = std::function<void(size_t item_index, const AllocateOutput& allocate)>;

// Runs the items in parallel on the engine's threads, which call `allocate` one at a time. Throws
// BatchCanceled, or the ItemError with the lowest index, which is independent of the thread count.
std::vector<ItemError> RunBatch(const Plan& plan, size_t item_count, const RunItem& run_item,
                                const BatchOptions& options, const AllocateOutput& allocate);

}  // namespace dvpp
