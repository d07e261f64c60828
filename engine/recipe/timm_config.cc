#include <cmath>

#include "engine/recipe/configs.h"

namespace dvpp::recipe {
namespace {

struct InputShape {
  int64_t channel_count;
  Size size;
};

InputShape ReadInputShape(const Json& value) {
  if (!value.is_array() || value.size() != 3)
    ThrowError("is {}, needs [channels, height, width]", value.dump());
  return {.channel_count = ReadCount(value[0]), .size = {ReadCount(value[1]), ReadCount(value[2])}};
}

void ApplyModelArgs(const Json& model_args, bool has_fixed_size, InputShape& shape) {
  Fields fields(model_args);
  shape.channel_count = fields.Get("in_chans", ReadCount, shape.channel_count);
  const bool accepts_any_size = fields.Get("dynamic_img_size", ReadFlag, false) ||
                                !fields.Get("strict_img_size", ReadFlag, true) ||
                                fields.Get("use_naflex", ReadFlag, false);
  if (has_fixed_size && !accepts_any_size)
    shape.size = fields.Get("img_size", ReadSize, shape.size);
}

}  // namespace

Json ConvertTimmConfig(const Json& config, Json& overrides) {
  Json pretrained_cfg = json::AsObject(config).value("pretrained_cfg", config);
  Fields fields(pretrained_cfg);
  const bool overrides_input_size = Fields(overrides).Has("input_size");
  // The arguments of timm's resolve_data_config.
  MoveMembers({"input_size", "interpolation", "mean", "std", "crop_pct", "crop_mode"}, overrides,
              pretrained_cfg);
  InputShape shape =
      fields.Get("input_size", ReadInputShape, {.channel_count = 3, .size = {224, 224}});
  const bool has_fixed_size = fields.Get("fixed_input_size", ReadFlag, false);
  if (Fields(config).Has("model_args") && !overrides_input_size)
    ApplyModelArgs(config["model_args"], has_fixed_size, shape);
  if (shape.channel_count != 1 && shape.channel_count != 3)
    ThrowError("the input has {} channels, needs 1 or 3", shape.channel_count);

  const std::vector<double> mean = fields.Get("mean", ReadNumbers, kImageNetMean);
  const double crop_pct = fields.Get("crop_pct", ReadPositive, 0.875);
  const Size resized_size = {ComputeLengthBeforeCrop(shape.size[0], crop_pct),
                             ComputeLengthBeforeCrop(shape.size[1], crop_pct)};
  Json resize = {{"step", "resize"},
                 {"filter", fields.GetChoice("interpolation", {"bicubic", "bilinear", "nearest",
                                                               "lanczos", "box", "hamming"})}};
  Json crop = {{"step", "center_crop"}, {"size", shape.size}};
  const std::string_view mode = fields.GetChoice("crop_mode", {"center", "squash", "border"});
  if (mode == "center" && resized_size[0] == resized_size[1]) {
    resize["shortest"] = resized_size[0];
  } else {
    resize["size"] = resized_size;
    resize["fit"] = mode == "center" ? "cover" : (mode == "border" ? "inside" : "stretch");
  }
  for (size_t i = 0; mode == "border" && i < mean.size(); ++i)
    crop["fill"].push_back(std::nearbyint(255 * mean[i]));
  const Json normalize = {
      {"step", "normalize"}, {"mean", mean}, {"std", fields.Get("std", ReadNumbers, kImageNetStd)}};

  fields.AllowKeys(
      {"architecture",  "classifier",      "custom_load",     "description", "file",
       "first_conv",    "global_pool",     "hf_hub_filename", "hf_hub_id",   "label_descriptions",
       "label_names",   "label_offset",    "labels",          "license",     "min_input_size",
       "notes",         "num_classes",     "num_features",    "origin_url",  "paper_ids",
       "paper_name",    "pool_size",       "source",          "state_dict",  "tag",
       "test_crop_pct", "test_input_size", "test_pool_size",  "url"});
  fields.CheckNoUnknownKeys();
  Json recipe = shape.channel_count == 1 ? Json{{"input", "gray"}}
                                         : Json{{"input", "rgb"}, {"alpha", "composite"}};
  recipe["steps"] = {resize, crop, normalize};
  return recipe;
}

}  // namespace dvpp::recipe
