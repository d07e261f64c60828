#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

#include "engine/graph/graph.h"
#include "engine/lowering/graph_scope.h"
#include "engine/lowering/program_builder.h"

namespace dvpp {

// A lowering throws this if it needs a value that depends on the actual input. The node's outputs
// then have no dtype or shape until the Plan specializes.
struct DeferLowering : std::exception {};

// The elements of a parameter input. An omitted input is empty.
class ParameterValues {
 public:
  ParameterValues(const ProgramBuilder& builder, ValueId id, std::string_view port,
                  bool& is_placeholder);

  int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // Throws unless there are `count` elements.
  const ParameterValues& ExpectSize(int64_t count) const;

  // These require an integer dtype. GetInt throws DeferLowering unless the range is static.
  Dim GetRange(int64_t i) const;
  int64_t GetInt(int64_t i) const;
  // Accepts any dtype. Throws an Error for NaN or infinity, and DeferLowering if not yet known.
  double GetReal(int64_t i) const;
  // Returns `placeholder` until the value is known. No shape may depend on the result.
  double GetRealOr(int64_t i, double placeholder) const;

 private:
  const ProgramBuilder& builder_;
  ValueId id_;
  std::string_view port_;
  bool& is_placeholder_;
  TensorView view_;
  int64_t size_ = 0;
};

// The interface through which an op's `lower` function reads its node and emits Steps. Lowering
// runs on size ranges at compile time, and again on exact sizes for each new set of input sizes.
class LoweringContext {
 public:
  static constexpr ValueId kAbsent = GraphScope::kAbsent;

  LoweringContext(ProgramBuilder& builder, const Node& node, int32_t node_index,
                  std::span<const ValueId> inputs, std::span<ValueId> outputs)
      : builder_(builder),
        node_(node),
        node_index_(node_index),
        inputs_(inputs),
        outputs_(outputs) {}

  // Returns the first input, which is the main operand of most ops.
  ValueId x() const { return inputs_[0]; }
  // Returns kAbsent for an omitted optional input.
  ValueId GetInput(std::string_view port) const;
  std::span<const ValueId> inputs() const { return inputs_; }
  ParameterValues ReadParameter(std::string_view port) {
    return {builder_, GetInput(port), port, is_placeholder_};
  }
  // Returns the header of the image file in the input `port`, or nullopt if it is not yet known.
  std::optional<ImageHeader> ReadHeader(std::string_view port) const;
  // These return copies, because Emit invalidates references into the Program.
  TensorDesc GetDesc(ValueId id) const { return builder_.program()[id].desc; }
  Dims GetDims(ValueId id) const { return builder_.program()[id].desc.dims; }
  DType GetDType(ValueId id) const { return builder_.program()[id].desc.dtype; }
  bool IsConstant(ValueId id) const { return builder_.program()[id].is_constant; }
  const Instruction* FindProducer(ValueId id) const { return builder_.program().FindProducer(id); }

  const Node& node() const { return node_; }
  // Returns null if `id` is a tensor.
  const Sequence* GetSequence(ValueId id) const { return builder_.program()[id].sequence; }
  ParameterValues ReadParameter(ValueId id, std::string_view name) {
    return {builder_, id, name, is_placeholder_};
  }
  ProgramBuilder& builder() { return builder_; }

  // Lowers one iteration of the node's body and returns its outputs. `inputs` excludes captures.
  std::vector<ValueId> LowerBody(std::span<const ValueId> inputs);
  // Calls the op's `lower` function.
  void LowerNode();
  template <typename T>
  const T& GetAttribute(std::string_view name) const {
    return std::get<T>(*node_.Find(name));
  }
  // Maps a string attribute to `values`, which has one entry for each choice in its AttrDef.
  template <typename T>
  T MapChoice(std::string_view name, std::initializer_list<T> values) const {
    return values.begin()[FindChoiceIndex(name)];
  }

  ValueId Emit(const Step& step, std::span<const ValueId> operands) {
    return builder_.Emit(step, operands, node_index_, is_placeholder_);
  }
  ValueId Emit(const Step& step, std::initializer_list<ValueId> operands) {
    return Emit(step, std::span(operands));
  }
  // Marks all Steps emitted from now on as placeholders, which are never evaluated.
  void MarkPlaceholder() { is_placeholder_ = true; }
  ValueId AddConstant(const TensorView& tensor) { return builder_.AddConstant(tensor); }
  ValueId AddScalar(DType dtype, double value);
  // Adds a placeholder for a parameter that depends on the actual input.
  ValueId AddUnknown(DType dtype, const Dims& dims) {
    return builder_.AddValue({.desc = {.dtype = dtype, .dims = dims}, .is_constant = true});
  }
  ValueId AddSizes(const Dims& dims) { return builder_.AddSizes(dims); }

  void SetLayout(ValueId id, Layout layout, bool is_layout_inferred = false) {
    builder_.GetMutableDesc(id).layout = layout;
    builder_.GetMutableDesc(id).is_layout_inferred = is_layout_inferred;
  }

  size_t output_count() const { return outputs_.size(); }
  void SetOutput(ValueId result, size_t output = 0) { outputs_[output] = result; }

 private:
  size_t FindChoiceIndex(std::string_view name) const;

  ProgramBuilder& builder_;
  const Node& node_;
  int32_t node_index_;
  std::span<const ValueId> inputs_;
  std::span<ValueId> outputs_;
  bool is_placeholder_ = false;
};

// Normalizes `axis` to [0, rank). A negative axis counts from the end.
size_t ResolveAxis(int64_t axis, size_t rank);

// Normalizes each axis, keeping their order. Throws for a duplicate.
AxisVector<size_t> ResolveAxes(std::span<const int64_t> axes, size_t rank);
AxisVector<size_t> ResolveAxes(const ParameterValues& axes, size_t rank);

// Returns 0, 1, ..., count - 1.
AxisVector<size_t> ListLeadingAxes(size_t count);

// Resolves `axes`, or returns the first `count` axes if `axes` is empty.
AxisVector<size_t> ResolveAxesOrLeading(const ParameterValues& axes, size_t count, size_t rank);

}  // namespace dvpp
