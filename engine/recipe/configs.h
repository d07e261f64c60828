#pragma once

// Converts the preprocessing configs of models to recipes.

#include "engine/recipe/fields.h"

namespace dvpp::recipe {

// Each of the three functions moves the members of `overrides` that the config's class accepts into
// the config before converting it, and leaves the other members in `overrides`.

// Detects the kind of config. A recipe is returned unchanged, and accepts no overrides.
Json ConvertToRecipe(const Json& config, Json& overrides);
// Converts the config of an image processor of Hugging Face's transformers.
Json ConvertTransformersConfig(Json config, Json& overrides);
// Converts a config.json of timm, or only its pretrained_cfg.
Json ConvertTimmConfig(const Json& config, Json& overrides);

// Parses the JSON text of a recipe or a config, and converts it without overrides.
Json ParseRecipe(std::string_view text);

// Moves the members of `source` that have one of `keys` to `target`.
void MoveMembers(const std::vector<std::string_view>& keys, Json& source, Json& target);

// Returns the length to resize to so that `crop_length` is the fraction `crop_pct` of it.
int64_t ComputeLengthBeforeCrop(int64_t crop_length, double crop_pct);

inline const std::vector<double> kImageNetMean = {0.485, 0.456, 0.406};
inline const std::vector<double> kImageNetStd = {0.229, 0.224, 0.225};

}  // namespace dvpp::recipe
