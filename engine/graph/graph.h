#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/op_def.h"

namespace dvpp {

// An index into Graph::edges.
using EdgeId = int32_t;
inline constexpr EdgeId kNoEdge = -1;

// The mode in which an input interprets an image. The values match dvpp.proto.ImageMode.
enum class ImageMode : uint8_t { kColor = 0, kCompositeAlpha = 1, kLabels = 2 };

// A named tensor: an input, a constant, or the output of one node.
struct Edge {
  std::string name;
  TensorDesc declared{.has_rank = false};
  bool required = false;  // The producer's result must match the declared dtype and layout.
  bool sequence = false;  // A sequence input, for which `declared` describes each item.
  ImageMode image_mode = ImageMode::kColor;
  std::optional<Tensor> constant;
};

struct Graph;

struct Node {
  // Returns a label such as "node 'resize' (Resize)".
  std::string GetLabel() const { return StrFormat("node '{}' ({})", name, op); }
  const Port& GetInputPort(size_t i) const {
    return body ? body_ports[i] : def->inputs[GetPortIndex(def->inputs, i, inputs.size())];
  }
  const Port& GetOutputPort(size_t i) const {
    return def->outputs[GetPortIndex(def->outputs, i, outputs.size())];
  }
  bool ReadsOnlyShape(size_t i) const {
    return def != nullptr && GetInputPort(i).kind == Port::Kind::kShape;
  }
  // Returns null if the op has no such attribute.
  const Attribute* Find(std::string_view attribute) const {
    for (size_t i = 0; i < attributes.size(); ++i) {
      if (def->attributes[i].name == attribute) return &attributes[i];
    }
    return nullptr;
  }

  // Returns whether the graph sets the attribute, which otherwise has its default.
  bool HasExplicitAttribute(std::string_view attribute) const;
  // Returns whether the node specifies the layout of its image input.
  bool HasExplicitLayout() const { return layout_hint || HasExplicitAttribute("data_format"); }
  // Returns the layout of `image`. The image's declaration overrides the node's, which overrides
  // the layout inferred from the sizes. Returns nullopt if it is ambiguous.
  std::optional<Layout> ResolveLayout(const TensorDesc& image) const;

  std::string name;
  std::string op;
  const OpDef* def = nullptr;  // The op's schema, or null if the node is `declined`.
  std::string declined;
  std::vector<EdgeId> inputs;  // An omitted optional input is kNoEdge.
  std::vector<EdgeId> outputs;
  std::vector<Attribute> attributes;     // The values or defaults, in def->attributes order.
  uint64_t explicit_attribute_mask = 0;  // Bit i is set if the graph sets attributes[i].
  std::optional<Layout> layout_hint;     // The layout that a per-channel parameter implies.
  // The image layout, resolved from the size ranges so that it is the same for every input.
  std::optional<Layout> layout;
  // The loop body. Its inputs match the node's, and both lists end with the values that the body
  // captures from outer scopes.
  std::shared_ptr<const Graph> body;
  size_t capture_count = 0;      // The number of captured values.
  std::vector<Port> body_ports;  // The port through which the body reads each input.
};

// The upper bound of the option max_nesting, since each nesting level uses stack space.
inline constexpr int kMaxNestingDepth = 128;

struct Graph {
  std::vector<Edge> edges;
  std::vector<Node> nodes;  // The nodes are in topological order.
  std::vector<EdgeId> inputs;
  std::vector<EdgeId> outputs;
  int nesting = 0;  // The maximum nesting depth of loop bodies and inlined functions.
};

}  // namespace dvpp
