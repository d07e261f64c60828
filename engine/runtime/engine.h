#pragma once

#include <memory>

#include "engine/op_info/chip.h"
#include "engine/partition/backend_list.h"
#include "engine/runtime/options.h"
#include "kernels/base/executor.h"

namespace dvpp {

// The state that all Plans of one host program share. See CreateEngine.
struct Engine {
  // Applies the option backends to `all_backends`.
  Engine(Options engine_options, Chip target_chip, BackendList all_backends);

  Options options;
  Chip chip;  // The target of the op-info check.
  BackendList backends;
  std::shared_ptr<Executor> executor;
};

}  // namespace dvpp
