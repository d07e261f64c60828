#include "engine/ort/kernel.h"

#include <algorithm>

namespace dvpp::ort {
namespace {

thread_local OrtKernelContext* current_context = nullptr;

class SessionExecutor final : public Executor {
 public:
  explicit SessionExecutor(int max_threads) : max_threads_(max_threads) {}

  int thread_count() const override { return max_threads_; }

  // ONNX Runtime does not expose its thread count. If that is lower, the extra calls find no work.
  void ParallelRun(int max_threads, const std::function<void(int)>& work) override {
    if (max_threads <= 1) return work(0);
    const std::function<void(int)>* work_pointer = &work;
    const auto call_work = [](void* data, size_t thread_index) {
      (**static_cast<decltype(work_pointer)*>(data))(static_cast<int>(thread_index));
    };
    Ort::KernelContext(current_context)
        .ParallelFor(call_work, max_threads, 0, static_cast<void*>(&work_pointer));
  }

 private:
  int max_threads_;
};

// Returns the index in `values` of each of `edges`, matched by name.
std::vector<size_t> FindValueIndices(const Graph& graph, const std::vector<EdgeId>& edges,
                                     const std::vector<Ort::ConstValueInfo>& values) {
  std::vector<size_t> indices;
  for (const EdgeId edge : edges) {
    const std::string& name = graph.edges[edge].name;
    const auto value = std::ranges::find(values, name, GetValueName);
    if (value == values.end()) ThrowError("the fused node has no input or output '{}'", name);
    indices.push_back(value - values.begin());
  }
  return indices;
}

}  // namespace

std::shared_ptr<Executor> CreateSessionExecutor(int max_threads) {
  return std::make_shared<SessionExecutor>(max_threads);
}

Kernel::Kernel(std::shared_ptr<const Engine> engine, Graph graph, Ort::ConstNode fused_node)
    : OrtNodeComputeInfo{.ort_version_supported = kApiVersion},
      plan_(std::move(engine), std::move(graph)),
      input_indices_(FindValueIndices(plan_.graph(), plan_.graph().inputs, fused_node.GetInputs())),
      output_indices_(
          FindValueIndices(plan_.graph(), plan_.graph().outputs, fused_node.GetOutputs())) {
  // The Plan manages the state of each run.
  CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    *state = nullptr;
    return nullptr;
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
    return CatchAsStatus([&] { static_cast<Kernel*>(self)->Run(context); });
  };
}

void Kernel::Run(OrtKernelContext* context) const {
  const Ort::KernelContext kernel_context(context);
  std::vector<Input> inputs;
  inputs.reserve(input_indices_.size());
  std::vector<Ort::Value> item_copies;  // The API has no zero-copy access to a sequence's items.
  for (const size_t index : input_indices_) {
    const Ort::ConstValue value = kernel_context.GetInput(index);
    if (value.IsTensor()) {
      inputs.push_back({.tensor = AsTensorView(value)});
      continue;
    }
    std::vector<Input>& items = inputs.emplace_back().items.emplace(value.GetCount());
    for (size_t i = 0; i < items.size(); ++i) {
      item_copies.push_back(
          value.GetValue(static_cast<int>(i), Ort::AllocatorWithDefaultOptions()));
      items[i].tensor = AsTensorView(item_copies.back().GetConst());
    }
  }
  current_context = context;
  plan_.Run(inputs, [&](size_t index, const TensorView& output) {
    Ort::UnownedValue value =
        kernel_context.GetOutput(output_indices_[index], output.shape.begin(), output.rank());
    return static_cast<std::byte*>(value.GetTensorMutableRawData());
  });
}

}  // namespace dvpp::ort
