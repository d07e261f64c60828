#pragma once

#include <string>
#include <string_view>

namespace dvpp::recipe {

// Returns a serialized ONNX model for the JSON text of a recipe or a config. If `model` is not
// empty, it is a serialized ONNX model to which the recipe is prepended.
std::string ExportOnnx(std::string_view text, std::string_view model);

}  // namespace dvpp::recipe
