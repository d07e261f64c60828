#include "engine/python/inputs.h"

#include "engine/client/client.h"

namespace dvpp::python {
namespace {

[[noreturn]] void ThrowInvalidInput(nb::handle spec, const std::string& message) {
  throw client::Error(
      DVPP_INVALID, std::string("input '") + nb::str(spec.attr("name")).c_str() + "': " + message);
}

}  // namespace

Inputs::Inputs(nb::handle values, const nb::tuple& specs, bool copy_arrays)
    : copy_arrays_(copy_arrays) {
  for (size_t i = 0; i < specs.size(); ++i) {
    const nb::object value = values[i];
    const nb::object spec = specs[i];
    const bool is_sequence = nb::cast<bool>(spec.attr("is_sequence"));
    tensors_.push_back(is_sequence ? ConvertSequence(value, spec) : ConvertValue(value, spec));
  }
}

bool Inputs::Overlaps(const AddressRange& range) const {
  return std::ranges::any_of(
      arrays_, [&](const auto& array) { return range.Overlaps(AddressRange(array)); });
}

DvppTensor Inputs::ConvertSequence(nb::handle value, nb::handle spec) {
  if (!nb::isinstance<nb::list>(value) && !nb::isinstance<nb::tuple>(value))
    ThrowInvalidInput(spec, std::string("is a ") + nb::inst_name(value).c_str() + ", needs a list");
  std::vector<DvppTensor>& items = sequences_.emplace_front();
  for (const nb::handle item : value) items.push_back(ConvertValue(item, spec));
  return {.dtype = DVPP_SEQUENCE,
          .rank = 1,
          .shape = &lengths_.emplace_front(std::ssize(items)),
          .data = items.data()};
}

// Bytes and zero-copy arrays take a fast path. Python code converts everything else.
DvppTensor Inputs::ConvertValue(nb::handle value, nb::handle spec) {
  if (PyBytes_Check(value.ptr()) || PyByteArray_Check(value.ptr()) ||
      (PyMemoryView_Check(value.ptr()) && nb::cast<int>(value.attr("ndim")) == 1)) {
    return RetainBytes(DVPP_IMAGE_FILE, nb::bytes(value));
  }
  nb::ndarray<nb::ro> array;
  if (!copy_arrays_ && !nb::isinstance<nb::str>(value)) {
    const ElementType* type = TryImportArray(value, array);
    // An mmap object is both a buffer and a file object.
    if (type != nullptr && (array.ndim() != 1 || !nb::hasattr(value, "read")))
      return RetainArray(type->api_dtype, std::move(array));
  }
  const nb::object kind_and_data = spec.attr("convert")(value, copy_arrays_);
  const nb::object kind = kind_and_data[0];
  const nb::object data = kind_and_data[1];
  if (nb::isinstance<nb::bytes>(data))
    return RetainBytes(nb::cast<DvppDataType>(kind), nb::borrow<nb::bytes>(data));
  const ElementType* type = TryImportArray(data, array);
  if (type == nullptr) {
    ThrowInvalidInput(
        spec, std::string("has the unsupported type ") + nb::str(data.attr("dtype")).c_str());
  }
  return RetainArray(kind.is_none() ? type->api_dtype : nb::cast<DvppDataType>(kind),
                     std::move(array));
}

DvppTensor Inputs::RetainBytes(int32_t dtype, nb::bytes bytes) {
  const nb::bytes& retained_value = bytes_.emplace_back(std::move(bytes));
  return {.dtype = dtype,
          .rank = 1,
          .shape = &lengths_.emplace_front(static_cast<int64_t>(retained_value.size())),
          .data = retained_value.data()};
}

DvppTensor Inputs::RetainArray(int32_t dtype, nb::ndarray<nb::ro> array) {
  const nb::ndarray<nb::ro>& retained_value = arrays_.emplace_back(std::move(array));
  return {.dtype = dtype,
          .rank = static_cast<int32_t>(retained_value.ndim()),
          .shape = retained_value.shape_ptr(),
          .strides = retained_value.stride_ptr(),
          .data = retained_value.data()};
}

}  // namespace dvpp::python
