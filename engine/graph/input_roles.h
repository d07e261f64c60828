#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/graph/graph.h"

namespace dvpp {

// The property of an input, besides its shape, on which a Plan specializes.
enum class InputRole : uint8_t {
  kData,       // The Plan specializes only on the shape.
  kFile,       // The Plan also specializes on the header of the input's image file.
  kParameter,  // The Plan also specializes on the elements, which a node reads as a parameter.
};

// Returns the role of each graph input. The edges in `parameter_edges` count as parameters.
std::vector<InputRole> FindInputRoles(const Graph& graph,
                                      std::span<const EdgeId> parameter_edges = {});

// Computes Node::body_ports. Requires node.body.
std::vector<Port> FindBodyPorts(const Node& node);

}  // namespace dvpp
