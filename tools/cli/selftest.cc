// dvpp selftest: compares each op that DVPP supports on this machine's device and on the host.

#include <array>

#include "kernels/base/text.h"
#include "proto/value_info.h"
#include "tools/cli/commands.h"
#include "tools/cli/measure.h"
#include "tools/cli/noise.h"
#include "tools/cli/single_op.h"

namespace dvpp::cli {
namespace {

struct TestCase {
  std::string_view op;
  std::string_view settings;  // The syntax is that of bench --with.
  double tolerance = 2;       // The unit is an 8-bit pixel value. Huawei's tests allow 2.
  DType dtype = DType::kUint8;
};

// The device's warps quantize positions to 1/32 pixel, which changes a noise pixel by up to 8.
constexpr double kWarpTolerance = 9;

// All parameters are asymmetric, so that a swapped axis or a reversed convention is detected.
constexpr auto kTestCases = std::to_array<TestCase>({
    {"AdjustBrightness", "delta=0.2", 2, DType::kFloat32},
    {"AdjustBrightnessV2", "factor=1.3"},
    {"AdjustContrast", "contrast_factor=0.6; mean_mode=chn_y"},
    {"AdjustContrastWithMean", "mean=0.3,0.4,0.5; contrast_factor=0.6", 2, DType::kFloat32},
    {"AdjustHue", "delta=0.2"},
    {"AdjustSaturationV2", "scale=0.4; data_format=HWC"},
    {"AdjustSharpness", "factor=1.5"},
    {"AutoContrast", "cutoff=5,10"},
    {"ConvertColor", "mode=BGR2RGBA", 0},
    {"Crop", "size=1,100,200,3; axis=1; offsets=10,30,0", 0},
    {"CropAndResize", "boxes=0,0.125,0.5,0.875; box_index=0; crop_size=129,385", 2,
     DType::kFloat32},
    {"CropAndResizeV2", "boxes=0,0.125,0.5,0.875; box_index=0; crop_size=129,385; dtype=uint8", 0},
    {"DecodeAndCropJpeg", "crop_window=10,30,100,200"},
    {"DecodeJpeg", "channels=3"},
    {"EncodeJpeg", "quality=100", 8},
    {"Equalize", ""},
    {"Erase", "box=10,30,100,200; value=1,2,3", 0},
    {"GaussianBlur", "kernel_size=5,3; sigma=1.5,0.8; padding_mode=reflect"},
    {"ImgCrop", "boxes=30,10,230,110; box_index=0; data_format=HWC", 0},
    {"ImgToTensor", ""},
    {"Invert", "", 0},
    {"NormalizeV2", "mean=0.3,0.4,0.5; variance=0.5,2,3", 2, DType::kFloat32},
    {"PadV3D", "paddings=0,0/1,2/3,4/0,0; constant_values=114", 0},
    {"Posterize", "bits=3", 0},
    {"Resize", "mode=cubic; sizes=1,100,700,3"},
    {"ResizeBilinearV2", "size=100,700; half_pixel_centers=true; dtype=uint8"},
    {"ResizeNearestNeighborV2", "size=100,700", 0},
    {"ResizeV2", "dst_size=100,700; interpolation=bilinear"},
    {"ReverseV2", "axis=2", 0},
    {"RgbToGrayscale", ""},
    {"Rotate", "angle=30; center=100,50; interpolation=bilinear", kWarpTolerance},
    {"Solarize", "threshold=100,200", 0},
    {"WarpAffineV2", "matrix=0.9,0.2,10,-0.1,1.1,5; dst_size=257,513", kWarpTolerance},
    {"WarpPerspective",
     "matrix=0.9,0.2,10,-0.1,1.1,5,0.0002,0.0001,1; out_height=257; out_width=513; data_format=HWC",
     kWarpTolerance},
});

// The report has the chip's name, or the reason why there is no device.
proto::Plan ExplainEmptyGraph(const client::Engine& engine) {
  return ParseMessage<proto::Plan>(engine.CompileGraph("").Explain(DVPP_FORMAT_MESSAGE));
}

// The values of the option `backends`.
struct BackendLists {
  std::string device;
  std::string host;
};

// A backend is a device backend if an engine that has only this backend reports a device.
BackendLists ClassifyBackends(const proto::OpList& op_list, Options options) {
  std::vector<std::string> device_backends;
  std::vector<std::string> host_backends;
  for (const std::string& backend : op_list.backends()) {
    options["backends"] = backend;
    const bool is_host = ExplainEmptyGraph(CreateEngine(options)).has_no_device();
    (is_host ? host_backends : device_backends).push_back(backend);
  }
  return {.device = Join(device_backends), .host = Join(host_backends)};
}

// Returns a row of the report, whose last cell is "ok" if the test passes.
std::vector<std::string> RunTestCase(const TestCase& test_case, const proto::Op& op,
                                     const BackendLists& backends, Options options) {
  const std::string graph =
      BuildSingleOpGraph(op, test_case.dtype, test_case.settings).SerializeAsString();
  const bool is_encoder = op.outputs(0).kind() == proto::Op::Port::FILE;
  options["shape"] = TakesFile(op) ? "?" : (is_encoder ? "1,256,512,3" : "1,257,513,3");
  options["backends"] = backends.device;
  const client::Plan device = CreateEngine(options).CompileGraph(graph);
  options["backends"] = backends.host;
  const client::Plan host = CreateEngine(options).CompileGraph(graph);
  const std::array inputs = {
      MakeNoise(ParseMessage<proto::Plan>(host.Explain(DVPP_FORMAT_MESSAGE)).inputs(0))};

  const std::vector<DvppTensor> tensors = ToApiTensors(inputs);
  std::vector<Tensor> actual;
  std::vector<Tensor> expected;
  const std::vector<Timing> timings =
      TimeInterleavedCandidates({[&] { device.Run(tensors, MakeAllocator(actual)); },
                                 [&] { host.Run(tensors, MakeAllocator(expected)); }},
                                /*round_count=*/3);
  const auto get_pixels = [&](const Tensor& output) {
    return is_encoder ? DecodeFile(output.view()) : output;
  };
  const double difference =
      ComputeMaxDifference(get_pixels(actual[0]).view(), get_pixels(expected[0]).view()) *
      (IsFloat(actual[0].view().dtype) ? 255 : 1);
  return {op.name(), StrFormat("{:.0f}", timings[0].median_us),
          StrFormat("{:.0f}", timings[1].median_us), StrFormat("{:.2g}", difference),
          difference <= test_case.tolerance
              ? "ok"
              : StrFormat("more than {}. {}", test_case.tolerance, op.unconfirmed())};
}

}  // namespace

int RunSelftest(Arguments arguments, const Options& options) {
  const client::Engine engine = CreateEngine(options);
  const proto::Plan device_report = ExplainEmptyGraph(engine);
  if (device_report.has_no_device())
    ThrowError("there is no device to test: {}", device_report.no_device());
  const auto op_list = ParseMessage<proto::OpList>(engine.ListOps());
  const BackendLists backends = ClassifyBackends(op_list, options);
  std::vector<std::string> selected_ops;
  for (const std::string& name : arguments)
    selected_ops.push_back(FindOp(op_list.ops(), name).name());

  std::vector<std::vector<std::string>> rows = {
      {"op", "device us", "host us", "max difference (0 to 255)"}};
  int failure_count = 0;
  for (const TestCase& test_case : kTestCases) {
    if (!selected_ops.empty() && !std::ranges::contains(selected_ops, test_case.op)) continue;
    try {
      rows.push_back(
          RunTestCase(test_case, FindOp(op_list.ops(), test_case.op), backends, options));
    } catch (const std::runtime_error& error) {
      rows.push_back({std::string(test_case.op), "", "", "", error.what()});
    }
    failure_count += rows.back().back() == "ok" ? 0 : 1;
  }
  if (rows.size() == 1) ThrowError("DVPP has no call for {}", Join(selected_ops));
  WriteStdout(StrFormat(
      "{}, on noise. The device's times include the copies.\n\n{}\n{} of {} ops agree with "
      "the host\n",
      device_report.soc(), FormatTable(rows), rows.size() - 1 - failure_count, rows.size() - 1));
  return failure_count == 0 ? 0 : 1;
}

}  // namespace dvpp::cli
