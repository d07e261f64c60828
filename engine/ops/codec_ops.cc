// Ops that decode and encode image files.

#include "engine/ops/image.h"
#include "engine/ops/op_table.h"

namespace dvpp {
namespace {

void LowerDecodeJpeg(LoweringContext& op) {
  const int64_t channels = op.GetAttribute<int64_t>("channels");
  Decode step{.header = op.ReadHeader("contents"),
              .channels = channels,
              .reduction = op.GetAttribute<int64_t>("ratio"),
              .fancy_upsampling = op.GetAttribute<bool>("fancy_upscaling"),
              .fast_dct = op.MapChoice("dct_method", {false, false, true})};
  if (channels != 0 && channels != 1 && channels != 3)
    ThrowError("channels is {}, needs 0, 1 or 3", channels);
  if (step.reduction < 1 || 8 % step.reduction != 0)
    ThrowError("ratio is {}, needs 1, 2, 4 or 8", step.reduction);
  if (step.header && !step.header->is_jpeg)
    ThrowError("contents is an image file in another format, needs a JPEG");
  if (channels == 0) step.channels = step.header ? Dim(step.header->is_gray ? 1 : 3) : Dim(1, 3);
  if (op.GetAttribute<bool>("try_recover_truncated"))
    step.min_decoded_fraction = op.GetAttribute<double>("acceptable_fraction");

  ValueId y = op.Emit(step, {op.x()});
  if (op.inputs().size() > 1) {
    const ParameterValues window = op.ReadParameter("crop_window").ExpectSize(4);
    const Dims dims = op.GetDims(y);
    y = EmitSlice(op, y,
                  {MakeCheckedSliceAxis(0, dims[0], window.GetRange(0), window.GetRange(2)),
                   MakeCheckedSliceAxis(1, dims[1], window.GetRange(1), window.GetRange(3))});
  }
  op.SetOutput(ChangeLayout(op, y, Layout::kNhwc,
                            op.MapChoice("dst_img_format", {Layout::kNhwc, Layout::kNchw})));
}

void LowerImageDecoder(LoweringContext& op) {
  const ValueId rgb = op.Emit(Decode{.header = op.ReadHeader("encoded_stream")}, {op.x()});
  const int code =
      op.MapChoice("pixel_format", {-1, ConvertColor::kSwapRedAndBlue, ConvertColor::kRgbToGray});
  op.SetOutput(code < 0 ? rgb : op.Emit(ConvertColor{.code = code}, {rgb}));
}

void LowerEncodeJpeg(LoweringContext& op) {
  const ImageInput image(op);
  const int64_t quality = op.GetAttribute<int64_t>("quality");
  if (quality < 1 || quality > 100) ThrowError("quality is {}, needs 1..100", quality);
  if (!image.batch().Contains(1))
    ThrowError("the batch has {} images, needs 1", ToString(image.batch()));
  ValueId pixels = ChangeLayout(op, image.id, image.layout, Layout::kNhwc);
  if (image.rank() == 4)
    pixels = op.Emit(Reshape{{image.height(), image.width(), image.channels()}}, {pixels});
  op.SetOutput(op.Emit(Encode{quality}, {pixels}));
}

}  // namespace

std::vector<OpDef> ListCodecOps() {
  const std::vector<AttrDef> decode_attributes = {
      {"channels", int64_t{0}},
      {"ratio", int64_t{1}},
      {"fancy_upscaling", true},
      {"try_recover_truncated", false},
      {"acceptable_fraction", 1.0},
      Choice("dct_method", {"", "INTEGER_ACCURATE", "INTEGER_FAST"}),
      Choice("dst_img_format", {"HWC", "CHW"})};
  constexpr std::string_view kDctNote =
      "An empty dct_method selects the accurate DCT, as in OpenCV and Pillow. EXIF orientation is "
      "not "
      "applied.";
  return {
      {.name = "DecodeJpeg",
       .doc = "TensorFlow's DecodeJpeg: decodes a JPEG file to RGB or gray. The missing rows of a "
              "recovered file are black.",
       .inputs = {File("contents")},
       .outputs = {Image("image")},
       .attributes = decode_attributes,
       .lower = LowerDecodeJpeg,
       .unconfirmed = kDctNote},
      {.name = "DecodeAndCropJpeg",
       .doc = "DecodeJpeg, followed by a crop to crop_window, [y, x, height, width].",
       .inputs = {File("contents"), Parameter("crop_window")},
       .outputs = {Image("image")},
       .attributes = decode_attributes,
       .lower = LowerDecodeJpeg,
       .unconfirmed = kDctNote},
      {.name = "ImageDecoder",
       .doc = "ONNX's ImageDecoder: decodes a JPEG, JPEG 2000, PNG, WebP, BMP, TIFF or PNM file to "
              "[H, W, C].",
       .inputs = {File("encoded_stream")},
       .outputs = {Image("image")},
       .attributes = {Choice("pixel_format", {"RGB", "BGR", "Grayscale"})},
       .lower = LowerImageDecoder},
      {.name = "EncodeJpeg",
       .doc = "Encodes one uint8 image, gray or RGB, to a baseline 4:2:0 JPEG file.",
       .inputs = {Image("images")},
       .outputs = {File("contents")},
       .attributes = {{"quality", int64_t{75}}, DataFormat()},
       .lower = LowerEncodeJpeg,
       .unconfirmed = "The device uses libjpeg's quantization tables.",
       .has_dynamic_size = true},
  };
}

}  // namespace dvpp
