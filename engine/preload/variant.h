#pragma once

// An entry becomes one graph for each combination of settings, such as each Rotate angle.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/preload/file.h"
#include "proto/dvpp.pb.h"

namespace dvpp::preload {

// A scalar input of the graph, so that changing its value needs no recompilation.
struct ScalarInput {
  std::string name;
  std::optional<double> value;  // The default, which a caller may override.
  DType dtype = DType::kFloat64;
};

// The settings that distinguish the variants of one op and input signature.
using Choices = std::map<std::string, std::string>;

struct Variant {
  // Starts a graph that has the entry's inputs and no nodes.
  explicit Variant(const Entry& entry);

  std::string GetInputName(int index) const { return graph.inputs(index).name(); }
  // Each returns the name of the new value.
  std::string AddScalarInput(ScalarInput scalar);
  std::string AddConstant(const Tensor& tensor);
  // Adds a node whose outputs are the graph's outputs until another node is added.
  proto::Node& AddNode(std::string_view op, const std::vector<std::string>& inputs,
                       size_t outputs = 1);

  Choices choices;
  std::vector<ScalarInput> scalars;  // The graph inputs after the entry's inputs.
  proto::Graph graph;
};

inline proto::Attribute& AddAttribute(proto::Node& node, std::string_view name) {
  proto::Attribute& attribute = *node.add_attributes();
  attribute.set_name(name);
  return attribute;
}

// Throws if `entry` is invalid for its op. The caller must check the graphs' outputs against the
// entry's.
std::vector<Variant> BuildVariants(const Entry& entry);

// A Vision SDK op takes precedence over an engine op of the same name.
std::vector<std::string_view> ListSdkOpNames();
std::vector<Variant> BuildSdkVariants(size_t op_index, const Entry& entry);
Variant BuildEngineVariant(std::string_view op, const Entry& entry);

}  // namespace dvpp::preload
