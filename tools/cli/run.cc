#include <gflags/gflags.h>

#include <cstdlib>
#include <filesystem>
#include <opencv2/core/utility.hpp>

#include "kernels/base/file.h"
#include "kernels/base/text.h"
#include "kernels/base/thread_pool.h"
#include "proto/value_info.h"
#include "tools/cli/jobs.h"
#include "tools/cli/npy.h"
#include "tools/cli/output_names.h"
#include "tools/cli/preview.h"
#include "tools/cli/progress.h"

DEFINE_string(out, "", "run: the output directory");
DEFINE_bool(preview, false, "run: also write a PNG of each output that is an image");

namespace dvpp::cli {
namespace {

namespace fs = std::filesystem;

void CreateDirectories(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) {
    ThrowError(ErrorCode::kIo, "cannot create the directory {}: {}", directory.string(),
               error.message());
  }
}

// Appends a line to `lines` for each file that it writes.
void WriteResult(const std::string& name, const TensorView& output, Layout layout,
                 std::string& lines) {
  WriteNpy(name + ".npy", output);
  lines += StrFormat("{}.npy  {}\n", ToPrintable(name), ToString(output.desc()));
  if (!FLAGS_preview) return;
  if (const std::optional<std::string> png = EncodePreviewPng(output, layout)) {
    WriteFile(name + ".png", {*png});
    lines += StrFormat("{}.png\n", ToPrintable(name));
  }
}

JobResult RunJob(const client::Plan& plan, const proto::Plan& report, const Job& job,
                 std::span<const std::string> names, std::vector<Tensor>& outputs) {
  JobResult result;
  try {
    const std::vector<Input> inputs = job.LoadInputs();
    WithErrorSubject(job.subject, [&] { plan.Run(ToApiTensors(inputs), MakeAllocator(outputs)); });
    if (!job.subdirectory.empty()) CreateDirectories(fs::path(FLAGS_out) / job.subdirectory);
    for (int i = 0; i < report.outputs_size(); ++i) {
      WriteResult(names[i], outputs[i].view(), ReadDesc(report.outputs(i)).layout, result.lines);
    }
  } catch (const Error& error) {
    result.error = error.what();
  } catch (const std::exception& error) {
    result.error = StrFormat("{}: {}", job.subject, error.what());
  }
  return result;
}

// Each thread holds one job's files at a time. Returns the number of failed jobs.
size_t RunJobs(const client::Plan& plan, const proto::Plan& report, const std::vector<Job>& jobs,
               Executor& executor) {
  // The paths are generated in advance, so that they do not depend on the completion order.
  OutputNamer namer(FLAGS_out, jobs);
  std::vector<std::vector<std::string>> names(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    for (const proto::ValueInfo& output : report.outputs())
      names[i].push_back(namer.GeneratePath(jobs[i], output.name()));
  }
  ProgressPrinter progress(jobs.size());
  std::vector<std::vector<Tensor>> outputs_by_thread(executor.thread_count());
  ParallelFor(executor, std::ssize(jobs), [&](size_t index, int thread_index) {
    progress.AddResult(
        index, RunJob(plan, report, jobs[index], names[index], outputs_by_thread[thread_index]));
  });
  return progress.FinishPrinting();
}

// If a CANN toolkit is installed, reports which nodes fell back to the host.
void PrintPlacement(const proto::Plan& report) {
  if (report.has_no_device()) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets the environment.
    if (std::getenv("ASCEND_HOME_PATH") != nullptr)
      ReportError("note: nothing ran on DVPP: " + report.no_device());
    return;
  }
  std::vector<std::vector<std::string>> rows;
  for (const proto::PlacedNode& node : report.nodes()) {
    if (node.has_last_fallback())
      rows.push_back({"  " + node.name(), node.op(), node.last_fallback()});
  }
  WriteStdout(StrFormat("Nodes run: {}\n{}{}", CountRuns(report),
                        rows.empty() ? "" : "Not on DVPP, for some or all inputs:\n",
                        FormatTable(rows)));
}

}  // namespace

int RunModel(Arguments arguments, const Options& options) {
  if (arguments.empty() || FLAGS_out.empty())
    ThrowError("usage: dvpp run MODEL INPUT... --out DIR");
  const client::Engine engine = CreateEngine(options);
  const std::string graph = GetPlugin().ImportFile(arguments[0]);
  client::Plan plan = WithErrorSubject(arguments[0], [&] { return engine.CompileGraph(graph); });
  const auto report = ParseMessage<proto::Plan>(plan.Explain(DVPP_FORMAT_MESSAGE));
  for (const std::string& note : report.notes()) ReportError("note: " + note);
  const std::vector<Job> jobs =
      ListJobs(arguments.subspan(1), GetNames(report.inputs()), FLAGS_out);
  CreateDirectories(FLAGS_out);

  // The engine has validated the option.
  ThreadPool pool(options.contains("threads") ? static_cast<int>(ToInt(Trim(options.at("threads"))))
                                              : 0);
  if (pool.thread_count() > 1 && std::ssize(jobs) >= pool.thread_count()) {
    // With a file for each thread, parallelism within a file would oversubscribe the cores.
    Options single_threaded_options = options;
    single_threaded_options["threads"] = "1";
    plan = CreateEngine(single_threaded_options).CompileGraph(graph);
    cv::setNumThreads(1);
  }
  const size_t failure_count = RunJobs(plan, report, jobs, pool);
  PrintPlacement(ParseMessage<proto::Plan>(plan.Explain(DVPP_FORMAT_MESSAGE)));
  if (failure_count > 0 && jobs.size() > 1)
    ReportError(StrFormat("{} of {} inputs failed", failure_count, jobs.size()));
  return failure_count == 0 ? 0 : 1;
}

}  // namespace dvpp::cli
