#include "engine/recipe/configs.h"

namespace dvpp::recipe {

Json ConvertToRecipe(const Json& config, Json& overrides) {
  if (json::AsObject(config).contains("steps")) return config;
  if (config.contains("Operations"))
    ThrowError("a preload file is not a model; pass it to `dvpp preload`");
  const bool has_class_name =
      config.contains("image_processor_type") || config.contains("feature_extractor_type");
  if (config.contains("pretrained_cfg") || config.contains("architecture") ||
      (config.contains("input_size") && !has_class_name)) {
    return ConvertTimmConfig(config, overrides);
  }
  return ConvertTransformersConfig(config.value("image_processor", config), overrides);
}

Json ParseRecipe(std::string_view text) {
  Json overrides = Json::object();
  return ConvertToRecipe(json::Parse(text), overrides);
}

void MoveMembers(const std::vector<std::string_view>& keys, Json& source, Json& target) {
  for (const std::string_view key : keys) {
    if (!source.contains(key)) continue;
    target[key] = std::move(source[key]);
    source.erase(key);
  }
}

int64_t ComputeLengthBeforeCrop(int64_t crop_length, double crop_pct) {
  constexpr double kMinCropPct = 0.01;
  if (crop_pct < kMinCropPct) ThrowError("crop_pct is {}, needs {} or more", crop_pct, kMinCropPct);
  return static_cast<int64_t>(static_cast<double>(crop_length) / crop_pct);
}

}  // namespace dvpp::recipe
