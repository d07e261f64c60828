#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "engine/backends/create_engine.h"
#include "engine/export/onnx_export.h"
#include "engine/import/message.h"
#include "engine/import/nesting.h"
#include "engine/loader/loader.h"
#include "engine/plugin/dvpp_plugin.h"
#include "engine/plugin/errors.h"
#include "engine/plugin/inputs.h"
#include "engine/plugin/pointers.h"
#include "engine/preload/preloaded.h"
#include "engine/recipe/recipe.h"
#include "engine/report/report.h"
#include "engine/runtime/batch.h"
#include "kernels/base/file.h"

struct DvppEngine {
  std::shared_ptr<const dvpp::Engine> engine;
};

struct DvppPlan : dvpp::Plan {
  using Plan::Plan;
};

struct DvppPreloaded : dvpp::preload::Preloaded {
  using Preloaded::Preloaded;
};

namespace dvpp {
namespace {

struct OwnedBuffer : DvppBuffer {
  explicit OwnedBuffer(std::string content) : DvppBuffer{}, bytes(std::move(content)) {
    data = bytes.c_str();
    size = bytes.size();
  }
  std::string bytes;
};

// Adapts a function that throws to one that returns a DvppError.
template <auto kFunction, typename... Args>
DvppError* CatchErrors(Args... args) noexcept {
  try {
    kFunction(args...);
    return nullptr;
  } catch (...) {
    return ToApiError(std::current_exception());
  }
}

void ReturnBuffer(std::string bytes, DvppBuffer** buffer) {
  DvppBuffer*& result = DerefNonNull(buffer, "the result pointer");
  result = new OwnedBuffer(std::move(bytes));
}

proto::Graph ParseMessage(const void* bytes, size_t size) {
  proto::Graph message;
  if (!ParseNested(MakeStringView(bytes, size, "graph"), message))
    ThrowError("not a dvpp.proto.Graph message: cannot parse the {} bytes of graph", size);
  return message;
}

Graph ParseGraph(const Engine& engine, const void* bytes, size_t size) {
  Graph graph = ReadGraph(ParseMessage(bytes, size));
  ApplyShapes(engine.options, graph);
  return graph;
}

std::string RenderReport(const proto::Plan& plan, int32_t format) {
  switch (format) {
    case DVPP_FORMAT_MESSAGE: return plan.SerializeAsString();
    case DVPP_FORMAT_TEXT: return ToText(plan);
    case DVPP_FORMAT_JSON: return ToJson(plan);
    case DVPP_FORMAT_DOT: return ToDot(plan);
    default: ThrowError("format is {}, needs a DvppFormat", format);
  }
}

void InitializeEngine(const DvppOption* options, size_t count, DvppEngine** engine) {
  DvppEngine*& result = DerefNonNull(engine, "engine");
  Options engine_options;
  for (const DvppOption& option : MakeSpan(options, count, "options")) {
    engine_options.Set(&DerefNonNull(option.name, "an option's name"),
                       &DerefNonNull(option.value, "an option's value"));
  }
  result = new DvppEngine{CreateEngine(std::move(engine_options))};
}

void ListEngineOps(const DvppEngine* engine, DvppBuffer** ops) {
  ReturnBuffer(ListOps(*DerefNonNull(engine, "engine").engine).SerializeAsString(), ops);
}

void ImportFile(const char* path, DvppBuffer** graph) {
  const std::string model = ReadModelFile(&DerefNonNull(path, "path"));
  const auto import_model = [&] {
    return ImportModel(model, ExternalDataReader(path)).SerializeAsString();
  };
  ReturnBuffer(WithErrorContext([&] { return path; }, import_model), graph);
}

void ImportBytes(const void* model, size_t size, DvppBuffer** graph) {
  ReturnBuffer(
      ImportModel(MakeStringView(model, size, "model"), ExternalDataReader()).SerializeAsString(),
      graph);
}

void CheckGraph(const DvppEngine* engine, const void* graph, size_t size, int32_t format,
                DvppBuffer** report) {
  const Engine& checking_engine = *DerefNonNull(engine, "engine").engine;
  ReturnBuffer(
      RenderReport(ExplainGraph(checking_engine, ParseGraph(checking_engine, graph, size)), format),
      report);
}

void CompileGraph(const DvppEngine* engine, const void* graph, size_t size, DvppPlan** plan) {
  DvppPlan*& result = DerefNonNull(plan, "plan");
  const std::shared_ptr<const Engine>& shared_engine = DerefNonNull(engine, "engine").engine;
  result = new DvppPlan(shared_engine, ParseGraph(*shared_engine, graph, size));
}

void ExplainCompiledPlan(const DvppPlan* plan, int32_t format, DvppBuffer** report) {
  ReturnBuffer(RenderReport(ExplainPlan(DerefNonNull(plan, "plan")), format), report);
}

AllocateOutput WrapAllocator(DvppAllocate allocate, void* context) {
  DerefNonNull(allocate, "allocate");
  return [=](size_t index, const TensorView& output) {
    const DvppTensor desc{.dtype = static_cast<int32_t>(output.dtype),
                          .rank = static_cast<int32_t>(output.rank()),
                          .shape = output.shape.begin()};
    void* memory = allocate(context, index, &desc, output.bytes());
    const bool is_aligned = reinterpret_cast<uintptr_t>(memory) % GetElementSize(output.dtype) == 0;
    if (output.size() > 0 && (memory == nullptr || !is_aligned)) {
      ThrowError("allocate returned no aligned memory for output {}, {}", index,
                 ToString(output.desc()));
    }
    return static_cast<std::byte*>(memory);
  };
}

void RunPlan(const DvppPlan* plan, const DvppTensor* inputs, size_t count, DvppAllocate allocate,
             void* context) {
  RunOnHost(DerefNonNull(plan, "plan"), MakeSpan(inputs, count, "inputs"),
            WrapAllocator(allocate, context));
}

void RunOnDevice(const DvppPlan* plan, const DvppTensor* inputs, size_t count,
                 DvppAllocate allocate, void* context, void* stream) {
  DerefNonNull(plan, "plan")
      .RunOnDevice(ReadInputsInMemory(MakeSpan(inputs, count, "inputs")),
                   WrapAllocator(allocate, context), stream);
}

std::string_view GetImageModeName(proto::ImageMode mode) {
  switch (mode) {
    case proto::IMAGE_MODE_COLOR: return "color";
    case proto::IMAGE_MODE_COMPOSITE_ALPHA: return "composite_alpha";
    case proto::IMAGE_MODE_LABELS: return "labels";
  }
  std::unreachable();  // The proto2 parser stores only known enumerators.
}

void DescribeGraph(const void* graph, size_t size, DvppBuffer** signature) {
  using Json = nlohmann::ordered_json;
  const proto::Graph message = ParseMessage(graph, size);
  Json inputs = Json::array();
  for (const proto::ValueInfo& input : message.inputs()) {
    inputs.push_back({{"name", input.name()},
                      {"dtype", GetName(DTypeFromNumber(input.dtype()))},
                      {"sequence", input.sequence()},
                      {"image_mode", GetImageModeName(input.image_mode())}});
  }
  const Json root = {{"inputs", inputs}, {"outputs", message.outputs()}};
  ReturnBuffer(root.dump(-1, ' ', false, Json::error_handler_t::replace), signature);
}

JoinMode ToJoinMode(int32_t join) {
  switch (join) {
    case DVPP_JOIN_APART: return JoinMode::kNone;
    case DVPP_JOIN_STACK: return JoinMode::kStack;
    case DVPP_JOIN_CONCAT: return JoinMode::kConcat;
    case DVPP_JOIN_PAD: return JoinMode::kPad;
    default: ThrowError("join is {}, needs a DvppJoin", join);
  }
}

void RunBatchWithOptions(const DvppPlan* plan, const DvppTensor* inputs, size_t input_count,
                         size_t item_count, const DvppBatchOptions* options, DvppAllocate allocate,
                         void* context) {
  BatchOptions batch_options{.join_mode = ToJoinMode(DerefNonNull(options, "options").join),
                             .continue_on_error = options->item_errors != nullptr};
  if (options->is_canceled != nullptr) {
    batch_options.is_canceled = [options] {
      return options->is_canceled(options->cancellation_context) != 0;
    };
  }
  if (batch_options.continue_on_error && batch_options.join_mode != JoinMode::kNone)
    ThrowError("join is {}, but item_errors requires DVPP_JOIN_APART", options->join);
  const std::span all_inputs = MakeSpan(inputs, input_count * item_count, "inputs");
  const auto run_item = [&](size_t item_index, const AllocateOutput& allocate_output) {
    RunOnHost(*plan, all_inputs.subspan(item_index * input_count, input_count), allocate_output);
  };
  const std::vector<ItemError> errors = RunBatch(DerefNonNull(plan, "plan"), item_count, run_item,
                                                 batch_options, WrapAllocator(allocate, context));
  if (options->item_errors == nullptr) return;
  std::fill_n(options->item_errors, item_count, nullptr);
  for (const ItemError& error : errors)
    options->item_errors[error.index] = ToApiError(error.cause, static_cast<int64_t>(error.index));
}

void RunBatchWithJoin(const DvppPlan* plan, const DvppTensor* inputs, size_t input_count,
                      size_t item_count, int32_t join, DvppAllocate allocate, void* context) {
  const DvppBatchOptions options{.join = join};
  RunBatchWithOptions(plan, inputs, input_count, item_count, &options, allocate, context);
}

void ReadRecipeFileWithOverrides(const char* path, const char* overrides, DvppBuffer** result) {
  const std::string config = ReadModelFile(&DerefNonNull(path, "path"));
  const auto describe_recipe = [&] {
    return recipe::DescribeRecipe(config, &DerefNonNull(overrides, "overrides"));
  };
  ReturnBuffer(WithErrorContext([&] { return path; }, describe_recipe), result);
}

void ReadRecipeBytesWithOverrides(const void* config, size_t size, const char* overrides,
                                  DvppBuffer** result) {
  ReturnBuffer(recipe::DescribeRecipe(MakeStringView(config, size, "config"),
                                      &DerefNonNull(overrides, "overrides")),
               result);
}

void ReadRecipeFile(const char* path, DvppBuffer** result) {
  ReadRecipeFileWithOverrides(path, "{}", result);
}

void ReadRecipeBytes(const void* config, size_t size, DvppBuffer** result) {
  ReadRecipeBytesWithOverrides(config, size, "{}", result);
}

void ExportOnnx(const void* text, size_t size, const void* model, size_t model_size,
                DvppBuffer** onnx) {
  ReturnBuffer(recipe::ExportOnnx(MakeStringView(text, size, "recipe"),
                                  MakeStringView(model, model_size, "model")),
               onnx);
}

void PreloadBytes(const DvppEngine* engine, const void* text, size_t size,
                  DvppPreloaded** preloaded) {
  DvppPreloaded*& result = DerefNonNull(preloaded, "preloaded");
  result =
      new DvppPreloaded(DerefNonNull(engine, "engine").engine, MakeStringView(text, size, "text"));
}

void PreloadFile(const DvppEngine* engine, const char* path, DvppPreloaded** preloaded) {
  const std::string text = ReadFile(&DerefNonNull(path, "path"), 0, preload::kMaxFileSize + 1);
  WithErrorContext([&] { return path; },
                   [&] { PreloadBytes(engine, text.data(), text.size(), preloaded); });
}

void ExplainPreloaded(const DvppPreloaded* preloaded, DvppBuffer** report) {
  ReturnBuffer(DerefNonNull(preloaded, "preloaded").Report(), report);
}

void RunPreloaded(const DvppPreloaded* preloaded, const char* op, const DvppTensor* inputs,
                  size_t count, const DvppOption* settings, size_t setting_count,
                  DvppAllocate allocate, void* context) {
  preload::Settings preload_settings;
  for (const DvppOption& setting : MakeSpan(settings, setting_count, "settings")) {
    preload_settings.emplace_back(&DerefNonNull(setting.name, "a setting's name"),
                                  &DerefNonNull(setting.value, "a setting's value"));
  }
  DerefNonNull(preloaded, "preloaded")
      .Run(&DerefNonNull(op, "op"), ReadInputsInMemory(MakeSpan(inputs, count, "inputs")),
           preload_settings, WrapAllocator(allocate, context));
}

constexpr DvppApi kApi = {
    .Initialize = CatchErrors<InitializeEngine>,
    .Finalize = [](DvppEngine* engine) { delete engine; },
    .ListOps = CatchErrors<ListEngineOps>,
    .ImportFile = CatchErrors<ImportFile>,
    .ImportBytes = CatchErrors<ImportBytes>,
    .Check = CatchErrors<CheckGraph>,
    .Compile = CatchErrors<CompileGraph>,
    .Explain = CatchErrors<ExplainCompiledPlan>,
    .Run = CatchErrors<RunPlan>,
    .RunOnDevice = CatchErrors<RunOnDevice>,
    .ReleasePlan = [](DvppPlan* plan) { delete plan; },
    .ReleaseBuffer = [](DvppBuffer* buffer) { delete static_cast<OwnedBuffer*>(buffer); },
    .ReleaseError = ReleaseApiError,
    .Describe = CatchErrors<DescribeGraph>,
    .RunBatch = CatchErrors<RunBatchWithJoin>,
    .ReadRecipeFile = CatchErrors<ReadRecipeFile>,
    .ReadRecipeBytes = CatchErrors<ReadRecipeBytes>,
    .ExportOnnx = CatchErrors<ExportOnnx>,
    .PreloadFile = CatchErrors<PreloadFile>,
    .PreloadBytes = CatchErrors<PreloadBytes>,
    .ExplainPreloaded = CatchErrors<ExplainPreloaded>,
    .RunPreloaded = CatchErrors<RunPreloaded>,
    .ReleasePreloaded = [](DvppPreloaded* preloaded) { delete preloaded; },
    .RunBatchWithOptions = CatchErrors<RunBatchWithOptions>,
    .ReadRecipeFileWithOverrides = CatchErrors<ReadRecipeFileWithOverrides>,
    .ReadRecipeBytesWithOverrides = CatchErrors<ReadRecipeBytesWithOverrides>,
};

}  // namespace
}  // namespace dvpp

[[gnu::visibility("default")]] const DvppApi* DvppGetApi(uint32_t version) {
  return version >= 1 && version <= DVPP_API_VERSION ? &dvpp::kApi : nullptr;
}
