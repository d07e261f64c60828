#include "engine/recipe/recipe.h"

#include "engine/import/onnx/translator.h"
#include "engine/recipe/build_graph.h"
#include "engine/recipe/configs.h"
#include "proto/value_info.h"

namespace dvpp::recipe {
namespace {

void WriteAttribute(const Attribute& value, proto::Attribute& message) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    message.set_int_value(*integer);
  } else if (const auto* real = std::get_if<double>(&value)) {
    message.set_float_value(*real);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    message.set_string_value(*text);
  } else if (const auto* ints = std::get_if<Ints>(&value)) {
    message.mutable_ints()->mutable_values()->Add(ints->begin(), ints->end());
  } else if (const auto* reals = std::get_if<Reals>(&value)) {
    message.mutable_floats()->mutable_values()->Add(reals->begin(), reals->end());
  } else {
    WriteTensor("", std::get<Tensor>(value).view(), *message.mutable_tensor());
  }
}

proto::Node ToNodeMessage(const GraphBuilder::Node& node) {
  proto::Node message;
  message.set_name(node.output);
  message.set_op(node.op);
  message.mutable_inputs()->Add(node.inputs.begin(), node.inputs.end());
  message.add_outputs(node.output);
  for (const auto& [name, value] : node.attributes) {
    proto::Attribute& attribute = *message.add_attributes();
    attribute.set_name(name);
    WriteAttribute(value, attribute);
  }
  return message;
}

}  // namespace

std::string DescribeRecipe(std::string_view text, std::string_view overrides) {
  Json unused_overrides = WithErrorContext(
      [] { return "overrides"; }, [&] { return Json(json::AsObject(json::Parse(overrides))); });
  const Json recipe = ConvertToRecipe(json::Parse(text), unused_overrides);
  GraphBuilder builder;
  const std::string_view join_mode = BuildGraph(recipe, builder);
  Json description = {{"recipe", recipe}, {"join", join_mode}};
  for (const auto& item : unused_overrides.items())
    description["unused_keys"].push_back(item.key());
  return description.dump();
}

proto::Graph ToGraph(std::string_view text) {
  GraphBuilder builder;
  BuildGraph(ParseRecipe(text), builder);
  proto::Graph graph;
  for (const GraphBuilder::Port& input : builder.inputs()) {
    proto::ValueInfo& message = *graph.add_inputs();
    WriteValueInfo(input.name, input.desc, message);
    if (input.image_mode != ImageMode::kColor)
      message.set_image_mode(static_cast<proto::ImageMode>(input.image_mode));
  }
  for (const GraphBuilder::Port& output : builder.outputs()) graph.add_outputs(output.name);
  const ShapeLookup find_no_shape = [](const std::string&) { return std::nullopt; };
  for (const GraphBuilder::Node& node : builder.ListLiveNodes()) {
    if (node.is_onnx_op) {
      TranslateOnnxNode(ToNodeMessage(node), "", kOpset, find_no_shape, graph);
    } else {
      *graph.add_nodes() = ToNodeMessage(node);
    }
  }
  return graph;
}

}  // namespace dvpp::recipe
