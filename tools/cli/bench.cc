#include <gflags/gflags.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "kernels/base/text.h"
#include "proto/value_info.h"
#include "tools/cli/jobs.h"
#include "tools/cli/measure.h"
#include "tools/cli/noise.h"
#include "tools/cli/single_op.h"

DEFINE_string(op, "", "bench: the op to time, instead of a MODEL");
DEFINE_string(dtype, "uint8", "bench --op: the type of the input");
DEFINE_string(
    with, "",
    "bench --op: attributes and constant inputs, such as 'mode=linear;sizes=1,3,224,224'");

namespace dvpp::cli {
namespace {

using Json = nlohmann::ordered_json;

// The graph compiled with one backend preferred. Nodes that it does not support fall back.
struct Candidate {
  std::string name;
  client::Plan plan;
  std::vector<Tensor> outputs;
  std::string run_counts;  // The result of CountRuns after one run.
};

bool HasRunOn(const proto::Plan& report, std::string_view backend) {
  return std::ranges::any_of(report.nodes(), [&](const proto::PlacedNode& node) {
    return std::ranges::contains(node.runs(), backend, &proto::PlacedNode::Runs::backend);
  });
}

// Runs each enabled backend once, and omits it if it runs no node. The engine's last backend is
// always the last candidate, because the others are compared with it.
std::vector<Candidate> CompileCandidates(const std::string& graph, Options options,
                                         std::span<const DvppTensor> inputs) {
  const auto op_list = ParseMessage<proto::OpList>(CreateEngine(options).ListOps());
  const std::vector<std::string> backends(op_list.backends().begin(), op_list.backends().end());
  const std::string enabled_backends =
      options.contains("backends") ? ToLowerCase(options["backends"]) : Join(backends);
  std::vector<Candidate> candidates;
  for (size_t i = 0; i < backends.size(); ++i) {
    const bool is_baseline = i + 1 == backends.size();
    if (!is_baseline && !std::ranges::contains(Split(enabled_backends, ','), backends[i])) continue;
    options["backends"] = Join(std::span(backends).subspan(i));
    Candidate candidate{.name = backends[i], .plan = CreateEngine(options).CompileGraph(graph)};
    candidate.plan.Run(inputs, MakeAllocator(candidate.outputs));
    const auto report = ParseMessage<proto::Plan>(candidate.plan.Explain(DVPP_FORMAT_MESSAGE));
    candidate.run_counts = CountRuns(report);
    if (is_baseline || HasRunOn(report, candidate.name)) candidates.push_back(std::move(candidate));
  }
  return candidates;
}

Json MeasureBackends(const std::string& graph, const Options& options, const std::string& subject,
                     const std::vector<Input>& inputs) {
  const std::vector<DvppTensor> tensors = ToApiTensors(inputs);
  std::vector<Candidate> candidates = CompileCandidates(graph, options, tensors);
  std::vector<std::function<void()>> runs;
  runs.reserve(candidates.size());
  for (Candidate& candidate : candidates)
    runs.emplace_back([&] { candidate.plan.Run(tensors, MakeAllocator(candidate.outputs)); });
  const std::vector<Timing> timings = TimeInterleavedCandidates(runs);
  const std::vector<Tensor>& baseline_outputs = candidates.back().outputs;
  Json results = Json::array();
  for (size_t i = 0; i < candidates.size(); ++i) {
    double max_error = 0;
    for (size_t k = 0; k < baseline_outputs.size(); ++k) {
      const TensorView& output = candidates[i].outputs[k].view();
      // The outputs of two JPEG encoders can differ in length.
      const bool has_same_shape = output.shape == baseline_outputs[k].view().shape;
      max_error = std::max(max_error, has_same_shape
                                          ? ComputeMaxDifference(output, baseline_outputs[k].view())
                                          : INFINITY);
    }
    results.push_back({{"backend", candidates[i].name},
                       {"nodes", candidates[i].run_counts},
                       {"median_us", timings[i].median_us},
                       {"min_us", timings[i].min_us},
                       {"speedup", timings.back().median_us / timings[i].median_us},
                       {"max_error", max_error}});
  }
  return {{"input", subject}, {"results", results}};
}

std::string ToText(const Json& measurement) {
  const std::string baseline = measurement["results"].back()["backend"];
  std::vector<std::vector<std::string>> rows = {
      {"backend", "nodes ran on", "median us", "min us", "vs " + baseline, "max error"}};
  for (const Json& result : measurement["results"]) {
    const auto get_number = [&](const char* key) { return result[key].get<double>(); };
    rows.push_back(
        {result["backend"], result["nodes"], StrFormat("{:.1f}", get_number("median_us")),
         StrFormat("{:.1f}", get_number("min_us")), StrFormat("{:.2f}x", get_number("speedup")),
         StrFormat("{:.3g}", get_number("max_error"))});
  }
  return StrFormat("{}\n{}\n", ToPrintable(measurement["input"].get<std::string>()),
                   FormatTable(rows));
}

}  // namespace

int RunBenchmark(Arguments arguments, const Options& options) {
  const bool is_json = GetOutputFormat({"text", "json"}) == "json";
  if (FLAGS_op.empty() && arguments.empty())
    ThrowError("usage: dvpp bench MODEL [INPUT...], or dvpp bench --op TYPE");
  if (FLAGS_op.empty() && IsPreloadFile(arguments[0])) {
    if (arguments.size() > 1)
      ThrowError("a preload file is timed on noise, and takes no INPUT, but got '{}'",
                 arguments[1]);
    return BenchmarkPreloadFile(arguments[0], options);
  }
  Options shaped_options = options;
  std::string graph;
  if (FLAGS_op.empty()) {
    graph = GetPlugin().ImportFile(arguments[0]);
    arguments = arguments.subspan(1);
  } else {
    const auto op_list = ParseMessage<proto::OpList>(CreateEngine(options).ListOps());
    const proto::Op& op = FindOp(op_list.ops(), FLAGS_op);
    graph = BuildSingleOpGraph(op, DTypeFromName(FLAGS_dtype), FLAGS_with).SerializeAsString();
    shaped_options.emplace(
        "shape", TakesFile(op) ? "?" : (op.name() == "YUVToRGB" ? "1620,1920" : "1,?,?,3"));
  }
  const auto report = ParseMessage<proto::Plan>(
      CreateEngine(shaped_options).CheckGraph(graph, DVPP_FORMAT_MESSAGE));

  Json measurements = Json::array();
  const auto measure_inputs = [&](const std::string& subject, const std::vector<Input>& inputs) {
    measurements.push_back(WithErrorSubject(
        subject, [&] { return MeasureBackends(graph, shaped_options, subject, inputs); }));
    if (!is_json) WriteStdout(ToText(measurements.back()));
  };
  if (arguments.empty()) {
    std::vector<Input> inputs;
    std::ranges::transform(report.inputs(), std::back_inserter(inputs), MakeNoise);
    const auto format_input = [](const Input& input) {
      return ToString(input.tensor.view().desc());
    };
    measure_inputs("noise, " + Join(inputs, format_input), inputs);
  } else {
    for (const Job& job : ListJobs(arguments, GetNames(report.inputs())))
      measure_inputs(job.subject, job.LoadInputs());
  }
  if (is_json) WriteStdout(measurements.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
  return 0;
}

}  // namespace dvpp::cli
