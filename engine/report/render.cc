// Renders a Plan message as text, JSON or DOT. Names come from users' files, and are escaped.

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "engine/report/report.h"
#include "kernels/base/text.h"
#include "proto/value_info.h"

namespace dvpp {
namespace {

using Json = nlohmann::ordered_json;

std::string GetVerdictName(const proto::PlacedNode& node) {
  return ToLowerCase(proto::PlacedNode::Verdict_Name(node.verdict()));
}

std::string FormatPlacement(const proto::PlacedNode& node) {
  return node.has_segment() ? StrFormat("{} #{}", node.backend(), node.segment()) : node.backend();
}

Json ValuesToJson(const google::protobuf::RepeatedPtrField<proto::ValueInfo>& values) {
  Json list = Json::array();
  for (const proto::ValueInfo& value : values) {
    const TensorDesc desc = ReadDesc(value);
    Json shape = desc.has_rank ? Json::array() : Json();
    for (const Dim& dim : desc.dims) {
      const Json max = dim.max == Dim::kUnbounded ? Json() : Json(dim.max);
      shape.push_back(dim.is_static() ? max : Json::array({dim.min, max}));
    }
    list.push_back({{"name", value.name()}, {"dtype", GetName(desc.dtype)}, {"shape", shape}});
  }
  return list;
}

std::string EscapeForDot(std::string_view text) {
  std::string escaped_text;
  for (const char character : ToPrintable(text)) {
    if (character == '"' || character == '\\') escaped_text += '\\';
    escaped_text += character == '&' ? "&amp;" : std::string(1, character);
  }
  return escaped_text;
}

std::string_view GetFillColor(const proto::Plan& plan, std::string_view backend) {
  constexpr std::array<std::string_view, 4> kPalette = {"#f4a6a6", "#b5e0b5", "#b3d1f2", "#f2e2a6"};
  const auto matching_entry = std::ranges::find(plan.backends(), backend);
  if (matching_entry != plan.backends().end())
    return kPalette[(matching_entry - plan.backends().begin()) % kPalette.size()];
  return backend == "none" ? "#ffffff" : "#e4e4e4";
}

}  // namespace

std::string ToText(const proto::Plan& plan) {
  std::vector<std::vector<std::string>> values;
  for (const auto& [direction, list] :
       {std::pair("input", &plan.inputs()), std::pair("output", &plan.outputs())}) {
    for (const proto::ValueInfo& value : *list) {
      values.push_back({direction, value.name(), ToString(ReadDesc(value))});
    }
  }
  std::vector<std::vector<std::string>> nodes = {
      {"node", "op", plan.soc(), "runs on", "why not on DVPP"}};
  std::set<int32_t> segments;
  for (const proto::PlacedNode& node : plan.nodes()) {
    nodes.push_back({node.replaces().empty() ? node.name() : Join(node.replaces()), node.op(),
                     GetVerdictName(node), FormatPlacement(node), node.reason()});
    if (node.has_segment()) segments.insert(node.segment());
  }
  std::string footer;
  for (const std::string& note : plan.notes()) footer += StrFormat("Note: {}\n", ToPrintable(note));
  if (plan.has_no_device())
    footer += StrFormat("Nothing runs on DVPP: {}\n", ToPrintable(plan.no_device()));
  return StrFormat("{}\n{}\n{} nodes in {} segment{}\n{}", FormatTable(values), FormatTable(nodes),
                   plan.nodes_size(), segments.size(), segments.size() == 1 ? "" : "s", footer);
}

std::string ToJson(const proto::Plan& plan) {
  Json nodes = Json::array();
  for (const proto::PlacedNode& node : plan.nodes()) {
    nodes.push_back({{"name", node.name()},
                     {"op", node.op()},
                     {"verdict", GetVerdictName(node)},
                     {"backend", node.backend()},
                     {"segment", node.has_segment() ? Json(node.segment()) : Json()},
                     {"reason", node.reason()},
                     {"replaces", node.replaces()},
                     {"outputs", ValuesToJson(node.outputs())}});
    for (const auto& runs : node.runs()) nodes.back()["runs"][runs.backend()] = runs.count();
    if (node.has_last_fallback()) nodes.back()["last_fallback"] = node.last_fallback();
  }
  const Json root = {{"soc", plan.soc()},
                     {"no_device", plan.has_no_device() ? Json(plan.no_device()) : Json()},
                     {"inputs", ValuesToJson(plan.inputs())},
                     {"outputs", ValuesToJson(plan.outputs())},
                     {"nodes", nodes},
                     {"notes", plan.notes()}};
  return root.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string ToDot(const proto::Plan& plan) {
  std::string dot = "digraph plan {\n  node [shape=box, style=filled];\n";
  struct Producer {
    std::string id;
    const proto::ValueInfo* value;
  };
  std::map<std::string_view, Producer> producers;
  const auto add_terminal = [&](const std::string& id, const proto::ValueInfo& value) {
    dot += StrFormat("  {} [label=\"{}\", shape=ellipse, style=solid];\n", id,
                     EscapeForDot(value.name()));
  };
  const auto add_edge = [&](std::string_view name, const std::string& target_id) {
    const auto matching_entry = producers.find(name);
    if (matching_entry == producers.end()) return;  // The input is a constant.
    dot += StrFormat("  {} -> {} [label=\"{}\"];\n", matching_entry->second.id, target_id,
                     ToString(ReadDesc(*matching_entry->second.value)));
  };
  for (int i = 0; i < plan.inputs_size(); ++i) {
    producers[plan.inputs(i).name()] = {.id = StrFormat("in{}", i), .value = &plan.inputs(i)};
    add_terminal(StrFormat("in{}", i), plan.inputs(i));
  }
  for (int i = 0; i < plan.nodes_size(); ++i) {
    const proto::PlacedNode& node = plan.nodes(i);
    const std::string id = StrFormat("n{}", i);
    dot += StrFormat("  {} [label=\"{}\\n{}\\n{}\", tooltip=\"{}\", fillcolor=\"{}\"];\n", id,
                     EscapeForDot(node.name()), EscapeForDot(node.op()), FormatPlacement(node),
                     EscapeForDot(node.reason()), GetFillColor(plan, node.backend()));
    for (const std::string& input : node.inputs()) add_edge(input, id);
    for (const proto::ValueInfo& output : node.outputs()) {
      if (!output.name().empty()) producers[output.name()] = {.id = id, .value = &output};
    }
  }
  for (int i = 0; i < plan.outputs_size(); ++i) {
    add_terminal(StrFormat("out{}", i), plan.outputs(i));
    add_edge(plan.outputs(i).name(), StrFormat("out{}", i));
  }
  return dot + "}\n";
}

}  // namespace dvpp
