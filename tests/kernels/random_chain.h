#pragma once

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "tests/kernels/chain_builder.h"

namespace dvpp {

// The source of a RandomChain that has the Steps of an image input, all of which can be fused.
struct ImageInput {
  std::string_view file;  // If empty, the source is a uint8 [H, W, C] array with random strides.
  ImageHeader header;
};

// A seeded random chain of image Steps. Value 0 is the source. A seed must give the same chain on
// every platform, so no call may draw random numbers for two arguments: their evaluation order is
// unspecified.
class RandomChain {
 public:
  // Without `image_input`, the source has a random type and layout, and any Step may follow any
  // other.
  RandomChain(uint32_t seed, const std::optional<ImageInput>& image_input);

  const Program& program() const { return builder_.program(); }
  std::vector<const Instruction*> ListInstructions() const { return builder_.ListInstructions(); }
  // Returns the source tensor within `memory`, which has source_bytes() bytes.
  TensorView GetSourceView(std::byte* memory) const;
  int64_t source_bytes() const {
    return source_element_count_ * GetElementSize(program()[0].desc.dtype);
  }
  void FillSource(std::byte* memory);
  // Returns the maximum difference between two correct results of the first `count` Steps.
  double GetTolerance(size_t count) const { return tolerances_[count - 1]; }
  const std::string& description() const { return description_; }

 private:
  int64_t DrawInteger(int64_t low, int64_t high);
  bool DrawOneIn(int64_t denominator) { return DrawInteger(1, denominator) == 1; }
  int64_t DrawLength();
  template <typename T>
  T DrawChoice(std::initializer_list<T> choices) {
    return choices.begin()[DrawInteger(0, std::ssize(choices) - 1)];
  }
  PadMode DrawPadMode() {
    using enum PadMode;
    return DrawChoice({kConstant, kEdge, kReflect, kWrap, kSymmetric});
  }
  const TensorDesc& current_desc() const { return builder_.current_desc(); }
  ImageAxes image_axes() const { return GetImageAxes(layout_, current_desc().rank()); }
  void EmitStep(std::string_view name, const Step& step, std::vector<ValueId> operands = {});

  void AddArbitrarySteps();
  void AddImageInputSteps(const ImageInput& input);
  void AddSource(DType dtype, const Shape& shape);
  void AddSlice();
  void AddResample();
  void AddResampleWith(CoordinateTransform transform);
  void AddPad();
  void AddGather();
  void AddPermute();
  void AddReshape();
  void AddConvert();
  void AddArithmetic();
  // These methods add the Steps that a RowSource computes. They are defined in
  // random_row_source.cc.
  double DrawReal(double low, double high) {
    return low + (high - low) * static_cast<double>(DrawInteger(0, 999)) / 999;
  }
  std::vector<double> DrawReals(int64_t count, double low, double high);
  // Sets the tolerance for a Step that can scale values by up to `gain`.
  void AddRoundingTolerance(double gain);
  void AddWarp();
  void AddRemap();
  void AddBlur();
  void AddCorrelate();
  void AddAdjustColor();
  void AddConvertColor();
  void AddChannelMatMul();
  void AddBinaryOp();
  void AddYuvToRgb();

  std::mt19937 random_;
  ChainBuilder builder_;
  std::string_view file_;
  Strides strides_;
  int64_t source_offset_ = 0;
  int64_t source_element_count_ = 0;

  Layout layout_ = Layout::kNhwc;
  double max_magnitude_ = 255;  // Bounds the absolute value of the current result.
  double tolerance_ = 0;
  std::vector<double> tolerances_;
  std::string description_;
};

}  // namespace dvpp
