#include "engine/runtime/plan.h"

#include <algorithm>

#include "engine/runtime/graph_checks.h"
#include "kernels/base/text.h"

namespace dvpp {
namespace {

// Folds the values that are the same for every input, and fixes each node's layout, so that
// neither is recomputed for each new size.
Graph FoldConstants(Graph graph, const LoweredGraph& lowered) {
  for (Node& node : graph.nodes) {
    if (!node.inputs.empty() && node.GetInputPort(0).kind == Port::Kind::kImage)
      node.layout = node.ResolveLayout(lowered.GetValue(node.inputs[0]).desc);
    const auto has_data = [&](EdgeId edge) { return lowered.GetValue(edge).data != nullptr; };
    if (!std::ranges::all_of(node.outputs, has_data)) continue;
    for (const EdgeId edge : node.outputs) {
      const Value& value = lowered.GetValue(edge);
      graph.edges[edge].constant = Tensor::FromBytes(value.desc.dtype, GetMaxShape(value.desc.dims),
                                                     AsBytes(value.View(value.data)));
      graph.edges[edge].declared = value.desc;
    }
  }
  return graph;
}

BackendIndex FindAvailableDevice(const BackendList& backends) {
  const auto device_entry = std::ranges::find_if(backends, [](const BackendEntry& entry) {
    return entry.is_device() && !entry.GetUnavailableReason();
  });
  return device_entry == backends.end()
             ? kNoBackend
             : static_cast<BackendIndex>(device_entry - backends.begin());
}

}  // namespace

Plan::Plan(std::shared_ptr<const Engine> engine, Graph graph)
    : engine_(std::move(engine)),
      graph_(std::move(graph)),
      input_roles_(FindInputRoles(graph_)),
      counters_(graph_.nodes.size(), engine_->backends.size()) {
  CheckRunnable(graph_);
  const LoweredGraph lowered(graph_, DescribeDeclaredInputs(*engine_, graph_),
                             engine_->options.limits);
  CheckOutputsAreTensors(graph_, lowered);
  folded_graph_ = FoldConstants(graph_, lowered);
}

std::shared_ptr<const Executable> Plan::GetExecutable(std::span<const Input> inputs,
                                                      RunState& state) const {
  if (inputs.size() != graph_.inputs.size()) {
    ThrowError("{} inputs were given, but the graph has {}: [{}]", inputs.size(),
               graph_.inputs.size(),
               Join(graph_.inputs, [&](EdgeId edge) { return graph_.edges[edge].name; }));
  }
  state.arguments.clear();
  state.cache_key.clear();
  // A device becomes unavailable in a forked child.
  for (const BackendEntry& entry : engine_->backends)
    state.cache_key.push_back(entry.GetUnavailableReason() ? '0' : '1');
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Edge& edge = graph_.edges[graph_.inputs[i]];
    const auto bind_item = [&](const Input& input, std::optional<size_t> item_index) {
      Argument& argument = state.arguments.emplace_back(
          BindArgument(input, edge, input_roles_[i], engine_->options.limits, state.copies));
      argument.input_index = i;
      argument.item_index = item_index;
      AppendCacheKey(argument, state.cache_key);
    };
    const auto bind_input = [&] {
      // A single tensor for a sequence input is a sequence of one.
      if (!inputs[i].items || !edge.sequence) return bind_item(inputs[i], std::nullopt);
      for (size_t k = 0; k < inputs[i].items->size(); ++k) {
        WithErrorContext([&] { return StrFormat("item {}", k); },
                         [&] { bind_item((*inputs[i].items)[k], k); });
      }
    };
    WithErrorContext([&] { return StrFormat("input '{}'", edge.name); }, bind_input);
    state.cache_key.push_back(';');
  }
  std::shared_ptr<const Executable> executable = cache_.Find(state.cache_key);
  if (executable == nullptr) {
    executable = std::make_shared<Executable>(*engine_, folded_graph_, state.arguments, counters_);
    ++specialization_count_;
    cache_.Insert(state.cache_key, executable);
  }
  return executable;
}

void Plan::Run(std::span<const Input> inputs, const AllocateOutput& allocate) const {
  std::unique_ptr<RunState> state = state_pool_.Acquire();
  {
    const std::shared_ptr<const Executable> executable = GetExecutable(inputs, *state);
    const LoweredGraph& lowered = executable->lowered();
    DeviceRuns device_runs(engine_->backends, *state);
    executable->Run(state->arguments, allocate, state->workspace, device_runs);
    for (const ValueId id : lowered.outputs())
      device_runs.EnsureOnHost(lowered.program(), id, state->workspace.value_addresses[id]);
    device_runs.Finish();
  }
  state_pool_.Release(std::move(state));
}

// Each tensor gets a host mirror, whose pages are touched only if a host kernel needs it.
void Plan::RunOnDevice(std::span<const Input> inputs, const AllocateOutput& allocate,
                       void* native_stream) const {
  if (const auto reason = GetNoDeviceReason(engine_->backends))
    ThrowError(ErrorCode::kUnsupported, "there is no device: {}", *reason);
  const BackendIndex device_index = FindAvailableDevice(engine_->backends);
  std::unique_ptr<RunState> state = state_pool_.Acquire();
  {
    DeviceRuns device_runs(engine_->backends, *state);
    DeviceRun& device_run = device_runs.GetOrBegin(device_index, native_stream);
    const auto create_mirror = [&](const TensorView& tensor) {
      return state->copies.emplace_back(tensor.dtype, tensor.shape).view();
    };
    std::vector<Input> mirrors(std::from_range, inputs);
    std::vector<size_t> resident_indices;
    for (size_t i = 0; i < std::min(inputs.size(), input_roles_.size()); ++i) {
      const TensorView& tensor = inputs[i].tensor;
      if (inputs[i].items || graph_.edges[graph_.inputs[i]].sequence || !tensor.dense())
        ThrowError("input {} is in device memory, and so must be a dense tensor", i);
      mirrors[i].tensor = create_mirror(tensor);
      if (input_roles_[i] == InputRole::kData && inputs[i].kind == InputKind::kTensor &&
          device_run.IsDense(tensor)) {
        resident_indices.push_back(i);
      } else {
        device_run.Download(tensor.data, ViewAsBytes(mirrors[i].tensor));
      }
    }
    const std::shared_ptr<const Executable> executable = GetExecutable(mirrors, *state);
    const LoweredGraph& lowered = executable->lowered();
    for (const size_t i : resident_indices)
      device_run.MarkDeviceResident(lowered.inputs()[i], inputs[i].tensor.data);

    struct MirroredOutput {
      TensorView host;
      std::byte* device = nullptr;
    };
    std::vector<MirroredOutput> outputs(graph_.outputs.size());
    const auto allocate_mirrored_output = [&](size_t i, const TensorView& output) {
      outputs[i] = {.host = create_mirror(output), .device = allocate(i, output)};
      return outputs[i].host.data;
    };
    executable->Run(state->arguments, allocate_mirrored_output, state->workspace, device_runs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const ValueId id = lowered.outputs()[i];
      device_runs.EnsureOnHost(lowered.program(), id, outputs[i].host.data, device_index);
      device_run.CopyToOutput(id, outputs[i].host, outputs[i].device);
    }
    device_runs.Finish();
  }
  state_pool_.Release(std::move(state));
}

}  // namespace dvpp
