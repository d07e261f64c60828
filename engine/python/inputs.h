#pragma once

// Conversion of Python objects to the plugin's input tensors. All of it requires the GIL.

#include <forward_list>
#include <string>
#include <vector>

#include "engine/python/ndarray.h"

namespace dvpp::python {

// The inputs of one run or batch item. It keeps their memory alive.
class Inputs {
 public:
  // `specs` has a dvpp_engine._inputs.InputSpec for each of `values`. With `copy_arrays`, later
  // writes to `values` do not affect the tensors; otherwise arrays are zero-copy.
  Inputs(nb::handle values, const nb::tuple& specs, bool copy_arrays);
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;
  ~Inputs() = default;

  const std::vector<DvppTensor>& tensors() const { return tensors_; }
  bool Overlaps(const AddressRange& range) const;

 private:
  DvppTensor ConvertSequence(nb::handle value, nb::handle spec);
  DvppTensor ConvertValue(nb::handle value, nb::handle spec);
  DvppTensor RetainBytes(int32_t dtype, nb::bytes bytes);
  DvppTensor RetainArray(int32_t dtype, nb::ndarray<nb::ro> array);

  bool copy_arrays_;
  std::vector<DvppTensor> tensors_;
  std::vector<nb::ndarray<nb::ro>> arrays_;
  std::vector<nb::bytes> bytes_;
  std::forward_list<int64_t> lengths_;
  std::forward_list<std::vector<DvppTensor>> sequences_;
};

}  // namespace dvpp::python
