#include "engine/graph/input_roles.h"

#include <algorithm>

namespace dvpp {
namespace {

// Specializing on the elements of a file includes specializing on its header.
InputRole MergeRoles(InputRole a, InputRole b) {
  return a == InputRole::kData || b == InputRole::kParameter ? b : a;
}

// Returns for each edge whether its elements are derived from pixels or from the bytes of a file.
std::vector<bool> FindPixelEdges(const Graph& graph) {
  std::vector<bool> has_pixels(graph.edges.size());
  const auto for_each_read = [](const Node& node, const auto& visit) {
    for (size_t i = 0; node.def != nullptr && i < node.inputs.size(); ++i) {
      if (node.inputs[i] != kNoEdge && !node.ReadsOnlyShape(i))
        visit(node.inputs[i], node.GetInputPort(i).kind);
    }
  };
  // Propagate backward from each image to its sources, then forward to all their consumers.
  for (size_t n = graph.nodes.size(); n-- > 0;) {
    const Node& node = graph.nodes[n];
    const bool produces_pixels =
        std::ranges::any_of(node.outputs, [&](EdgeId edge) { return has_pixels[edge]; });
    for_each_read(node, [&](EdgeId edge, Port::Kind kind) {
      if (kind != Port::Kind::kParameter && (produces_pixels || kind != Port::Kind::kData))
        has_pixels[edge] = !graph.edges[edge].constant;
    });
  }
  for (const Node& node : graph.nodes) {
    bool reads_pixels = false;
    for_each_read(node, [&](EdgeId edge, Port::Kind /*kind*/) {
      reads_pixels = reads_pixels || has_pixels[edge];
    });
    for (const EdgeId output : node.outputs)
      has_pixels[output] = has_pixels[output] || reads_pixels;
  }
  return has_pixels;
}

}  // namespace

std::vector<InputRole> FindInputRoles(const Graph& graph, std::span<const EdgeId> parameter_edges) {
  std::vector<InputRole> roles(graph.edges.size());
  for (const EdgeId edge : parameter_edges) roles[edge] = InputRole::kParameter;
  std::vector<bool> is_read(graph.edges.size());
  const std::vector<bool> has_pixels = FindPixelEdges(graph);
  for (size_t n = graph.nodes.size(); n-- > 0;) {
    const Node& node = graph.nodes[n];
    if (node.def == nullptr) continue;
    // A node is constant-folded at specialization if a consumer needs its elements or dynamic size.
    const bool is_folded = std::ranges::any_of(node.outputs, [&](EdgeId edge) {
      return roles[edge] != InputRole::kData || (node.def->has_dynamic_size && is_read[edge]);
    });
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const EdgeId edge = node.inputs[i];
      if (edge == kNoEdge) continue;
      is_read[edge] = true;
      // A mean that is computed from the image must not make the image itself a parameter.
      const Port& port = node.GetInputPort(i);
      const Port::Kind kind = port.per_channel && has_pixels[edge] ? Port::Kind::kData : port.kind;
      if (kind == Port::Kind::kFile) roles[edge] = MergeRoles(roles[edge], InputRole::kFile);
      if (kind == Port::Kind::kParameter || (is_folded && kind != Port::Kind::kShape))
        roles[edge] = InputRole::kParameter;
    }
  }
  std::vector<InputRole> input_roles;
  input_roles.reserve(graph.inputs.size());
  for (const EdgeId edge : graph.inputs) input_roles.push_back(roles[edge]);
  return input_roles;
}

std::vector<Port> FindBodyPorts(const Node& node) {
  const Graph& body = *node.body;
  const bool is_loop = node.op == "Loop";
  // A Loop is unrolled, so its trip count and condition are parameters. So is any loop-carried
  // value that reaches a parameter in the next iteration.
  const size_t carried_end = is_loop ? node.inputs.size() - node.capture_count : 0;
  std::vector<InputRole> roles(node.inputs.size());
  std::fill_n(roles.begin(), is_loop ? 2 : 0, InputRole::kParameter);
  for (std::vector<InputRole> previous_roles; previous_roles != roles;) {
    previous_roles = roles;
    std::vector<EdgeId> parameter_edges;
    for (size_t i = 1; i < carried_end; ++i) {
      if (roles[i] != InputRole::kData) parameter_edges.push_back(body.outputs[i - 1]);
    }
    std::ranges::transform(FindInputRoles(body, parameter_edges), previous_roles, roles.begin(),
                           MergeRoles);
  }
  std::vector<Port> ports;
  ports.reserve(roles.size());
  for (const InputRole role : roles) {
    ports.push_back(role == InputRole::kData
                        ? Data("x")
                        : (role == InputRole::kFile ? File("x") : Parameter("x")));
  }
  return ports;
}

}  // namespace dvpp
