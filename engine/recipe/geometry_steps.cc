// The steps that resize, crop, pad and flip.

#include <algorithm>
#include <cmath>

#include "engine/recipe/sizes.h"
#include "engine/recipe/steps.h"
#include "kernels/base/text.h"

namespace dvpp::recipe {
namespace {

double ReadCountAsDouble(const Json& value) { return static_cast<double>(ReadCount(value)); }

Attributes MakeResizeAttributes(std::string_view library, const std::string& filter) {
  if (filter == "nearest")
    return {{"nearest_mode", std::string(library == "torchvision" ? "torch" : library)}};
  const std::string mode = filter.substr(filter.starts_with("bi") ? 2 : 0);
  if (library == "opencv") return {{"mode", mode}};
  return {{"mode", mode}, {"antialias", 1}, {"exclude_outside", 1}, {"cubic_coeff_a", -0.5}};
}

// Resize and Pad nodes list every axis, because ONNX Runtime's optimizer ignores `axes`.
void ResizeImage(Fields& fields, std::string_view default_library, const ImageSize& size,
                 ImageState& image) {
  image.CheckNoMask();
  GraphBuilder& builder = image.builder();
  const std::string_view library =
      fields.GetChoice("like", {"pillow", "opencv", "torchvision"}, default_library);
  std::vector<std::string_view> filters = {"bilinear", "bicubic", "nearest",
                                           library == "opencv" ? "area" : "lanczos"};
  if (library == "pillow") filters.insert(filters.end(), {"box", "hamming"});
  const std::string filter = ReadFilter(fields, filters, image);
  const ValueRef output_size = size.value.CastTo(DType::kInt64);
  if (filter == "area") {
    image.pixels = image.ApplyEngineOp("ResizeV2", {output_size}, {{"interpolation", "area"}});
  } else {
    const ValueRef batch_size =
        image.is_batched ? image.pixels.ApplyOp("Shape").Gather({0}) : builder.AddInts({1});
    const ValueRef shape =
        Concat({batch_size, output_size, builder.AddInts({image.channel_count})});
    image.pixels =
        image.ApplyEngineOp("Resize", {{}, {}, shape}, MakeResizeAttributes(library, filter));
  }
  if (auto& transform = image.input_transform)
    transform->scale = transform->scale * image.size.value / size.value;
  image.size = size;
}

ImageSize ComputeFittedSize(Fields& fields, const Size& target_size, const ImageState& image) {
  const std::string_view fit =
      fields.GetChoice("fit", {"stretch", "inside", "inside_floor", "cover", "closest"});
  const ValueRef& size = image.size.value;
  const ValueRef target = image.AddPair(target_size);
  if (fit == "inside_floor") return {.value = Max(Floor(ScaleInside(size, target)), 1.0)};
  if (fit == "inside") return {.value = Max(ScaleToFit(size, target, false), 1.0)};
  if (fit == "cover") return {.value = ScaleToFit(size, target, true), .min = target_size};
  const int64_t multiple = fields.Get("multiple", ReadCount, 1);
  if (fit == "stretch" && target_size[0] % multiple == 0 && target_size[1] % multiple == 0)
    return image.MakeStaticSize(target_size);
  return {.value = ScaleToMultiple(size, target, fit == "closest", static_cast<double>(multiple))};
}

ImageSize ComputeResizedSize(Fields& fields, const ImageState& image) {
  const std::optional<Size> target_size = fields.Find("size", ReadSize);
  const std::optional<Size> area_range = fields.Find("pixels", ReadSize);
  const std::optional<double> shortest_edge = fields.Find("shortest", ReadCountAsDouble);
  const std::optional<double> longest_edge = fields.Find("longest", ReadCountAsDouble);
  const std::array rules = {target_size.has_value(), area_range.has_value(),
                            shortest_edge || longest_edge};
  if (std::ranges::count(rules, true) != 1)
    ThrowError("needs one of size, pixels, or shortest and longest, alone or together");
  const ValueRef& size = image.size.value;
  if (target_size) return ComputeFittedSize(fields, *target_size, image);
  if (area_range) {
    const auto [min_area, max_area] = *area_range;
    if (min_area > max_area) ThrowError("pixels is [{}, {}], needs [min, max]", min_area, max_area);
    return {.value = ScaleToArea(size, static_cast<double>(min_area), static_cast<double>(max_area),
                                 fields.Get("multiple", ReadCountAsDouble, 1))};
  }
  if (!shortest_edge) return {.value = Max(ScaleLongestEdge(size, *longest_edge), 1.0)};
  if (longest_edge)
    return {.value = Max(ScaleShortestEdgeWithLimit(size, *shortest_edge, *longest_edge), 1.0)};
  const auto min_length = static_cast<int64_t>(*shortest_edge);
  return {.value = ScaleShortestEdge(size, *shortest_edge), .min = {min_length, min_length}};
}

void ApplyResize(Fields& fields, ImageState& image) {
  ResizeImage(fields, "pillow", ComputeResizedSize(fields, image), image);
}

ValueRef PadPixels(const ImageState& image, const ValueRef& pads, const Reals& fill) {
  const ValueRef color = image.AddChannelConstant("fill", fill);
  for (const double value : fill) {
    image.CheckFill(value);
    if (image.kind == PixelKind::kUint8Range && value != std::floor(value))
      ThrowError("fill is {}, needs an integer", value);
  }
  const ValueRef& pixels = image.pixels;
  if (std::ranges::min(fill) == std::ranges::max(fill))
    return pixels.ApplyOp("Pad", {pads, image.builder().AddScalar(pixels.dtype, fill[0])});
  // Pad takes one value for all channels. This float form still fuses with the following steps.
  return (pixels.CastTo(DType::kFloat32) - color).ApplyOp("Pad", {pads}) + color;
}

// Replaces the image with the region of `size` at `start`. Without a `fill` for the pixels outside
// the image, the region must be inside it.
void ExtractRegion(const ValueRef& start, const ImageSize& size, const std::optional<Reals>& fill,
                   ImageState& image) {
  GraphBuilder& builder = image.builder();
  if (auto& transform = image.input_transform)
    transform->offset = transform->offset + start * transform->scale;
  const ValueRef end = start + size.value;
  if (fill) {
    const ValueRef zero = builder.AddInts({0});
    const ValueRef before = start.ApplyOp("Neg").CastTo(DType::kInt64);
    const ValueRef after = (end - image.size.value).CastTo(DType::kInt64);
    image.pixels = PadPixels(image, Concat({zero, before, zero, zero, after, zero}), *fill);
    if (image.mask) image.mask = image.mask->ApplyOp("Pad", {Concat({zero, before, zero, after})});
  } else {
    image.pixels = image.pixels.ApplyOp(
        "Slice", {start.CastTo(DType::kInt64), end.CastTo(DType::kInt64), builder.AddInts({1, 2})});
  }
  image.size = size;
}

// The crop is inside any image of at least `required_size`, and then needs no padding.
void CropImage(Fields& fields, const ValueRef& start, const Size& size,
               const std::optional<Size>& required_size, ImageState& image) {
  image.CheckNoMask();
  const Reals fill = fields.Get("fill", ReadNumbers, {0});
  const bool is_inside = required_size && (*required_size)[0] <= image.size.min[0] &&
                         (*required_size)[1] <= image.size.min[1];
  ExtractRegion(start, image.MakeStaticSize(size), is_inside ? std::nullopt : std::optional(fill),
                image);
}

void ApplyCrop(Fields& fields, ImageState& image) {
  const Size start = {fields.Get("top", ReadInteger), fields.Get("left", ReadInteger)};
  const Size size = {fields.Get("height", ReadCount), fields.Get("width", ReadCount)};
  const Size end = {start[0] + size[0], start[1] + size[1]};
  CropImage(fields, image.AddPair(start), size,
            std::min(start[0], start[1]) >= 0 ? std::optional(end) : std::nullopt, image);
}

void ApplyCenterCrop(Fields& fields, ImageState& image) {
  const Size size = fields.Get("size", ReadSize);
  const ValueRef offset = (image.size.value - image.AddPair(size)) * 0.5;
  // Both libraries round a negative offset, which pads, toward zero. torchvision rounds a positive
  // one half to even, and transformers rounds it down.
  const bool rounds_to_even =
      fields.GetChoice("like", {"torchvision", "transformers"}) == "torchvision";
  const ValueRef start =
      Max(rounds_to_even ? Round(offset) : Floor(offset), Min(Ceil(offset), 0.0));
  CropImage(fields, start, size, size, image);
}

// Pads to a `multiple` if there is one, and otherwise to `target_size`.
void PadImage(const Size& target_size, const std::optional<double>& multiple, bool is_centered,
              const Reals& fill, ImageState& image) {
  const ImageSize size = multiple
                             ? ImageSize{.value = Ceil(image.size.value / *multiple) * *multiple}
                             : image.MakeStaticSize(target_size);
  const ValueRef excess = image.size.value - size.value;
  ValueRef start = is_centered ? Ceil(excess * 0.5) : image.AddPair({0, 0});
  if (!multiple) start = start + AssertNotPositive(excess, "the image is larger than the size");
  ExtractRegion(start, size, fill, image);
}

void ApplyPad(Fields& fields, ImageState& image) {
  const std::optional<Size> size = fields.Find("size", ReadSize);
  const std::optional<double> multiple = fields.Find("multiple", ReadCountAsDouble);
  if (size && multiple)
    ThrowError("takes size or multiple, not both; size is [{}, {}] and multiple is {}", (*size)[0],
               (*size)[1], *multiple);
  if (fields.Get("mask", ReadFlag, false) && !image.mask) {
    if (image.is_batched) ThrowError("mask cannot be true after crop_boxes");
    GraphBuilder& builder = image.builder();
    const ValueRef shape = Concat({builder.AddInts({1}), image.size.value.CastTo(DType::kInt64)});
    image.mask = builder.AddInts({1}).ApplyOp("Expand", {shape});
  }
  const bool is_centered = fields.Get("center", ReadFlag, false);
  const Reals fill = fields.Get("fill", ReadNumbers, {0});
  if (size || multiple) return PadImage(size.value_or(Size()), multiple, is_centered, fill, image);
  if (is_centered || std::ranges::count(fill, 0) < std::ssize(fill))
    ThrowError("center and fill need a size or a multiple; center is {} and fill is [{}]",
               is_centered ? "true" : "false", Join(fill));
  if (image.is_batched) ThrowError("needs a size or a multiple after crop_boxes");
  image.join_mode = "pad";
}

void ApplyLetterbox(Fields& fields, ImageState& image) {
  constexpr double kYoloGray = 114;
  const Size size = fields.Get("size", ReadSize);
  const ValueRef scaled_size =
      ScaleInside(image.size.value, image.AddPair(size), fields.Get("enlarge", ReadFlag, true));
  ResizeImage(fields, "opencv", {.value = Max(Round(scaled_size), 1.0)}, image);
  PadImage(size, fields.Find("multiple", ReadCountAsDouble), fields.Get("center", ReadFlag, true),
           fields.Get("fill", ReadNumbers, {image.has_labels() ? 0 : kYoloGray}), image);
  image.outputs_input_transform = fields.Get("map_boxes", ReadFlag, true);
}

void ApplyFlip(Fields& fields, ImageState& image) {
  image.CheckNoMask();
  FlipAxis(fields.GetChoice("direction", {"horizontal", "vertical"}) == "vertical" ? 1 : 2, image);
}

void ApplyCropBoxes(Fields& fields, ImageState& image) {
  image.CheckNoMask();
  const Size size = fields.Get("size", ReadSize);
  GraphBuilder& builder = image.builder();
  const ValueRef boxes = builder.AddInput(
      {.name = "boxes", .desc = {.dtype = DType::kFloat32, .dims = {Dim::Any(), 4}}});
  const ValueRef batch_indices =
      builder.AddInts({0}).ApplyOp("Expand", {boxes.ApplyOp("Shape").Gather({0})});
  const ValueRef crops = ToNchw(image.pixels.CastTo(DType::kFloat32))
                             .ApplyOp("RoiAlign", {boxes, batch_indices},
                                      {{"output_height", size[0]},
                                       {"output_width", size[1]},
                                       {"coordinate_transformation_mode", "half_pixel"}});
  image.pixels = ToNhwc(image.kind == PixelKind::kNormalized ? crops : Round(crops));
  image.size = image.MakeStaticSize(size);
  image.is_batched = true;
  image.input_transform.reset();
  image.join_mode = "concat";
}

void ApplyOutputSize(Fields& fields, ImageState& image) {
  image.builder().AddOutput(fields.Get("name", json::AsToken),
                            image.size.value.CastTo(DType::kInt64).Reshape({1, 2}), {1, 2});
}

}  // namespace

std::string ReadFilter(Fields& fields, const std::vector<std::string_view>& filters,
                       const ImageState& image) {
  const std::string_view filter =
      fields.GetChoice("filter", filters, image.has_labels() ? "nearest" : "");
  if (image.has_labels() && filter != "nearest") {
    ThrowError(
        "filter is '{}', which would blend the class indices of input 'labels'; needs nearest",
        filter);
  }
  return std::string(filter);
}

void FlipAxis(int64_t axis, ImageState& image) {
  GraphBuilder& builder = image.builder();
  const ValueRef minus_one = builder.AddInts({-1});
  image.pixels = image.pixels.ApplyOp(
      "Slice", {minus_one, builder.AddInts({INT64_MIN}), builder.AddInts({axis}), minus_one});
  image.input_transform.reset();
}

std::vector<StepDef> ListGeometrySteps() {
  return {{.name = "resize", .apply = ApplyResize, .supports_labels = true},
          {.name = "crop", .apply = ApplyCrop, .supports_labels = true},
          {.name = "center_crop", .apply = ApplyCenterCrop, .supports_labels = true},
          {.name = "pad", .apply = ApplyPad, .supports_labels = true},
          {.name = "letterbox", .apply = ApplyLetterbox, .supports_labels = true},
          {.name = "crop_boxes", .apply = ApplyCropBoxes},
          {.name = "flip", .apply = ApplyFlip, .supports_labels = true},
          {.name = "output_size", .apply = ApplyOutputSize, .supports_labels = true}};
}

}  // namespace dvpp::recipe
