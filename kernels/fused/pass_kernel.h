#pragma once

#include <memory>
#include <span>

#include "kernels/fused/compile/pass_builder.h"
#include "kernels/ir/backend.h"

namespace dvpp::fused {

// Creates a kernel whose `passes` each write a disjoint part of `target`.
std::unique_ptr<Kernel> MakeKernel(const Program& program, std::span<const PassBuilder> passes,
                                   ValueId target);

}  // namespace dvpp::fused
