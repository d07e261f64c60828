// Matches the default backend of transformers, which uses torchvision.

#include <algorithm>

#include "engine/recipe/configs.h"
#include "kernels/base/text.h"

namespace dvpp::recipe {
namespace {

// The filter names, indexed by Pillow's Resampling values.
constexpr std::array kResampleFilters = std::to_array<std::string_view>(
    {"nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"});

struct Statistics {
  std::vector<double> mean;
  std::vector<double> stddev;
};

const Statistics kInceptionStatistics = {.mean = {0.5}, .stddev = {0.5}};
const Statistics kImageNetStatistics = {.mean = kImageNetMean, .stddev = kImageNetStd};
const Statistics kClipStatistics = {.mean = {0.48145466, 0.4578275, 0.40821073},
                                    .stddev = {0.26862954, 0.26130258, 0.27577711}};

// Converts a `size` that is a single number to a dict.
using MakeSizeDict = Json (*)(int64_t length);
Json MakeSquareSize(int64_t length) { return {{"height", length}, {"width", length}}; }
Json MakeShortestEdge(int64_t length) { return {{"shortest_edge", length}}; }
Json MakeLongestEdge(int64_t length) { return {{"longest_edge", length}}; }

// Converts a number, a list or a dict to a dict of positive integers.
Json ToSizeDict(const Json& value, MakeSizeDict make_size_dict) {
  if (value.is_array()) return {{"height", ReadSize(value)[0]}, {"width", ReadSize(value)[1]}};
  if (!value.is_object()) return make_size_dict(ReadCount(value));
  Json size = Json::object();
  for (const auto& [key, member] : value.items()) {
    if (!member.is_null()) size[key] = json::Read(value, key, ReadCount);
  }
  return size;
}

bool HasExactKeys(const Json& size, std::initializer_list<std::string_view> keys) {
  return size.size() == keys.size() &&
         std::ranges::all_of(keys, [&](std::string_view key) { return size.contains(key); });
}

Size ReadHeightAndWidth(const Json& value) {
  const Json size = ToSizeDict(value, MakeSquareSize);
  if (!HasExactKeys(size, {"height", "width"}))
    ThrowError("is {}, needs height and width", size.dump());
  return {size["height"], size["width"]};
}

// Adds the steps that the classes share. An absent key has the default of its class.
struct ConfigConverter {
  bool IsNull(std::string_view key) { return !fields.Has(key) && fields.object().contains(key); }
  bool IsEnabled(std::string_view key, bool default_value) {
    return !IsNull(key) && fields.Get(key, ReadFlag, default_value);
  }

  Json ReadSizeDict(const Json& default_size, MakeSizeDict make_size_dict) {
    if (const std::optional<bool> is_square = fields.Find("default_to_square", ReadFlag)) {
      if (*is_square || make_size_dict == MakeSquareSize)
        make_size_dict = *is_square ? MakeSquareSize : MakeShortestEdge;
    }
    if (!fields.Has("size")) return default_size;
    return json::Read(fields.object(), "size",
                      [&](const Json& value) { return ToSizeDict(value, make_size_dict); });
  }

  // Returns whether resizing is enabled.
  bool AddResize(const Json& parameters, std::string_view filter) {
    if (const std::optional<int64_t> resample = fields.Find("resample", ReadInteger)) {
      if (*resample < 0 || *resample >= std::ssize(kResampleFilters))
        ThrowError("resample is {}, needs 0 to 5, for {}", *resample, Join(kResampleFilters));
      filter = kResampleFilters[*resample];
    }
    if (!IsEnabled("do_resize", true)) return false;
    steps.push_back({{"step", "resize"}, {"filter", filter}});
    // With the other filters, torchvision either matches Pillow or cannot resize a tensor.
    if (filter == "nearest") steps.back()["like"] = "torchvision";
    steps.back().update(parameters);
    return true;
  }

  void AddResizeToSize(const Json& size, std::string_view filter) {
    if (HasExactKeys(size, {"height", "width"})) {
      AddResize({{"size", ReadHeightAndWidth(size)}}, filter);
    } else if (HasExactKeys(size, {"shortest_edge"})) {
      AddResize({{"shortest", size["shortest_edge"]}}, filter);
    } else if (HasExactKeys(size, {"shortest_edge", "longest_edge"})) {
      AddResize({{"shortest", size["shortest_edge"]}, {"longest", size["longest_edge"]}}, filter);
    } else if (HasExactKeys(size, {"max_height", "max_width"})) {
      AddResize({{"size", {size["max_height"], size["max_width"]}}, {"fit", "inside_floor"}},
                filter);
    } else {
      ThrowError(
          "size is {}, needs height and width, max_height and max_width, or shortest_edge with "
          "or without longest_edge",
          size.dump());
    }
  }

  void AddCenterCrop(const Size& size) {
    steps.push_back({{"step", "center_crop"}, {"size", size}, {"like", "transformers"}});
  }

  // A class crops by default if it has a default size.
  void AddOptionalCenterCrop(const std::optional<Size>& default_size = std::nullopt) {
    if (!IsEnabled("do_center_crop", default_size.has_value())) return;
    AddCenterCrop(default_size ? fields.Get("crop_size", ReadHeightAndWidth, *default_size)
                               : fields.Get("crop_size", ReadHeightAndWidth));
  }

  void AddNormalize(const Statistics& defaults) {
    const double scale = fields.Get("rescale_factor", ReadReal, 1.0 / 255);
    const std::vector<double> mean = fields.Get("image_mean", ReadNumbers, defaults.mean);
    const std::vector<double> stddev = fields.Get("image_std", ReadNumbers, defaults.stddev);
    const bool should_rescale = IsEnabled("do_rescale", true);
    const bool should_normalize = IsEnabled("do_normalize", true);
    if (!should_rescale && !should_normalize) return;
    steps.push_back({{"step", "normalize"}, {"scale", should_rescale ? scale : 1}});
    if (should_normalize) steps.back().update({{"mean", mean}, {"std", stddev}});
  }

  void AddPad(bool pads_by_default, const std::optional<Size>& default_size = std::nullopt,
              bool outputs_mask = false) {
    if (!IsEnabled("do_pad", pads_by_default)) return;
    steps.push_back({{"step", "pad"}, {"mask", outputs_mask}});
    const std::optional<Size> size = fields.Find("pad_size", ReadHeightAndWidth);
    if (size || default_size) steps.back()["size"] = size ? size : default_size;
  }

  void AddSizeOutput(std::string_view name) {
    steps.push_back({{"step", "output_size"}, {"name", name}});
  }

  // Throws if a flag that the class does not implement is true.
  void CheckDisabled(std::initializer_list<std::string_view> keys) {
    for (const std::string_view key : keys) {
      if (fields.Get(key, ReadFlag, false))
        ThrowError("{} is true, but this class has no such step", key);
    }
  }

  Fields fields;
  Json steps = Json::array();
  Json settings = {{"alpha", "composite"}};  // The members of the recipe other than its steps.
};

// Adds the steps of the base class, which several classes use with different defaults.
void ConvertBaseSteps(ConfigConverter& converter, const Json& size, std::string_view filter,
                      const std::optional<Size>& crop_size, const Statistics& statistics) {
  converter.AddResizeToSize(size, filter);
  converter.AddOptionalCenterCrop(crop_size);
  converter.AddNormalize(statistics);
  converter.AddPad(false);
}

void ConvertVit(ConfigConverter& converter) {
  const Json size = converter.ReadSizeDict(MakeSquareSize(224), MakeSquareSize);
  ConvertBaseSteps(converter, size, "bilinear", std::nullopt, kInceptionStatistics);
}

void ConvertSiglip(ConfigConverter& converter) {
  const Json size = converter.ReadSizeDict(MakeSquareSize(224), MakeShortestEdge);
  ConvertBaseSteps(converter, size, "bicubic", std::nullopt, kInceptionStatistics);
}

void ConvertClip(ConfigConverter& converter) {
  constexpr int64_t kDefaultLength = 224;
  Json size = converter.ReadSizeDict(MakeShortestEdge(kDefaultLength), MakeShortestEdge);
  if (converter.fields.Get("use_square_size", ReadFlag, false) && size.contains("shortest_edge"))
    size = MakeSquareSize(size["shortest_edge"]);
  ConvertBaseSteps(converter, size, "bicubic", Size{kDefaultLength, kDefaultLength},
                   kClipStatistics);
}

void ConvertConvNext(ConfigConverter& converter) {
  constexpr int64_t kMinStretchLength = 384;
  const Json size = converter.ReadSizeDict(MakeShortestEdge(kMinStretchLength), MakeShortestEdge);
  if (!size.contains("shortest_edge")) ThrowError("size is {}, needs shortest_edge", size.dump());
  const int64_t length = size["shortest_edge"];
  const double crop_pct = converter.fields.Get("crop_pct", ReadPositive, 0.875);
  if (length >= kMinStretchLength) {
    converter.AddResizeToSize(MakeSquareSize(length), "bicubic");
  } else if (converter.AddResize({{"shortest", ComputeLengthBeforeCrop(length, crop_pct)}},
                                 "bicubic")) {
    converter.AddCenterCrop({length, length});
  }
  converter.AddOptionalCenterCrop();
  converter.AddNormalize(kInceptionStatistics);
  converter.CheckDisabled({"do_pad"});
}

void ConvertDetr(ConfigConverter& converter) {
  constexpr int64_t kDefaultLongestEdge = 1333;
  Fields& fields = converter.fields;
  Json size = converter.ReadSizeDict(
      {{"shortest_edge", 800}, {"longest_edge", kDefaultLongestEdge}}, MakeShortestEdge);
  const int64_t max_size = fields.Get("max_size", ReadCount, kDefaultLongestEdge);
  const bool size_is_number = fields.Has("size") && !fields.object()["size"].is_structured();
  if (size_is_number && !converter.IsNull("max_size")) size["longest_edge"] = max_size;
  converter.AddResizeToSize(size, "bilinear");
  converter.AddNormalize(kImageNetStatistics);
  converter.AddPad(converter.IsEnabled("pad_and_return_pixel_mask", true), std::nullopt,
                   /*outputs_mask=*/true);
  converter.CheckDisabled({"do_center_crop"});
}

void ConvertSam(ConfigConverter& converter) {
  const Json size = converter.ReadSizeDict(MakeLongestEdge(1024), MakeLongestEdge);
  if (!size.contains("longest_edge")) ThrowError("size is {}, needs longest_edge", size.dump());
  converter.AddSizeOutput("original_sizes");
  converter.AddResize({{"longest", size["longest_edge"]}}, "bilinear");
  converter.AddSizeOutput("reshaped_input_sizes");
  converter.AddOptionalCenterCrop();
  converter.AddNormalize(kImageNetStatistics);
  converter.AddPad(true,
                   converter.IsNull("pad_size") ? std::nullopt : std::optional(Size{1024, 1024}));
}

void ConvertDpt(ConfigConverter& converter) {
  Fields& fields = converter.fields;
  const Json size = converter.ReadSizeDict(MakeSquareSize(384), MakeSquareSize);
  converter.AddResize(
      {{"size", WithErrorContext([] { return "size"; }, [&] { return ReadHeightAndWidth(size); })},
       {"fit", fields.Get("keep_aspect_ratio", ReadFlag, false) ? "closest" : "stretch"},
       {"multiple", fields.Get("ensure_multiple_of", ReadCount, 1)}},
      "bicubic");
  converter.AddOptionalCenterCrop();
  converter.AddNormalize(kInceptionStatistics);
  const std::optional<int64_t> divisor = fields.Find("size_divisor", ReadCount);
  if (converter.IsEnabled("do_pad", false) && divisor)
    converter.steps.push_back({{"step", "pad"}, {"multiple", *divisor}, {"center", true}});
}

// In this class, shortest_edge and longest_edge are areas.
void ConvertQwen2Vl(ConfigConverter& converter) {
  Fields& fields = converter.fields;
  const Json size = converter.ReadSizeDict(
      {{"shortest_edge", 56 * 56}, {"longest_edge", 28 * 28 * 1280}}, MakeShortestEdge);
  const auto read_area = [&](std::string_view key, std::string_view edge) -> int64_t {
    if (fields.Has(key)) return fields.Get(key, ReadCount);
    if (!size.contains(edge) && !size.contains(key))
      ThrowError("size is {}, needs {}", size.dump(), edge);
    return size[size.contains(edge) ? edge : key];
  };
  const int64_t patch_size = fields.Get("patch_size", ReadCount, 14);
  const int64_t merge_size = fields.Get("merge_size", ReadCount, 2);
  const Size area_range = {read_area("min_pixels", "shortest_edge"),
                           read_area("max_pixels", "longest_edge")};
  converter.AddResize(
      {{"pixels", area_range},
       {"multiple", static_cast<double>(patch_size) * static_cast<double>(merge_size)}},
      "bicubic");
  converter.AddNormalize(kClipStatistics);
  converter.settings.update(
      {{"layout", "patches"},
       {"patch_size", patch_size},
       {"merge_size", merge_size},
       {"temporal_patch_size", fields.Get("temporal_patch_size", ReadCount, 2)}});
  converter.CheckDisabled({"do_center_crop", "do_pad"});
}

// The keys that every class accepts: those of ImagesKwargs except `device`, which as a keyword is
// the engine's option.
constexpr std::string_view kCommonKeys =
    "do_convert_rgb, do_resize, size, default_to_square, crop_size, resample, do_rescale, "
    "rescale_factor, do_normalize, image_mean, image_std, do_pad, pad_size, do_center_crop, "
    "data_format, input_data_format, return_tensors, disable_grouping, image_seq_length";

struct ProcessorClass {
  std::string_view name;  // The class name without the suffix "ImageProcessor".
  void (*convert)(ConfigConverter&);
  std::string_view model_types;  // The model types that select this class by default.
  std::string_view extra_keys;   // The keys accepted in addition to kCommonKeys.
};

constexpr auto kProcessorClasses = std::to_array<ProcessorClass>({
    {"ViT", ConvertVit, "vit, vit_mae, vit_msn, swin, swinv2, dinat, ijepa", ""},
    {"Siglip", ConvertSiglip, "siglip", ""},
    {"CLIP", ConvertClip, "clip", "use_square_size"},
    {"Bit", ConvertClip, "bit, dinov2, focalnet, hiera", ""},
    {"ConvNext", ConvertConvNext, "convnext, convnextv2, cvt, regnet, resnet", "crop_pct"},
    {"Detr", ConvertDetr, "detr, table-transformer",
     "format, do_convert_annotations, max_size, pad_and_return_pixel_mask"},
    {"Sam", ConvertSam, "sam", "mask_size, mask_pad_size"},
    {"DPT", ConvertDpt, "dpt, depth_anything",
     "ensure_multiple_of, size_divisor, keep_aspect_ratio, do_reduce_labels"},
    {"Qwen2VL", ConvertQwen2Vl, "qwen2_vl, qwen2_5_vl",
     "min_pixels, max_pixels, patch_size, temporal_patch_size, merge_size"},
});

const ProcessorClass& FindProcessorClass(Fields& fields) {
  const std::string class_names = Join(kProcessorClasses, [](const ProcessorClass& candidate) {
    return StrFormat("{}ImageProcessor", candidate.name);
  });
  fields.AllowKeys({"feature_extractor_type", "model_type"});
  for (const std::string_view key : {"image_processor_type", "feature_extractor_type"}) {
    const std::optional<std::string> name = fields.Find(key, json::AsToken);
    if (!name) continue;
    for (const ProcessorClass& candidate : kProcessorClasses) {
      for (const std::string_view suffix :
           {"ImageProcessor", "ImageProcessorFast", "ImageProcessorPil", "FeatureExtractor"}) {
        if (ToLowerCase(*name) == ToLowerCase(StrFormat("{}{}", candidate.name, suffix)))
          return candidate;
      }
    }
    ThrowError(ErrorCode::kUnsupported, "{} is '{}', needs one of {}", key, *name, class_names);
  }
  const std::string model_type = fields.Get("model_type", json::AsToken, "");
  for (const ProcessorClass& candidate : kProcessorClasses) {
    if (std::ranges::contains(Split(candidate.model_types, ','), ToLowerCase(model_type)))
      return candidate;
  }
  ThrowError(ErrorCode::kUnsupported, "{}, so it needs the key image_processor_type with one of {}",
             model_type.empty()
                 ? "the config names no class, and has no steps"
                 : StrFormat("the class for the model_type '{}' is not known", model_type),
             class_names);
}

}  // namespace

Json ConvertTransformersConfig(Json config, Json& overrides) {
  if (config.contains("architectures"))
    ThrowError("this is the config of a network; its preprocessing is in preprocessor_config.json");
  ConfigConverter converter{.fields = Fields(config)};
  Fields& fields = converter.fields;
  const ProcessorClass& processor_class = FindProcessorClass(fields);
  for (const std::string_view key_list : {kCommonKeys, processor_class.extra_keys}) {
    const std::vector<std::string_view> keys = Split(key_list, ',');
    MoveMembers(keys, overrides, config);
    fields.AllowKeys(keys);
  }
  processor_class.convert(converter);
  converter.CheckDisabled({"do_flip_channel_order", "rescale_offset", "include_top"});
  if (fields.GetChoice("data_format", {"channels_first", "channels_last"}) == "channels_last")
    ThrowError("data_format is channels_last, which versions of transformers treat differently");
  // Published configs of any class have these keys, which do not affect the pixels.
  fields.AllowKeys({"device", "do_convert_annotations", "do_reduce_labels", "format",
                    "mask_pad_size", "mask_size", "processor_class", "reduce_labels",
                    "return_segmentation_masks", "transformers_version"});
  fields.CheckNoUnknownKeys();
  converter.settings["steps"] = converter.steps;
  return converter.settings;
}

}  // namespace dvpp::recipe
