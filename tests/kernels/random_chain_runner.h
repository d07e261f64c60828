#pragma once

#include <list>
#include <vector>

#include "kernels/base/thread_pool.h"
#include "kernels/ir/backend.h"
#include "tests/kernels/guarded_buffer.h"
#include "tests/kernels/random_chain.h"

namespace dvpp {

// Runs a RandomChain on backends. The source, each result and the scratch memory are separate
// buffers, each with a guard page at one end.
class RandomChainRunner {
 public:
  explicit RandomChainRunner(uint32_t seed, const std::optional<ImageInput>& image_input = {});

  const std::string& description() const { return chain_.description(); }
  size_t size() const { return steps_.size(); }
  int64_t GetResultBytes(size_t step) const { return GetResultView(step, nullptr).bytes(); }
  // Returns the number of Steps that `backend` claims, starting at Step `first`.
  size_t CountClaimedSteps(const Backend& backend, size_t first = 0) const {
    return backend.Claim(chain_.program(), Chain(steps_).subspan(first)).instruction_count;
  }
  // Runs one Step. The previous Step must have been run.
  TensorView RunStep(const Backend& backend, size_t step) {
    return RunSegment(backend, step, 1, single_thread_);
  }
  // Runs the first `count` Steps as one segment. Throws unless the result is within tolerance of
  // `expected`, and identical on one and three threads.
  void CheckSegment(const Backend& backend, size_t count, std::byte* expected);

 private:
  TensorView GetResultView(size_t step, std::byte* data) const {
    return chain_.program()[steps_[step]->result].View(data);
  }
  TensorView RunSegment(const Backend& backend, size_t first, size_t count, Executor& executor);

  inline static ThreadPool single_thread_{1};
  inline static ThreadPool three_threads_{3};
  uint32_t seed_;
  bool has_front_guard_;
  RandomChain chain_;
  std::vector<const Instruction*> steps_;
  std::vector<std::byte*> data_;
  std::list<GuardedBuffer> buffers_;
};

// Every fourth seed gives the chain of an image input.
inline RandomChainRunner MakeMixedChainRunner(uint32_t seed) {
  return RandomChainRunner(seed, seed % 4 == 1 ? std::optional(ImageInput()) : std::nullopt);
}

}  // namespace dvpp
