#pragma once

#include "engine/recipe/image_state.h"

namespace dvpp::recipe {

// Defines one step of the recipe format.
struct StepDef {
  std::string_view name;
  // Reads the step's parameters from `fields`, adds its nodes, and updates `image`.
  void (*apply)(Fields& fields, ImageState& image);
  bool supports_labels = false;  // The step can move pixels without changing their values.
};

std::vector<StepDef> ListGeometrySteps();
std::vector<StepDef> ListWarpSteps();
std::vector<StepDef> ListColorSteps();

// Reads the parameter `filter`. It defaults to the first of `filters`, but labels need nearest.
std::string ReadFilter(Fields& fields, const std::vector<std::string_view>& filters,
                       const ImageState& image);
// Reverses the order of the rows (axis 1) or the columns (axis 2).
void FlipAxis(int64_t axis, ImageState& image);

}  // namespace dvpp::recipe
