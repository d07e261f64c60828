#pragma once

// The list of built-in backends. No other part of the engine names one.

#include <memory>

#include "engine/runtime/engine.h"

namespace dvpp {

// Opens the Ascend device, if there is one. `extra_backends` are preferred to the built-in ones.
std::shared_ptr<Engine> CreateEngine(Options options, BackendList extra_backends = {});

}  // namespace dvpp
