#pragma once

// Builds a graph of ONNX opset 18 nodes and engine nodes, with overloaded arithmetic operators.

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/graph/graph.h"

namespace dvpp::recipe {

inline constexpr int64_t kOpset = 18;

class GraphBuilder;
using Attributes = std::vector<std::pair<std::string, Attribute>>;

// A reference to a value in a GraphBuilder. A default-constructed one omits an optional input.
struct ValueRef {
  // Adds an ONNX node whose inputs are this value and then `other_inputs`.
  ValueRef ApplyOp(std::string_view op, const std::vector<ValueRef>& other_inputs = {},
                   const Attributes& attributes = {}) const;
  ValueRef CastTo(DType target_dtype) const;
  ValueRef Gather(const Ints& indices, int64_t axis = 0) const;
  ValueRef Reshape(const Ints& shape) const;
  ValueRef Transpose(const Ints& permutation) const;

  GraphBuilder* builder = nullptr;
  std::string name;
  DType dtype = DType::kUnknown;
};

// An op of docs/ops.md that ONNX lacks, or that has attribute values which ONNX lacks.
struct EngineNode {
  std::string_view op;
  std::vector<ValueRef> inputs;  // The first is the image, whose dtype the output has.
  Attributes attributes;
  int64_t channel_count = 0;  // The number of channels in the image.
};

// Builds the graph that the engine runs. The ONNX export overrides the virtual functions.
class GraphBuilder {
 public:
  struct Node {
    std::string op;
    std::vector<std::string> inputs;
    std::string output;
    Attributes attributes;
    bool is_onnx_op = true;
  };

  struct Port {
    std::string name;
    TensorDesc desc;
    ImageMode image_mode = ImageMode::kColor;
  };

  GraphBuilder() = default;
  GraphBuilder(const GraphBuilder&) = delete;  // Each ValueRef points to its builder.
  GraphBuilder& operator=(const GraphBuilder&) = delete;
  virtual ~GraphBuilder() = default;

  // Sets the name prefix of the nodes that are added next.
  void SetScope(std::string_view scope) { scope_ = scope; }

  ValueRef AddInput(const Port& input);
  // Adds an input for RGBA images, and returns the composited pixels, which `rgb_input` describes.
  virtual ValueRef AddRgbaInput(const Port& rgb_input) { return AddInput(rgb_input); }
  void AddOutput(const std::string& name, const ValueRef& value, const Dims& dims,
                 bool is_first = false);

  // Generates the output name from the scope and `label`, which defaults to the op name.
  ValueRef AddNode(Node node, DType dtype, std::string_view label = {});
  virtual ValueRef AddEngineNode(const EngineNode& node);

  // These add a constant, which has rank 1 unless it is a scalar or has a `shape`.
  ValueRef AddInts(const Ints& values);
  ValueRef AddDoubles(const Reals& values) { return AddConstant(DType::kFloat64, values); }
  ValueRef AddScalar(DType dtype, double value) { return AddConstant(dtype, {value}, Shape()); }
  ValueRef AddConstant(DType dtype, const Reals& values, const std::optional<Shape>& shape = {});

  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  // Returns the nodes on which an output depends, in topological order.
  std::vector<Node> ListLiveNodes() const;

 private:
  std::string scope_;
  std::vector<Node> nodes_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

// A number becomes a scalar constant with the dtype of the other operand.
using Operand = std::variant<ValueRef, double>;

ValueRef operator+(const ValueRef& a, const Operand& b);
ValueRef operator-(const ValueRef& a, const Operand& b);
ValueRef operator*(const ValueRef& a, const Operand& b);
ValueRef operator/(const ValueRef& a, const Operand& b);
ValueRef operator-(double a, const ValueRef& b);
ValueRef operator/(double a, const ValueRef& b);

// These are named after the ONNX op that they add.
ValueRef Min(const ValueRef& a, const Operand& b);
ValueRef Max(const ValueRef& a, const Operand& b);
ValueRef Clip(const ValueRef& x, double min_value, double max_value);
inline ValueRef Floor(const ValueRef& x) { return x.ApplyOp("Floor"); }
inline ValueRef Ceil(const ValueRef& x) { return x.ApplyOp("Ceil"); }
inline ValueRef Round(const ValueRef& x) { return x.ApplyOp("Round"); }  // Ties round to even.
inline ValueRef ReduceMin(const ValueRef& x) { return x.ApplyOp("ReduceMin"); }
inline ValueRef ReduceMax(const ValueRef& x) { return x.ApplyOp("ReduceMax"); }
ValueRef Concat(const std::vector<ValueRef>& parts, int64_t axis = 0);

// Returns `if_true` where `test` is positive, and `if_false` elsewhere. Both must be finite.
ValueRef SelectIfPositive(const ValueRef& test, const ValueRef& if_true, const Operand& if_false);
// Returns zeros. If an element of `test` is positive, the run fails in a node named `message`.
ValueRef AssertNotPositive(const ValueRef& test, std::string_view message);

}  // namespace dvpp::recipe
