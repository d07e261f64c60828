#include "engine/runtime/engine.h"

#include <algorithm>

#include "kernels/base/text.h"
#include "kernels/base/thread_pool.h"

namespace dvpp {

Engine::Engine(Options engine_options, Chip target_chip, BackendList all_backends)
    : options(std::move(engine_options)),
      chip(std::move(target_chip)),
      backends(std::move(all_backends)),
      executor(std::make_shared<ThreadPool>(options.threads)) {
  const auto get_name = [](const BackendEntry& entry) { return entry.backend->name(); };
  for (const std::string& name : options.backends) {
    if (!std::ranges::contains(backends, name, get_name))
      ThrowError("option backends: '{}' is not one of {}", name, Join(backends, get_name));
  }
  for (BackendEntry& entry : backends) entry.is_enabled = options.IsBackendEnabled(get_name(entry));
}

}  // namespace dvpp
