#include "kernels/ascend/backend.h"

#include <algorithm>

#include "kernels/ascend/call_builder.h"
#include "kernels/ascend/kernel.h"
#include "kernels/ascend/stream_context.h"

namespace dvpp::ascend {
namespace {

class DvppBackend final : public Backend, public MemorySpace {
 public:
  DvppBackend(std::unique_ptr<Device> device, std::string unavailable_reason)
      : device_(std::move(device)), unavailable_reason_(std::move(unavailable_reason)) {}

  std::string_view name() const override { return kBackendName; }
  const MemorySpace* memory_space() const override { return this; }

  ClaimResult Claim(const Program& program, Chain chain) const override {
    try {
      if (BuildCalls(program, chain).empty() && !std::ranges::all_of(chain, IsReshape))
        return {.reason = "it changes no pixel"};
      return {.instruction_count = chain.size()};
    } catch (const UnsupportedCallError& error) {
      return {.reason = error.what()};
    }
  }

  std::unique_ptr<Kernel> Prepare(const Program& program, Chain segment) const override {
    return CreateKernel(program, segment, BuildCalls(program, segment));
  }

  std::optional<std::string_view> GetUnavailableReason() const override {
    if (device_ == nullptr) return unavailable_reason_;
    if (device_->IsInForkedChild()) return "CANN does not work in a forked process";
    return std::nullopt;
  }

  std::unique_ptr<DeviceQueue> CreateQueue() const override {
    return std::make_unique<StreamContext>(*device_);
  }

 private:
  std::unique_ptr<Device> device_;
  std::string unavailable_reason_;
};

}  // namespace

std::unique_ptr<Backend> CreateBackend(std::unique_ptr<Device> device) {
  return std::make_unique<DvppBackend>(std::move(device), "");
}

std::unique_ptr<Backend> CreateUnavailableBackend(std::string reason) {
  return std::make_unique<DvppBackend>(nullptr, std::move(reason));
}

}  // namespace dvpp::ascend
