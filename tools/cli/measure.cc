#include "tools/cli/measure.h"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace dvpp::cli {
namespace {

// Returns the mean duration of one call, in microseconds.
double TimeRound(const std::function<void()>& candidate) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kRoundDuration(8);
  candidate();  // Warms the caches, which the previous candidate has used.
  const Clock::time_point start = Clock::now();
  int call_count = 0;
  std::chrono::duration<double, std::micro> elapsed_time{};
  for (; elapsed_time < kRoundDuration; elapsed_time = Clock::now() - start, ++call_count)
    candidate();
  return elapsed_time.count() / call_count;
}

}  // namespace

std::vector<Timing> TimeInterleavedCandidates(const std::vector<std::function<void()>>& candidates,
                                              int round_count) {
  std::vector<std::vector<double>> samples(candidates.size());
  for (int round = 0; round < round_count; ++round) {
    for (size_t i = 0; i < candidates.size(); ++i) samples[i].push_back(TimeRound(candidates[i]));
  }
  std::vector<Timing> timings;
  for (std::vector<double>& times : samples) {
    std::ranges::sort(times);
    timings.push_back({.median_us = times[round_count / 2], .min_us = times.front()});
  }
  return timings;
}

double ComputeMaxDifference(const TensorView& a, const TensorView& b) {
  if (a.shape != b.shape)
    ThrowError("cannot compare results of shapes {} and {}", ToString(a.shape), ToString(b.shape));
  double max_difference = 0;
  for (int64_t i = 0, size = a.size(); i < size; ++i) {
    const auto x = a.At<double>(i);
    const auto y = b.At<double>(i);
    if (std::isnan(x) != std::isnan(y)) return INFINITY;
    max_difference = std::fmax(max_difference, std::abs(x - y));
  }
  return max_difference;
}

}  // namespace dvpp::cli
