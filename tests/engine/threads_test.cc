// Tests one Plan on many threads, and in a forked child. ThreadSanitizer runs these too.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "engine/backends/create_engine.h"
#include "engine/import/message.h"
#include "engine/loader/loader.h"
#include "engine/report/report.h"
#include "engine/runtime/batch.h"
#include "kernels/base/file.h"
#include "proto/value_info.h"

namespace dvpp {
namespace {

Plan CompileLetterbox(std::string_view threads, std::string_view backends = "fused,opencv") {
  Options options;
  options.Set("threads", threads);
  options.Set("backends", backends);
  const std::string model = ReadFile(DVPP_ROOT "/examples/letterbox.onnx");
  return {CreateEngine(options), ReadGraph(ImportModel(model, ExternalDataReader()))};
}

// Each index gives a different size.
Input MakeImage(int64_t index) {
  static const Tensor kSource = [] {
    const Tensor source(DType::kUint8, {700, 900, 3});
    for (int64_t i = 0; i < source.view().size(); ++i) source.view().as<uint8_t>()[i] = i * i / 97;
    return source;
  }();
  return {.tensor = kSource.view().Slice(0, 0, 700 - 7 * index).Slice(1, index, 800)};
}

std::string RunPlan(const Plan& plan, const Input& input) {
  Tensor output;
  plan.Run({&input, 1}, [&](size_t, const TensorView& desc) {
    return (output = Tensor(desc.dtype, desc.shape)).view().data;
  });
  return std::string(AsBytes(output.view()));
}

void RunOnThreads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int thread = 0; thread < count; ++thread) threads.emplace_back(work, thread);
}

// Returns whether `check` returns true in a forked child. SIGALRM enforces a timeout.
bool RunCheckInChild(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Threads, ShareOnePlanThroughNewSizesErrorsAndReports) {
  constexpr int kSizeCount = 20;  // The count exceeds the capacity of a Plan's cache.
  const Plan single_threaded_plan = CompileLetterbox("1");
  std::vector<std::string> expected(kSizeCount);
  for (int i = 0; i < kSizeCount; ++i) expected[i] = RunPlan(single_threaded_plan, MakeImage(i));
  const Plan shared_plan = CompileLetterbox("3");
  RunOnThreads(4, [&](int thread) {
    for (int iteration = 0; iteration < kSizeCount; ++iteration) {
      const int i = (iteration + thread / 2 * 7) % kSizeCount;
      EXPECT_TRUE(RunPlan(shared_plan, MakeImage(i)) == expected[i]) << "size " << i;
      EXPECT_THROW(RunPlan(shared_plan, {.tensor = MakeImage(i).tensor.Slice(2, 0, 2)}), Error);
      EXPECT_NE(CountRuns(ExplainPlan(shared_plan)), "");
    }
  });
}

TEST(Threads, RunBatchesConcurrently) {
  constexpr int kItemCount = 5;
  const Plan plan = CompileLetterbox("3");
  std::string expected;
  for (int i = 0; i < kItemCount; ++i) expected += RunPlan(plan, MakeImage(i));
  const RunItem run_item = [&](size_t item, const AllocateOutput& allocate) {
    plan.Run(std::array{MakeImage(static_cast<int64_t>(item))}, allocate);
  };
  RunOnThreads(2, [&](int /*thread*/) {
    for (const JoinMode join_mode : {JoinMode::kStack, JoinMode::kConcat, JoinMode::kPad}) {
      Tensor batch;
      RunBatch(plan, kItemCount, run_item, {.join_mode = join_mode},
               [&](size_t, const TensorView& desc) {
                 return (batch = Tensor(desc.dtype, desc.shape)).view().data;
               });
      EXPECT_TRUE(AsBytes(batch.view()) == expected);
    }
  });
}

TEST(Threads, DecodeOneJpegOnTwoThreads) {
  const std::string file = ReadFile(DVPP_ROOT "/examples/rocket.jpg");
  const Tensor bytes(DType::kUint8, {std::ssize(file)});
  std::ranges::copy(file, bytes.view().as<char>());
  const Input input{.tensor = bytes.view(), .kind = InputKind::kImageFile};
  const std::string expected = RunPlan(CompileLetterbox("1"), input);
  const Plan plan = CompileLetterbox("2");
  for (int i = 0; i < 10; ++i) EXPECT_TRUE(RunPlan(plan, input) == expected);
}

TEST(Fork, AChildRunsThePlanThatItsParentRan) {
  for (const char* backend : {"fused", "opencv"}) {
    const Plan plan = CompileLetterbox("2", backend);
    const std::string expected = RunPlan(plan, MakeImage(0));
    EXPECT_TRUE(RunCheckInChild([&] { return RunPlan(plan, MakeImage(0)) == expected; }))
        << backend;
  }
}

}  // namespace
}  // namespace dvpp
