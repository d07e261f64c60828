#pragma once

#include <string_view>

#include "engine/op_info/op_info.h"
#include "proto/dvpp.pb.h"

namespace dvpp::fuzz {

// Explains, compiles and runs a graph under low resource limits. It aborts if the dtype or shape of
// an output contradicts shape inference.
void ExerciseGraph(const proto::Graph& message);

// Lists the ops of `table`, and checks the nodes of a small graph against it.
void ExerciseOpInfo(OpInfoTable table);

// Loads a preload file, which compiles and runs each entry.
void ExercisePreload(std::string_view text);

// Decodes `file` completely, and again through a fused pass that reads only a region.
void ExerciseImage(std::string_view file);

}  // namespace dvpp::fuzz
