#include "engine/runtime/executable.h"

#include <algorithm>

#include "engine/runtime/graph_checks.h"
#include "engine/runtime/image_input.h"
#include "engine/runtime/memory_estimate.h"
#include "kernels/base/strided.h"

namespace dvpp {

Executable::Executable(const Engine& engine, const Graph& graph,
                       std::span<const Argument> arguments, Counters& counters)
    : engine_(engine),
      graph_(graph),
      counters_(counters),
      arguments_(std::from_range, arguments),
      compiled_graph_(engine, graph, DescribeArguments(), CompileMode::kRun),
      last_instructions_(graph.nodes.size()) {
  CheckLowering();
  RecordFallbacks();
  for (const ValueId id : lowered().outputs()) outputs_.push_back(program()[id].View(nullptr));
  buffer_assignment_ = AssignBuffers(program(), compiled_graph_.segments, lowered().outputs());
  CheckMemoryLimit(buffer_assignment_.workspace_size);

  for (const Segment& segment : compiled_graph_.segments) {
    for (const Instruction* instruction : segment.instructions)
      if (instruction->node >= 0) last_instructions_[instruction->node] = instruction;
  }
  for (const Segment& segment : compiled_graph_.segments) {
    const Kernel* kernel = tasks_.emplace_back(PrepareTask(segment)).kernel.get();
    if (kernel == nullptr) continue;
    scratch_size_ =
        std::max(scratch_size_, kernel->GetScratchSize(engine.executor->thread_count()));
  }
  CheckMemoryLimit(buffer_assignment_.workspace_size + scratch_size_);
}

std::vector<InputValue> Executable::DescribeArguments() const {
  std::vector<InputValue> inputs;
  inputs.reserve(arguments_.size());
  for (const Argument& argument : arguments_) {
    const Edge& edge = graph_.edges[graph_.inputs[argument.input_index]];
    InputValue& input = inputs.emplace_back(argument.input_index);
    Value& value = input.value;
    value.desc = argument.tensor.desc();
    value.desc.layout = edge.declared.layout;
    value.is_constant = argument.role == InputRole::kParameter;
    if (value.is_constant) value.data = argument.tensor.data;
    if (argument.header) value.header = &*argument.header;
    if (!argument.tensor.dense()) value.strides = &argument.tensor.strides;
    if (!argument.needs_conversion) continue;
    input.emit_conversion = [&argument, &edge, this](ProgramBuilder& builder, ValueId source) {
      return EmitImageConversion(builder, source, argument, edge, engine_.options.image);
    };
  }
  return inputs;
}

std::string Executable::GetNodeLabel(int32_t node_index) const {
  return node_index >= 0 ? graph_.nodes[node_index].GetLabel()
                         : StrFormat("input '{}'", graph_.edges[graph_.inputs[~node_index]].name);
}

void Executable::CheckLowering() {
  for (const int32_t node_index : lowered().skipped_nodes()) {
    ThrowError(ErrorCode::kUnsupported, "{}: the shape of its result cannot be inferred",
               GetNodeLabel(node_index));
  }
  CheckOutputsAreTensors(graph_, lowered());
  for (const Instruction& instruction : program().instructions) {
    // Checks even a tensor that fusion never stores, because its offsets must not overflow.
    WithErrorContext([&] { return GetNodeLabel(instruction.node); },
                     [&] { program()[instruction.result].bytes(); });
  }
  table_size_ = EstimateTotalTableSize(program());
}

void Executable::CheckMemoryLimit(int64_t workspace_size) const {
  int64_t total_size = workspace_size + table_size_ + lowered().constant_bytes();
  for (const TensorView& output : outputs_) total_size += output.bytes();
  const int64_t max_memory = engine_.options.limits.max_memory;
  if (total_size <= max_memory) return;

  // The error names the node whose tables or stored result are largest.
  const Instruction* largest_instruction = nullptr;
  int64_t largest_size = -1;
  for (const Segment& segment : compiled_graph_.segments) {
    const int64_t result_size = program()[segment.result()].bytes();
    const int64_t element_count = CountElements(program()[segment.result()].desc.dims).max;
    bool has_result_size = false;
    for (const Instruction* instruction : segment.instructions) {
      int64_t size = EstimateTableSize(program(), *instruction);
      // Later casts and transposes only inherit the size.
      if (!has_result_size &&
          CountElements(program()[instruction->result].desc.dims).max == element_count) {
        has_result_size = true;
        size += result_size;
      }
      if (size <= largest_size) continue;
      largest_instruction = instruction;
      largest_size = size;
    }
  }
  ThrowError(ErrorCode::kLimit, "{}the run needs {} bytes, which is more than max_memory ({})",
             largest_instruction != nullptr ? GetNodeLabel(largest_instruction->node) + ": " : "",
             total_size, max_memory);
}

void Executable::RecordFallbacks() const {
  for (const Placement& placement : compiled_graph_.placements) {
    if (placement.device_index == kNoBackend && !placement.match.instructions.empty())
      counters_.SetFallbackReason(placement.match.node_indices.back(), placement.reason);
  }
}

Executable::Task Executable::PrepareTask(const Segment& segment) const {
  Task task{.segment = &segment};
  if (program()[segment.result()].bytes() == 0) return task;
  if (segment.backend_index == kNoBackend) {
    const int32_t node_index = segment.instructions.back()->node;
    std::string_view reason = compiled_graph_.no_device_reason.value_or("");
    for (const Placement& placement : compiled_graph_.placements) {
      if (std::ranges::contains(placement.match.node_indices, node_index))
        reason = placement.reason;
    }
    ThrowError(ErrorCode::kUnsupported,
               "{}: no enabled backend supports it. It is not on the device because {}",
               GetNodeLabel(node_index), reason);
  }
  task.kernel =
      engine_.backends[segment.backend_index].backend->Prepare(program(), segment.instructions);
  for (const Instruction* instruction : segment.instructions) {
    if (instruction->node >= 0 && instruction == last_instructions_[instruction->node])
      task.run_counts.push_back(&counters_.run_count(instruction->node, segment.backend_index));
  }
  return task;
}

void Executable::Run(std::span<const Argument> arguments, const AllocateOutput& allocate,
                     Workspace& workspace, DeviceRuns& device_runs) const {
  std::byte* const memory = workspace.Reserve(buffer_assignment_.workspace_size + scratch_size_);
  std::vector<std::byte*>& addresses = workspace.value_addresses;
  addresses.resize(program().values.size());
  std::ranges::transform(program().values, addresses.begin(),
                         [](const Value& value) { return const_cast<std::byte*>(value.data); });
  for (size_t i = 0; i < arguments.size(); ++i)
    addresses[lowered().inputs()[i]] = arguments[i].tensor.data;
  for (const auto& [alias, input] : compiled_graph_.input_aliases) {
    device_runs.EnsureOnHost(program(), input, addresses[input]);
    addresses[alias] = addresses[input];
  }
  workspace.output_addresses.resize(outputs_.size());
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const ValueId id = lowered().outputs()[i];
    workspace.output_addresses[i] =
        program()[id].has_dynamic_size() ? nullptr : allocate(i, outputs_[i]);
    if (addresses[id] == nullptr) addresses[id] = workspace.output_addresses[i];
  }

  const KernelContext context{.data = addresses,
                              .scratch = memory + buffer_assignment_.workspace_size,
                              .executor = engine_.executor.get()};
  for (size_t i = 0; i < tasks_.size(); ++i) {
    const Segment& segment = *tasks_[i].segment;
    if (buffer_assignment_.offsets[i] != BufferAssignment::kCallerMemory)
      addresses[segment.result()] = memory + buffer_assignment_.offsets[i];
    // Invalid data can only fail in a decoder, which is the first instruction of its segment.
    WithErrorContext([&] { return GetNodeLabel(segment.instructions.front()->node); },
                     [&] { RunTask(tasks_[i], context, device_runs); });
  }
  CopyRemainingOutputs(allocate, workspace, device_runs);
}

// NOLINTBEGIN(misc-no-recursion): only device tasks fall back, and only to host tasks.
void Executable::RunTask(const Task& task, KernelContext context, DeviceRuns& device_runs) const {
  if (task.kernel == nullptr) return;
  const Segment& segment = *task.segment;
  if (engine_.backends[segment.backend_index].is_device())
    context.device_run = &device_runs.GetOrBegin(segment.backend_index);
  for (const Instruction* instruction :
       device_runs.empty() ? Chain() : Chain(segment.instructions)) {
    for (const ValueId id : instruction->operands)
      device_runs.EnsureOnHost(program(), id, context.data[id],
                               /*excluded_backend=*/segment.backend_index);
  }
  try {
    task.kernel->Run(context);
  } catch (const UnsupportedCallError& error) {
    return RunOnHostBackends(segment, context, device_runs, error.what());
  }
  for (std::atomic<int64_t>* count : task.run_counts)
    count->fetch_add(1, std::memory_order_relaxed);
}

// This fallback is rare, so its kernels and buffers are not cached.
void Executable::RunOnHostBackends(const Segment& segment, const KernelContext& context,
                                   DeviceRuns& device_runs, const std::string& reason) const {
  std::vector<Segment> host_segments;
  SplitAmongHostBackends(program(), segment.instructions, engine_.backends, host_segments);
  if (std::ranges::contains(host_segments, kNoBackend, &Segment::backend_index))
    ThrowError(ErrorCode::kUnsupported, "{}, and the option backends forbids the host", reason);
  for (const Instruction* instruction : segment.instructions)
    counters_.SetFallbackReason(instruction->node, reason);

  std::vector<std::byte*> addresses(std::from_range, context.data);
  std::vector<std::shared_ptr<std::byte>> buffers;
  const auto allocate = [&](int64_t size) {
    return buffers.emplace_back(AllocateBytes(size)).get();
  };
  for (const Segment& host_segment : host_segments) {
    const Task task = PrepareTask(host_segment);
    const ValueId result = host_segment.result();
    if (result != segment.result()) addresses[result] = allocate(program()[result].bytes());
    RunTask(task,
            {.data = addresses,
             .scratch = allocate(task.kernel->GetScratchSize(context.executor->thread_count())),
             .executor = context.executor},
            device_runs);
  }
}
// NOLINTEND(misc-no-recursion)

// No kernel writes an output that is an input, a constant, an earlier output or an encoded file.
void Executable::CopyRemainingOutputs(const AllocateOutput& allocate, Workspace& workspace,
                                      DeviceRuns& device_runs) const {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const ValueId id = lowered().outputs()[i];
    if (workspace.value_addresses[id] == workspace.output_addresses[i]) continue;
    TensorView source = outputs_[i];
    source.data = workspace.value_addresses[id];
    device_runs.EnsureOnHost(program(), id, source.data);
    if (program()[id].has_dynamic_size()) {
      source.shape[0] = GetEncodedLength(source);
      workspace.output_addresses[i] = allocate(i, source);
    }
    Copy(source, TensorView::Dense(source.dtype, source.shape, workspace.output_addresses[i]));
  }
}

}  // namespace dvpp
