#pragma once

#include <cstdlib>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/client/client.h"
#include "engine/python/inputs.h"

namespace dvpp::python {

// The outputs of a run or a batch: the caller's arrays where there are any, and otherwise new ones.
// Only the allocator may be used without the GIL.
class Outputs {
 public:
  // `out` is None, or has an array or None for each output. Without `output_count`, the run
  // determines the number of outputs.
  Outputs(std::optional<size_t> output_count, nb::handle out, std::span<const Inputs* const> items);

  client::OutputAllocator allocator() {
    return {.allocate = HandleAllocationRequest, .context = this};
  }

  // Throws the reason for which the allocator returned null, if it did.
  void ThrowIfAllocationFailed() const;

  // Returns the arrays, once, after the run. An output that was never allocated is None.
  nb::list ReleaseArrays();

 private:
  struct Output {
    nb::object out;
    nb::ndarray<> out_view;
    const ElementType* type = nullptr;
    bool is_zero_copy = false;  // The plugin writes directly into `out_view`.
    std::vector<size_t> shape;
    std::unique_ptr<void, decltype(&std::free)> memory{nullptr, std::free};
  };

  static void* HandleAllocationRequest(void* context, size_t index, const DvppTensor* desc,
                                       size_t byte_size) noexcept;
  void* AllocateOutput(size_t index, const DvppTensor& desc, size_t byte_size);

  std::vector<Output> outputs_;
  bool is_count_known_;
  size_t allocated_count_ = 0;
  std::optional<client::Error> allocation_error_;
};

}  // namespace dvpp::python
