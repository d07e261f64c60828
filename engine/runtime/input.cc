#include "engine/runtime/input.h"

#include <algorithm>

#include "kernels/base/strided.h"
#include "kernels/codec/decode.h"

namespace dvpp {
namespace {

bool NeedsConversion(const Input& input, const Edge& edge, InputRole role) {
  const TensorView& tensor = input.tensor;
  switch (input.kind) {
    case InputKind::kImageFile:
      // A graph that decodes the file itself receives its bytes.
      return role != InputRole::kFile && (!edge.declared.has_rank || edge.declared.rank() != 1);
    case InputKind::kImagePixels: return true;
    case InputKind::kTensor: break;
  }
  if (tensor.rank() != 3 || IsFloat(tensor.dtype)) return false;
  if (edge.image_mode == ImageMode::kLabels) return tensor.dtype != edge.declared.dtype;
  return edge.image_mode == ImageMode::kCompositeAlpha && tensor.shape.back() == 4;
}

template <typename... Fields>
void AppendFields(std::string& key, const Fields&... fields) {
  (key.append(reinterpret_cast<const char*>(&fields), sizeof(fields)), ...);
}

}  // namespace

void CheckInputDesc(const TensorDesc& actual, const TensorDesc& declared) {
  if (actual.dtype != declared.dtype ||
      (declared.has_rank && !std::ranges::equal(declared.dims, actual.dims, HasOverlap))) {
    ThrowError("is {}, needs {}", ToString(actual), ToString(declared));
  }
}

Argument BindArgument(const Input& input, const Edge& edge, InputRole role, const Limits& limits,
                      std::vector<Tensor>& copies) {
  if (input.items) ThrowError("is a sequence, needs a tensor");
  Argument argument{.tensor = input.tensor,
                    .kind = input.kind,
                    .role = role,
                    .needs_conversion = NeedsConversion(input, edge, role)};
  TensorView& tensor = argument.tensor;
  if (argument.needs_conversion && role == InputRole::kFile)
    ThrowError("is a decoded image, but the graph decodes this input and needs an image file");
  if (!argument.needs_conversion) CheckInputDesc(tensor.desc(), edge.declared);
  if (role != InputRole::kData && (!tensor.dense() || tensor.data == nullptr)) {
    Copy(tensor, copies.emplace_back(tensor.dtype, tensor.shape).view());
    tensor = copies.back().view();
  }
  if (role == InputRole::kFile ||
      (argument.needs_conversion && input.kind == InputKind::kImageFile)) {
    argument.header = codec::ReadHeader(AsBytes(tensor), limits);
  }
  return argument;
}

void AppendCacheKey(const Argument& argument, std::string& key) {
  const TensorView& tensor = argument.tensor;
  AppendFields(key, argument.kind, tensor.dtype, tensor.rank());
  for (size_t axis = 0; axis < tensor.rank(); ++axis)
    AppendFields(key, tensor.shape[axis], tensor.strides[axis]);
  if (argument.role == InputRole::kParameter) key += AsBytes(tensor);
  if (const std::optional<ImageHeader>& header = argument.header) {
    AppendFields(key, header->height, header->width, header->orientation, header->has_alpha,
                 header->is_streamable_png, header->is_jpeg, header->is_gray,
                 header->non_baseline_reason.size());
    key += header->non_baseline_reason;
  }
}

}  // namespace dvpp
