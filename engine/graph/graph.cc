#include "engine/graph/graph.h"

namespace dvpp {

bool Node::HasExplicitAttribute(std::string_view attribute) const {
  const Attribute* attribute_value = Find(attribute);
  return attribute_value != nullptr &&
         (explicit_attribute_mask >> (attribute_value - attributes.data()) & 1) != 0;
}

std::optional<Layout> Node::ResolveLayout(const TensorDesc& image) const {
  if (!image.has_rank || image.rank() < 3 || image.rank() > 4) return std::nullopt;
  if (layout) return layout;
  if (IsImageLayout(image.layout) && !(image.is_layout_inferred && HasExplicitLayout()))
    return image.layout;
  if (layout_hint) return layout_hint;
  const Attribute* format = Find("data_format");
  if (format == nullptr) return InferImageLayout(image);
  const Layout declared_layout =
      std::get<std::string>(*format) == "CHW" ? Layout::kNchw : Layout::kNhwc;
  // The inferred layout overrides a default data_format whose channel axis may exceed kMaxChannels.
  const bool is_plausible =
      image.dims[GetImageAxes(declared_layout, image.rank()).channel].max <= kMaxChannels;
  return HasExplicitLayout() || is_plausible ? declared_layout
                                             : InferImageLayout(image).value_or(declared_layout);
}

}  // namespace dvpp
