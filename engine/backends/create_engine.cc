#include "engine/backends/create_engine.h"

#include "kernels/ascend/backend.h"
#include "kernels/base/file.h"
#include "kernels/fused/backend.h"
#include "kernels/opencv/backend.h"

namespace dvpp {
namespace {

struct DvppProbeResult {
  std::shared_ptr<const Backend> backend;
  std::string soc = "ascend910b";  // The default family, unless a usable device was found.
};

DvppProbeResult ProbeDvppDevice(const Options& options) {
  if (!options.IsBackendEnabled(ascend::kBackendName))
    return {.backend = ascend::CreateUnavailableBackend("")};
  try {
    auto device = std::make_unique<ascend::Device>(options.device);
    const std::string soc = device->soc();
    if (HasDvpp(soc)) return {.backend = ascend::CreateBackend(std::move(device)), .soc = soc};
    return {.backend = ascend::CreateUnavailableBackend(
                StrFormat("the device is an {}, which has no DVPP image kernels", soc))};
  } catch (const Error& error) {
    // A device that the option names must exist, and a device that exists must work.
    if (error.code() == ErrorCode::kDevice || options.device) throw;
    return {.backend = ascend::CreateUnavailableBackend(error.what())};
  }
}

Chip LoadChip(const Options& options, const std::string& default_soc) {
  Chip chip =
      WithErrorContext([] { return "option soc"; },
                       [&] { return FindChip(options.soc.empty() ? default_soc : options.soc); });
  if (options.op_info.empty()) return chip;
  const std::string text = ReadFile(options.op_info);
  chip.ops = WithErrorContext([&] { return options.op_info; }, [&] { return ParseOpInfo(text); });
  return chip;
}

std::shared_ptr<const Backend> ShareStaticBackend(const Backend& backend) {
  return {std::shared_ptr<void>(), &backend};
}

}  // namespace

std::shared_ptr<Engine> CreateEngine(Options options, BackendList extra_backends) {
  const DvppProbeResult dvpp = ProbeDvppDevice(options);
  BackendList backends = std::move(extra_backends);
  backends.push_back({.backend = dvpp.backend, .requires_op_info_check = true});
  backends.push_back({.backend = ShareStaticBackend(fused::GetBackend())});
  backends.push_back({.backend = ShareStaticBackend(opencv::GetBackend())});
  Chip chip = LoadChip(options, dvpp.soc);
  return std::make_shared<Engine>(std::move(options), std::move(chip), std::move(backends));
}

}  // namespace dvpp
