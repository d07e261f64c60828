#include "engine/import/ge/reader.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cstring>
#include <queue>
#include <unordered_map>

#include "engine/cann/names.h"
#include "engine/import/ge/translator.h"
#include "kernels/base/text.h"
#include "proto/ge_model.pb.h"
#include "proto/value_info.h"

namespace dvpp {
namespace {

using Entries = google::protobuf::RepeatedPtrField<ge::Entry>;

// Returns an attribute without a value if `key` is absent.
const ge::Attribute& FindAttribute(const Entries& entries, std::string_view key) {
  const auto matching_entry = std::ranges::find(entries, key, &ge::Entry::key);
  return matching_entry != entries.end() ? matching_entry->value()
                                         : ge::Attribute::default_instance();
}

GeTensor ReadGeTensor(const ge::TensorDesc& desc) {
  // format_for_int overrides the format name. Its high bits encode a sub-format.
  std::string_view format = desc.layout().empty() ? "ND" : std::string_view(desc.layout());
  if (const ge::Attribute& number = FindAttribute(desc.attr(), "format_for_int");
      number.has_i() && (number.i() & 0xFF) < 3) {
    format = std::array{"NCHW", "NHWC", "ND"}[number.i() & 0xFF];
  }
  const std::vector<int64_t> sizes(desc.shape().dim().begin(), desc.shape().dim().end());
  const auto& range_lists = FindAttribute(desc.attr(), "shape_range").list_list_int().list_list_i();
  std::vector<std::vector<int64_t>> ranges;
  for (int i = 0; i < range_lists.size() && range_lists.size() == std::ssize(sizes); ++i) {
    if (sizes[i] == -1)
      ranges.emplace_back(range_lists[i].list_i().begin(), range_lists[i].list_i().end());
  }
  // A newer GE may have dtypes and formats that are missing from the name tables.
  const std::string type = ge::DataType_Name(desc.dtype());
  return {cann::IsDataType(type) ? type : "UNDEFINED", cann::IsFormat(format) ? format : "RESERVED",
          sizes, ranges};
}

void ReadAttribute(const ge::Attribute& attribute, proto::Attribute& attribute_message) {
  switch (attribute.value_case()) {
    case ge::Attribute::kS: return attribute_message.set_string_value(attribute.s());
    case ge::Attribute::kI: return attribute_message.set_int_value(attribute.i());
    case ge::Attribute::kDt: return attribute_message.set_int_value(attribute.dt());
    case ge::Attribute::kF: return attribute_message.set_float_value(attribute.f());
    case ge::Attribute::kB: return attribute_message.set_bool_value(attribute.b());
    case ge::Attribute::kList:
      if (!attribute.list().f().empty())
        return attribute_message.mutable_floats()->mutable_values()->Add(
            attribute.list().f().begin(), attribute.list().f().end());
      *attribute_message.mutable_ints()->mutable_values() = attribute.list().i();
      return;
    case ge::Attribute::kListListInt:
      for (const auto& list : attribute.list_list_int().list_list_i())
        *attribute_message.mutable_int_lists()->add_values()->mutable_values() = list.list_i();
      return;
    default: return;
  }
}

// A parsed "producer:index". A negative index denotes a control edge.
struct EdgeRef {
  explicit EdgeRef(std::string_view text) {
    const size_t colon = text.rfind(':');
    const std::optional<int64_t> number =
        colon == std::string_view::npos ? std::nullopt : ParseInt(text.substr(colon + 1));
    producer = number ? text.substr(0, colon) : text;
    index = number.value_or(0);
  }

  bool carries_data() const { return !producer.empty() && index >= 0; }

  std::string_view producer;
  int64_t index;
};

// A node's first output has the name of the node.
std::string MakeEdgeName(std::string_view producer, int64_t index) {
  return index == 0 ? std::string(producer) : StrFormat("{}:{}", producer, index);
}

// A file may list a producer after its consumer. Independent nodes keep the file's order.
std::vector<const ge::Op*> SortTopologically(const ge::Graph& graph) {
  std::unordered_map<std::string_view, std::vector<int>> consumers;
  std::vector<int> pending_input_counts(graph.op_size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready_indices;
  for (const ge::Op& op : graph.op()) consumers[op.name()];
  for (int i = 0; i < graph.op_size(); ++i) {
    for (const std::string& input : graph.op(i).input()) {
      const EdgeRef edge(input);
      if (!edge.carries_data()) continue;
      if (!consumers.contains(edge.producer))
        ThrowError("node '{}' reads '{}', which no node produces", graph.op(i).name(), input);
      consumers[edge.producer].push_back(i);
      ++pending_input_counts[i];
    }
    if (pending_input_counts[i] == 0) ready_indices.push(i);
  }
  std::vector<const ge::Op*> order;
  while (!ready_indices.empty()) {
    order.push_back(&graph.op(ready_indices.top()));
    ready_indices.pop();
    for (const int consumer : std::exchange(consumers[order.back()->name()], {})) {
      if (--pending_input_counts[consumer] == 0) ready_indices.push(consumer);
    }
  }
  const auto first_pending_count =
      std::ranges::find_if(pending_input_counts, [](int count) { return count > 0; });
  if (first_pending_count != pending_input_counts.end())
    ThrowError(
        "the graph has a cycle at or before node '{}'",
        graph.op(static_cast<int>(first_pending_count - pending_input_counts.begin())).name());
  return order;
}

class GeReader {
 public:
  GeReader(const ge::Graph& source, const ExternalDataReader& external_data)
      : source_(source), external_data_(external_data) {}

  proto::Graph Read() && {
    for (const ge::Op& op : source_.op())
      WithErrorContext([&] { return GetLabel(op); }, [&] { RecordUses(op); });
    std::vector<const ge::Op*> order = SortTopologically(source_);
    const auto get_input_index = [](const ge::Op* op) {
      return op->type() == "Data" ? FindAttribute(op->attr(), "index").i() : Dim::kUnbounded;
    };
    std::ranges::stable_sort(order, {}, get_input_index);
    for (const ge::Op* op : order)
      WithErrorContext([&] { return GetLabel(*op); }, [&] { AddOp(*op); });
    if (graph_.outputs().empty()) AddOutputs(source_.output());
    if (!graph_.outputs().empty()) return std::move(graph_);
    for (const proto::Node& node : graph_.nodes()) {
      for (const std::string& output : node.outputs()) {
        if (!edge_uses_.contains(output)) graph_.add_outputs(output);
      }
    }
    return std::move(graph_);
  }

 private:
  // Summarizes the consumers of an edge.
  struct EdgeUses {
    bool has_supported_consumer = false;
    Layout layout = Layout::kUndeclared;
  };

  static std::string GetLabel(const ge::Op& op) {
    return StrFormat("node '{}' ({})", op.name(), op.type());
  }

  static std::vector<EdgeRef> ListDataInputs(const ge::Op& op) {
    std::vector<EdgeRef> inputs;
    for (const std::string& input : op.input()) {
      if (const EdgeRef edge(input); edge.index >= 0) inputs.push_back(edge);
    }
    return inputs;
  }

  void RecordUses(const ge::Op& op) {
    const std::vector<EdgeRef> inputs = ListDataInputs(op);
    for (int i = 0; i < std::ssize(inputs); ++i) {
      if (!inputs[i].carries_data()) continue;
      EdgeUses& uses = edge_uses_[MakeEdgeName(inputs[i].producer, inputs[i].index)];
      if (!IsGeOp(op.type()) && op.type() != "NetOutput") continue;
      uses.has_supported_consumer = true;
      if (i < op.input_desc_size() && !IsImageLayout(uses.layout))
        uses.layout = ReadGeTensor(op.input_desc(i)).desc.layout;
    }
  }

  // GE stores a format at each end of an edge. A consumer's image layout overrides a producer's ND.
  GeTensor ReadOutput(const ge::Op& op, int index) const {
    GeTensor tensor = ReadGeTensor(op.output_desc(index));
    const auto uses = edge_uses_.find(MakeEdgeName(op.name(), index));
    if (tensor.desc.layout == Layout::kNd && uses != edge_uses_.end() &&
        IsImageLayout(uses->second.layout)) {
      tensor.desc.layout = uses->second.layout;
    }
    return tensor;
  }

  void AddOutputs(const google::protobuf::RepeatedPtrField<std::string>& edge_refs) {
    for (const std::string& text : edge_refs) {
      if (const EdgeRef edge(text); edge.carries_data())
        graph_.add_outputs(MakeEdgeName(edge.producer, edge.index));
    }
  }

  void AddConstant(const ge::Op& op) {
    const ge::Attribute& value = FindAttribute(op.attr(), "value");
    const ge::TensorDesc& stored_desc =
        value.has_t() || op.output_desc().empty() ? value.t().desc() : op.output_desc(0);
    TensorDesc desc = ReadGeTensor(stored_desc).desc;
    proto::Tensor& constant = *graph_.add_constants();
    constant.set_name(op.name());
    constant.set_dtype(static_cast<proto::DataType>(desc.dtype));
    if (value.has_t() && desc.dtype != DType::kUnknown &&
        edge_uses_[op.name()].has_supported_consumer) {
      const Entries& attributes =
          FindAttribute(op.attr(), "location").has_s() ? op.attr() : stored_desc.attr();
      const ge::Attribute& location = FindAttribute(attributes, "location");
      constant.set_data(
          location.has_s()
              ? external_data_.Read(location.s(), 0, FindAttribute(attributes, "length").i())
              : value.t().data());
      if (stored_desc.dtype() == ge::DT_STRING)
        desc.dims = {UnwrapString(*constant.mutable_data())};
    }
    for (const Dim& dim : desc.dims) constant.add_shape(dim.min);
    if (!op.output_desc().empty()) desc.layout = ReadOutput(op, 0).desc.layout;
    WriteValueInfo(op.name(), desc, *graph_.add_declared());
  }

  // A string starts with the offset and the length of its bytes. Returns that length.
  static int64_t UnwrapString(std::string& data) {
    std::array<uint64_t, 2> header{};
    std::memcpy(header.data(), data.data(), std::min(data.size(), sizeof(header)));
    data = data.substr(std::min<uint64_t>(header[0], data.size()), header[1]);
    return std::ssize(data);
  }

  void AddOp(const ge::Op& op) {
    if (op.type() == "Const" || op.type() == "Constant") return AddConstant(op);
    if (op.type() == "NetOutput") return AddOutputs(op.input());
    std::vector<GeTensor> outputs;
    outputs.reserve(op.output_desc_size());
    for (int i = 0; i < op.output_desc_size(); ++i) outputs.push_back(ReadOutput(op, i));
    if (op.type() == "Data") {
      if (outputs.empty()) ThrowError("has no output, but a Data node needs 1");
      return WriteValueInfo(op.name(), outputs[0].desc, *graph_.add_inputs());
    }
    proto::Node node;
    node.set_name(op.name());
    node.set_op(op.type());
    std::vector<GeTensor> inputs;
    for (const EdgeRef& input : ListDataInputs(op)) {
      const int i = node.inputs_size();
      node.add_inputs(input.carries_data() ? MakeEdgeName(input.producer, input.index) : "");
      if (input.carries_data() && i < op.input_desc_size())
        inputs.push_back(ReadGeTensor(op.input_desc(i)));
    }
    for (int i = 0; i < op.output_desc_size(); ++i) node.add_outputs(MakeEdgeName(op.name(), i));
    for (const ge::Entry& entry : op.attr()) {
      proto::Attribute& attribute = *node.add_attributes();
      attribute.set_name(entry.key());
      ReadAttribute(entry.value(), attribute);
    }
    TranslateGeNode(std::move(node), inputs, outputs, /*is_strict=*/false, graph_);
  }

  const ge::Graph& source_;
  const ExternalDataReader& external_data_;
  std::unordered_map<std::string, EdgeUses> edge_uses_;
  proto::Graph graph_;
};

struct FirstErrorCollector : google::protobuf::io::ErrorCollector {
  void RecordError(int line, int /*column*/, std::string_view message) override {
    if (text.empty()) text = StrFormat("line {}: {}", line + 1, message);
  }
  std::string text;
};

}  // namespace

std::optional<proto::Graph> ReadGeBinary(std::string_view bytes,
                                         const ExternalDataReader& external_data) {
  ge::Model model;
  if (!model.ParseFromString(bytes) || model.graph().empty() || model.graph(0).op().empty())
    return {};
  return GeReader(model.graph(0), external_data).Read();
}

std::optional<proto::Graph> ReadGeText(std::string_view text,
                                       const ExternalDataReader& external_data) {
  constexpr size_t kPrefixLength = 4096;
  if (!text.substr(0, kPrefixLength).contains("graph {")) return {};
  if (text.substr(0, kPrefixLength).contains("ir_version")) {
    ThrowError(
        "this is a ge_onnx dump, which loses attributes; pass the ge_proto dump of the same graph");
  }
  FirstErrorCollector error;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(64);
  parser.RecordErrorsTo(&error);
  ge::Model model;
  if (!parser.ParseFromString(text, &model))
    ThrowError("not a complete ge_proto dump: {}", error.text);
  if (model.graph().empty()) return {};
  return GeReader(model.graph(0), external_data).Read();
}

}  // namespace dvpp
