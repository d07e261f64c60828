#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"
#include "kernels/base/limits.h"

namespace dvpp {

// The options for converting an image file, or a decoded image, to the tensor of a graph input.
struct ImageOptions {
  bool is_bgr = false;
  double float_range = 1;  // The value of white in a floating-point input.
  // The RGB color under transparent pixels. Nullopt drops alpha.
  std::optional<std::array<uint8_t, 3>> background = std::array<uint8_t, 3>{255, 255, 255};
};

// The options of every host, under the names in docs/command.md.
struct Options {
  // Throws for an unknown name or an invalid value.
  void Set(std::string_view name, std::string_view value);
  bool IsBackendEnabled(std::string_view name) const;

  std::string soc;      // Overrides this machine's chip.
  std::string op_info;  // The path of a file that overrides the chip's built-in table.
  std::optional<int32_t> device;
  std::vector<std::string> backends;  // The enabled backends. An empty list enables all.
  int threads = 0;                    // Zero uses all available CPUs.
  // Ranges that narrow an input's declared shape. The empty name selects the first input.
  std::map<std::string, Dims, std::less<>> shapes;
  ImageOptions image;
  Limits limits;
  int64_t max_nesting = 64;  // The maximum depth of loop bodies and functions.
};

// Narrows the inputs of `graph` to the option shape.
void ApplyShapes(const Options& options, Graph& graph);

}  // namespace dvpp
