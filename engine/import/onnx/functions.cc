#include "engine/import/onnx/functions.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>

#include "engine/graph/graph.h"
#include "engine/import/onnx/translator.h"
#include "kernels/base/error.h"
#include "proto/onnx_model.pb.h"

namespace dvpp {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<onnx::Node>;

// Counts the bytes that inlining is about to copy, because nested calls can expand exponentially.
class InlineBudget {
 public:
  void ChargeBytes(size_t bytes) {
    constexpr size_t kMaxBytes = size_t{256} << 20;
    charged_bytes_ += bytes;
    if (charged_bytes_ > kMaxBytes)
      ThrowError(ErrorCode::kLimit, "the model's inlined functions exceed the maximum of {} bytes",
                 kMaxBytes);
  }

 private:
  size_t charged_bytes_ = 0;
};

// NOLINTBEGIN(misc-no-recursion): kMaxNestingDepth bounds the recursion depth.

// Binds the value names and attribute references in a copy of a function's nodes to one call.
class CallBinder {
 public:
  CallBinder(const onnx::Node& caller, const onnx::Function& function, std::string prefix,
             InlineBudget& budget)
      : caller_(caller), function_(function), prefix_(std::move(prefix)), budget_(budget) {
    budget.ChargeBytes(function.ByteSizeLong());
    bound_names_[""] = "";
    for (int i = 0; i < function.inputs_size(); ++i)
      bound_names_[function.inputs(i)] = i < caller.inputs_size() ? caller.inputs(i) : "";
    for (int i = 0; i < std::min(function.outputs_size(), caller.outputs_size()); ++i) {
      if (!caller.outputs(i).empty()) bound_names_[function.outputs(i)] = caller.outputs(i);
    }
  }

  void BindNames(Nodes& nodes) const {
    for (onnx::Node& node : nodes) {
      budget_.ChargeBytes(sizeof(node) + prefix_.size());
      if (!node.name().empty()) node.set_name(prefix_ + node.name());
      for (std::string& name : *node.mutable_inputs()) RenameValue(name);
      for (std::string& name : *node.mutable_outputs()) RenameValue(name);
      auto& attributes = *node.mutable_attributes();
      for (auto attribute = attributes.begin(); attribute != attributes.end();) {
        if (attribute->has_g()) BindNames(*attribute->mutable_g());
        attribute = BindAttribute(*attribute) ? attribute + 1 : attributes.erase(attribute);
      }
    }
  }

 private:
  void RenameValue(std::string& name) const {
    const auto entry = bound_names_.find(name);
    name = entry != bound_names_.end() ? entry->second : prefix_ + name;
    budget_.ChargeBytes(sizeof(std::string) + name.size());
  }

  void BindNames(onnx::Graph& graph) const {
    BindNames(*graph.mutable_nodes());
    for (onnx::Tensor& tensor : *graph.mutable_initializers()) RenameValue(*tensor.mutable_name());
    for (auto* infos :
         {graph.mutable_inputs(), graph.mutable_outputs(), graph.mutable_value_infos()}) {
      for (onnx::ValueInfo& info : *infos) RenameValue(*info.mutable_name());
    }
  }

  // Returns false for a reference to an attribute that has neither an argument nor a default.
  bool BindAttribute(onnx::Attribute& attribute) const {
    budget_.ChargeBytes(sizeof(attribute));
    if (attribute.reference().empty()) return true;
    budget_.ChargeBytes(caller_.attributes_size() + function_.defaults_size());
    for (const auto* attributes : {&caller_.attributes(), &function_.defaults()}) {
      const auto entry =
          std::ranges::find(*attributes, attribute.reference(), &onnx::Attribute::name);
      if (entry == attributes->end()) continue;
      budget_.ChargeBytes(entry->ByteSizeLong());
      const std::string name = attribute.name();
      attribute = *entry;
      attribute.set_name(name);
      return true;
    }
    return false;
  }

  const onnx::Node& caller_;
  const onnx::Function& function_;
  std::string prefix_;
  InlineBudget& budget_;
  std::unordered_map<std::string, std::string> bound_names_;
};

class Inliner {
 public:
  explicit Inliner(const onnx::Model& model) {
    for (const onnx::Function& function : model.functions()) {
      if (function.domain() != kExportDomain)
        functions_[{function.domain(), function.name(), function.overload()}] = &function;
    }
  }

  void InlineCalls(onnx::Graph& graph, int depth) {
    Nodes nodes;
    nodes.Swap(graph.mutable_nodes());
    InlineCalls(nodes, depth, *graph.mutable_nodes());
  }

  int max_depth() const { return max_depth_; }

 private:
  void InlineCalls(Nodes& nodes, int depth, Nodes& output_nodes) {
    max_depth_ = std::max(max_depth_, depth);
    if (depth > kMaxNestingDepth) {
      ThrowError(ErrorCode::kLimit,
                 "bodies and functions nest more than {} deep, the upper limit of max_nesting",
                 kMaxNestingDepth);
    }
    for (onnx::Node& node : nodes) {
      const auto entry = functions_.find({node.domain(), node.op_type(), node.overload()});
      if (entry == functions_.end()) {
        for (onnx::Attribute& attribute : *node.mutable_attributes()) {
          if (attribute.has_g()) InlineCalls(*attribute.mutable_g(), depth + 1);
        }
        output_nodes.Add(std::move(node));
        continue;
      }
      Nodes body = entry->second->nodes();
      CallBinder(node, *entry->second, StrFormat("{}:{}/", node.op_type(), call_count_++), budget_)
          .BindNames(body);
      InlineCalls(body, depth + 1, output_nodes);
    }
  }

  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const onnx::Function*>
      functions_;
  int64_t call_count_ = 0;
  int max_depth_ = 0;
  InlineBudget budget_;
};

// NOLINTEND(misc-no-recursion)

}  // namespace

int InlineFunctions(onnx::Model& model) {
  if (model.functions().empty()) return 0;
  Inliner inliner(model);
  inliner.InlineCalls(*model.mutable_graph(), 0);
  // A function's opsets must be compatible with the model's, but may include other domains.
  for (const onnx::Function& function : model.functions())
    model.mutable_opsets()->MergeFrom(function.opsets());
  return inliner.max_depth();
}

}  // namespace dvpp
