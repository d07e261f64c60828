#include "kernels/ir/step.h"

#include <algorithm>
#include <cstring>

namespace dvpp {
namespace {

bool HasStaticParameters(const Slice& step) {
  return std::ranges::all_of(step.axes, [](const Slice::Axis& axis) {
    return axis.start.is_static() && axis.count.is_static();
  });
}
bool HasStaticParameters(const Pad& step) {
  return std::ranges::all_of(step.axes, [](const Pad::Axis& axis) {
    return axis.before.is_static() && axis.after.is_static();
  });
}
bool HasStaticParameters(const Resample& step) {
  return std::ranges::all_of(step.axes, &Dim::is_static, &ResampledAxis::size);
}
bool HasStaticParameters(const Reshape& step) {
  return std::ranges::all_of(step.dims, &Dim::is_static);
}
bool HasStaticParameters(const Broadcast& step) {
  return std::ranges::all_of(step.dims, &Dim::is_static);
}
bool HasStaticParameters(const Warp& step) {
  return step.height.is_static() && step.width.is_static();
}
bool HasStaticParameters(const Decode& step) { return step.header.has_value(); }
bool HasStaticParameters(const auto& /*step*/) { return true; }

}  // namespace

bool IsStatic(const Step& step) {
  return std::visit([](const auto& alternative) { return HasStaticParameters(alternative); }, step);
}

Permute MakeLayoutPermute(Layout from, Layout to, size_t rank) {
  const ImageAxes source_axes = GetImageAxes(from, rank);
  const ImageAxes target_axes = GetImageAxes(to, rank);
  Permute step;
  for (size_t axis = 0; axis < rank; ++axis) step.order.push_back(axis);
  step.order[target_axes.channel] = source_axes.channel;
  step.order[target_axes.height] = source_axes.height;
  step.order[target_axes.width] = source_axes.width;
  return step;
}

int64_t ResolveGatherIndex(int64_t index, int64_t length) {
  if (length == 0) ThrowError("index {} is out of range, since the axis is empty", index);
  if (index < -length || index >= length) {
    ThrowError("index {} is out of range, needs {}..{}", index, -length, length - 1);
  }
  return index < 0 ? index + length : index;
}

int64_t GetEncodedLength(const TensorView& result) {
  int64_t length = 0;
  std::memcpy(&length, result.data + result.size() - sizeof(length), sizeof(length));
  return length;
}

void SetEncodedLength(const TensorView& result, int64_t length) {
  const int64_t capacity = result.size() - int64_t{sizeof(length)};
  if (length < 0 || length > capacity)
    ThrowError("the JPEG's size of {} bytes exceeds the buffer's capacity of {}", length, capacity);
  std::memcpy(result.data + capacity, &length, sizeof(length));
}

}  // namespace dvpp
