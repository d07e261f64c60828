#include "kernels/base/executor.h"

#include <gtest/gtest.h>

#include <vector>

#include "kernels/base/error.h"
#include "kernels/base/thread_pool.h"

namespace dvpp {
namespace {

TEST(ParallelForTest, VisitsEachIndexOnceWithinMaxThreads) {
  ThreadPool pool(4);
  std::vector<int> visit_counts(1000);
  const auto visit_index = [&](int64_t index, int thread_index) {
    ++visit_counts[index];
    EXPECT_LT(thread_index, 2);
  };
  ParallelFor(pool, 1000, visit_index, /*max_threads=*/2);
  ParallelFor(pool, 0, visit_index);
  EXPECT_EQ(visit_counts, std::vector(1000, 1));
}

TEST(ParallelForTest, StopsAndRethrowsErrorOfLowestIndex) {
  ThreadPool pool(4);
  std::atomic<int> call_count = 0;
  try {
    ParallelFor(pool, 1000, [&](int64_t index, int /*thread_index*/) {
      ++call_count;
      if (index >= 10) ThrowError("index {}", index);
    });
    FAIL() << "ParallelFor did not throw, expected the Error of index 10";
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "index 10");
  }
  EXPECT_LE(call_count, 10 + pool.thread_count());
}

}  // namespace
}  // namespace dvpp
