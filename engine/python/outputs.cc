#include "engine/python/outputs.h"

#include <sys/mman.h>

#include <string>

namespace dvpp::python {
namespace {

std::string FormatTensorType(const ElementType& type, std::span<const int64_t> shape) {
  std::string sizes;
  for (const int64_t size : shape) sizes += (sizes.empty() ? "" : ", ") + std::to_string(size);
  return std::string(type.name) + " [" + sizes + "]";
}

bool IsDenseAndAligned(const nb::ndarray<>& array) {
  int64_t stride = 1;
  for (size_t axis = array.ndim(); axis-- > 0; stride *= GetShape(array)[axis]) {
    if (array.shape(axis) > 1 && array.stride(axis) != stride) return false;
  }
  return reinterpret_cast<uintptr_t>(array.data()) % array.itemsize() == 0;
}

// Large outputs use huge pages, because page faults would dominate the run time of a large batch.
void* AllocateMemory(size_t byte_size) {
  constexpr size_t kHugePageSize = size_t{2} << 20;
  const size_t alignment = byte_size >= 2 * kHugePageSize ? kHugePageSize : 64;
  const size_t padded_size = (byte_size / alignment + 1) * alignment;
  void* memory = std::aligned_alloc(alignment, padded_size);
  if (memory != nullptr && alignment == kHugePageSize) madvise(memory, padded_size, MADV_HUGEPAGE);
  return memory;
}

[[noreturn]] void ThrowCountMismatch(size_t actual, const std::string& expected) {
  throw client::Error(DVPP_INVALID,
                      "out has " + std::to_string(actual) + " arrays, needs " + expected);
}

}  // namespace

Outputs::Outputs(std::optional<size_t> output_count, nb::handle out,
                 std::span<const Inputs* const> items)
    : outputs_(out.is_none() ? output_count.value_or(0) : nb::len(out)),
      is_count_known_(output_count || !out.is_none()) {
  if (out.is_none()) return;
  if (output_count && outputs_.size() != *output_count)
    ThrowCountMismatch(outputs_.size(), std::to_string(*output_count));
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Output& output = outputs_[i];
    output.out = out[i];
    if (output.out.is_none()) continue;
    output.type = TryImportArray(output.out, output.out_view);
    if (output.type == nullptr) {
      throw client::Error(DVPP_INVALID,
                          "out[" + std::to_string(i) +
                              "] needs a writable numeric array in host memory, but is a " +
                              nb::inst_name(output.out).c_str());
    }
    const AddressRange range(output.out_view);
    const auto overlaps_input = [&](const Inputs* inputs) { return inputs->Overlaps(range); };
    const auto overlaps_output = [&](const Output& other) {
      return other.out_view.is_valid() && range.Overlaps(AddressRange(other.out_view));
    };
    output.is_zero_copy = IsDenseAndAligned(output.out_view) &&
                          std::ranges::none_of(items, overlaps_input) &&
                          std::ranges::none_of(std::span(outputs_).first(i), overlaps_output);
  }
}

void* Outputs::HandleAllocationRequest(void* context, size_t index, const DvppTensor* desc,
                                       size_t byte_size) noexcept {
  Outputs& outputs = *static_cast<Outputs*>(context);
  try {
    return outputs.AllocateOutput(index, *desc, byte_size);
  } catch (const client::Error& error) {
    outputs.allocation_error_ = error;
    return nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

void* Outputs::AllocateOutput(size_t index, const DvppTensor& desc, size_t byte_size) {
  if (index >= outputs_.size()) {
    if (is_count_known_) ThrowCountMismatch(outputs_.size(), "more");
    outputs_.resize(index + 1);
  }
  allocated_count_ = std::max(allocated_count_, index + 1);
  Output& output = outputs_[index];
  const ElementType& type = *std::ranges::find(kElementTypes, desc.dtype, &ElementType::api_dtype);
  const std::span shape(desc.shape, desc.rank);
  if (output.out_view.is_valid()) {
    if (output.type != &type || !std::ranges::equal(GetShape(output.out_view), shape)) {
      throw client::Error(
          DVPP_INVALID, "out[" + std::to_string(index) + "] is " +
                            FormatTensorType(*output.type, GetShape(output.out_view)) + ", needs " +
                            FormatTensorType(type, shape));
    }
    if (output.is_zero_copy) return output.out_view.data();
  }
  output.type = &type;
  output.shape.assign(shape.begin(), shape.end());
  output.memory.reset(AllocateMemory(byte_size));
  if (output.memory == nullptr)
    throw client::Error(DVPP_LIMIT, "out of memory for " + FormatTensorType(type, shape));
  return output.memory.get();
}

void Outputs::ThrowIfAllocationFailed() const {
  if (allocation_error_) throw client::Error(*allocation_error_);
}

nb::list Outputs::ReleaseArrays() {
  ThrowIfAllocationFailed();
  if (allocated_count_ < outputs_.size() && outputs_.back().out.is_valid())
    ThrowCountMismatch(outputs_.size(), std::to_string(allocated_count_));
  nb::list arrays;
  for (Output& output : outputs_) {
    if (output.memory == nullptr) {
      arrays.append(output.is_zero_copy ? output.out : nb::none());
      continue;
    }
    const nb::capsule owner(output.memory.get(), [](void* memory) noexcept { std::free(memory); });
    const nb::object array =
        nb::ndarray<nb::numpy>(output.memory.release(), output.shape.size(), output.shape.data(),
                               owner, nullptr, output.type->ToDlpack())
            .cast();
    if (output.out_view.is_valid())
      nb::module_::import_("dvpp_engine._arrays").attr("copy_into")(output.out, array);
    arrays.append(output.out_view.is_valid() ? output.out : array);
  }
  return arrays;
}

}  // namespace dvpp::python
