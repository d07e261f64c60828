#pragma once

#include "engine/json/json.h"
#include "engine/recipe/graph_builder.h"

namespace dvpp::recipe {

// Validates a recipe, and adds its inputs, steps and outputs to `builder`. Returns the join mode
// for a batch of its results: "stack", "concat" or "pad".
std::string_view BuildGraph(const json::Json& recipe, GraphBuilder& builder);

}  // namespace dvpp::recipe
