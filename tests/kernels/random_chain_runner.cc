#include "tests/kernels/random_chain_runner.h"

#include <cmath>

namespace dvpp {

RandomChainRunner::RandomChainRunner(uint32_t seed, const std::optional<ImageInput>& image_input)
    : seed_(seed),
      has_front_guard_(seed % 4 == 0),
      chain_(seed, image_input),
      steps_(chain_.ListInstructions()) {
  for (const Value& value : chain_.program().values)
    data_.push_back(const_cast<std::byte*>(value.data));
  std::byte* source = buffers_.emplace_back(chain_.source_bytes(), has_front_guard_).data();
  chain_.FillSource(source);
  data_[0] = chain_.GetSourceView(source).data;
}

TensorView RandomChainRunner::RunSegment(const Backend& backend, size_t first, size_t count,
                                         Executor& executor) {
  const size_t last = first + count - 1;
  std::byte* result = buffers_.emplace_back(GetResultBytes(last), has_front_guard_).data();
  data_[steps_[last]->result] = result;
  const std::unique_ptr<Kernel> kernel = backend.Prepare(chain_.program(), {&steps_[first], count});
  const GuardedBuffer scratch(RoundUp(kernel->GetScratchSize(executor.thread_count()), kCacheLine),
                              has_front_guard_);
  kernel->Run({.data = data_, .scratch = scratch.data(), .executor = &executor});
  return GetResultView(last, result);
}

void RandomChainRunner::CheckSegment(const Backend& backend, size_t count, std::byte* expected) {
  const auto describe_context = [&] {
    return StrFormat("seed {}, the first {} Steps of {}\n", seed_, count, chain_.description());
  };
  WithErrorContext(describe_context, [&] {
    const TensorView expected_view = GetResultView(count - 1, expected);
    const TensorView actual = RunSegment(backend, 0, count, single_thread_);
    const double tolerance = chain_.GetTolerance(count);
    for (int64_t i = 0, size = expected_view.size(); i < size; ++i) {
      if (std::abs(actual.At<double>(i) - expected_view.At<double>(i)) <= tolerance) continue;
      ThrowError("element {} is {}, expected a difference of at most {} from {}", i,
                 actual.At<double>(i), tolerance, expected_view.At<double>(i));
    }
    if (AsBytes(RunSegment(backend, 0, count, three_threads_)) != AsBytes(actual))
      ThrowError("the result with 3 threads differs from the result with 1 thread");
  });
}

}  // namespace dvpp
