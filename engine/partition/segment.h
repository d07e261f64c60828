#pragma once

#include <vector>

#include "engine/partition/backend_list.h"

namespace dvpp {

// Instructions that one backend runs as one kernel. Only the last one's result is stored.
struct Segment {
  ValueId result() const { return instructions.back()->result; }

  std::vector<const Instruction*> instructions;
  BackendIndex backend_index = kNoBackend;  // The claiming backend, or kNoBackend.
};

// The consumers of one value, among the instructions that are not dead code.
struct ValueUses {
  int count = 0;  // The use count, which includes 1 for a required value.
  const Instruction* consumer = nullptr;
};

}  // namespace dvpp
