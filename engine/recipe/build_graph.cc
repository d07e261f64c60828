#include "engine/recipe/build_graph.h"

#include <algorithm>

#include "engine/recipe/steps.h"
#include "kernels/base/text.h"

namespace dvpp::recipe {
namespace {

ImageState AddYuvInput(Fields& recipe, std::string_view format, GraphBuilder& builder) {
  const Dim length(1, Dim::kUnbounded);
  const ValueRef frame = builder.AddInput(
      {.name = "image", .desc = {.dtype = DType::kUint8, .dims = {length, length}}});
  const std::string matrix(recipe.GetChoice("matrix", {"BT601", "BT709"}));
  const std::string range(recipe.GetChoice("range", {"limited", "full"}));
  return {.pixels =
              builder.AddEngineNode({.op = "YUVToRGB",
                                     .inputs = {frame.ApplyOp("Unsqueeze", {builder.AddInts({0})})},
                                     .attributes = {{"format", format == "nv21" ? "NV21" : "NV12"},
                                                    {"matrix", matrix},
                                                    {"range", range}}})};
}

ImageState AddInterleavedInput(Fields& recipe, std::string_view format, GraphBuilder& builder) {
  const Dim length(1, Dim::kUnbounded);
  ImageState image{.channel_count = format.starts_with("rgb") ? 3 : 1};
  GraphBuilder::Port input{.name = "image",
                           .desc = {.dtype = DType::kUint8,
                                    .layout = Layout::kNhwc,
                                    .dims = {length, length, image.channel_count}}};
  if (format == "labels") {
    image.kind = PixelKind::kLabels;
    input.desc.dtype = DType::kInt64;
    input.image_mode = ImageMode::kLabels;
  } else if (format == "rgba" ||
             (format == "rgb" && recipe.GetChoice("alpha", {"ignore", "composite"}) != "ignore")) {
    input.image_mode = ImageMode::kCompositeAlpha;
  }
  const ValueRef pixels = format == "rgba" ? builder.AddRgbaInput(input) : builder.AddInput(input);
  image.pixels = pixels.ApplyOp("Unsqueeze", {builder.AddInts({0})});
  return image;
}

ImageState AddImageInput(Fields& recipe, GraphBuilder& builder) {
  const std::string_view format =
      recipe.GetChoice("input", {"rgb", "rgba", "gray", "labels", "nv12", "nv21"});
  builder.SetScope("input");
  ImageState image = format.starts_with("nv") ? AddYuvInput(recipe, format, builder)
                                              : AddInterleavedInput(recipe, format, builder);
  image.size = {.value = GetImageSize(image.pixels)};
  image.input_transform = {.scale = image.AddPair({1, 1}), .offset = image.AddPair({0, 0})};
  return image;
}

StepDef FindStepDef(std::string_view name) {
  static const std::vector<StepDef> kStepDefs = [] {
    std::vector<StepDef> steps;
    for (const auto& group : {ListGeometrySteps(), ListWarpSteps(), ListColorSteps()})
      steps.append_range(group);
    return steps;
  }();
  const auto def = std::ranges::find(kStepDefs, ToLowerCase(name), &StepDef::name);
  if (def == kStepDefs.end())
    ThrowError("step is '{}', needs one of {}", name, Join(kStepDefs, std::mem_fn(&StepDef::name)));
  return *def;
}

void ApplyStep(const Json& step, size_t index, ImageState& image) {
  std::string context = StrFormat("step {}", index);
  const auto apply = [&] {
    Fields fields(step);
    const StepDef def = FindStepDef(fields.Get("step", json::AsToken));
    context += StrFormat(" ({})", def.name);
    image.builder().SetScope(def.name);
    if (image.join_mode == "pad")
      ThrowError("follows a pad to the largest size in the batch, which must be the last step");
    if (image.has_labels() && !def.supports_labels) {
      ThrowError(
          "blends or changes pixel values, which would corrupt the class indices of input "
          "'labels'");
    }
    def.apply(fields, image);
    fields.CheckNoUnknownKeys();
  };
  WithErrorContext([&] { return context; }, apply);
}

// Qwen2-VL's layout: one row per patch, in which the patches of a merge block are adjacent.
void AddPatchOutputs(Fields& recipe, const ValueRef& pixels, ImageState& image) {
  constexpr int64_t kMaxSize = 4096;
  GraphBuilder& builder = image.builder();
  const int64_t patch_size = recipe.Get("patch_size", ReadCount);
  const int64_t merge_size = recipe.Get("merge_size", ReadCount, 1);
  const int64_t frame_count = recipe.Get("temporal_patch_size", ReadCount, 1);
  if (std::max({patch_size, merge_size, frame_count}) > kMaxSize) {
    ThrowError("patch_size, merge_size and temporal_patch_size are {}, {} and {}, need at most {}",
               patch_size, merge_size, frame_count, kMaxSize);
  }
  if (image.is_batched) ThrowError("layout 'patches' cannot be combined with crop_boxes");
  const int64_t row_length = image.channel_count * frame_count * patch_size * patch_size;
  const ValueRef grid = image.size.value.CastTo(DType::kInt64) / static_cast<double>(patch_size);
  const ValueRef block_counts = grid / static_cast<double>(merge_size);
  const ValueRef block_shape = builder.AddInts({merge_size, patch_size});
  const ValueRef blocked_shape =
      Concat({builder.AddInts({image.channel_count}), block_counts.Gather({0}), block_shape,
              block_counts.Gather({1}), block_shape});
  const ValueRef patches = ToNchw(pixels)
                               .ApplyOp("Reshape", {blocked_shape})
                               .Transpose({1, 4, 2, 5, 0, 3, 6})
                               .Reshape({-1, 1, patch_size * patch_size})
                               .ApplyOp("Expand", {builder.AddInts({1, frame_count, 1})});
  builder.AddOutput("pixel_values", patches.Reshape({-1, row_length}), {Dim::Any(), row_length},
                    /*is_first=*/true);
  builder.AddOutput("image_grid_thw", Concat({builder.AddInts({1}), grid}).Reshape({1, 3}), {1, 3});
  image.join_mode = "concat";
}

ValueRef CastToOutputType(Fields& recipe, const ImageState& image) {
  if (image.has_labels()) {
    const std::string_view dtype = recipe.GetChoice("dtype", {"int64", "int32", "uint8"});
    if (dtype == "int32") return CastLabels(image.pixels, DType::kInt32, INT32_MIN, INT32_MAX);
    return dtype == "uint8" ? CastLabels(image.pixels, DType::kUint8, 0, UINT8_MAX) : image.pixels;
  }
  const bool is_normalized = image.kind == PixelKind::kNormalized;
  const std::string_view dtype = recipe.GetChoice("dtype", {"float32", "float16", "uint8"},
                                                  is_normalized ? "float32" : "uint8");
  if (dtype == "uint8" && is_normalized)
    ThrowError("dtype is uint8, needs float32 or float16 after normalize");
  return image.pixels.CastTo(DTypeFromName(dtype));
}

void AddPixelOutput(Fields& recipe, ImageState& image) {
  const ValueRef pixels = CastToOutputType(recipe, image);
  const std::string_view layout = recipe.GetChoice("layout", {"nchw", "nhwc", "patches"});
  if (layout == "patches") return AddPatchOutputs(recipe, pixels, image);
  const Dims nhwc_dims = image.GetDims();
  const Dims dims =
      layout == "nhwc" ? nhwc_dims : Dims{nhwc_dims[0], nhwc_dims[3], nhwc_dims[1], nhwc_dims[2]};
  ValueRef result = layout == "nhwc" ? pixels : ToNchw(pixels);
  // This no-op Reshape exposes the static shape to shape inference.
  if (image.size.is_static)
    result = result.Reshape({image.is_batched ? -1 : 1, dims[1].min, dims[2].min, dims[3].min});
  image.builder().AddOutput("pixel_values", result, dims, /*is_first=*/true);
}

void AddInputTransformOutputs(const ImageState& image) {
  if (!image.input_transform) {
    ThrowError(
        "boxes cannot be mapped back through a flip, a warp or crop_boxes; set map_boxes to false "
        "in letterbox");
  }
  for (const auto& [name, pair] : {std::pair("box_scale", image.input_transform->scale),
                                   std::pair("box_offset", image.input_transform->offset)}) {
    const ValueRef xyxy_values = pair.Gather({1, 0, 1, 0}).CastTo(DType::kFloat32).Reshape({1, 4});
    image.builder().AddOutput(name, xyxy_values, {1, 4});
  }
}

}  // namespace

std::string_view BuildGraph(const Json& recipe, GraphBuilder& builder) {
  constexpr size_t kMaxStepCount = 1000;
  Fields fields(recipe);
  ImageState image = AddImageInput(fields, builder);
  const Json& steps = json::GetMember(recipe, "steps");
  if (!steps.is_array()) ThrowError("steps is a JSON {}, needs a list", steps.type_name());
  if (steps.size() > kMaxStepCount) {
    ThrowError(ErrorCode::kLimit, "step count {} exceeds the maximum of {}", steps.size(),
               kMaxStepCount);
  }
  for (size_t i = 0; i < steps.size(); ++i) ApplyStep(steps[i], i, image);

  builder.SetScope("output");
  AddPixelOutput(fields, image);
  const Dims dims = image.GetDims();
  if (image.mask) builder.AddOutput("pixel_mask", *image.mask, {1, dims[1], dims[2]});
  if (image.outputs_input_transform) AddInputTransformOutputs(image);
  fields.AllowKeys({"steps"});
  fields.CheckNoUnknownKeys();
  return image.join_mode;
}

}  // namespace dvpp::recipe
