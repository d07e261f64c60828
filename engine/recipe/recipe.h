#pragma once

// A recipe describes preprocessing as a JSON list of steps; docs/preprocessing.md has the format.
// The parameter `text` is a recipe, or a model's config, which is converted to a recipe first.

#include <string>
#include <string_view>

#include "proto/dvpp.pb.h"

namespace dvpp::recipe {

// Validates the recipe, and returns the JSON object {"recipe": ..., "join": ...}. `overrides` is a
// JSON object whose members replace those of the config. If the config's class does not accept some
// of them, the result lists their keys as "unused_keys".
std::string DescribeRecipe(std::string_view text, std::string_view overrides = "{}");

proto::Graph ToGraph(std::string_view text);

}  // namespace dvpp::recipe
