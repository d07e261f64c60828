#pragma once

#include "engine/recipe/graph_builder.h"

namespace dvpp::recipe {

// Builds a graph without engine ops, by replacing each with its decomposition into ONNX ops.
class OnnxGraphBuilder : public GraphBuilder {
 public:
  // The input has 4 channels, and is composited over white.
  ValueRef AddRgbaInput(const Port& rgb_input) override;
  // Throws if the op has no decomposition.
  ValueRef AddEngineNode(const EngineNode& node) override;
};

}  // namespace dvpp::recipe
