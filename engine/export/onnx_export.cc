#include "engine/export/onnx_export.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/export/decompositions.h"
#include "engine/export/nearest_functions.h"
#include "engine/import/onnx/translator.h"
#include "engine/recipe/build_graph.h"
#include "engine/recipe/configs.h"
#include "proto/onnx_model.pb.h"

namespace dvpp::recipe {
namespace {

// onnx_model.proto omits the fields that the importer does not read, so they are unknown fields.
constexpr int kIrVersionField = 1;
constexpr int kProducerField = 2;
constexpr int kGraphNameField = 2;
constexpr uint64_t kIrVersion = 8;  // The first version with model-local functions.

void WriteOnnxAttribute(const std::string& name, const Attribute& value, onnx::Attribute& message) {
  message.set_name(name);
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    message.set_type(onnx::Attribute::INT);
    message.set_i(*integer);
  } else if (const auto* real = std::get_if<double>(&value)) {
    message.set_type(onnx::Attribute::FLOAT);
    message.set_f(static_cast<float>(*real));
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    message.set_type(onnx::Attribute::STRING);
    message.set_s(*text);
  } else if (const auto* ints = std::get_if<Ints>(&value)) {
    message.set_type(onnx::Attribute::INTS);
    message.mutable_ints()->Add(ints->begin(), ints->end());
  } else {
    const TensorView& tensor = std::get<Tensor>(value).view();
    message.set_type(onnx::Attribute::TENSOR);
    message.mutable_t()->set_data_type(static_cast<int32_t>(tensor.dtype));
    message.mutable_t()->mutable_dims()->Add(tensor.shape.begin(), tensor.shape.end());
    message.mutable_t()->set_raw_data(AsBytes(tensor));
  }
}

void WriteOnnxNode(const GraphBuilder::Node& node, onnx::Node& message) {
  message.set_op_type(node.op);
  if (IsNearestFunction(node.op)) message.set_domain(kExportDomain);
  message.mutable_inputs()->Add(node.inputs.begin(), node.inputs.end());
  message.add_outputs(node.output);
  for (const auto& [name, value] : node.attributes)
    WriteOnnxAttribute(name, value, *message.add_attributes());
}

void WriteOnnxValueInfo(const std::string& name, const TensorDesc& desc, onnx::ValueInfo& message) {
  message.set_name(name);
  onnx::ValueInfo::TensorType& type = *message.mutable_type()->mutable_tensor();
  type.set_element_type(static_cast<int32_t>(desc.dtype));
  for (const Dim& dim : desc.dims) {
    onnx::ValueInfo::Dim& dim_message = *type.mutable_shape()->add_dims();
    if (dim.is_static()) dim_message.set_value(dim.min);
  }
}

onnx::Model MakeEmptyModel() {
  onnx::Model model;
  model.mutable_unknown_fields()->AddVarint(kIrVersionField, kIrVersion);
  model.mutable_unknown_fields()->AddLengthDelimited(kProducerField, "dvpp-engine");
  model.mutable_graph()->mutable_unknown_fields()->AddLengthDelimited(kGraphNameField,
                                                                      "preprocess");
  return model;
}

onnx::Model ParseModel(std::string_view bytes) {
  onnx::Model model;
  if (!model.ParseFromString(bytes) || !model.has_graph() || model.opsets().empty())
    ThrowError("the model is not a complete ONNX file");
  return model;
}

// Returns the model's version of the default domain, which it imports if necessary.
int64_t RequireOnnxOpset(onnx::Model& model) {
  for (const onnx::Opset& opset : model.opsets()) {
    if (!opset.domain().empty() && opset.domain() != "ai.onnx") continue;
    if (opset.version() >= kOpset) return opset.version();
    ThrowError(ErrorCode::kUnsupported,
               "the model has opset {0}, needs {1} or later. "
               "onnx.version_converter.convert_version(model, {1}) upgrades it",
               opset.version(), kOpset);
  }
  model.add_opsets()->set_version(kOpset);
  return kOpset;
}

void RequireIrVersion(onnx::Model& model) {
  google::protobuf::UnknownFieldSet& fields = *model.mutable_unknown_fields();
  for (int i = 0; i < fields.field_count(); ++i) {
    google::protobuf::UnknownField& field = *fields.mutable_field(i);
    if (field.number() == kIrVersionField &&
        field.type() == google::protobuf::UnknownField::TYPE_VARINT) {
      field.set_varint(std::max(field.varint(), kIrVersion));
    }
  }
}

void DefineNearestFunction(const std::string& name, int64_t opset_version, onnx::Model& model) {
  for (const onnx::Function& function : model.functions()) {
    if (function.domain() == kExportDomain && function.name() == name) return;
  }
  RequireIrVersion(model);
  if (!std::ranges::contains(model.opsets(), kExportDomain, &onnx::Opset::domain)) {
    onnx::Opset& opset = *model.add_opsets();
    opset.set_domain(kExportDomain);
    opset.set_version(1);
  }
  GraphBuilder body;
  BuildNearestFunction(name, body);
  onnx::Function& function = *model.add_functions();
  function.set_name(name);
  function.set_domain(kExportDomain);
  function.add_opsets()->set_version(opset_version);
  for (const GraphBuilder::Port& input : body.inputs()) function.add_inputs(input.name);
  for (const GraphBuilder::Port& output : body.outputs()) function.add_outputs(output.name);
  for (const GraphBuilder::Node& node : body.ListLiveNodes())
    WriteOnnxNode(node, *function.add_nodes());
}

void CheckPortCompatibility(const GraphBuilder::Port& output, const onnx::ValueInfo& input) {
  const onnx::ValueInfo::TensorType& type = input.type().tensor();
  TensorDesc expected{.dtype = DTypeFromNumber(type.element_type())};
  for (const onnx::ValueInfo::Dim& dim : type.shape().dims())
    expected.dims.push_back(dim.has_value() && dim.value() >= 0 ? Dim(dim.value()) : Dim::Any());
  if (expected.dtype != output.desc.dtype ||
      (type.has_shape() && !std::ranges::equal(expected.dims, output.desc.dims, HasOverlap))) {
    ThrowError("{} is {}, but the model's input '{}' needs {}", output.name, ToString(output.desc),
               input.name(), ToString(expected));
  }
}

// Prepends a recipe's graph to a model's graph. Only the recipe's values are renamed.
class GraphMerger {
 public:
  explicit GraphMerger(onnx::Graph& graph) : graph_(graph) {
    for (const onnx::Tensor& tensor : graph.initializers()) used_names_.emplace(tensor.name());
    for (const onnx::ValueInfo& input : graph.inputs()) {
      if (used_names_.emplace(input.name()).second) required_inputs_.emplace_back(input.name());
    }
    for (const onnx::Node& node : graph.nodes()) {
      used_names_.emplace(node.name());
      used_names_.insert(node.outputs().begin(), node.outputs().end());
    }
  }

  void Prepend(const GraphBuilder& builder) {
    ConnectOutputs(builder.outputs());
    int input_index = 0;
    for (const GraphBuilder::Port& input : builder.inputs()) {
      WriteOnnxValueInfo(MapName(input.name), input.desc, *graph_.add_inputs());
      auto& inputs = *graph_.mutable_inputs();
      std::rotate(inputs.pointer_begin() + input_index++, inputs.pointer_end() - 1,
                  inputs.pointer_end());
    }
    const int model_node_count = graph_.nodes_size();
    for (GraphBuilder::Node& node : builder.ListLiveNodes()) {
      for (std::string& input : node.inputs) input = input.empty() ? "" : MapName(input);
      node.output = MapName(node.output);
      WriteOnnxNode(node, *graph_.add_nodes());
    }
    auto& nodes = *graph_.mutable_nodes();
    std::rotate(nodes.pointer_begin(), nodes.pointer_begin() + model_node_count,
                nodes.pointer_end());
  }

 private:
  // An output feeds the model's input of the same name. Without one, the pixels feed the first
  // unconnected input, and any other output becomes an output of the merged graph.
  void ConnectOutputs(const std::vector<GraphBuilder::Port>& outputs) {
    const auto is_recipe_output = [&](const std::string& name) {
      return std::ranges::contains(outputs, name, &GraphBuilder::Port::name);
    };
    for (const GraphBuilder::Port& output : outputs) {
      const bool is_pixels = &output == &outputs.front();
      auto input_name = std::ranges::find(required_inputs_, output.name);
      if (input_name == required_inputs_.end() && is_pixels)
        input_name = std::ranges::find_if_not(required_inputs_, is_recipe_output);
      if (input_name == required_inputs_.end()) {
        if (is_pixels && graph_.outputs_size() > 0)
          ThrowError("the model has no input for {}", output.name);
        WriteOnnxValueInfo(MapName(output.name), output.desc, *graph_.add_outputs());
        continue;
      }
      auto& inputs = *graph_.mutable_inputs();
      const auto input = std::ranges::find(inputs, *input_name, &onnx::ValueInfo::name);
      CheckPortCompatibility(output, *input);
      merged_names_[output.name] = *input_name;
      inputs.erase(input);
    }
  }

  const std::string& MapName(const std::string& recipe_name) {
    const auto [entry, is_new] = merged_names_.try_emplace(recipe_name, recipe_name);
    while (is_new && !used_names_.insert(entry->second).second) entry->second += "_raw";
    return entry->second;
  }

  onnx::Graph& graph_;
  std::set<std::string> used_names_;
  std::vector<std::string> required_inputs_;         // The model's inputs that have no initializer.
  std::map<std::string, std::string> merged_names_;  // The key is the name in the recipe's graph.
};

}  // namespace

std::string ExportOnnx(std::string_view text, std::string_view model) {
  OnnxGraphBuilder builder;
  BuildGraph(ParseRecipe(text), builder);
  onnx::Model merged_model = model.empty() ? MakeEmptyModel() : ParseModel(model);
  const int64_t opset_version = RequireOnnxOpset(merged_model);
  GraphMerger(*merged_model.mutable_graph()).Prepend(builder);
  for (const GraphBuilder::Node& node : builder.ListLiveNodes()) {
    if (IsNearestFunction(node.op)) DefineNearestFunction(node.op, opset_version, merged_model);
  }
  std::string bytes;
  if (!merged_model.SerializeToString(&bytes)) {
    ThrowError(ErrorCode::kLimit, "the model's {} bytes exceed the ONNX maximum of 2 GiB",
               merged_model.ByteSizeLong());
  }
  return bytes;
}

}  // namespace dvpp::recipe
