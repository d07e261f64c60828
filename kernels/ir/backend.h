#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/executor.h"
#include "kernels/ir/program.h"

namespace dvpp {

class DeviceRun;
class MemorySpace;

// Consecutive instructions, each the only consumer of the previous one's result.
using Chain = std::span<const Instruction* const>;

// The arguments of one run of a Kernel.
struct KernelContext {
  // The host address of each value of the Program, by ValueId.
  std::span<std::byte* const> data;
  // Kernel::GetScratchSize() bytes, aligned to a cache line.
  std::byte* scratch = nullptr;
  Executor* executor = nullptr;
  // The device state through which kernels access values, or null if the backend has no
  // MemorySpace.
  DeviceRun* device_run = nullptr;
};

// A device kernel throws this if it does not support its run-time arguments. The run does not fail:
// the runtime falls back to the host backends.
struct UnsupportedCallError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Computes the last result of a Chain. It is immutable, and so thread-safe.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual int64_t GetScratchSize(int thread_count) const = 0;
  virtual void Run(const KernelContext& context) const = 0;
};

struct ClaimResult {
  size_t instruction_count = 0;  // A count of zero declines the chain.
  std::string reason;            // The reason for declining. Reports show it for a device backend.
};

// A host backend is offered maximal chains, and claims a prefix of each. A device backend, which
// has a MemorySpace, is first offered the instructions of one node at a time, and must claim all
// of them; consecutive nodes then form one segment.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::string_view name() const = 0;
  // Returns null for a backend that works in host memory.
  virtual const MemorySpace* memory_space() const { return nullptr; }

  // Where sizes are still ranges, the result applies to a representative input.
  virtual ClaimResult Claim(const Program& program, Chain chain) const = 0;
  // Returns whether the backend can run `segment` as one kernel. It consists of claimed chains,
  // then a Concat of their results in that order, and then optionally a claimed chain that consumes
  // the Concat's result.
  virtual bool CanFuseConcat(const Program& /*program*/, Chain /*segment*/) const { return false; }
  // `segment` was claimed, and has static sizes and a non-empty result. The Kernel may keep
  // pointers into `program`.
  virtual std::unique_ptr<Kernel> Prepare(const Program& program, Chain segment) const = 0;
};

}  // namespace dvpp
