#include "tools/cli/progress.h"

#include <unistd.h>

#include <cstdio>

#include "tools/cli/commands.h"

namespace dvpp::cli {
namespace {

// Write errors are ignored, so that a closed terminal does not stop the jobs.
void WriteStderr(const std::string& text) { std::ignore = std::fputs(text.c_str(), stderr); }

}  // namespace

ProgressPrinter::ProgressPrinter(size_t job_count)
    : job_count_(job_count), has_bar_(job_count > 1 && isatty(STDERR_FILENO) != 0) {
  if (has_bar_) WriteStderr(FormatBar());
}

void ProgressPrinter::AddResult(size_t job_index, JobResult result) {
  const std::scoped_lock lock(mutex_);
  if (result.error) ++failure_count_;
  pending_results_[job_index] = std::move(result);
  if (has_bar_) WriteStderr("\r\x1B[K");  // Erases the line.
  while (const auto next_result = pending_results_.extract(printed_count_)) {
    ++printed_count_;
    try {
      WriteStdout(next_result.mapped().lines);
      if (const auto& error = next_result.mapped().error) ReportError(*error);
    } catch (const std::exception&) {
      print_error_ = std::current_exception();  // The remaining outputs are still written.
    }
  }
  if (has_bar_ && printed_count_ < job_count_) WriteStderr(FormatBar());
}

size_t ProgressPrinter::FinishPrinting() const {
  if (print_error_) std::rethrow_exception(print_error_);
  return failure_count_;
}

// Returns a line such as "[#####---------------] 25/100, 1 failed, 0:42 left"
std::string ProgressPrinter::FormatBar() const {
  constexpr size_t kBarWidth = 20;
  const size_t finished_count = printed_count_ + pending_results_.size();
  std::string bar =
      StrFormat("[{:-<{}}] {}/{}", std::string(kBarWidth * finished_count / job_count_, '#'),
                kBarWidth, finished_count, job_count_);
  if (failure_count_ > 0) bar += StrFormat(", {} failed", failure_count_);
  if (finished_count > 0) {
    const auto remaining_time = (std::chrono::steady_clock::now() - start_time_) / finished_count *
                                (job_count_ - finished_count);
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(remaining_time).count();
    bar += StrFormat(", {}:{:02} left", seconds / 60, seconds % 60);
  }
  return bar;
}

}  // namespace dvpp::cli
