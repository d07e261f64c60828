#pragma once

#include <span>
#include <string>

#include "tools/cli/plugin.h"

namespace dvpp::cli {

// The positional arguments after the command name.
using Arguments = std::span<const std::string>;

// Each command returns the exit status.
int RunModel(Arguments arguments, const Options& options);
int ExplainModel(Arguments arguments, const Options& options);
int RunBenchmark(Arguments arguments, const Options& options);
int PrintOps(Arguments arguments, const Options& options);
int CheckPreloadFile(Arguments arguments, const Options& options);
int RunSelftest(Arguments arguments, const Options& options);

// RunBenchmark uses these for a preload file.
bool IsPreloadFile(const std::string& path);
int BenchmarkPreloadFile(const std::string& path, const Options& options);

// Returns the value of --format, which must be one of `allowed_formats`.
std::string GetOutputFormat(std::initializer_list<std::string_view> allowed_formats);

void WriteStdout(std::string_view text);
void ReportError(std::string_view message);

// Parses a message that the plugin serialized.
template <typename Message>
Message ParseMessage(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes))
    ThrowError("the plugin returned an invalid {} message of {} bytes", message.GetTypeName(),
               bytes.size());
  return message;
}

}  // namespace dvpp::cli
