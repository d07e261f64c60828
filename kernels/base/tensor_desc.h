#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/base/dim.h"
#include "kernels/base/dtype.h"

namespace dvpp {

// The axis order of a tensor. At rank 3, kNhwc and kNchw have no batch axis.
enum class Layout : uint8_t {
  kUndeclared = 0,  // The graph format has no layout annotation, as in ONNX.
  kNd = 1,          // The tensor is declared as an N-dimensional array.
  kNhwc = 2,
  kNchw = 3,
  kHwcn = 4,  // Only convolution filters use this layout.
};

std::string_view GetName(Layout layout);
inline bool IsImageLayout(Layout layout) {
  return layout == Layout::kNhwc || layout == Layout::kNchw;
}

// The maximum length of an axis that is inferred to be the channel axis.
inline constexpr int kMaxChannels = 4;

// The compile-time type of a tensor: dtype, layout and size ranges.
struct TensorDesc {
  size_t rank() const { return dims.size(); }
  // Returns whether rank and dtype are known, which shape inference requires.
  bool is_described() const { return has_rank && dtype != DType::kUnknown; }

  DType dtype = DType::kUnknown;
  Layout layout = Layout::kUndeclared;
  bool is_layout_inferred = false;  // The layout was inferred only from the sizes.
  bool has_rank = true;
  Dims dims;
};

// Returns text such as "uint8 [1, 3, 32~4096, ?]".
std::string ToString(const TensorDesc& desc);

// Returns the declared image layout of a rank 3 or 4 tensor, or else one inferred from its sizes.
std::optional<Layout> InferImageLayout(const TensorDesc& desc);

// Returns whether the last three dims of `a` and `b` are equal for every input.
bool HasSameImageDims(const Dims& a, const Dims& b);

// Returns whether `dims` broadcasts over `image` as one value, or one for each channel.
bool IsPerChannel(const Dims& dims, const TensorDesc& image, Layout layout);

struct ImageAxes {
  bool IsSpatial(size_t axis) const { return axis == height || axis == width; }

  size_t channel;
  size_t height;
  size_t width;
};

// Requires kNhwc or kNchw, and a rank of at least 3.
inline ImageAxes GetImageAxes(Layout layout, size_t rank) {
  if (layout == Layout::kNchw) return {.channel = rank - 3, .height = rank - 2, .width = rank - 1};
  return {.channel = rank - 1, .height = rank - 3, .width = rank - 2};
}

}  // namespace dvpp
