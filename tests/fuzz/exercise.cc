#include "tests/fuzz/exercise.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <list>

#include "engine/backends/create_engine.h"
#include "engine/import/message.h"
#include "engine/loader/loader.h"
#include "engine/preload/preloaded.h"
#include "engine/report/report.h"
#include "kernels/codec/encode.h"

namespace dvpp::fuzz {
namespace {

constexpr int64_t kMaxInputBytes = 1 << 20;

Options MakeLimitedOptions() {
  Options options;
  options.soc = "Ascend910B4";
  options.threads = 1;
  options.limits = {.max_pixels = 1 << 16, .max_jpeg_scans = 20, .max_memory = 4 << 20};
  return options;
}

const std::shared_ptr<const Engine>& GetEngine() {
  static const std::shared_ptr<const Engine> kEngine = CreateEngine(MakeLimitedOptions());
  return kEngine;
}

// Returns a tensor that repeats 0 to 4, which are also valid sizes, axes and box coordinates.
Tensor MakeCountingTensor(DType dtype, const Shape& shape) {
  if (ComputeByteSize(dtype, shape) > kMaxInputBytes)
    ThrowError("the input size is {} bytes, expected at most the fuzzer's maximum of {}",
               ComputeByteSize(dtype, shape), kMaxInputBytes);
  const Tensor tensor(dtype, shape);
  DispatchType(dtype, [&]<typename T>(T) {
    const std::span elements(tensor.view().as<T>(), tensor.view().size());
    for (size_t i = 0; i < elements.size(); ++i) elements[i] = CastValue<T>(i % 5);
  });
  return tensor;
}

TensorView GetSmallJpeg() {
  static const Tensor kBuffer(DType::kUint8, {8192});
  [[maybe_unused]] static const bool kIsEncoded = [] {
    codec::EncodeJpeg(MakeCountingTensor(DType::kUint8, {40, 50, 3}).view(), 75, kBuffer.view());
    return true;
  }();
  return kBuffer.view().Slice(0, 0, GetEncodedLength(kBuffer.view()));
}

std::vector<Tensor> RunPlan(const Plan& plan, std::span<const Input> inputs) {
  std::vector<Tensor> outputs(plan.graph().outputs.size());
  plan.Run(inputs, [&](size_t i, const TensorView& output_view) {
    return (outputs[i] = Tensor(output_view.dtype, output_view.shape)).view().data;
  });
  return outputs;
}

// Sets each dynamic dimension to `target_size`, clamped to its range.
void RunAtSize(const Plan& plan, int64_t target_size) {
  const Graph& graph = plan.graph();
  std::list<Tensor> storage;
  std::vector<Input> inputs;
  for (const InputRole role : FindInputRoles(graph)) {
    const TensorDesc& desc = graph.edges[graph.inputs[inputs.size()]].declared;
    Shape shape;
    for (const Dim& dim : desc.dims)
      shape.push_back(
          std::clamp(desc.rank() == 4 && shape.empty() ? 1 : target_size, dim.min, dim.max));
    inputs.push_back(
        {.tensor = role == InputRole::kFile
                       ? GetSmallJpeg()
                       : storage.emplace_back(MakeCountingTensor(desc.dtype, shape)).view()});
  }
  const std::vector<Tensor> outputs = RunPlan(plan, inputs);
  const LoweredGraph ranges(graph, DescribeDeclaredInputs(plan.engine(), graph),
                            plan.engine().options.limits);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorDesc& inferred_desc = ranges.GetValue(graph.outputs[i]).desc;
    const TensorDesc actual = outputs[i].view().desc();
    if (!inferred_desc.is_described() ||
        (inferred_desc.dtype == actual.dtype &&
         std::ranges::equal(inferred_desc.dims, actual.dims, HasOverlap)))
      continue;
    std::ignore = std::fputs(StrFormat("output {} is {}, but {} was inferred\n", i,
                                       ToString(actual), ToString(inferred_desc))
                                 .c_str(),
                             stderr);
    std::abort();
  }
}

void RenderReports(const Engine& engine, const Graph& graph) {
  const proto::Plan report = ExplainGraph(engine, graph);
  for (const auto render_report : {ToText, ToJson, ToDot}) render_report(report);
}

// An Error from one operation must not prevent the next from being fuzzed.
void IgnoreError(const auto& operation) {
  try {
    operation();
  } catch (const Error&) {
    return;
  }
}

Graph ImportJsonGraph(std::string_view text) {
  return ReadGraph(ImportModel(text, ExternalDataReader()));
}

}  // namespace

void ExerciseGraph(const proto::Graph& message) {
  Graph graph = ReadGraph(message);
  IgnoreError([&] { RenderReports(*GetEngine(), graph); });
  const Plan plan(GetEngine(), std::move(graph));
  for (const int64_t target_size : {0, 1, 18}) IgnoreError([&] { RunAtSize(plan, target_size); });
}

void ExerciseOpInfo(OpInfoTable table) {
  static Engine engine = *CreateEngine(MakeLimitedOptions());
  static const Graph kGraph = ImportJsonGraph(R"({"steps": [
      {"step": "resize", "size": [40, 40], "like": "opencv"}, {"step": "center_crop", "size": 20},
      {"step": "normalize", "mean": 0.5, "std": 0.5}]})");
  engine.chip.ops = std::move(table);
  ListOps(engine);
  RenderReports(engine, kGraph);
}

void ExercisePreload(std::string_view text) { preload::Preloaded(GetEngine(), text).Report(); }

void ExerciseImage(std::string_view file) {
  static const Plan kCropPlan(
      GetEngine(), ImportJsonGraph(R"({"steps": [{"step": "center_crop", "size": 9}]})"));
  static const Plan kWholeImagePlan(GetEngine(),
                                    ImportJsonGraph(R"({"input": "gray", "steps": []})"));
  static const Plan kLabelsPlan(GetEngine(),
                                ImportJsonGraph(R"({"input": "labels", "steps": []})"));
  const TensorView bytes = TensorView::Dense(DType::kUint8, {std::ssize(file)}, file.data());
  const std::array inputs = {Input{.tensor = bytes, .kind = InputKind::kImageFile}};
  for (const Plan* plan : {&kCropPlan, &kWholeImagePlan, &kLabelsPlan})
    IgnoreError([&] { RunPlan(*plan, inputs); });
}

}  // namespace dvpp::fuzz
