#include "engine/import/message.h"

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <utility>

#include "engine/graph/input_roles.h"
#include "engine/ops/op_table.h"
#include "kernels/base/text.h"
#include "proto/value_info.h"

namespace dvpp {
namespace {

Ints ToInts(const proto::Ints& message) {
  return {message.values().begin(), message.values().end()};
}

Attribute ReadAttribute(const proto::Attribute& message) {
  switch (message.value_case()) {
    case proto::Attribute::kIntValue: return message.int_value();
    case proto::Attribute::kFloatValue: return message.float_value();
    case proto::Attribute::kBoolValue: return message.bool_value();
    case proto::Attribute::kStringValue: return message.string_value();
    case proto::Attribute::kDtypeValue: return DTypeFromNumber(message.dtype_value());
    case proto::Attribute::kInts: return ToInts(message.ints());
    case proto::Attribute::kFloats:
      return Reals(message.floats().values().begin(), message.floats().values().end());
    case proto::Attribute::kIntLists: {
      IntLists lists;
      for (const proto::Ints& list : message.int_lists().values()) lists.push_back(ToInts(list));
      return lists;
    }
    case proto::Attribute::kTensor: return ReadTensor(message.tensor());
    case proto::Attribute::VALUE_NOT_SET: break;
  }
  ThrowError("has no value of a type that the engine reads");
}

Attribute ValidateAttribute(const AttrDef& def, const Attribute& actual_value) {
  const std::optional<Attribute> value = CoerceAttribute(actual_value, def.value);
  if (!value)
    ThrowError("is the {} {}, needs {}", GetTypeName(actual_value), ToString(actual_value),
               GetTypeName(def.value));
  if (def.choices.empty()) return *value;
  const std::string token = ToLowerCase(Trim(std::get<std::string>(*value)));
  for (const std::string_view choice : def.choices) {
    if (ToLowerCase(choice) == token) return std::string(choice);
  }
  ThrowError("is '{}', needs one of {}", ToString(actual_value), Join(def.choices));
}

void ReadAttributes(const proto::Node& message, Node& node) {
  const OpDef& def = *node.def;
  std::vector<std::optional<Attribute>> explicit_values(def.attributes.size());
  for (const proto::Attribute& attribute : message.attributes()) {
    const auto attribute_def = std::ranges::find(def.attributes, attribute.name(), &AttrDef::name);
    if (attribute_def == def.attributes.end()) {
      ThrowError("has no attribute '{}'; it has [{}]", attribute.name(),
                 Join(def.attributes, std::mem_fn(&AttrDef::name)));
    }
    explicit_values[attribute_def - def.attributes.begin()] = WithErrorContext(
        [&] { return StrFormat("attribute {}", attribute_def->name); },
        [&] { return ValidateAttribute(*attribute_def, ReadAttribute(attribute)); });
  }
  for (size_t i = 0; i < explicit_values.size(); ++i) {
    const AttrDef& attribute_def = def.attributes[i];
    if (!explicit_values[i] && attribute_def.required)
      ThrowError("needs the attribute {}", attribute_def.name);
    if (explicit_values[i]) node.explicit_attribute_mask |= uint64_t{1} << i;
    node.attributes.push_back(explicit_values[i].value_or(attribute_def.value));
  }
}

void MatchPorts(std::string_view direction, const std::vector<Port>& ports,
                std::vector<EdgeId>& edges) {
  if (edges.size() > ports.size() && std::ranges::none_of(ports, &Port::repeated)) {
    ThrowError("has {} {}s, takes at most {}", edges.size(), direction, ports.size());
  }
  edges.resize(std::max(edges.size(), ports.size()), kNoEdge);
  for (size_t i = 0; i < edges.size(); ++i) {
    const Port& port = ports[GetPortIndex(ports, i, edges.size())];
    if (edges[i] == kNoEdge && !port.optional) ThrowError("needs the {} {}", direction, port.name);
  }
}

// A per-channel parameter of shape [1, C, 1, 1] or [1, 1, 1, C] implies the layout. N is optional.
std::optional<Layout> InferLayoutFromParameter(const Dims& dims) {
  if (dims.size() < 3 || CountElements(dims).Contains(1)) return std::nullopt;
  for (const Layout layout : {Layout::kNchw, Layout::kNhwc}) {
    if (dims[GetImageAxes(layout, dims.size()).channel].IsAlwaysEqual(CountElements(dims)))
      return layout;
  }
  return std::nullopt;
}

// NOLINTBEGIN(misc-no-recursion): the message parser limits the nesting depth.
class GraphReader {
 public:
  GraphReader() = default;
  // Reads the body of `owner`, a node in the graph that `outer` is reading.
  GraphReader(GraphReader& outer, Node& owner) : outer_(&outer), owner_(&owner) {}

  Graph Read(const proto::Graph& message) && {
    graph_.nesting = std::clamp(message.nesting(), 0, kMaxNestingDepth + 1);
    for (const proto::ValueInfo& input : message.inputs()) {
      graph_.inputs.push_back(DefineEdge(input.name()));
      graph_.edges.back().declared = WithErrorContext(
          [&] { return StrFormat("input '{}'", input.name()); }, [&] { return ReadDesc(input); });
      graph_.edges.back().sequence = input.sequence();
      graph_.edges.back().image_mode = static_cast<ImageMode>(input.image_mode());
    }
    for (const proto::Tensor& constant : message.constants()) {
      WithErrorContext([&] { return StrFormat("constant '{}'", constant.name()); },
                       [&] { AddConstant(constant); });
    }
    for (const proto::Node& node_message : message.nodes()) {
      Node node{.name = node_message.name(),
                .op = node_message.op(),
                .declined = node_message.declined()};
      if (node.name.empty()) node.name = StrFormat("{}_{}", node.op, graph_.nodes.size());
      WithErrorContext([&] { return node.GetLabel(); }, [&] { ConnectNode(node_message, node); });
      graph_.nodes.push_back(std::move(node));
    }
    for (const std::string& name : message.outputs()) graph_.outputs.push_back(LookUpEdge(name));
    for (const proto::ValueInfo& info : message.declared()) DeclareValue(info, /*required=*/false);
    for (const proto::ValueInfo& info : message.required()) DeclareValue(info, /*required=*/true);
    return std::move(graph_);
  }

 private:
  EdgeId DefineEdge(const std::string& name) {
    const auto id = static_cast<EdgeId>(graph_.edges.size());
    if (!name.empty() && !edge_ids_.emplace(name, id).second)
      ThrowError("'{}' is defined twice", name);
    graph_.edges.push_back({.name = name});
    return id;
  }

  EdgeId LookUpEdge(const std::string& name) {
    if (const auto entry = edge_ids_.find(name); entry != edge_ids_.end()) return entry->second;
    if (outer_ == nullptr)
      ThrowError("'{}' is not an input, a constant or an output of an earlier node", name);
    owner_->inputs.push_back(outer_->LookUpEdge(name));
    ++owner_->capture_count;
    return graph_.inputs.emplace_back(DefineEdge(name));
  }

  void ReadBody(const proto::Node& node_message, Node& node) {
    if (!node_message.has_body()) ThrowError("needs a body, but the node's field body is not set");
    const bool is_loop = node.op == "Loop";
    if (is_loop && node.inputs.size() < 2) node.inputs.resize(2, kNoEdge);
    const size_t inputs = node.inputs.size();
    const size_t outputs = node.outputs.size() + (is_loop ? 1 : 0);
    if (std::cmp_not_equal(node_message.body().inputs_size(), inputs) ||
        std::cmp_not_equal(node_message.body().outputs_size(), outputs) ||
        (is_loop && outputs + 1 < inputs)) {
      ThrowError("its body has {} inputs and {} outputs, but the node has {} and {}",
                 node_message.body().inputs_size(), node_message.body().outputs_size(), inputs,
                 node.outputs.size());
    }
    if (inputs == 0 ||
        std::count(node.inputs.begin() + (is_loop ? 2 : 0), node.inputs.end(), kNoEdge) > 0)
      ThrowError("a required input is missing from the {} inputs of the {}", inputs, node.op);
    node.body = std::make_shared<Graph>(GraphReader(*this, node).Read(node_message.body()));
    graph_.nesting = std::max(graph_.nesting, node.body->nesting + 1);
    node.body_ports = FindBodyPorts(node);
  }

  void DeclareValue(const proto::ValueInfo& info, bool required) {
    const auto entry = edge_ids_.find(info.name());
    if (entry == edge_ids_.end() || entry->second < std::ssize(graph_.inputs)) return;
    Edge& edge = graph_.edges[entry->second];
    edge.declared = WithErrorContext([&] { return StrFormat("value '{}'", info.name()); },
                                     [&] { return ReadDesc(info); });
    edge.required = required;
  }

  void AddConstant(const proto::Tensor& constant) {
    Edge& edge = graph_.edges[DefineEdge(constant.name())];
    edge.declared = {.dtype = DTypeFromNumber(constant.dtype()),
                     .dims = {constant.shape().begin(), constant.shape().end()}};
    if (constant.has_data()) edge.constant = ReadTensor(constant);
  }

  void ConnectNode(const proto::Node& node_message, Node& node) {
    for (const std::string& name : node_message.inputs()) {
      node.inputs.push_back(name.empty() ? kNoEdge : LookUpEdge(name));
    }
    node.outputs.resize(node_message.outputs_size());
    if (!node_message.has_declined()) ResolveOp(node_message, node);
    // The outputs are defined last, so that the node's body cannot capture them.
    for (int i = 0; i < node_message.outputs_size(); ++i)
      node.outputs[i] = DefineEdge(node_message.outputs(i));
  }

  void ResolveOp(const proto::Node& node_message, Node& node) {
    node.def = FindOp(node.op);
    if (node.def == nullptr)
      ThrowError("no such op; the nearest is {}", FindClosestOpName(node.op));
    node.def->has_body ? ReadBody(node_message, node)
                       : MatchPorts("input", node.def->inputs, node.inputs);
    MatchPorts("output", node.def->outputs, node.outputs);
    ReadAttributes(node_message, node);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.GetInputPort(i).per_channel && !node.layout_hint)
        node.layout_hint = InferLayoutFromParameter(graph_.edges[node.inputs[i]].declared.dims);
    }
  }

  GraphReader* outer_ = nullptr;
  Node* owner_ = nullptr;
  Graph graph_;
  std::unordered_map<std::string, EdgeId> edge_ids_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Graph ReadGraph(const proto::Graph& message) { return GraphReader().Read(message); }

}  // namespace dvpp
