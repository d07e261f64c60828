#include "kernels/base/tensor_desc.h"

#include <algorithm>

namespace dvpp {
namespace {

// A higher score means a more likely channel count. Zero means that `dim` cannot be a channel
// count.
int ScoreChannelDim(const Dim& dim) {
  if (dim.Is(1) || dim.Is(3)) return 4;
  if (dim.min >= 1 && dim.max <= 4) return 3;
  return dim.Contains(1) || dim.Contains(3) ? 1 : 0;
}

}  // namespace

std::string_view GetName(Layout layout) {
  switch (layout) {
    case Layout::kNd: return "ND";
    case Layout::kNhwc: return "NHWC";
    case Layout::kNchw: return "NCHW";
    case Layout::kHwcn: return "HWCN";
    case Layout::kUndeclared: break;
  }
  return "undeclared";
}

std::string ToString(const TensorDesc& desc) {
  return StrFormat("{} {}", GetName(desc.dtype), desc.has_rank ? ToString(desc.dims) : "[...]");
}

bool HasSameImageDims(const Dims& a, const Dims& b) {
  const auto is_equal = [](const Dim& x, const Dim& y) { return x.IsAlwaysEqual(y); };
  return a.size() >= 3 && b.size() >= 3 && std::equal(a.end() - 3, a.end(), b.end() - 3, is_equal);
}

bool IsPerChannel(const Dims& dims, const TensorDesc& image, Layout layout) {
  if (dims.size() > image.rank()) return false;
  const size_t channel = GetImageAxes(layout, image.rank()).channel;
  for (size_t k = 0; k < dims.size(); ++k) {
    const size_t axis = k + image.rank() - dims.size();
    if (!dims[k].Is(1) && (axis != channel || !HasOverlap(dims[k], image.dims[axis]))) return false;
  }
  return true;
}

std::optional<Layout> InferImageLayout(const TensorDesc& desc) {
  if (!desc.has_rank || desc.rank() < 3 || desc.rank() > 4) return std::nullopt;
  if (IsImageLayout(desc.layout)) return desc.layout;
  const int last_axis_score = ScoreChannelDim(desc.dims.back());
  const int first_axis_score = ScoreChannelDim(desc.dims[desc.rank() - 3]);
  if (first_axis_score > last_axis_score) return Layout::kNchw;
  // Two dynamic sizes are ambiguous. A tie of two plausible sizes is channels-last, as in CANN.
  if (last_axis_score > first_axis_score || last_axis_score > 1) return Layout::kNhwc;
  return std::nullopt;
}

}  // namespace dvpp
