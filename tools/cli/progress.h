#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace dvpp::cli {

// The messages of one finished job.
struct JobResult {
  std::string lines;  // The text for standard output.
  std::optional<std::string> error;
};

// Prints results in job order, whatever their completion order. If there are several jobs and
// standard error is a terminal, it also draws a progress bar.
class ProgressPrinter {
 public:
  explicit ProgressPrinter(size_t job_count);

  // Records and prints `result`. This method is thread-safe.
  void AddResult(size_t job_index, JobResult result);
  // Call after the last result. Returns the number of failed jobs, or throws if printing failed.
  size_t FinishPrinting() const;

 private:
  std::string FormatBar() const;

  size_t job_count_;
  bool has_bar_;
  std::chrono::steady_clock::time_point start_time_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  // A result is buffered until all earlier jobs have finished.
  std::map<size_t, JobResult> pending_results_;
  size_t printed_count_ = 0;
  size_t failure_count_ = 0;
  std::exception_ptr print_error_;
};

}  // namespace dvpp::cli
